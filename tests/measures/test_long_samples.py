"""The passes over long samples against a plain sort, also when their bracket misses."""

import tracemalloc
from dataclasses import astuple

import numba
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bpoe
from bpoe._measures.search import chunks, memory, passes, sorting
from tests.measures.oracles import Sorted, eighths, levels, samples, shapes

LONG = 300_007
SHAPES = list(shapes(10))
ALPHAS = [0, 0.0123, 0.5001, 0.9503, 0.99991, 1]


@pytest.fixture(autouse=True)
def _passes_from_one_chunk_up(monkeypatch):
    monkeypatch.setattr(memory, "SHORT", 1)


@pytest.fixture(scope="module")
def long_samples():
    return shapes(LONG)


@pytest.fixture
def passes_made(monkeypatch):
    """Records each pass over the data."""
    made, run_pass = [], memory.run_pass
    monkeypatch.setattr(memory, "run_pass", lambda *args: made.append(args) or run_pass(*args))
    return made


def check_against_a_sort(losses, weights=None):
    plain, options = Sorted(losses, weights), {"sample_weight": weights}
    means = [plain.superquantile(alpha) for alpha in ALPHAS]
    assert bpoe.quantile(losses, ALPHAS, **options).tolist() == list(map(plain.quantile, ALPHAS))
    assert bpoe.superquantile(losses, ALPHAS, **options) == pytest.approx(means, rel=1e-12)
    thresholds = [*means, plain.x[0] + 1, plain.x[-1] - 1]
    for name in "poe", "bpoe":
        expected = pytest.approx(list(map(getattr(plain, name), thresholds)), rel=1e-12, abs=0)
        assert getattr(bpoe, name)(losses, thresholds, **options) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape(long_samples, shape):
    check_against_a_sort(long_samples[shape])
    check_against_a_sort(long_samples[shape][:20_011])


@pytest.mark.parametrize("spread", ["even", "skewed", "mostly zero", "one heavy"])
def test_weights(long_samples, spread):
    rng = np.random.default_rng(1)
    weights = rng.lognormal(sigma=4 if spread == "skewed" else 0.5, size=LONG)
    if spread == "mostly zero":
        weights *= rng.random(LONG) < 1e-4
    if spread == "one heavy":
        weights[np.argmin(long_samples["normal"])] = 50 * LONG
    check_against_a_sort(long_samples["normal"], weights)


@pytest.mark.parametrize("shape", ["normal", "tied", "cauchy"])
@pytest.mark.parametrize("lie", [lambda x: x + 1, lambda x: x - 1, lambda x: x / 100])
def test_a_misleading_subsample_costs_only_passes(monkeypatch, passes_made, shape, lie):
    def misdrawn(values, *args):
        return chunks.draw(lie(values), *args)

    monkeypatch.setattr(memory, "draw", misdrawn)
    monkeypatch.setattr(memory, "CHUNK", 2**14)
    monkeypatch.setattr(passes, "BUDGET", 0)
    check_against_a_sort(shapes(50_021)[shape])
    assert len(passes_made) > 4


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(samples(eighths | st.sampled_from([np.inf, -np.inf, np.nan])), levels, eighths)
def test_passes_agree_with_the_sort_on_every_edge(sample, alpha, threshold):
    losses, options = sample[0], {"sample_weight": sample[1] and [*sample[1], 1]}
    losses, options["nan_policy"] = [*losses, 0], "omit"
    whole = bpoe.Empirical(losses, **options)
    for chunk in 1, 64:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(memory, "CHUNK", chunk)
            for side in {"alpha": float(alpha)}, {"threshold": [threshold, np.nanmax(losses)]}:
                found, expected = bpoe.tail(losses, **side, **options), whole.tail(**side)
                np.testing.assert_allclose(astuple(found), astuple(expected), 1e-14, 1e-14)
            assert bpoe.poe(losses, threshold, **options) == whole.poe(threshold)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_usual_call_takes_one_pass_and_a_heavy_tail_two(long_samples, passes_made, shape):
    threshold = bpoe.superquantile(long_samples[shape], 0.95)
    assert len(passes_made) == 1
    bpoe.bpoe(long_samples[shape], threshold)
    assert len(passes_made) <= (3 if shape in ("pareto", "cauchy", "one spike") else 2)


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    losses = np.random.default_rng(2).standard_t(3, 1_500_000)
    found = bpoe.tail(losses, alpha=0.9), bpoe.tail(losses, threshold=3.0)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert (bpoe.tail(losses, alpha=0.9), bpoe.tail(losses, threshold=3.0)) == found


def test_a_long_sample_far_from_zero_keeps_its_digits():
    size, shift = 2_000_000, 2.0**40
    losses = shift + np.random.default_rng(3).permutation(size) / 1024
    threshold = shift + (size - 1 - 49_999.5) / 1024  # the mean of the largest 100,000
    assert bpoe.superquantile(losses, 0.95) == threshold
    assert bpoe.bpoe(losses, threshold) == pytest.approx(0.05, rel=1e-14)
    assert bpoe.Empirical(losses).bpoe(threshold) == pytest.approx(0.05, rel=1e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("ties", [False, True])
def test_a_long_sample_is_not_copied(dtype, ties):
    losses = np.random.default_rng(4).standard_normal(4_000_000, dtype)
    losses = np.round(losses) if ties else losses
    bpoe.superquantile(losses, 0.95)
    tracemalloc.start()
    bpoe.superquantile(losses, 0.95)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * losses.nbytes


@pytest.mark.parametrize("weights", [None, np.random.default_rng(5).integers(3, size=999)])
def test_a_sort_in_halves(monkeypatch, weights):
    table = np.c_[*shapes(999).values()]
    table[::7, ::2] = np.nan
    options = {"sample_weight": weights, "nan_policy": "omit"}
    expected = bpoe.superquantile(table, ALPHAS, **options)
    monkeypatch.setattr(sorting, "LONG", 100)
    assert bpoe.Empirical(table, **options).cvar(ALPHAS) == pytest.approx(expected, rel=1e-12)
    assert bpoe.Empirical(table[:, 0], **options).cvar(ALPHAS) == pytest.approx(expected[:, 0])
