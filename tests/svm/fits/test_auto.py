"""The default parameters."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svm import ECSVM, ENuSVM, SoftMarginSVM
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
    problem = checks.as_fitted(by_C, problem)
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


def test_the_scores_do_not_jump_where_the_classes_come_apart():
    problem = blobs(80, distance=3)
    axis = problem.y @ problem.X / np.linalg.norm(problem.y @ problem.X)
    apart = [problem.X + step * np.outer(problem.y, axis) for step in np.linspace(0, 1.5, 31)]
    lengths = np.array([ECSVM().fit(X, problem.y).norm_ for X in apart])
    margins = [oracles.hard_margin(replace(problem, X=X)) for X in (apart[0], apart[-1])]
    assert margins[0] <= 1e-9 < 0.3 < margins[1]
    assert np.abs(np.diff(np.log(lengths))).max() < np.log(1.5)


def test_calibration_and_one_against_the_rest_do_as_well_as_with_the_soft_margin():
    def mean(wrapper, data, scoring):
        X, folds = StandardScaler().fit_transform(data[0]), StratifiedKFold(5)
        models = wrapper(ECSVM()), wrapper(SoftMarginSVM())
        return [cross_val_score(m, X, data[1], cv=folds, scoring=scoring).mean() for m in models]

    calibrated = partial(CalibratedClassifierCV, ensemble=False)
    ours, soft = mean(calibrated, load_breast_cancer(return_X_y=True), "neg_log_loss")
    assert ours > soft - 0.015
    ours, soft = mean(OneVsRestClassifier, load_wine(return_X_y=True), "accuracy")
    assert ours > soft - 0.01


def test_one_against_the_rest_gives_each_label_its_own_fit():
    X, y = load_breast_cancer(return_X_y=True)
    tags = np.column_stack([y, X[:, 0] > 15, X[:, 1] > 25])
    apart = np.column_stack([ECSVM().fit(X, tag).predict(X) for tag in tags.T])
    assert np.array_equal(OneVsRestClassifier(ECSVM()).fit(X, tags).predict(X), apart)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("positive", [0.5, 0.1])
@pytest.mark.parametrize("fault", ["times", "cell"])
def test_auto_is_not_led_by_a_column_of_times_or_one_huge_cell(fault, positive, width):
    problem = blobs(300, width, distance=2, positive=positive)
    clean, X = problem.X, problem.X.copy()
    if fault == "times":
        clean = X = np.c_[X, 1.7e9 + np.random.default_rng(0).uniform(0, 3e7, 300)]
    else:
        X[np.argmax(problem.y * X[:, 0] * np.sign(problem.y @ X[:, 0])), 0] *= 1e8
    score = ECSVM().fit(problem.X, problem.y).score(problem.X, problem.y)
    assert ECSVM().fit(X, problem.y).score(clean, problem.y) > score - 0.02
