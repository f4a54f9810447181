"""A window gives what the function gives on its rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpoe
from bpoe._measures.loops import window as loop
from bpoe._measures.search import windows as rolling
from tests.measures.oracles import MEASURES, eighths, levels, shapes

KINDS = [("quantile", {"kind": "upper"}), ("bpoe", {"kind": "lower"})]
CALLS = [*((name, {}) for name in MEASURES), *KINDS]


def by_hand(name, losses, target, window, least, **options):
    padded = np.concatenate([np.full(window - 1, np.nan), losses, [0]])
    windows = np.lib.stride_tricks.sliding_window_view(padded, window)
    result = getattr(bpoe, name)(windows, target, axis=1, nan_policy="omit", **options)
    return np.where(np.sum(windows == windows, axis=1) >= least, result, np.nan)[..., :-1]


@settings(max_examples=120)
@given(
    st.lists(eighths | st.sampled_from([np.nan, np.inf, -np.inf, -1e20]), min_size=1, max_size=40),
    st.integers(1, 12),
    levels,
    eighths,
    st.data(),
)
def test_every_edge(losses, window, alpha, threshold, data):
    least = data.draw(st.integers(0, window))
    windows = bpoe.rolling(losses, window, min_periods=least)
    for name, options in CALLS:
        target = float(alpha) if "quantile" in name else threshold
        expected = by_hand(name, losses, target, window, least, **options)
        np.testing.assert_allclose(
            getattr(windows, name)(target, **options), expected, 1e-14, 1e-14
        )


@pytest.mark.parametrize("shape", list(shapes(10)))
@pytest.mark.parametrize("window", [3, 200])
def test_long_runs_across_tasks(monkeypatch, shape, window):
    monkeypatch.setattr(rolling, "TASK", 1024)
    losses = shapes(3000)[shape]
    for name in MEASURES:
        targets = [0.3, 0.95] if "quantile" in name else bpoe.cvar(losses, [0.3, 0.9])
        found = getattr(bpoe.rolling(losses, window), name)(targets)
        expected = by_hand(name, losses, targets, window, window)
        np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("outlier", [1e15, -1e15, np.inf])
def test_an_outlier_leaves_no_trace(outlier):
    losses = np.random.default_rng(0).normal(size=100_000)
    losses[::1013] = outlier
    clean = np.arange(len(losses)) % 1013 >= 50
    for name, target in {"superquantile": 0.2, "bpoe": 1.0}.items():
        found = getattr(bpoe.rolling(losses, 50), name)(target)
        expected = by_hand(name, losses, target, 50, 50)
        np.testing.assert_allclose(found[clean], expected[clean], rtol=1e-13, atol=1e-14)


def test_a_constant_window_gives_that_constant():
    losses = np.r_[np.arange(-5.0, 5), np.full(100, 0.1)]
    assert set(bpoe.rolling(losses, 30).superquantile(0.37)[40:]) == {0.1}


def test_sums_that_would_overflow():
    found = bpoe.rolling([-1.5e308, 1.5e308, 1.5e308], 2).superquantile(0)
    np.testing.assert_array_equal(found, [np.nan, 0, 1.5e308])


@pytest.mark.parametrize(("window", "least"), [(4, None), (4, 2), (4, 0), (99, 3), (10**30, None)])
def test_gaps_are_counted_as_in_pandas(window, least):
    losses = pd.Series([3, 1, None, 4, 1, 5, 9, None, None, None, None, 2.0], name="loss")
    losses.index = pd.date_range("2020", periods=len(losses))
    expected = losses.rolling(min(window, 99), min_periods=least).max()
    found = bpoe.rolling(losses, window, min_periods=least).superquantile(1)
    pd.testing.assert_series_equal(found, expected)


@pytest.mark.parametrize("task", [1, rolling.TASK])
def test_tables_and_their_labels(monkeypatch, task):
    monkeypatch.setattr(rolling, "TASK", task)
    table = np.random.default_rng(1).normal(size=(30, 2))
    expected = np.stack([bpoe.rolling(column, 5).cvar([0.5, 0.8]) for column in table.T], axis=-1)
    np.testing.assert_allclose(bpoe.rolling(table, 5).cvar([0.5, 0.8]), expected)
    assert bpoe.rolling(table, 5, min_periods=1).quantile(0)[0].tolist() == table[0].tolist()

    frame = pd.DataFrame(table, index=np.arange(30)[::-1], columns=["a", "b"])
    second = pd.DataFrame(expected[1], frame.index, frame.columns)
    pd.testing.assert_frame_equal(bpoe.rolling(frame, 5).cvar(0.8), second)
    pd.testing.assert_frame_equal(bpoe.rolling(frame, 5).cvar([0.5, 0.8])[0.8], second)
    np.testing.assert_allclose(bpoe.rolling(frame["b"], 5).cvar([0.5, 0.8])[0.8], second["b"])

    frame = pl.DataFrame(table, ["a", "b"])
    np.testing.assert_allclose(bpoe.rolling(frame, 5).cvar(0.8)["b"], second["b"])
    np.testing.assert_allclose(bpoe.rolling(frame, 5).cvar([0.5, 0.8])["b 0.8"], second["b"])
    assert bpoe.rolling(frame["b"], 5).cvar(0.8).name == "b"


@pytest.mark.parametrize(
    ("window", "least", "error", "message"),
    [
        (0, None, ValueError, "window must be at least 1, got 0"),
        (2.5, None, TypeError, "window must be a whole number of rows, or .*, got 2.5"),
        (2, 3, ValueError, "min_periods must be from 0 to the window, 2, got 3"),
    ],
)
def test_bad_windows(window, least, error, message):
    with pytest.raises(error, match=message):
        bpoe.rolling([1, 2, 3], window, min_periods=least)


def test_a_zero_that_gives_way_to_minus_infinity_is_noticed():
    found = bpoe.rolling([0, -np.inf, 4, -np.inf], 3).bpoe(1)
    assert found[2:].tolist() == [2 / 3, 1 / 3]


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, lambda table: pd.DataFrame(table, copy=False)]
)
@pytest.mark.parametrize(
    "hold", [lambda x: bpoe.rolling(x, 2), lambda x: bpoe.grouped(x, [0, 0, 1]), bpoe.Empirical]
)
def test_later_changes_to_the_losses_reach_no_object(hold, form):
    losses = form(np.arange(6.0).reshape(3, 2))
    held = hold(losses)
    before = np.array(held.quantile(1))
    (losses.iloc if hasattr(losses, "iloc") else losses)[:] = -1
    np.testing.assert_array_equal(held.quantile(1), before)


DAYS = pd.date_range("2024-03-01", periods=4)


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
        pd.Index(DAYS.date),
        DAYS.strftime("%Y-%m-%d"),
        DAYS.astype("timestamp[s][pyarrow]"),
        pd.CategoricalIndex(DAYS),
        DAYS.insert(1, pd.NaT)[:4],
        pd.MultiIndex.from_arrays([["a"] * 4, DAYS]),
    ],
)
def test_time_must_not_run_backwards(index):
    losses = pd.Series([1, 1, 1, 9], index)
    assert bpoe.rolling(losses, 2).quantile(1).tolist()[1:] == [1, 1, 9]
    for order in [3, 2, 1, 0], [0, 1, 3, 2]:
        with pytest.raises(ValueError, match=r"runs backwards, from .* sort it"):
            bpoe.rolling(losses.iloc[order], 2)


@pytest.mark.parametrize("index", [[4, 3, 2, 1], list("dcba"), DAYS[[0, 0, 1, 1]]])
def test_other_indexes_may_fall_and_times_may_repeat(index):
    assert bpoe.rolling(pd.Series([1, 1, 1, 9], index), 2).quantile(1).iloc[-1] == 9


@pytest.mark.parametrize("measure", MEASURES)
def test_pausing_changes_no_answer(monkeypatch, measure):
    losses = np.random.default_rng(0).normal(size=(200, 2))
    losses[::17] = np.nan
    ask = getattr(bpoe.rolling(losses, 30, min_periods=5), measure)
    expected = ask([0.0, 0.5, 0.9])
    monkeypatch.setattr(rolling, "STEPS", 7)
    np.testing.assert_array_equal(ask([0.0, 0.5, 0.9]), expected)


def test_python_regains_control_within_one_long_window(monkeypatch):
    rows, search = [], rolling.search_windows

    def watched(*arguments):
        status = search(*arguments)
        rows.append(arguments[-2][loop.ROW])
        raise KeyboardInterrupt(status)

    monkeypatch.setattr(rolling, "search_windows", watched)
    with pytest.raises(KeyboardInterrupt):
        bpoe.rolling(np.arange(1e6), 10**6).superquantile(0.5)
    assert 0 < rows[0] < 10**6
