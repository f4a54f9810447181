"""Confidence intervals: their coverage, their consistency and their edges."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bpoe
from benchmarks.coverage import simulate
from bpoe import confidence_interval

SAMPLE = np.random.default_rng(0).standard_t(4, 2000)


@pytest.mark.parametrize(("size", "alpha"), [(500, 0.95), (100, 0.95), (500, 0.999), (60, 0)])
@pytest.mark.parametrize("law", [stats.norm(1), stats.lognorm(1), stats.t(4, 1), stats.poisson(2)])
def test_coverage(law, size, alpha):
    assert min(simulate(law, size, alpha, trials=1000)[:2]) >= 0.92


def test_coverage_of_a_rare_large_loss_that_most_samples_miss():
    law = stats.rv_discrete(values=([0, 100], [0.998, 0.002]))
    assert min(simulate(law, 300, 0.95, trials=300)[:2]) >= 0.95


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_a_long_sample_gives_the_asymptotic_interval(confidence):
    losses = np.random.default_rng(1).normal(size=10**6)
    score = stats.norm.ppf((1 + confidence) / 2) / np.sqrt(len(losses))
    worst = bpoe.tail(losses, threshold=2)
    hinge = np.maximum(losses - worst.quantile, 0).std() * score
    for goal, middle, half in [
        ({"threshold": 2}, worst.probability, hinge / (2 - worst.quantile)),
        ({"alpha": 1 - worst.probability}, 2, hinge / worst.probability),
    ]:
        interval = confidence_interval(losses, confidence=confidence, **goal)
        assert interval == pytest.approx((middle - half, middle + half), abs=0.06 * half)


@pytest.mark.parametrize("failures", [3, 20, 100])
def test_losses_of_zero_or_one_give_clopper_and_pearsons_interval(failures):
    losses = np.arange(1000) < failures
    exact = stats.binomtest(failures, 1000).proportion_ci()
    assert confidence_interval(losses, threshold=1, max_loss=1) == pytest.approx(exact, rel=0.03)


def test_the_two_intervals_invert_each_other_and_hold_the_estimate():
    levels = np.array([0.1, 0.5, 0.9, 0.99])
    low, high = confidence_interval(SAMPLE, alpha=levels)
    assert (low < bpoe.superquantile(SAMPLE, levels)).all()
    assert (high > bpoe.superquantile(SAMPLE, levels)).all()
    assert confidence_interval(SAMPLE, threshold=low)[0] == pytest.approx(1 - levels)
    assert confidence_interval(SAMPLE, threshold=high)[1] == pytest.approx(1 - levels)


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.pareto(1.1), stats.poisson(0.001), stats.poisson(30)]
)
def test_sorting_only_the_top_changes_nothing(law):
    losses = law.rvs(size=20_000, random_state=0).astype(float)
    for alpha in (0.8, 0.99, 0.9999, 1):
        for name, target in [("alpha", alpha), ("threshold", bpoe.superquantile(losses, alpha))]:
            alone = confidence_interval(losses, **{name: target})
            low, high = confidence_interval(losses, **{name: [0, target]})
            assert alone == (low[1], high[1])
    padded = confidence_interval(np.append(losses, np.nan), alpha=0.99, nan_policy="omit")
    assert padded == confidence_interval(losses, alpha=0.99)


def test_thin_tails_widen():
    assert confidence_interval([1, 2, 3], alpha=0.5)[1] == np.inf
    assert confidence_interval([1, 2, 3], threshold=99) == (0, 1)
    assert confidence_interval(np.zeros(500), alpha=0.95) == (0, np.inf)
    assert confidence_interval(np.zeros(500), alpha=0) == (-np.inf, np.inf)
    assert confidence_interval(SAMPLE, alpha=1)[1] == np.inf
    low, high = confidence_interval(SAMPLE, threshold=2 * SAMPLE.max())
    assert low == 0 < high < 0.01
    assert confidence_interval(SAMPLE, threshold=-np.inf) == (1, 1)


def test_a_known_greatest_loss_bounds_what_was_not_seen():
    low, high = confidence_interval(np.zeros(500), alpha=0.95, max_loss=1)
    assert (low, high) == pytest.approx((0, (1 - 0.025 ** (1 / 500)) / 0.05), rel=0.01)
    assert confidence_interval(SAMPLE, alpha=1, max_loss=50)[1] == 50
    assert confidence_interval(SAMPLE, threshold=51, max_loss=50) == (0, 0)


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-200), (0, 1e200)])
def test_units_do_not_matter(shift, scale):
    moved = np.array(confidence_interval(shift + scale * SAMPLE, alpha=0.9))
    assert (moved - shift) / scale == pytest.approx(confidence_interval(SAMPLE, alpha=0.9))


def test_tables_labels_and_nan():
    frame = pd.DataFrame({"a": SAMPLE, "b": np.append(SAMPLE[:-1] * 2, np.nan)})
    before = frame.copy()
    low, high = confidence_interval(frame, alpha=[0.5, 0.9], nan_policy="omit")
    assert (low.at[0.9, "b"], high.at[0.9, "b"]) == confidence_interval(SAMPLE[:-1] * 2, alpha=0.9)
    low, _ = confidence_interval(frame, threshold=2, nan_policy="propagate")
    assert low.isna().to_dict() == {"a": False, "b": True}
    assert frame.equals(before)
    cube = SAMPLE.reshape(2, 250, 4)
    high = confidence_interval(cube, alpha=0.9, axis=1)[1]
    assert high[1, 2] == confidence_interval(cube[1, :, 2], alpha=0.9)[1]


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        (SAMPLE, {}, "exactly one"),
        (SAMPLE, {"alpha": 95}, "alpha must be in"),
        (SAMPLE, {"alpha": 0.9, "confidence": 95}, "confidence must be in"),
        (SAMPLE, {"alpha": 0.9, "confidence": 0.05}, "confidence must be in"),
        (SAMPLE, {"alpha": 0.9, "max_loss": 1}, "at least the largest loss"),
        (SAMPLE, {"alpha": 0.9, "max_loss": np.nan}, "max_loss must be a number"),
        ([1, np.inf], {"alpha": 0.9}, "finite"),
        ([1, np.nan], {"alpha": 0.9}, "NaN"),
        ([], {"alpha": 0.9}, "empty"),
    ],
)
def test_bad_input(losses, options, message):
    with pytest.raises(ValueError, match=message):
        confidence_interval(losses, **options)
