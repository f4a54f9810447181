"""Dask collections give what the same data gives in memory."""

from collections import Counter
from dataclasses import astuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import bpoe
from bpoe._measures.search import lazy, passes
from tests.measures.oracles import MEASURES, shapes

SIZE = 200_000
RNG = np.random.default_rng(0)
LOSSES, WEIGHTS = RNG.normal(size=SIZE), RNG.random(SIZE)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15, strict=True)


def check(lazy, losses, lazy_weights=None, weights=None, **options):
    for side in {"alpha": [0, 0.5, 0.95, 1]}, {"threshold": 1.5}:
        found = bpoe.tail(lazy, **side, sample_weight=lazy_weights, **options)
        assert_close(
            astuple(found), astuple(bpoe.tail(losses, **side, sample_weight=weights, **options))
        )


@pytest.mark.parametrize("name", MEASURES)
def test_a_call_gives_a_float_in_two_passes(name):
    reads = Counter()

    def read(chunk, block_id):
        reads[block_id] += 1
        return chunk

    lazy = da.from_array(LOSSES, SIZE // 20).map_blocks(read, meta=LOSSES[:0])
    found = getattr(bpoe, name)(lazy, 0.9)
    assert type(found) is float
    assert found == pytest.approx(getattr(bpoe, name)(LOSSES, 0.9), rel=1e-12)
    assert list(reads.values()) == [2] * 20


@pytest.mark.parametrize("shape", list(shapes(10)))
def test_no_shape_of_sample_is_gathered(monkeypatch, shape):
    losses, gathered, merge = shapes(2 * SIZE)[shape], [0], lazy.merge

    def watched(parts, limit):
        merged = merge(parts, limit)
        gathered.extend(len(points.values) for points in merged.inside)
        return merged

    monkeypatch.setattr(lazy, "merge", watched)
    check(da.from_array(losses, 50_000), losses)
    assert max(gathered) < 0.2 * len(losses)


@pytest.mark.parametrize("form", ["same chunks", "other chunks", "numpy", "huge", "lazy alone"])
def test_weights(form):
    lazy = LOSSES if form == "lazy alone" else da.from_array(LOSSES, 30_000)
    weights = da.from_array(WEIGHTS, 70_001 if form == "other chunks" else 30_000)
    check(lazy, LOSSES, {"numpy": WEIGHTS, "huge": weights * 2.0**1020}.get(form, weights), WEIGHTS)


def test_unknown_and_empty_chunks():
    losses = np.sort(LOSSES)
    lazy, weights = da.from_array(losses, 20_000), da.from_array(WEIGHTS, 20_000)
    kept = losses > 0.1
    check(lazy[lazy > 0.1], losses[kept])
    check(lazy[lazy > 0.1], losses[kept], weights[lazy > 0.1], WEIGHTS[kept])
    check(lazy[lazy > 0.1], losses[kept], WEIGHTS[kept], WEIGHTS[kept])


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_every_axis(axis):
    losses, weights = LOSSES[:6000].reshape(500, 4, 3), WEIGHTS[:6000].reshape(500, 4, 3)
    lazy = da.from_array(losses, (200, 3, 3))
    check(lazy, losses, da.from_array(weights, 100), weights, axis=axis)
    shared = None if axis is None else WEIGHTS[: losses.shape[axis]]
    check(lazy, losses, shared, shared, axis=axis)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
def test_many_levels_within_a_small_budget(monkeypatch, weights):
    monkeypatch.setattr(passes, "BUDGET", 0)
    losses = np.where(LOSSES < -3, np.nan, np.round(LOSSES, 3))
    targets, options = np.linspace(0, 1, 60), {"sample_weight": weights, "nan_policy": "omit"}
    for function in bpoe.quantile, bpoe.superquantile, bpoe.poe, bpoe.bpoe:
        found = function(da.from_array(losses, 70_000), targets, **options)
        assert_close(found, function(losses, targets, **options))


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 1.7e308])
@pytest.mark.parametrize("nan_policy", ["omit", "propagate"])
def test_odd_values(odd, nan_policy):
    losses = LOSSES[:5000].copy()
    losses[[7, 4000]] = odd
    check(da.from_array(losses, 1000), losses, nan_policy=nan_policy)


@pytest.mark.parametrize("dtype", ["f4", "i2", bool, "masked"])
def test_other_types(dtype):
    losses = 3 * LOSSES[:5000]
    losses = np.ma.masked_greater(losses, 5) if dtype == "masked" else losses.astype(dtype)
    check(da.from_array(losses, 1000, asarray=False), losses, nan_policy="omit")


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    frame = pd.DataFrame({"a": LOSSES[:20_000], "w": WEIGHTS[:20_000], "desk": "fx"})
    frame["b"] = pd.array(np.where(frame["a"] > 3, None, np.arange(len(frame)) % 9), "Int32")
    folder = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(frame, npartitions=5).to_parquet(folder, write_index=False)
    return dd.read_parquet(folder), frame


def test_dataframe_columns(frames):
    lazy, frame = frames
    check(lazy["a"], frame["a"], lazy["w"], frame["w"])
    check(lazy["a"], frame["a"], WEIGHTS[:20_000], frame["w"])
    check(lazy[lazy["w"] > 0.5]["b"], frame[frame["w"] > 0.5]["b"], nan_policy="omit")
    check(lazy.shuffle("b")["a"], frame["a"])
    with pytest.raises(ValueError, match="sample_weight cannot be aligned"):
        bpoe.cvar(lazy["a"], 0.9, sample_weight=frame["w"])
    with pytest.raises(TypeError, match="column 'desk' of losses must hold real numbers"):
        bpoe.cvar(lazy, 0.9)


def test_dataframe_results_are_labelled(frames):
    def measured(table, **options):
        return bpoe.cvar(table[["b", "a"]], [0.5, 0.9], nan_policy="omit", **options)

    lazy, frame = dd.from_pandas(frames[1], npartitions=3), frames[1]
    for weights in lambda t: None, lambda t: t["w"], lambda t: abs(t[["a", "b"]]).fillna(1):
        expected = measured(frame, sample_weight=weights(frame))
        pd.testing.assert_frame_equal(measured(lazy, sample_weight=weights(lazy)), expected)
    pd.testing.assert_frame_equal(measured(lazy, axis=1), measured(frame, axis=1))


def test_labelled_weights_are_aligned(frames):
    frame = frames[1]
    lazy = dd.from_pandas(frame["a"], npartitions=3)
    for weights in frame["w"][::-1], dd.from_pandas(frame["w"], npartitions=4):
        check(lazy, frame["a"], weights, frame["w"])
    with pytest.raises(ValueError, match="sample_weight must be finite"):
        bpoe.cvar(lazy, 0.9, sample_weight=frame["w"][1:])


def test_data_that_changes_between_passes_is_refused():
    def noisy(chunk):
        return chunk + np.random.default_rng().random(len(chunk))

    steady = da.from_array(WEIGHTS, 50_000)
    for losses, weights in (steady.map_blocks(noisy), None), (steady, steady.map_blocks(noisy)):
        with pytest.raises(ValueError, match=r"changed between two passes.*persist"):
            bpoe.cvar(losses, 0.9, sample_weight=weights)


RANGE = da.arange(10.0, chunks=4)


@pytest.mark.parametrize(
    ("losses", "weights", "error", "message"),
    [
        (RANGE[RANGE > 99], None, ValueError, "losses is empty"),
        (RANGE * np.nan, None, ValueError, "losses contains NaN"),
        (RANGE * 1j, None, TypeError, "losses must hold real numbers"),
        (RANGE, RANGE - 1, ValueError, "sample_weight must be finite and non-negative, got -1"),
        (RANGE, RANGE * 0, ValueError, "sample_weight is all zero"),
        (RANGE, RANGE[1:], ValueError, r"sample_weight must have shape \(10,\)"),
        (RANGE[RANGE > 0], RANGE[RANGE < 9], ValueError, "sample_weight must be chunked as losses"),
    ],
)
def test_bad_input(losses, weights, error, message):
    with pytest.raises(error, match=message), dask.config.set(scheduler="sync"):
        bpoe.cvar(losses, 0.5, sample_weight=weights)
