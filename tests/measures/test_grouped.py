"""A group gives what the function gives on its rows."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest

import bpoe
from bpoe._measures.search import memory
from tests.measures.oracles import MEASURES

RNG = np.random.default_rng(0)
LOSSES, ORDER = [1.0, 9, 3, 5, 7], [2, 0, 2, 0, 1]
MEANS = [7, 7, 2]
DAY = datetime.date(2020, 1, 1)


@pytest.mark.parametrize("targets", [0.9, [0.2, 0.9], np.linspace(0, 1, 14)])
@pytest.mark.parametrize("weighted", [False, True])
def test_groups_of_every_size(targets, weighted):
    sizes = [1, 2, 70, 100_000, memory.CHUNK + 1, 5, 3000]
    keys = RNG.permutation(np.repeat(np.arange(len(sizes)) * 10**12, sizes))
    losses, weights = RNG.normal(size=len(keys)), RNG.random(len(keys)) if weighted else None
    groups = bpoe.grouped(losses, keys, sample_weight=weights)
    parts = [(losses[keys == k], weights[keys == k] if weighted else None) for k in groups.keys]
    for name in MEASURES:
        expected = [getattr(bpoe, name)(x, targets, sample_weight=w) for x, w in parts]
        np.testing.assert_array_equal(getattr(groups, name)(targets), np.transpose(expected))


def test_very_many_groups():
    keys = RNG.integers(-50_000, 50_000, 200_000)
    losses = pd.Series(RNG.normal(size=len(keys)))
    pd.testing.assert_series_equal(bpoe.grouped(losses, keys).cvar(1), losses.groupby(keys).max())


@pytest.mark.parametrize(
    "distinct",
    [
        np.int8([-3, 0, 5]),
        np.uint64([1, 2**63, 2**64 - 1]),
        np.array([-1, 2, 300], ">i8"),
        np.float32([-1.5, 0, np.inf]),
        np.array(["a", "ab", "abc"]),
        np.array(["a", "ab", "b"], ">U2"),
        np.array(["a", "ab", "b"], "T"),
        np.array([b"a", b"ab", b"b"]),
        np.array(["2020", "2021", "2022"], "M8[D]"),
        np.array([DAY + datetime.timedelta(k) for k in range(3)]),
        pd.Series(["a", "b", "c"]),
        pd.Series([1, 2, 3], dtype="Int64"),
        pd.Categorical(["c", "b", "a"], ["c", "b", "a"]),
        pd.Series(pd.Categorical(["low", "mid", "high"], ["low", "unused", "mid", "high"])),
        pd.Series(pd.date_range("2020", periods=3, tz="UTC")),
        pd.period_range("2020", periods=3, freq="M"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 0)]),
        pl.Series(["a", "b", "c"]),
        pl.Series(["a", "b", "c"], dtype=pl.Categorical),
        pl.Series(["low", "mid", "high"], dtype=pl.Enum(["low", "mid", "high"])),
        pl.Series([1, 2, 3], dtype=pl.Int128),
        pl.Series([DAY + datetime.timedelta(k) for k in range(3)]),
    ],
    ids=lambda distinct: f"{type(distinct).__name__} {distinct.dtype}",
)
def test_every_type_of_key(distinct):
    groups = bpoe.grouped(LOSSES, distinct[ORDER])
    assert list(groups.keys) == list(distinct)
    assert groups.superquantile(0).tolist() == MEANS


def test_both_zeros_are_one_key():
    assert bpoe.grouped([1, 3], [0.0, -0.0]).superquantile(0).tolist() == [2]


@pytest.mark.parametrize(
    "keys",
    [
        [1, np.nan, 1, -np.nan],
        ["a", pd.NA, "a", None],
        ["a", np.nan, "a", np.nan],
        np.ma.masked_equal([1, 2, 1, 2], 2),
        np.array(["2020", "NaT", "2020", "NaT"], "M8[D]"),
        pd.Series(["a", None, "a", None]),
        pl.Series([1, None, 1, None]),
        pl.Series([1.0, None, 1.0, np.nan]),
        pl.Series([True, None, True, None]),
        pd.DataFrame({"a": [1, None, 1, 1], "b": ["x", "x", "x", None]}),
    ],
)
def test_missing_keys(keys):
    assert bpoe.grouped([1, 50, 3, 60], keys, nan_policy="omit").cvar(0).tolist() == [2]
    with pytest.raises(ValueError, match="by has missing keys"):
        bpoe.grouped([1, 50, 3, 60], keys)


def test_nan_and_zero_weights_stay_in_their_group():
    losses, keys = [1, np.nan, 3, 4, np.nan], [0, 0, 1, 1, 2]
    for options, expected in [
        ({"nan_policy": "omit"}, [1, 3.5, np.nan]),
        ({"nan_policy": "propagate"}, [np.nan, 3.5, np.nan]),
        ({"sample_weight": [1, 0, 1, 3, 0]}, [1, 3.75, np.nan]),
    ]:
        np.testing.assert_array_equal(bpoe.grouped(losses, keys, **options).cvar(0), expected)
    with pytest.raises(ValueError, match="losses contains NaN"):
        bpoe.grouped(losses, keys)


def test_a_table():
    table = np.column_stack([LOSSES, np.negative(LOSSES)])
    found = bpoe.grouped(table, ORDER, sample_weight=np.ones(5)).superquantile([0, 1])
    assert found.tolist() == [[[7, -7], [7, -7], [2, -2]], [[9, -5], [7, -7], [3, -1]]]


COLUMNS = {"desk": list("cacab"), "book": [1, 2, 1, 1, 1], "loss": LOSSES}


def test_pandas_results():
    frame = pd.DataFrame(COLUMNS, index=[5, 3, 1, 2, 4])
    expected = frame.groupby("desk").mean()
    pd.testing.assert_frame_equal(bpoe.grouped(frame, "desk").cvar(0), expected)
    groups = bpoe.grouped(frame["loss"], frame["desk"].sort_index())
    pd.testing.assert_series_equal(groups.cvar(0), expected["loss"])
    assert groups.cvar([0, 1]).loc["a"].tolist() == [7, 9]
    expected = frame.groupby(["desk", "book"])["loss"].mean()
    for keys in frame[["desk", "book"]], pl.DataFrame(COLUMNS).drop("loss"):
        pd.testing.assert_series_equal(bpoe.grouped(frame["loss"], keys).cvar(0), expected)
    with pytest.raises(ValueError, match="by cannot be aligned"):
        bpoe.grouped(frame["loss"], frame["desk"].reset_index(drop=True))


def test_polars_results():
    frame = pl.DataFrame(COLUMNS)
    expected = frame.group_by("desk").mean().sort("desk")
    polars.testing.assert_frame_equal(bpoe.grouped(frame, "desk").cvar(0), expected)
    for keys in frame["desk"], pd.Series(COLUMNS["desk"], name="desk"):
        found = bpoe.grouped(frame["loss"], keys).cvar(0)
        polars.testing.assert_frame_equal(found, expected.drop("book"))
    assert bpoe.grouped(frame["loss"], ORDER).cvar([0, 1]).columns == ["key", "0.0", "1.0"]
    found = bpoe.grouped(frame["loss"], frame["desk", "book"]).cvar(0)
    polars.testing.assert_frame_equal(
        found, frame.group_by("desk", "book").mean().sort("desk", "book")
    )


@pytest.mark.parametrize(
    ("losses", "keys", "error", "message"),
    [
        ([1, 2], [1], ValueError, r"by must have one key for each of 2 rows, got shape \(1,\)"),
        ([1, 2], "desk", ValueError, "by must have one key"),
        (pd.DataFrame({"a": [1]}), "desk", ValueError, "name of a column of losses, got 'desk'"),
        ([1, 2], [1, "a"], TypeError, "by must hold keys that can be sorted"),
    ],
)
def test_bad_keys(losses, keys, error, message):
    with pytest.raises(error, match=message):
        bpoe.grouped(losses, keys)


@pytest.mark.parametrize("wrap", [np.asarray, pl.Series])
def test_weights_follow_the_keys_labels_when_the_losses_have_none(wrap):
    by, weights = pd.Series(list("aaabbb")), pd.Series([1, 0, 0, 0, 1, 0])
    groups = bpoe.grouped(wrap(np.arange(1.0, 7)), by, sample_weight=weights[::-1])
    assert np.ravel(groups.superquantile(0))[[1, 3] if wrap is pl.Series else [0, 1]].tolist() == [
        1,
        5,
    ]


def test_equal_keys_with_other_bits_form_one_group():
    records = np.array([(0.0, 1), (-0.0, 1), (0.0, 2)] * 2, "f8,i8")
    assert bpoe.grouped(range(6), records).superquantile(0).tolist() == [2, 3.5]
    long_doubles = np.zeros(6, np.longdouble)
    long_doubles.view(np.uint8).reshape(6, -1)[:] = np.arange(6)[:, None]
    np.add([1, 1, 2] * 2, 0, out=long_doubles)  # which leaves any padding as it was
    assert bpoe.grouped(range(6), long_doubles).superquantile(0).tolist() == [2, 3.5]


@pytest.mark.parametrize("wrap, missing", [(list, np.nan), (pa.array, None), (pl.Series, None)])
def test_long_integer_keys_stay_apart_beside_a_missing_one(wrap, missing):
    groups = bpoe.grouped([1, 2, 3], wrap([2**53 + 1, 2**53, missing]), nan_policy="omit")
    assert list(groups.keys) == [2**53, 2**53 + 1]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_list_of_names_picks_the_key_columns(library):
    frame = library.DataFrame({"desk": list("abab"), "day": [1, 1, 1, 2], "loss": [1, 2, 3, 4]})
    assert list(bpoe.grouped(frame, ["desk", "day"]).superquantile(0)["loss"]) == [2, 2, 4]
    with pytest.raises(ValueError, match="name of a column of losses, got 'book'"):
        bpoe.grouped(frame, ["desk", "book"])


def test_keys_whose_hashes_collide_stay_apart(monkeypatch):
    hashed = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda keys, seed: hashed(keys, seed) * min(seed, 1))
    groups = bpoe.grouped([1, 2, 3, 4], pl.Series(["b", "a", None, "b"]), nan_policy="omit")
    assert (groups.keys.to_list(), groups.superquantile(0).tolist()) == (["a", "b"], [2, 2.5])


@pytest.mark.parametrize("gap", [None, "a"])
def test_categories_keep_their_own_order(gap):
    keys, order = ["a", "c", gap, "c"], ["c", "b", "a"]
    for by in pd.Categorical(keys, order), pl.Series(keys, dtype=pl.Enum(order)):
        groups = bpoe.grouped([1, 2, 1, 4], by, nan_policy="omit")
        assert (list(groups.keys), groups.superquantile(0).tolist()) == (["c", "a"], [3, 1])


def test_keys_of_more_parts_than_a_float_has_digits():
    rng = np.random.default_rng(0)
    by = pd.DataFrame(rng.integers(50, size=(60, 1)).repeat(14, axis=1)).assign(last=[0.0, 1] * 30)
    by.iloc[0, -1], losses = np.nan, pd.Series(rng.normal(size=60))
    expected = losses.groupby([by[name] for name in by]).max()
    found = bpoe.grouped(losses, by, nan_policy="omit").quantile(1)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("least", "step", "dtype"), [(-128, 5, "i1"), (2**63 - 300, 3, "i8"), (-(2**63), 2**57, "i8")]
)
def test_integer_keys_with_gaps_across_threads(monkeypatch, least, step, dtype):
    monkeypatch.setattr("bpoe._inputs.groups.STRETCH", 300)
    rng = np.random.default_rng(0)
    by, losses = (least + step * rng.integers(50, size=700)).astype(dtype), rng.normal(size=700)
    by[:400] = np.sort(by[:400])[200:].repeat(2)
    groups, expected = bpoe.grouped(losses, by), pd.Series(losses).groupby(by).min()
    assert groups.keys.tolist() == expected.index.tolist()
    assert groups.quantile(0).tolist() == expected.tolist()
