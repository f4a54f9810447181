"""Labelled arguments of every library: aligned or refused, and named in errors."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import bpoe

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(12, 3)), np.arange(12) * 10, list("abc"))
WEIGHTS = pd.Series(RNG.random(12) ** 3, FRAME.index)
HELD = pd.Series([0.1, 0.2, 0.7], list("abc"))


def lazy(table):
    return dd.from_pandas(table, npartitions=2, sort=False)


def labelled_array(table):
    return xr.DataArray(table, dims=["row", "column"][: table.ndim])


def as_it_is(table):
    return table


TABLES = [as_it_is, lazy, labelled_array]
VECTORS = [*TABLES, pd.Series.to_dict, pd.Series.to_frame]
WEIGHTED = {
    "measure": lambda table, weights: bpoe.superquantile(table, 0.5, sample_weight=weights),
    "Empirical": lambda table, weights: bpoe.Empirical(table, sample_weight=weights).bpoe(0.8),
    "grouped": lambda table, weights: bpoe.grouped(
        table, np.arange(12) % 2, sample_weight=weights
    ).superquantile(0),
    "contributions": lambda table, weights: bpoe.contributions(
        table, [1, 2, 3], 0.5, sample_weight=weights
    ),
}


@pytest.mark.parametrize("vector", VECTORS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", WEIGHTED)
def test_weights_follow_their_labels(name, table, vector):
    call, expected = WEIGHTED[name], WEIGHTED[name](FRAME.to_numpy(), WEIGHTS.to_numpy())
    np.testing.assert_allclose(call(table(FRAME), vector(WEIGHTS[::-1])), expected)
    with pytest.raises(ValueError, match="sample_weight"):
        call(table(FRAME), vector(WEIGHTS.rename({0: 5})))


@pytest.mark.parametrize(
    "vector",
    [
        as_it_is,
        pd.Series.to_dict,
        pd.Series.to_frame,
        lambda held: held.to_frame().T,
        lambda held: pl.DataFrame(held.to_dict()),
        lambda held: xr.DataArray(held, dims="column"),
    ],
)
@pytest.mark.parametrize(
    "table", [*TABLES, pl.from_pandas, lambda frame: pa.table(frame.to_dict("list"))]
)
def test_positions_follow_their_labels(table, vector):
    expected = bpoe.contributions(FRAME.to_numpy(), HELD.to_numpy(), 0.5)
    found = bpoe.contributions(table(FRAME), vector(HELD[::-1]), 0.5)
    np.testing.assert_allclose(np.ravel(found), expected)
    with pytest.raises(ValueError, match="positions cannot be aligned: it lacks the label 'a'"):
        bpoe.contributions(table(FRAME), vector(HELD.rename({"a": "z"})), 0.5)


@pytest.mark.parametrize("table", TABLES)
def test_weights_along_the_columns_and_tables_of_weights(table):
    expected = bpoe.superquantile(FRAME.to_numpy(), 0.5, sample_weight=HELD.to_numpy(), axis=1)
    found = bpoe.superquantile(table(FRAME), 0.5, sample_weight=HELD[::-1], axis=1)
    np.testing.assert_allclose(found, expected)
    weights = FRAME.abs()
    for axis in 0, 1, None:
        expected = bpoe.superquantile(FRAME, 0.5, sample_weight=weights.to_numpy(), axis=axis)
        turned = table(weights.iloc[::-1, ::-1])
        found = bpoe.superquantile(table(FRAME), 0.5, sample_weight=turned, axis=axis)
        np.testing.assert_allclose(found, expected)


def test_xarray_pairs_dimensions_by_name():
    losses = labelled_array(FRAME[:3])
    expected = bpoe.superquantile(losses, 0.5, sample_weight=np.abs(losses.values))
    assert bpoe.superquantile(losses, 0.5, sample_weight=abs(losses).T) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"lies along \('column',\), and must lie along \('row',"):
        bpoe.superquantile(losses, 0.5, sample_weight=xr.DataArray([1, 2, 3], dims="column"))


@pytest.mark.parametrize("vector", VECTORS)
def test_scores_and_keys_follow_their_labels(vector):
    truth = pd.Series(np.arange(12) > 5, FRAME.index)
    scores = pd.Series([0, 1, 2, 3, 4, 7, 5, 6, 8, 9, 10, 11], FRAME.index)
    expected = bpoe.buffered_auc(truth.to_numpy(), scores.to_numpy())
    assert 0 < expected < 1
    assert bpoe.buffered_auc(truth, vector(scores[::-1])) == expected
    assert bpoe.buffered_auc(vector(truth[::-1]), scores) == expected
    found = bpoe.grouped(scores, vector(truth[::-1])).quantile(1)
    assert found.tolist() == scores.groupby(truth).max().tolist()


def test_a_dict_needs_labels_to_match():
    with pytest.raises(ValueError, match=r"positions is given by label, such as 'a', but"):
        bpoe.contributions(FRAME.to_numpy(), HELD.to_dict(), 0.5)
    assert bpoe.quantile([1, 2], 0.5, sample_weight={1: 9, 0: 1}) == 2


def test_a_null_in_an_arrow_dictionary_is_missing():
    column = pa.chunked_array([pa.array([1.0, 2, None, 9]).dictionary_encode()])
    for losses in (
        column,
        pa.table({"loss": column}),
        pd.Series(pd.arrays.ArrowExtensionArray(column)),
    ):
        assert bpoe.superquantile(losses, 0, nan_policy="omit") == 4
    for keys in column, pa.table({"key": column}):
        with pytest.raises(ValueError, match="by has missing keys"):
            bpoe.grouped([1, 2, 3, 4], keys)
    truth = pa.chunked_array([pa.array(["no", "yes", None]).dictionary_encode()])
    for labels in truth, pa.table({"truth": truth}):
        with pytest.raises(ValueError, match="none missing"):
            bpoe.buffered_auc(labels, [1, 2, 3])


DAYS = pd.date_range("2024-01-01", periods=60, name="day")
TRADES = pd.DataFrame({"loss": RNG.normal(size=60), "desk": RNG.choice(["fx", "rates"], 60)}, DAYS)
TRADES = TRADES.sample(frac=1, random_state=0)
GAPPED = TRADES[(TRADES.index.day < 8) | (TRADES.index.day > 25)]


@pytest.mark.parametrize(
    ("table", "by"),
    [
        (TRADES["loss"], pd.Grouper(freq="ME")),
        (TRADES["loss"], "day"),
        (TRADES["loss"], lambda day: day.week),
        (TRADES.set_axis([0, 1], axis=1), 1),
        (GAPPED["loss"], pd.Grouper(freq="W", closed="left", label="left")),
        (TRADES["loss"].tz_localize("Asia/Tokyo"), pd.Grouper(freq="7D")),
        (TRADES["loss"], [TRADES.index.year, TRADES.index.month]),
        (TRADES["loss"], [TRADES["desk"][::-1], np.arange(60) % 2, [0, 1, 2] * 20]),
        (TRADES, ["desk", pd.Grouper(freq="ME")]),
        (TRADES, [pd.Grouper(key="desk"), TRADES.index.month]),
        (TRADES.reset_index(), [pd.Grouper(key="day", freq="MS"), "desk"]),
        (TRADES.set_index("desk", append=True), "desk"),
        (TRADES.set_index("desk", append=True)["loss"], ["desk", "day"]),
        (TRADES.set_index("desk", append=True), pd.Grouper(level=1)),
        (TRADES.set_index("desk", append=True), pd.Grouper(level="day", freq="ME")),
    ],
)
def test_the_keys_that_pandas_takes(table, by):
    found, expected = bpoe.grouped(table, by).quantile(1), table.groupby(by).max().dropna()
    assert found.index.tolist() == expected.index.tolist()
    assert found.index.names == expected.index.names
    np.testing.assert_array_equal(found, expected)


def test_a_missing_time_is_a_missing_key():
    losses = pd.Series([1, 9, 2], pd.to_datetime(["2024-02-01", None, "2024-01-01"]))
    months = bpoe.grouped(losses, pd.Grouper(freq="MS"), nan_policy="omit")
    assert months.quantile(1).tolist() == [2, 1]


def test_lists_of_keys_without_pandas():
    losses, parts = [1, 2, 3, 4], [np.array(["b", "a", "b", "a"]), [1, 1, 1, 0]]
    groups = bpoe.grouped(losses, parts)
    assert groups.keys.tolist() == [("a", 0), ("a", 1), ("b", 1)]
    assert groups.quantile(1).tolist() == [4, 2, 3]
    found = bpoe.grouped(pl.DataFrame({"loss": losses, "k": parts[0]}), ["k", parts[1]]).quantile(1)
    assert found.rows() == [("a", 0, 4), ("a", 1, 2), ("b", 1, 3)]
    assert bpoe.grouped(pa.table({"loss": losses, "k": parts[0]}), "k").quantile(1).tolist() == [
        [4],
        [3],
    ]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "call",
    [
        lambda table: bpoe.quantile(table, 0.5),
        bpoe.Empirical,
        lambda table: bpoe.grouped(table, np.arange(12) % 2),
        lambda table: bpoe.confidence_interval(table, alpha=0.5),
        lambda table: bpoe.contributions(table, [1, 1, 1], 0.5),
    ],
)
def test_a_missing_value_is_named_by_its_column(call, table):
    gapped = FRAME.copy()
    gapped.loc[30, "b"] = np.nan
    with pytest.raises(ValueError, match="column 'b'"):
        call(table(gapped))


def test_a_missing_value_without_labels_is_named_by_its_place():
    table = np.ones((3, 4))
    table[2, 1] = np.nan
    with pytest.raises(ValueError, match="first in column 1 at row 2; pass nan_policy='omit'"):
        bpoe.poe(table, 0)
    with pytest.raises(ValueError, match="first in row 2;"):
        bpoe.poe(da.from_array(table, 2), 0, axis=1)


def test_a_column_of_dates_is_named_with_the_remedy():
    with pytest.raises(TypeError, match=r"column 'day' of losses .* make it the index"):
        bpoe.quantile(TRADES["loss"].reset_index(), 0.5)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_time_zones_that_differ_are_named(zone):
    losses = TRADES["loss"].tz_localize("UTC")
    with pytest.raises(ValueError, match=f"time zones differ: {zone} here, and UTC"):
        bpoe.quantile(losses, 0.5, sample_weight=TRADES["loss"].abs().tz_localize(zone))
    expected = bpoe.quantile(losses, 0.5, sample_weight=losses.abs())
    same_instants = losses.abs().tz_convert("Asia/Tokyo")[::-1]
    assert bpoe.quantile(losses, 0.5, sample_weight=same_instants) == expected
