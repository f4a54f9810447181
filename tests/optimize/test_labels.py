"""The optimisers' arguments by label, and the labels in their errors."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse

import bpoe

# The worse loss is abs(B + 5 A), so with A + B = 1 the optimum holds all the B that it may.
PAIR = pd.DataFrame({"B": [1, -1], "A": [5, -5]})
LOWER, UPPER = pd.Series({"A": 0.3, "B": 0.1}), pd.Series({"A": 0.9, "B": 0.6})
TABLE = pd.DataFrame({"min": LOWER, "max": UPPER})


def least(losses=PAIR, **options):
    return np.ravel(bpoe.minimize_superquantile(losses, 0.5, budget=1, **options).x)


def lazy(table):
    return dd.from_pandas(table, npartitions=1, sort=False)


@pytest.mark.parametrize(
    "bounds",
    [
        (LOWER, UPPER),
        [LOWER[::-1], UPPER],
        (0, UPPER),
        (None, UPPER.to_dict()),
        ({"A": 0.4, "B": None}, None),
        (np.zeros(2), UPPER.to_frame()),
        (0, [0.6, None]),
        (pl.Series([0.1, 0.3]), pl.Series([0.6, 0.9])),
        (0, xr.DataArray(UPPER)),
        (0, pl.DataFrame(UPPER.to_dict())),
        {"A": (0, None), "B": (-np.inf, 0.6)},
        pd.Series({"A": (0, None), "B": (0, 0.6)}),
        TABLE,
        TABLE.T,
        lazy(TABLE),
        xr.DataArray(TABLE),
        pl.from_pandas(TABLE.T),
        [(0, 0.6), (0, None)],
        ((0, 0.6), (0, 1)),
    ],
)
def test_forms_of_bounds(bounds):
    assert least(bounds=bounds) == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas, xr.DataArray, lazy])
def test_every_library_labels_the_variables(form):
    assert least(form(PAIR), bounds=(0, UPPER)) == pytest.approx([0.6, 0.4])
    limits = [bpoe.SuperquantileLimit(form(table), 0.5, 3) for table in (PAIR, PAIR[["A", "B"]])]
    found = bpoe.minimize_cost({"A": 0, "B": 1}, limits, budget=1)
    assert np.ravel(found.x) == pytest.approx([0.5, 0.5])


def test_labelled_sides_are_aligned_with_each_other_beside_unlabelled_losses():
    assert least(PAIR.to_numpy(), bounds=(LOWER[::-1], UPPER)) == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (TABLE.replace(0.3, np.nan), "blank for the lower bound of column 'A'"),
        ((0, UPPER.replace(0.6, np.nan)), "blank for the upper bound of column 'B'"),
        ({"A": (np.nan, 1), "B": (0, 1)}, "blank for the lower bound of column 'A'"),
        (pl.DataFrame({"min": [None, 0], "max": [1, 1]}), "blank for the lower .* 'B'"),
        ({"A": (0, 1)}, "bounds cannot be aligned: it lacks the label 'B'"),
        ((0, {"A": 1, "B": 1, "C": 1}), "extra label 'C'"),
        ((pl.Series([None, 0]), 1), "blank for the lower bound of column 'B'"),
        ([(0, 0.6), None], "could be two sides or a pair for each of the 2 variables"),
        (UPPER, r"pass bounds=\(0, upper\)"),
        (UPPER.to_dict(), r"pass bounds=\(0, upper\)"),
        ((UPPER, LOWER), "bounds keeps column 'B' at least 0.6 and at most 0.1"),
    ],
)
def test_bad_bounds(bounds, message):
    with pytest.raises(ValueError, match=message):
        least(bounds=bounds)


@pytest.mark.parametrize(
    ("solve", "arguments"),
    [
        (bpoe.minimize_superquantile, (PAIR, 0.5)),
        (bpoe.minimize_bpoe, (PAIR, 0.5)),
        (bpoe.frontier, (PAIR, 0.5)),
        (bpoe.minimize_cost, ([1, 1], ())),
    ],
)
def test_without_a_budget_bounds_must_be_given(solve, arguments):
    with pytest.raises(ValueError, match=r"bounds must be given .* bounds=\(None, None\)"):
        solve(*arguments, budget=None)


@pytest.mark.parametrize("table", [pd.DataFrame, lazy, xr.DataArray])
@pytest.mark.parametrize("vector", [pd.Series.to_frame, pd.Series.to_dict, lazy, xr.DataArray])
def test_an_offset_follows_its_labels(table, vector):
    hedge = bpoe.minimize_superquantile(
        table(PAIR[["B"]]), 0.5, budget=None, bounds=(None, None), offset=vector(PAIR["A"][::-1])
    )
    assert np.ravel(hedge.x) == pytest.approx([-5])


PRICES = pd.DataFrame(
    {"OLD": [9, 10, 11, 10.0, 12], "LATE": [np.nan, np.nan, 5, 6, 7]}, list("vwxyz")
)


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (PRICES.pct_change(), r"column 'OLD' .* first row, which pct_change.* \.iloc\[1:\]"),
        (PRICES.pct_change()[1:], "column 'LATE' .* until row 'y', as a late listing"),
        (lazy(PRICES), "column 'LATE' .* until row 'x'"),
        (pl.from_pandas(PRICES), "column 'LATE' .* until row 2"),
        (PRICES[::-1], "column 'LATE' .* at row 'w', and 2 in all"),
        (PRICES[:2], "column 'LATE' has only NaN"),
        (PRICES.fillna(np.inf), "column 'LATE' has inf at row 'v'"),
        (sparse.csr_array(PRICES.fillna(1e200).to_numpy()), r"column 1 has 1e\+200 at row 0"),
    ],
)
def test_a_bad_column_is_named_with_the_remedy(losses, message):
    with pytest.raises(ValueError, match=message):
        least(losses)


def test_a_frontier_has_a_stated_limit():
    with pytest.raises(ValueError, match="points must be at most 100,000, got 1,000,000,000"):
        bpoe.frontier(PAIR, 0.5, budget=1, points=10**9)
