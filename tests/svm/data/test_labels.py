"""Rows, labels and weights in frames and series."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.exceptions import ConvergenceWarning

import svm
from svm import ECSVMCV, SoftMarginSVM
from tests.svm.samples import blobs

PROBLEM = blobs(distance=2, weighted=True)
X, Y, WEIGHTS = PROBLEM.X, PROBLEM.y > 0, PROBLEM.weights
FRAME, WORDS = pd.DataFrame(X, columns=["age", "debt", "pay"]), np.where(Y, "yes", "no")
ROWS = {
    "frame": FRAME,
    "dask array": da.from_array(X, (25, 3)),
    "dask frame": dd.from_pandas(FRAME, npartitions=2),
}
LABELS = {
    "text": pd.Series(WORDS),
    "categories": pd.Series(WORDS, dtype="category"),
    "nullable text": pd.Series(WORDS, dtype="string"),
    "nullable integers": pd.Series(Y, dtype="Int64"),
    "nullable flags": pd.Series(Y, dtype="boolean"),
    "objects": Y.astype(int).astype(object),
    "polars": pl.Series(WORDS, dtype=pl.Categorical),
    "arrow": pa.chunked_array([pa.array(WORDS).dictionary_encode()]),
    "dask text": dd.from_pandas(pd.Series(WORDS), npartitions=3),
    "dask categories": dd.from_pandas(pd.Series(WORDS, dtype="category"), npartitions=3),
}


@pytest.fixture(scope="module")
def expected():
    return SoftMarginSVM().fit(X, Y)


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("labels", LABELS)
def test_labels_of_any_kind(rows, labels, expected):
    rows, labels = ROWS[rows], LABELS[labels]
    model = SoftMarginSVM().fit(rows, labels)
    assert model.classes_.tolist() in ([0, 1], ["no", "yes"])
    assert model.coef_ == approx(expected.coef_, abs=1e-4)
    assert model.score(rows, labels) == expected.score(X, Y)
    assert svm.explain(model, rows, labels).bpoe == approx(expected.bpoe_, rel=1e-4)


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([*WORDS[:7], None, *WORDS[8:]]),
        pd.Series([*Y[:7], None, *Y[8:]], dtype="boolean"),
        pa.chunked_array(
            [pa.array([*WORDS[:7].tolist(), None, *WORDS[8:].tolist()]).dictionary_encode()]
        ),
        pa.array([*range(7), None, *[1] * 52]).dictionary_encode(),
    ],
    ids=["text", "nullable", "arrow column", "arrow array"],
)
def test_a_missing_label_is_refused(rows, labels):
    with pytest.raises(ValueError, match="missing label at row 7"):
        SoftMarginSVM().fit(ROWS[rows], labels)


@pytest.mark.parametrize("rows", ["frame", "dask frame"])
@pytest.mark.parametrize("model", [SoftMarginSVM(), ECSVMCV([0.1], 2)], ids=repr)
def test_another_index_goes_by_position_and_another_order_is_refused(model, rows):
    index, coef = 3 * np.arange(60) + 1, model.fit(X, Y, WEIGHTS).coef_
    labels, weights = pd.Series(Y, index), pd.Series(WEIGHTS, index)
    assert model.fit(ROWS[rows], labels, weights).coef_ == approx(coef, abs=1e-4)
    with pytest.raises(ValueError, match=r"sample_weight must have the same index as y.*order"):
        model.fit(ROWS[rows], labels, weights[::-1])
    with pytest.raises(ValueError, match="y must have the same index as X"):
        model.fit(ROWS[rows], pd.Series(Y)[::-1])


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, pa.table, lambda frame: dd.from_pandas(frame, 2)]
)
def test_errors_name_the_column(form):
    with pytest.raises(
        ValueError, match=r"column 'debt' has a NaN or missing value at row 5.*Drop"
    ):
        SoftMarginSVM().fit(form(FRAME.assign(debt=FRAME.debt.mask(FRAME.index == 5))), Y)
    with pytest.raises(TypeError, match="'day'"):
        SoftMarginSVM().fit(form(FRAME.assign(day=pd.date_range("2024-01-01", periods=60))), Y)


def test_a_null_in_an_arrow_dictionary_is_not_a_number():
    gappy = pa.chunked_array([pa.array([None, *WEIGHTS[1:]]).dictionary_encode()])
    model, table = SoftMarginSVM().fit(FRAME, Y), pa.table(FRAME).set_column(2, "pay", gappy)
    for call in model.predict, lambda rows: model.fit(rows, Y):
        with pytest.raises(ValueError, match="column 'pay' has a NaN"):
            call(table)
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        model.fit(X, Y, gappy)


def test_an_unproved_fit_names_the_loud_column():
    many = blobs(20_000)
    rows = pd.DataFrame(many.X, columns=FRAME.columns)
    with pytest.warns(ConvergenceWarning, match="Column 'pay' of X varies"):
        SoftMarginSVM(tol=1e-300, max_iter=1).fit(rows.assign(pay=1e9 * rows.pay), many.y)


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("dtype", [float, int, str])
def test_an_empty_y_is_named(rows, dtype):
    with pytest.raises(ValueError, match=f"y must have one label for each of {len(X)} rows; got 0"):
        SoftMarginSVM().fit(ROWS[rows], np.array([], dtype))
