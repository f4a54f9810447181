"""Windows of a span of time, windows that leave today out, and windows that decay."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpoe
from bpoe._measures.search import windows as search
from tests.measures.oracles import MEASURES, eighths, levels, shapes
from tests.measures.test_rolling import CALLS

START = np.datetime64("2024-03-28")


def members(length, window, closed, days=None):
    """Whether each row is in each row's window, by the definition."""
    rows = np.arange(length)
    ages = np.subtract.outer(*2 * [rows if days is None else days])
    if closed == "left":
        return (ages > 0) & (ages <= window)
    return (ages < window) & (rows <= rows[:, None])


def by_hand(name, losses, target, inside, least, decay, **options):
    """The function on every window, with a last point that keeps an empty one from an error."""
    newest = len(losses) - 1 - inside[:, ::-1].argmax(axis=1)
    weights = inside * decay ** np.maximum(newest[:, None] - np.arange(len(losses)), 0.0)
    is_short = (inside & ~np.isnan(losses)).sum(axis=1) < max(least, 1)
    table = np.broadcast_to(np.append(losses, 0), (len(losses), len(losses) + 1))
    weights = np.column_stack([weights, is_short])
    measure = getattr(bpoe, name)
    result = measure(table, target, sample_weight=weights, axis=1, nan_policy="omit", **options)
    return np.where(is_short, np.nan, result)


points = eighths | st.sampled_from([np.nan, np.inf, -np.inf, -1e20, 1e20])


@settings(max_examples=200)
@given(
    st.lists(st.tuples(points, st.sampled_from([0, 1, 1, 2, 9])), min_size=1, max_size=40),
    st.integers(1, 12),
    st.booleans(),
    st.sampled_from(["right", "left"]),
    st.sampled_from([1, 0.5, 0.5, 0.9, 1e-9]),
    st.integers(0, 3),
    levels,
    eighths,
)
def test_every_edge(rows, window, is_span, closed, decay, least, alpha, threshold):
    losses, steps = map(np.array, zip(*rows, strict=True))
    days, least = steps.cumsum() if is_span else None, min(least, window)
    size, times = (f"{window}D", START + days) if is_span else (window, None)
    windows = bpoe.rolling(losses, size, min_periods=least, closed=closed, decay=decay, times=times)
    inside = members(len(losses), window, closed, days)
    for name, options in CALLS:
        target = float(alpha) if "quantile" in name else threshold
        expected = by_hand(name, losses, target, inside, least, decay, **options)
        found = getattr(windows, name)(target, **options)
        np.testing.assert_allclose(found, expected, 1e-13, 1e-14 * ("quantile" in name))


@pytest.mark.parametrize("shape", list(shapes(10)))
@pytest.mark.parametrize(("span", "decay"), [(150, 1), (150, 0.99), (9, 0.9), (5000, 0.2)])
def test_long_runs_across_tasks(monkeypatch, shape, span, decay):
    monkeypatch.setattr(search, "TASK", 128)
    losses = shapes(600)[shape].astype(float)
    days = np.random.default_rng(0).choice([0, 1, 3, 200], 600, p=[0.4, 0.4, 0.195, 0.005]).cumsum()
    windows = bpoe.rolling(losses, f"{span}D", closed="left", decay=decay, times=START + days)
    inside = members(600, span, "left", days)
    for name in MEASURES:
        targets = [0.3, 0.95, 1] if "quantile" in name else bpoe.cvar(losses, [0.3, 0.9])
        expected = by_hand(name, losses, targets, inside, 1, decay)
        np.testing.assert_allclose(getattr(windows, name)(targets), expected, 1e-12, 1e-14)


@pytest.mark.parametrize("outlier", [1e15, -1e15, np.inf, 1.5e308])
def test_nothing_drifts_and_an_outlier_leaves_no_trace(outlier):
    losses = np.random.default_rng(0).normal(size=200_000)
    losses[::1013] = outlier
    ends = np.arange(300, len(losses), 1013)
    table, weights = losses[ends[:, None] - np.arange(250)], 0.97 ** np.arange(250)
    for name, target in {"superquantile": 0.9, "bpoe": 1.5, "poe": 2.5}.items():
        found = getattr(bpoe.rolling(losses, 250, decay=0.97), name)(target)
        expected = getattr(bpoe, name)(table, target, sample_weight=weights, axis=1)
        np.testing.assert_allclose(found[ends], expected, rtol=1e-13)


def test_a_constant_that_decays_stays_that_constant():
    losses = np.r_[np.arange(-5.0, 5), np.full(100, 0.1)]
    windows = bpoe.rolling(losses, 30, decay=0.9)
    assert set(windows.superquantile(0.37)[40:]) == {0.1}
    assert set(windows.bpoe(0.1)[40:]) == {1}


STAMPS = pd.Timestamp(START) + pd.to_timedelta(
    np.random.default_rng(1).integers(1, 40, 50).cumsum(), "h"
)
SERIES = pd.Series(np.random.default_rng(2).normal(size=50), STAMPS, name="loss")


@pytest.mark.parametrize("closed", ["right", "left"])
@pytest.mark.parametrize("window", [3, "3D", "30h", "90min", pd.offsets.Day(2), timedelta(1.5)])
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_windows_are_those_of_pandas(window, closed, zone):
    losses = SERIES.tz_localize("UTC").tz_convert(zone)
    found = bpoe.rolling(losses, window, closed=closed).quantile(1)
    pd.testing.assert_series_equal(found, losses.rolling(window, closed=closed).max())


@pytest.mark.parametrize("closed", ["right", "left"])
def test_windows_are_those_of_polars(closed):
    frame = pl.DataFrame({"when": STAMPS.to_numpy(), "a": SERIES.values, "b": -SERIES.values})
    expected = frame.with_columns(pl.col("a", "b").rolling_max_by("when", "2d12h", closed=closed))
    found = bpoe.rolling(frame, "2d12h", closed=closed, times="when").quantile(1)
    assert found.fill_nan(None).equals(expected)


DAYS = pd.DatetimeIndex(START + np.array([0, 1, 3, 4, 9]))


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.as_unit("ns").tz_localize("Asia/Tokyo"),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
        DAYS.astype("timestamp[s][pyarrow]"),
        DAYS.date,
        DAYS.to_numpy().astype(">M8[D]"),
        list(DAYS),
        list(DAYS.tz_localize("Asia/Tokyo").to_pydatetime()),
        list(DAYS.strftime("%Y-%m-%d")),
        pd.Series(DAYS)[::-1],
        pl.Series(list(DAYS.date)),
        pl.Series(DAYS.to_numpy().astype("M8[ms]")).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
@pytest.mark.parametrize("span", ["3D", "2.5 days", np.timedelta64(49, "h"), pd.Timedelta("3D")])
def test_forms_of_times_and_spans(times, span):
    windows = bpoe.rolling(pd.Series([5, 4, 3, 2, 1]), span, times=times)
    assert windows.quantile(1).tolist() == [5, 5, 4, 3, 1]


def test_times_by_name_in_tables_and_in_pickles():
    frame = pd.DataFrame({"day": DAYS, "a": [5, 4, 3, 2, 1], "b": [1, 2, 3, 4, 5]})
    expected = pd.DataFrame({"a": [np.nan, 5, 13 / 3, 10 / 3, np.nan]})
    for table in frame, frame.set_index("day", append=True):
        windows = bpoe.rolling(table, "3D", closed="left", decay=0.5, times="day")
        found = pickle.loads(pickle.dumps(windows)).superquantile(0)
        assert found.index.equals(table.index) and list(found) == ["a", "b"]
        np.testing.assert_allclose(found["a"], expected["a"])


def test_spans_and_times_as_long_as_can_be():
    times = np.array(["1700-01-01", "2200-01-01"], "M8[ns]")
    assert bpoe.rolling([2, 1], "999999999D", times=times).quantile(1).tolist() == [2, 2]
    assert bpoe.rolling([2, 1], "150000D", times=times).quantile(1).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("window", "options", "error", "message"),
    [
        ("3D", {}, ValueError, "losses has no time index; pass times"),
        *(
            (span, {"times": DAYS}, ValueError, "fixed span of time")
            for span in ("1M", "1y", "5B", "0D", "-3D", "30", "", timedelta(-1), pd.offsets.BDay())
        ),
        ("3D", {"times": DAYS[::-1]}, ValueError, "times runs backwards, from 2024-04-06"),
        (3, {"times": DAYS[::-1]}, ValueError, "times runs backwards"),
        ("3D", {"times": DAYS.insert(2, pd.NaT)[:5]}, ValueError, "missing time at row 2"),
        ("3D", {"times": DAYS[:4]}, ValueError, r"one time for each row of losses, shape \(5,\)"),
        ("3D", {"times": range(5)}, TypeError, "times must hold dates"),
        ("3D", {"times": list("abcde")}, TypeError, "times must hold dates"),
        ("3D", {"times": "day"}, ValueError, "name of a column of losses, got 'day'"),
        (3, {"closed": "both"}, ValueError, "closed must be one of 'right', 'left'"),
        *((3, {"decay": bad}, ValueError, "decay must be in") for bad in (0, 1.1, np.nan, "1")),
    ],
)
def test_bad_input(window, options, error, message):
    with pytest.raises(error, match=message):
        bpoe.rolling([5, 4, 3, 2, 1], window, **options)


def test_a_span_asks_for_the_name_of_a_frames_times():
    frame = pl.DataFrame({"day": np.arange(3).astype("M8[D]"), "loss": [1, 2, 3]})
    with pytest.raises(ValueError, match="pass times"):
        bpoe.rolling(frame, "2d")
