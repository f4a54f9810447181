"""The default parameters."""

from dataclasses import replace

import pytest
from pytest import approx
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
