"""Curved norms on many columns, which are solved in the dual."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.base import clone

import bpoe
import svm
from tests.svm import checks
from tests.svm.oracles import Problem
from tests.svm.samples import blobs, each_intercept


def texts(n, d, *, words=8, seed=0, **options):
    """Sparse rows with common and rare columns, repeats under both labels, and empty rows."""
    rng = np.random.default_rng(seed)
    columns = (d ** rng.random((n, words))).astype(int) - 1
    values = rng.random((n, words)) * (rng.random((n, 1)) > 0.02)
    X = sparse.coo_array((values.ravel(), (np.arange(n).repeat(words), columns.ravel())), (n, d))
    X = X.tocsr()[np.arange(n) % (n - n // 10)]
    y = np.where(X @ rng.standard_normal(d) + rng.standard_normal(n) > 0.5, 1.0, -1.0)
    return Problem(X, y, rng.uniform(0.5, 2, n), **options)


def forced(model, method):
    """The same model, with every solve by one method."""

    class Forced(type(model)):
        def _options(self):
            return super()._options() | {"method": method}

    return Forced(**model.get_params())


@each_intercept
@pytest.mark.parametrize("C", [0.003, 0.03])
def test_sparse_fits_are_proved_by_their_multipliers(intercept, C):
    problem = texts(600, 3000, intercept=intercept)
    model = checks.fit(svm.ECSVM, problem, C)
    problem = replace(problem, X=problem.X.toarray())
    checks.assert_multipliers_prove_the_optimum(model, problem)
    checks.assert_property_5(model, problem)
    assert checks.fit(svm.ECSVM, problem, C).objective_ == approx(model.objective_, rel=2e-8)


@each_intercept
@pytest.mark.parametrize(
    "model",
    [
        svm.ECSVM(2.0),
        svm.ECSVM(0.1),
        svm.ENuSVM(0.5),
        svm.CSVM(20.0),
        svm.NuSVM(0.3),
        svm.SoftMarginSVM(0.005),
        svm.SoftMarginSVM(1e9),
        svm.HardMarginSVM(),
    ],
    ids=repr,
)
def test_wide_rows_fit_like_the_same_rows_in_few_columns(model, intercept):
    problem = blobs(30, 200, weighted=True)
    X = problem.X + 0.5
    basis = np.linalg.qr(X.T)[0]
    model = clone(model).set_params(fit_intercept=intercept)
    narrow = clone(model).fit(X @ basis, problem.y, problem.weights)
    model.fit(X, problem.y, problem.weights)
    assert model.objective_ == approx(narrow.objective_, rel=3e-8)
    assert model.coef_[0] == approx(basis @ narrow.coef_[0], abs=1e-3 * narrow.norm_)
    assert model.intercept_ == approx(narrow.intercept_, abs=1e-3)


@pytest.mark.parametrize("norm", [1.4, 3])
@pytest.mark.parametrize(
    ("model", "is_sparse", "intercept"),
    [
        (svm.ECSVM(0.05), True, True),
        (svm.ECSVM(), False, True),
        (svm.CSVM(2.0), True, False),
        (svm.NuSVM(0.6), True, True),
        (svm.SoftMarginSVM(0.3), True, True),
        (svm.HardMarginSVM(), False, False),
    ],
    ids=repr,
)
def test_ellipsoids_reach_the_optimum_of_the_primal(model, is_sparse, intercept, norm):
    problem = texts(250, 150) if is_sparse else blobs(20, 80, weighted=True)
    data = problem.X, problem.y, problem.weights
    model = clone(model).set_params(norm=norm, fit_intercept=intercept)
    primal = clone(model).fit(*data)
    model = forced(model, "reweighted dual")
    model.fit(*data)
    if model.get_params().get("C") == "auto":  # which is read off a plane, and so as exact as w
        assert approx(primal.C_, rel=1e-4) == model.C_
        model.set_params(C=primal.C_).fit(*data)
    assert max(model.duality_gap_, primal.duality_gap_) <= 1e-8
    assert model.objective_ == approx(primal.objective_, rel=1e-7)
    assert model.coef_ == approx(primal.coef_, abs=2e-3 * np.abs(primal.coef_).max())
    assert model.bpoe_ == approx(primal.bpoe_, rel=1e-3)


@pytest.mark.parametrize("norm", [1.5, 2])
def test_the_least_normalized_bpoe_of_wide_losses(norm):
    losses = np.random.default_rng(0).standard_normal((30, 450)) + 0.1
    losses *= np.geomspace(0.1, 3, 30)[:, None]
    threshold = -1.0
    best = svm.minimize_normalized_bpoe(losses, threshold, norm=norm)
    signs = np.resize([1, -1], 30)
    model = svm.ECSVM(-threshold, norm=norm, fit_intercept=False)
    assert 0 < best.value < 1 and best.is_global
    assert best.value == approx(model.fit(losses * signs[:, None], signs).bpoe_, rel=1e-7)
    assert best.value == approx(bpoe.bpoe(losses @ best.x, threshold))


@pytest.mark.parametrize("C", [1, 1e3])
def test_columns_of_very_different_sizes(C):
    problem = texts(500, 2000)
    size = 100 * np.random.default_rng(0).random((500, 1))
    X, y = sparse.hstack([problem.X, size, size * 0 + 1e6], format="csr"), problem.y
    model = svm.SoftMarginSVM(C).fit(X, y)
    w, signed = model.coef_[0], model.dual_coef_[0]
    primal = w @ w / 2 + C * np.maximum(1 - y * model.decision_function(X), 0).sum()
    dual = np.abs(signed).sum() - np.sum((signed @ X[model.support_, :-1]) ** 2) / 2
    assert abs(signed.sum()) < 1e-9 * C and np.abs(signed).max() <= C * (1 + 1e-12)
    assert primal == approx(dual, rel=2e-8)


@pytest.mark.parametrize("storage", ["dense", "sparse"])
@pytest.mark.parametrize("C", [0.1, 100])
def test_rows_that_either_solver_may_take(storage, C):
    problem = blobs(520, 160) if storage == "dense" else texts(1300, 620)
    model = checks.fit(svm.SoftMarginSVM, problem, C)
    w, signed = model.coef_[0], model.dual_coef_[0]
    dual = np.abs(signed).sum() - np.sum((signed @ problem.X[model.support_]) ** 2) / 2
    slack = np.maximum(1 - problem.y * model.decision_function(problem.X), 0)
    weights = 1.0 if problem.weights is None else problem.weights
    assert w @ w / 2 + C * np.sum(weights * slack) == approx(dual, rel=3e-8)
    extended = svm.equivalent(model, svm.ECSVM).fit(problem.X, problem.y, problem.weights)
    assert extended.bpoe_ == approx(model.bpoe_, rel=1e-4)


def test_memory_grows_with_the_non_zeros():
    problem = texts(3000, 100_000)
    svm.ECSVM(0.01).fit(problem.X[:300], problem.y[:300])
    tracemalloc.start()
    model = checks.fit(svm.ECSVM, problem, 0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.duality_gap_ <= 1e-8
    assert peak < 3e7  # the Gram matrix would take 7e7, and dense rows 2e9


def test_one_huge_cell_does_not_end_coordinate_descent():
    problem = texts(600, 3000)
    problem.X.data[1000] = 1e8
    soft = svm.SoftMarginSVM()
    by_descent, by_smo = (
        forced(soft, name).fit(problem.X, problem.y) for name in ("coordinate descent", "smo")
    )
    assert by_descent.is_global_ and by_descent.objective_ == approx(by_smo.objective_, rel=2e-8)
