"""Sparse input equals dense input, and degenerate rows upset neither."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from scipy import sparse

import svm
from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM
from tests.svm import oracles
from tests.svm.checks import assert_duality_closes, assert_multipliers_prove_the_optimum, fit
from tests.svm.oracles import Problem
from tests.svm.samples import blobs, each_intercept, each_norm

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]


def holey(distance=3, **options):
    """Half zeros, but for one full column that lies far from 0."""
    problem = blobs(50, 6, distance=distance, weighted=True, **options)
    X = problem.X * (np.abs(problem.X) > 0.7)
    X[:, 0] = problem.X[:, 0] + 5 * problem.intercept
    return replace(problem, X=X)


def as_sparse(problem):
    return replace(problem, X=sparse.csr_array(problem.X))


def keywords(n, d, **options):
    """Binary rows, many empty or repeated. Most have no telling word, and so sit on the margin."""
    rng = np.random.default_rng(0)
    X = (rng.random((n, d)) < 3 / d)[rng.integers(0, n, n)] * 1.0
    y = np.where(rng.random(n) < np.where(X[:, :2].any(axis=1), 0.8, 0.01), 1.0, -1.0)
    return Problem(X, y, **options)


def assert_proved(model, problem):
    if isinstance(model, ECSVM):
        assert_multipliers_prove_the_optimum(model, problem)
    else:
        assert_duality_closes(model, problem)


@each_norm
@each_intercept
@pytest.mark.parametrize("cls", [ECSVM, ENuSVM, CSVM, NuSVM, SoftMarginSVM, HardMarginSVM])
def test_sparse_equals_dense(cls, norm, intercept):
    problem = holey(10 if cls is HardMarginSVM else 3, norm=norm, intercept=intercept)
    dense, thin = fit(cls, problem), fit(cls, as_sparse(problem))
    assert (thin.objective_, thin.threshold_) == approx((dense.objective_, dense.threshold_))
    if norm == 2:
        scores = thin.decision_function(sparse.coo_array(problem.X))
        assert scores == approx(dense.decision_function(problem.X), abs=1e-6)


def test_the_functions_take_sparse_rows():
    problem = holey()
    X, y = sparse.csc_matrix(problem.X), problem.y
    assert svm.parameter_range(X, y) == approx(svm.parameter_range(problem.X, y), abs=1e-7)
    assert svm.path(X, y, [0.1, 0.3])[0].coef_ == approx(ECSVM(0.1).fit(problem.X, y).coef_)
    assert ECSVMCV(3, 2).fit(X.tocoo(), y).scores_ == approx(
        ECSVMCV(3, 2).fit(problem.X, y).scores_
    )


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.filterwarnings("ignore:Can't check dok")
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_model(form, kind):
    problem = holey()
    model = fit(SoftMarginSVM, replace(problem, X=kind(problem.X).asformat(form)))
    assert model.coef_ == approx(fit(SoftMarginSVM, problem).coef_)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_unsorted_and_repeated_entries_are_summed_and_left_as_they_were(index):
    problem = holey()
    tidy = sparse.csr_array(problem.X[:, ::-1])
    X = sparse.csr_array((tidy.data.repeat(2) / 2, 5 - tidy.indices.repeat(2), 2 * tidy.indptr))
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    before = X.indices.copy()
    assert fit(ECSVM, replace(problem, X=X)).coef_ == approx(fit(ECSVM, problem).coef_)
    assert_array_equal(X.indices, before)


def test_a_column_out_of_range_is_refused():
    problem = as_sparse(holey())
    model = fit(ECSVM, problem)
    problem.X.indices[-1] = 6
    with pytest.raises(ValueError, match="indices"):
        fit(ECSVM, problem)
    with pytest.raises(ValueError, match="indices"):
        model.predict(problem.X)


@each_norm
@pytest.mark.parametrize("form", [as_sparse, replace], ids=["sparse", "dense"])
@pytest.mark.parametrize(("cls", "parameter"), [(SoftMarginSVM, 1), (CSVM, 1), (ECSVM, 0.002)])
def test_thousands_of_rows_on_the_margin(cls, parameter, form, norm):
    problem = keywords(6000, 40, norm=norm)
    model = fit(cls, form(problem), parameter)
    assert_proved(model, problem)
    margins = problem.y * model.decision_function(problem.X)
    assert np.isclose(margins, model.margin_level_, atol=1e-6).sum() > 2000


@each_norm
@pytest.mark.parametrize("cls", [SoftMarginSVM, CSVM, NuSVM, ECSVM])
def test_empty_rows_and_columns_and_rows_in_both_classes(cls, norm):
    base = holey()
    X = np.vstack([base.X, base.X[:5], base.X[:10], np.zeros((4, 6))])
    y = np.concatenate([base.y, -base.y[:5], base.y[:10], [1, -1, 1, 1]])
    problem = Problem(np.column_stack([X, np.zeros(len(y))]), y, norm=norm)
    model = fit(cls, as_sparse(problem))
    assert_proved(model, problem)
    assert model.coef_[0, -1] == 0


def test_rows_that_are_all_empty_give_a_constant():
    with pytest.warns(UserWarning, match="w = 0"):
        model = SoftMarginSVM().fit(sparse.csr_array((5, 3)), [0, 1, 1, 1, 0])
    assert (model.norm_, model.intercept_[0]) == (0, 1)


@pytest.mark.parametrize("form", [as_sparse, replace], ids=["sparse", "dense"])
def test_a_wide_l1_fit_has_exact_zeros(form):
    problem = blobs(30, 700, distance=6, norm=1)
    model = fit(ECSVM, form(problem), 0.5)
    assert 0 < np.count_nonzero(model.coef_) <= 30
    assert model.bpoe_ == approx(oracles.lp_value(problem, 0.5))


@pytest.mark.parametrize("model", [SoftMarginSVM(), CSVM(0.5, norm=1), ECSVM(), NuSVM()], ids=str)
def test_memory_grows_with_the_entries(model):
    X = sparse.random_array((400, 40_000), density=1e-3, rng=0, format="csr")
    y = np.arange(400) % 2
    model.fit(X, y)  # compiling takes memory too
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * 40_000 * 8 / 5
    assert model.is_global_
