"""The compiled driver for small soft margins, against the general route."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_digits, load_iris

import svm
from bpoe._core.interpreting import interpret
from bpoe._solver.dual import small
from bpoe._solver.dual.state import intercept_of, survey_of
from svm._fits.small import small_fits
from tests.svm.samples import each_intercept
from tests.svm.test_wide import forced

KERNELS = [{}, {"kernel": "rbf"}, {"kernel": "poly", "coef0": 1, "degree": 2}]


def taken(model, X, y, weight=None):
    """Which pairs the driver proves."""
    return [
        bool(fit) for fit in small_fits(model._dataset(X, y, weight), model.C, model._options())
    ]


@each_intercept
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("C", [0.05, 1, 50])
@pytest.mark.parametrize("classes", [2, 3])
def test_every_attribute_is_that_of_the_general_route(kernel, C, intercept, classes):
    X, y = load_iris(return_X_y=True)
    order = np.random.default_rng(0).permutation(np.flatnonzero(y >= 3 - classes))
    X, y = X[order] - X.mean(axis=0), y[order]
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y)) * (np.arange(len(y)) % 9 > 0)
    model = svm.SoftMarginSVM(C, fit_intercept=intercept, tol=1e-11, cut=0.1, **kernel)
    assert all(taken(model, X, y, weight))
    ours, general = vars(model.fit(X, y, weight)), vars(forced(model, "auto").fit(X, y, weight))
    assert ours.keys() == general.keys()
    for name in (key for key in ours.keys() - {"n_iter_"} if key.endswith(("_", "tail", "sion"))):
        assert np.shape(ours[name]) == np.shape(general[name]), name
        assert ours[name] == approx(general[name], rel=1e-5, abs=1e-6), name


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
def test_the_threads_change_nothing(kernel, monkeypatch):
    X, y = (part[:600] for part in load_digits(return_X_y=True))
    model, found = svm.SoftMarginSVM(**kernel), []
    assert all(taken(model, X, y))
    for threads in 1, 3:
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
        found.append(model.fit(X, y).decision_function(X))
    assert np.array_equal(*found)


def test_what_the_driver_cannot_prove_goes_on_to_the_general_route():
    X, y = load_iris(return_X_y=True)
    X[y == 2, 0] *= np.geomspace(1e-9, 1e9, 50)
    model = svm.SoftMarginSVM()
    assert set(taken(model, X, y)) == {True, False} and model.fit(X, y).is_global_.all()
    assert model.objective_ == approx(forced(model, "auto").fit(X, y).objective_, rel=2e-8)


@pytest.mark.parametrize(
    ("entry", "weight"), [(np.nan, 0), (np.nan, 1), (np.inf, 0), (np.inf, 1), (1e200, 1)]
)
def test_an_entry_that_is_not_finite_is_refused(entry, weight):
    X, y = load_iris(return_X_y=True)
    X[7, 2], weights = entry, np.where(np.arange(150) == 7, weight, 1.0)
    with pytest.raises(ValueError, match="column 2"):
        svm.SoftMarginSVM().fit(X, y, weights)


@pytest.mark.parametrize(
    "model", [svm.ECSVM(), svm.NuSVM(0.02, kernel="rbf"), svm.ECSVMCV(2, 2)], ids=repr
)
def test_larger_pairs_and_folds_on_the_threads_change_nothing(model, monkeypatch):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(4), [900, 900, 600, 20])
    X, found = rng.standard_normal((len(y), 45)) + y[:, None] / 8, []
    for threads in 1, 3:
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
        found.append(model.fit(X, y).decision_function(X))
    assert np.array_equal(*found)
    with pytest.raises(ValueError, match="classes 0 and 1: nu must be above"):  # the first pair
        svm.NuSVM(0.7).fit(X, y)


@each_intercept
@pytest.mark.parametrize("noise", [0, 0.3, 3])
@pytest.mark.parametrize("units", [1, [1e-3, 1, 1, 30, 1e3]])
def test_auto_chooses_as_it_does_without_the_driver(intercept, noise, units, monkeypatch):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(90, 5)), rng.uniform(0.5, 2, 90)
    y = X[:, 1] + X[:, 3] + noise * rng.normal(size=90) > 0.3
    X = (X + np.outer(y, [0, 1, 0, 0, 0]) * (noise == 0) + 5 * intercept) * units
    ours = svm.ECSVM(fit_intercept=intercept, tol=1e-10).fit(X, y, weight)
    monkeypatch.setattr("svm._fits.auto.small_plane", lambda *_: None)
    general = svm.ECSVM(fit_intercept=intercept, tol=1e-10).fit(X, y, weight)
    assert ours.is_global_
    assert (ours.C_, ours.bpoe_) == approx((general.C_, general.bpoe_), rel=1e-5)
    assert ours.decision_function(X) == approx(general.decision_function(X), rel=1e-4, abs=1e-3)


def test_auto_on_nearly_separate_classes_needs_only_the_driver(monkeypatch):
    X, y = (part[:600] for part in load_digits(return_X_y=True))
    monkeypatch.setattr("svm._problems.unknowns.solve", None)
    assert svm.ECSVM().fit(X, y).is_global_.all()


@each_intercept
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_interpreted_driver_proves_the_same_optimum(kernel, intercept, monkeypatch):
    X, y = load_iris(return_X_y=True)
    X, model = X - X.mean(axis=0), svm.SoftMarginSVM(fit_intercept=intercept, tol=1e-10, **kernel)
    objective, scores = model.fit(X, y).objective_, model.decision_function(X)
    monkeypatch.setattr(small, "solve_small", partial(interpret, small.solve_small.py_func))
    assert all(taken(model, X, y))
    assert model.fit(X, y).objective_ == approx(objective, rel=2e-10)
    assert model.decision_function(X) == approx(scores, abs=1e-4)


@pytest.mark.parametrize("shares", [[0], [0, 1], [0, 0.3, 0.8, 1]], ids=repr)
def test_the_interpreted_survey_is_the_compiled_one(shares):
    rng = np.random.default_rng(0)
    sign, caps, scores = rng.choice([-1.0, 1.0], 40), rng.uniform(1, 2, 40), rng.normal(size=40)
    box = (
        np.minimum(sign * caps, 0),
        np.maximum(sign * caps, 0),
        sign * caps * rng.choice(shares, 40),
    )
    given = sign, *box, 0.5, scores, 1.5, 0.2
    assert np.hstack(interpret(survey_of.py_func, *given)) == approx(np.hstack(survey_of(*given)))
    assert interpret(intercept_of.py_func, *box, scores) == approx(intercept_of(*box, scores))
