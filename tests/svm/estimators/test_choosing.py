"""parameter_range, equivalent, path and ECSVMCV."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

import svm
from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM, equivalent
from tests.svm import checks, oracles
from tests.svm.checks import fit, hyperplane
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm, on_a_line

WITH_SLACK = {ECSVM: 0.2, ENuSVM: 0.6, CSVM: 5.0, NuSVM: 0.6, SoftMarginSVM: 0.1}
NO_SLACK = {ECSVM: [0.01], ENuSVM: [0], CSVM: [0], NuSVM: [1e-3], SoftMarginSVM: [1e4]}
NO_SLACK[HardMarginSVM] = []


def range_of(problem):
    options = {"norm": problem.norm, "fit_intercept": problem.intercept}
    return svm.parameter_range(problem.X, problem.y, sample_weight=problem.weights, **options)


def unit_plane(model):
    return np.append(*hyperplane(model)) / model.norm_


def converted(model, cls, problem):
    return equivalent(model, cls).fit(problem.X, problem.y, problem.weights)


def rare_and_weak():
    """The rare class's mean lies deep among the other's rows, so no convex C classifies."""
    return blobs(120, 2, distance=0.6, positive=0.15)


@each_norm
@each_intercept
@pytest.mark.parametrize("distance", [2, 8])
def test_the_range_is_the_oracles(distance, norm, intercept):
    problem = blobs(24, 2, distance=distance, weighted=True, norm=norm, intercept=intercept)
    found = range_of(problem)
    assert found[1:] == approx(
        (oracles.C_max(problem), oracles.nu_min(problem), problem.nu_max), abs=1e-7
    )
    margin = (
        oracles.hard_margin(problem) if distance == 8 else oracles.BruteForce(problem).hard_margin
    )
    assert margin - 1e-3 <= found.C_min <= margin + 1e-7


def test_the_range_in_its_degenerate_cases():
    assert range_of(crossed_line()) == approx((-1.5, 2.25, 0.4, 1))
    assert range_of(on_a_line([0, 1, 1, 2], [0, 0, 1, 1])) == approx((0, 0.5, 0.5, 1))
    assert range_of(on_a_line([3, 3, 3], [0, 0, 1])) == approx((0, 0, 2 / 3, 2 / 3))
    found = range_of(rare_and_weak())
    assert found.C_min < found.C_max == 0
    assert found.nu_min == found.nu_max


@pytest.mark.parametrize(("source", "target"), list(product(WITH_SLACK, repeat=2)))
@pytest.mark.parametrize(("norm", "intercept"), [(2, True), (1, False)])
def test_equivalent_models_share_their_hyperplane(source, target, norm, intercept):
    problem = blobs(distance=2, weighted=True, norm=norm, intercept=intercept)
    model = fit(source, problem, WITH_SLACK[source], class_weight={1: 1.5})
    other = converted(model, target, problem)
    assert (other.threshold_, other.bpoe_) == approx((model.threshold_, model.bpoe_), rel=1e-6)
    if norm == 2:  # a linear program's hyperplane need not be unique
        assert unit_plane(other) == approx(unit_plane(model), abs=1e-6)


@pytest.mark.parametrize(("source", "target"), list(product(NO_SLACK, repeat=2)))
def test_models_without_slack_are_equivalent_whatever_the_weights(source, target):
    problem = blobs(distance=8)
    problem = oracles.Problem(problem.X, problem.y, np.geomspace(0.5, 5, 60))
    model = fit(source, problem, *NO_SLACK[source])
    other = converted(model, target, problem)
    assert unit_plane(other) == approx(unit_plane(model), abs=1e-7)
    assert other.bpoe_ == 0
    assert target is not ECSVM or approx(oracles.hard_margin(problem) / 2) == other.C_


def test_equivalent_in_the_non_convex_range():
    problem = crossed_line()
    model = fit(ENuSVM, problem, 0.3)
    assert converted(model, ECSVM, problem).bpoe_ == approx(0.3)
    assert converted(fit(ENuSVM, problem, 0), ECSVM, problem).bpoe_ == 0
    for cls in CSVM, NuSVM, SoftMarginSVM, HardMarginSVM:
        with pytest.raises(ValueError, match=f"{cls.__name__} cannot express"):
            equivalent(model, cls)


def test_equivalent_refuses_what_it_cannot_read():
    model = fit(SoftMarginSVM, blobs())
    with pytest.warns(UserWarning, match="w = 0"):
        constant = fit(SoftMarginSVM, rare_and_weak())
    for error, message, arguments in [
        (ValueError, "has slack", (model, HardMarginSVM)),
        (ValueError, "w is 0", (constant, ECSVM)),
        (ValueError, "two classes", (ECSVM().fit(*load_iris(return_X_y=True)), NuSVM)),
        (NotFittedError, "not fitted", (ECSVM(), NuSVM)),
        (TypeError, "cls", (model, NuSVM())),
        (TypeError, "model", (SVC(), NuSVM)),
    ]:
        with pytest.raises(error, match=message):
            equivalent(*arguments)


@each_norm
@pytest.mark.parametrize(("n", "distance"), [(60, 2), (60, 8), (5000, 2)])
def test_a_path_equals_separate_fits(n, distance, norm):
    problem = blobs(n, distance=distance, weighted=True, norm=norm)
    Cs = np.array([0.3, 0.9, 0, 0.1, 0.2, 0.2, 0.4, 0.5, 1]) * oracles.C_max(blobs(60, norm=norm))
    models = svm.path(problem.X, problem.y, Cs / 2, sample_weight=problem.weights, norm=norm)
    for C, model in zip(Cs / 2, models, strict=True):
        assert (model.C, model.C_, model.norm) == (C, C, norm)
        assert problem.value(*hyperplane(model), C) == approx(
            fit(ECSVM, problem, C).bpoe_, abs=1e-9
        )


def test_a_path_crosses_into_the_non_convex_range():
    problem = blobs(24, 2)
    brute = oracles.BruteForce(problem, angles=2000)
    for model in svm.path(problem.X, problem.y, [-0.3, -0.1, 0.1]):
        assert model.bpoe_ == approx(brute.value(model.C), abs=1e-3)


def test_a_path_keeps_feature_names_and_many_classes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    for model in svm.path(X, y, [0.1, 0.2]):
        assert list(model.feature_names_in_) == list(X.columns)
        assert model.objective_ == approx(ECSVM(model.C).fit(X, y).objective_)


@pytest.mark.parametrize("Cs", [[], 0.1, [[0.1]], [np.nan], ["auto"], [100.0]])
def test_a_path_refuses_bad_values(Cs):
    with pytest.raises(ValueError, match=r"Cs must|C_max"):
        svm.path(blobs().X, blobs().y, Cs)


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_cross_validation_scores_as_a_grid_search_does(scoring):
    X, y = pd.DataFrame(blobs(90).X, columns=list("abc")), blobs(90).y
    Cs, cv = [0.01, 0.1, 0.2], KFold(3)
    ours = ECSVMCV(Cs, cv, scoring).fit(X, y)
    theirs = GridSearchCV(ECSVM(), {"C": Cs}, cv=cv, scoring=scoring).fit(X, y)
    assert ours.scores_.mean(axis=0) == approx(theirs.cv_results_["mean_test_score"])
    assert ours.scores_[:, Cs.index(ours.C_)].mean() == approx(theirs.best_score_)
    assert ours.coef_ == approx(ECSVM(ours.C_).fit(X, y).coef_)


@pytest.mark.parametrize(
    ("problem", "negative"),
    [
        (blobs(distance=3), 0),
        (blobs(distance=8), 0),
        (blobs(distance=0.5, positive=0.5), 2),
        (rare_and_weak(), 0),
    ],
    ids=["wide", "separable", "narrow", "rare"],
)
def test_candidates_lie_in_the_useful_range(problem, negative):
    model = fit(ECSVMCV, problem, 6, 3)
    found = range_of(checks.as_fitted(model, problem))
    assert found.C_min < model.Cs_.min() < model.Cs_.max() < found.C_max
    assert (model.Cs_ < 0).sum() == negative
    assert model.C_ in model.Cs_
    assert model.coef_.any()


def test_folds_run_in_parallel_to_the_same_result():
    X, y = load_iris(return_X_y=True)
    serial = ECSVMCV(3, 3).fit(X, y)
    with parallel_config(backend="threading"):
        assert ECSVMCV(3, 3, n_jobs=2).fit(X, y).scores_ == approx(serial.scores_)
    assert (serial.Cs_.shape, serial.C_.shape) == ((3, 3), (3,))


@pytest.mark.parametrize(
    ("name", "value"), [("Cs", 0), ("Cs", 2.5), ("Cs", []), ("cv", KFold(3)), ("scoring", "best")]
)
def test_cross_validation_refuses_bad_options(name, value):
    with pytest.raises(ValueError, match=name):
        ECSVMCV(**{name: value}).fit(*load_iris(return_X_y=True))
