"""pandas, polars and Arrow in, labelled results out."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest

import bpoe
from bpoe._inputs import pieces
from bpoe._measures.search import memory

COLUMNS = {"a": [1.0, 2, 3, 4], "b": [8, 6, 4, 2]}
PANDAS = pd.DataFrame(COLUMNS, index=list("wxyz"))
POLARS = pl.DataFrame(COLUMNS, strict=False)
ALPHAS = pd.Index([0.5, 0.75], name="alpha")


@pytest.fixture(autouse=True, params=["joined", "column by column"])
def both_readers(request, monkeypatch):
    if request.param != "joined":
        monkeypatch.setattr(pieces, "TALL", 1)


def test_pandas_results():
    by_column = pd.Series({"a": 3.5, "b": 7})
    pd.testing.assert_series_equal(bpoe.cvar(PANDAS, 0.5), by_column)
    pd.testing.assert_series_equal(bpoe.tail(PANDAS, alpha=0.5).superquantile, by_column)
    pd.testing.assert_series_equal(bpoe.Empirical(PANDAS).superquantile(0.5), by_column)
    by_level = pd.DataFrame({"a": [3.5, 4], "b": [7.0, 8]}, ALPHAS)
    pd.testing.assert_frame_equal(bpoe.cvar(PANDAS, ALPHAS), by_level)
    pd.testing.assert_frame_equal(bpoe.cvar(PANDAS.T, ALPHAS, axis=1), by_level)
    pd.testing.assert_series_equal(bpoe.cvar(PANDAS["a"], ALPHAS), by_level["a"])
    pd.testing.assert_series_equal(bpoe.cvar(PANDAS, 1, axis=-1), PANDAS.max(axis=1))
    assert bpoe.cvar(PANDAS["a"], 0.5) == 3.5
    assert bpoe.cvar(PANDAS, 0.75, axis=None) == 7
    assert bpoe.poe(PANDAS, [3]).index.name == "threshold"
    assert bpoe.cvar(PANDAS, [[0.5]]).shape == (1, 1, 2)


def test_polars_results():
    by_level = pl.DataFrame({"a": [3.5, 4], "b": [7.0, 8]})
    polars.testing.assert_frame_equal(bpoe.cvar(POLARS, 0.5), by_level[:1])
    polars.testing.assert_frame_equal(bpoe.cvar(POLARS, [0.5, 0.75]), by_level)
    polars.testing.assert_frame_equal(bpoe.cvar(POLARS, []), by_level[:0])
    polars.testing.assert_series_equal(bpoe.cvar(POLARS["a"], [0.5, 0.75]), by_level["a"])
    assert bpoe.cvar(POLARS, 1, axis=1).to_list() == [8, 6, 4, 4]
    assert bpoe.quantile(POLARS, [0, 1], axis=1).row(0, named=True) == {"0.0": 1, "1.0": 8}
    assert bpoe.cvar(POLARS["a"], 0.5) == 3.5


GAPPY = [1, None, 0, 1]
DECIMALS = [None if x is None else Decimal(x) for x in GAPPY]


@pytest.mark.parametrize(
    "series",
    [
        *(pd.Series(GAPPY, dtype=kind) for kind in ["Int8", "Float32", "boolean", "category"]),
        *(pd.Series(GAPPY, dtype=kind) for kind in ["int32[pyarrow]", "float[pyarrow]", object]),
        pd.Series(GAPPY, dtype="Sparse[float]"),
        pd.Series([1, pd.NA, 0, 1]),
        pd.Series(DECIMALS, dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        *(pl.Series(GAPPY).cast(kind) for kind in [pl.UInt8, pl.Int128, pl.Float32, pl.Boolean]),
        pl.Series(DECIMALS),
    ],
    ids=lambda series: str(series.dtype),
)
def test_nulls_count_as_nan(series):
    for losses in series, series.to_frame():
        assert np.ravel(bpoe.cvar(losses, 0, nan_policy="omit")) == pytest.approx([2 / 3])
        with pytest.raises(ValueError, match="NaN or missing"):
            bpoe.cvar(losses, 0)


def test_arrow():
    for array in pa.array(GAPPY), pa.chunked_array([GAPPY[:2], GAPPY[2:]]), pd.array(GAPPY):
        assert bpoe.cvar(array, 0, nan_policy="omit") == pytest.approx(2 / 3)
    assert bpoe.cvar(pa.table(COLUMNS), 0.5).tolist() == [3.5, 7]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_mixed_columns_lose_nothing(make):
    columns = {"a": np.float32([0.5, 1]), "b": np.int32([1, 2**24 + 1])}
    for extra in {}, {"c": [False, True]}:
        found = np.ravel(bpoe.quantile(make(columns | extra), 1)).tolist()
        assert found == [1, 2**24 + 1, 1][: len(found)]


@pytest.mark.parametrize(
    "bad",
    [["1", "2"], [datetime.date(2020, 1, 1)] * 2, [datetime.timedelta(1)] * 2, [[1, 2], [3, 4]]],
)
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_other_things_is_named(make, bad):
    with pytest.raises(TypeError, match="column 'odd' of losses must hold real numbers"):
        bpoe.cvar(make({"fine": [1.0, 2.0], "odd": bad}), 0.5)


def test_a_complex_column_is_named():
    with pytest.raises(TypeError, match="column 'odd' of losses must hold real numbers"):
        bpoe.cvar(pd.DataFrame({"fine": [1.0], "odd": [1j]}), 0.5)


def test_labelled_weights_are_aligned():
    weights = pd.Series([1, 0, 0, 3], list("wxyz"))
    expected = pytest.approx([3.25, 3.5])
    table = pd.DataFrame({"b": weights, "a": weights})
    assert bpoe.cvar(PANDAS, 0, sample_weight=weights[::-1]).tolist() == expected
    assert bpoe.cvar(PANDAS.T, 0, sample_weight=weights[::-1], axis=1).tolist() == expected
    assert bpoe.cvar(PANDAS, 0, sample_weight=table[::-1]).tolist() == expected
    assert bpoe.Empirical(PANDAS["a"], sample_weight=weights[::-1]).superquantile(0) == 3.25
    swapped = pl.DataFrame({"b": [1, 0, 0, 0], "a": [0, 0, 0, 1]})
    assert bpoe.cvar(POLARS, 0, sample_weight=swapped).row(0) == (4, 8)
    by_name = pd.Series({"b": 1, "a": 0})
    assert bpoe.cvar(POLARS, 0, sample_weight=by_name, axis=1).to_list() == COLUMNS["b"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [("wxyq", "lacks the label 'z'"), ("wxyzq", "extra label 'q'"), ("wwyz", "repeated labels")],
)
def test_other_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        bpoe.cvar(PANDAS, 0.5, sample_weight=pd.Series(1, list(labels)))


def test_equal_labels_may_repeat():
    losses = pd.Series([1, 3], ["a", "a"])
    assert bpoe.cvar(losses, 0, sample_weight=losses) == 2.5


@pytest.mark.parametrize("chunk", [2**14, 2**16, memory.CHUNK])
def test_columns_stored_in_several_chunks(monkeypatch, chunk):
    monkeypatch.setattr(memory, "CHUNK", chunk)
    rng = np.random.default_rng(0)
    table, weights, keys = rng.normal(size=(40_000, 3)), rng.random(40_000), np.arange(40_000) % 7
    table[25_000, 1], table[3, 2] = np.nan, np.inf
    parts = [pl.DataFrame(part).fill_nan(None) for part in np.split(table, [9_000, 9_001, 30_000])]
    frame = pl.concat(parts, rechunk=False)
    assert frame.n_chunks() == 4
    for call in [
        lambda x: bpoe.cvar(x, [0.2, 0.9], sample_weight=weights, nan_policy="omit"),
        lambda x: bpoe.bpoe(x, np.linspace(0, 3, 26), nan_policy="omit"),
        lambda x: bpoe.poe(x, 1.0, nan_policy="omit"),
        lambda x: bpoe.rolling(x, 100).cvar(0.9),
    ]:
        np.testing.assert_allclose(np.squeeze(np.asarray(call(frame))), call(table), rtol=1e-14)
        np.testing.assert_allclose(call(frame[:, 1]), call(table[:, 1]), rtol=1e-14)
    chunked_keys = pl.concat(map(pl.Series, np.split(keys, 2)), rechunk=False)
    found = bpoe.grouped(frame, chunked_keys, nan_policy="omit").cvar(0.9).drop("key")
    np.testing.assert_array_equal(found, bpoe.grouped(table, keys, nan_policy="omit").cvar(0.9))
