"""The default parameters."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svm import ECSVM, ENuSVM
from tests.svm import checks, oracles
from tests.svm.checks import fit
from tests.svm.samples import blobs, each_intercept, each_norm

each_overlap = pytest.mark.parametrize("distance", [1.5, 8], ids=["overlapping", "separable"])


@each_norm
@each_intercept
@each_overlap
def test_auto_lands_inside_the_useful_range(norm, intercept, distance):
    problem = blobs(distance=distance, weighted=True, norm=norm, intercept=intercept)
    by_C, by_nu = fit(ECSVM, problem), fit(ENuSVM, problem)
    assert max(oracles.hard_margin(problem), 0) < by_C.C_ < oracles.C_max(problem)
    assert oracles.nu_min(problem) < by_nu.nu_ <= problem.nu_max
    checks.assert_ecsvm_optimal(by_C, problem)
    checks.assert_enusvm_optimal(by_nu, problem)
    assert (by_C.C, by_nu.nu) == ("auto", "auto")


@each_norm
@each_overlap
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (3e7, 0), (1, 1e4), (0.037, -250)])
def test_auto_ignores_a_common_scale_and_shift(norm, distance, scale, shift):
    problem = blobs(distance=distance, norm=norm)
    moved = replace(problem, X=scale * problem.X + shift)
    assert fit(ECSVM, moved).C_ / scale == approx(fit(ECSVM, problem).C_, rel=1e-5)
    assert fit(ENuSVM, moved).nu_ == approx(fit(ENuSVM, problem).nu_, rel=1e-5)


@pytest.mark.parametrize("cls", [ECSVM, ENuSVM])
@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler()], ids=["raw", "scaled"])
def test_auto_classifies_well(cls, scaler):
    X, y = load_breast_cancer(return_X_y=True)
    assert cross_val_score(make_pipeline(scaler, cls()), X, y, cv=3).mean() > 0.93


@each_intercept
@each_overlap
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_kernels_auto_is_the_optimum_at_its_C_for_weights_of_any_scale(
    kernel, intercept, distance
):
    problem = blobs(distance=distance, weighted=True)
    X, y, weights = problem.X, problem.y, problem.weights
    model = ECSVM(kernel=kernel, coef0=1, fit_intercept=intercept)
    C, value = model.fit(X, y, weights).C_, model.bpoe_
    assert value > 0 and model.is_global_
    assert approx(C, rel=1e-4) == model.fit(X, y, 1e6 * weights).C_
    assert model.set_params(C=C).fit(X, y, weights).bpoe_ == approx(value, rel=3e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_kernels_auto_classifies_as_well_as_svc(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    ours, theirs = (cross_val_score(cls(kernel=kernel), X, y, cv=3).mean() for cls in (ECSVM, SVC))
    assert ours > theirs - 0.005


def test_a_kernels_auto_takes_half_the_margin_where_the_range_is_one_point():
    model = ECSVM(kernel="precomputed").fit(np.eye(2), [0, 1])
    assert approx(np.sqrt(2) / 4) == model.C_ and model.objective_ == 0
