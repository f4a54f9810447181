"""CSVM, SoftMarginSVM, NuSVM and HardMarginSVM: each one's multipliers prove its optimum."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.svm import SVC, NuSVC

from svm import CSVM, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM
from tests.svm import oracles
from tests.svm.checks import assert_duality_closes, fit, hyperplane, mentions, normalised_losses
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm, on_a_line, problems

any_norm = pytest.mark.parametrize("norm", [1, 1.5, 2, 3, np.inf])
SAME_MEANS = on_a_line([-1, 1, 0, -2, 2, 3, -3], [1, 1, 0, 0, 0, 0, 0])


@any_norm
@each_intercept
@pytest.mark.parametrize(
    ("cls", "parameter", "distance"),
    [(CSVM, [2.0], 2), (SoftMarginSVM, [0.3], 2), (NuSVM, [0.6], 2), (HardMarginSVM, [], 8)],
)
def test_the_multipliers_prove_the_optimum(cls, parameter, distance, norm, intercept):
    problem = blobs(distance=distance, weighted=True, norm=norm, intercept=intercept)
    assert_duality_closes(fit(cls, problem, *parameter), problem)


@pytest.mark.filterwarnings("ignore:The optimum at C")
@each_norm
@given(data=st.data(), exponent=st.integers(-5, 4))
def test_the_soft_margin_is_proved_for_any_C(norm, data, exponent):
    problem = data.draw(problems(st.integers(1, 4), norm))
    assert_duality_closes(fit(SoftMarginSVM, problem, 10.0**exponent), problem)


@each_norm
@pytest.mark.parametrize(("cls", "parameter"), [(CSVM, 2.0), (SoftMarginSVM, 0.3), (NuSVM, 0.6)])
def test_threshold_and_bpoe_describe_the_normalised_losses(cls, parameter, norm):
    problem = blobs(distance=2, weighted=True, norm=norm)
    model = fit(cls, problem, parameter)
    losses = normalised_losses(model, problem)
    assert oracles.bpoe(losses, problem.p, model.threshold_) == approx(model.bpoe_, rel=1e-6)
    assert oracles.cone_value(problem, -model.threshold_) == approx(model.bpoe_, rel=1e-6)


@each_norm
@pytest.mark.parametrize(
    ("cls", "parameter"),
    [
        (HardMarginSVM, []),
        *[(SoftMarginSVM, [C]) for C in (100, 1e9, 1e30)],
        *[(CSVM, [regularization]) for regularization in (0.01, 1e-12, 0)],
        (NuSVM, [0.001]),
        (ENuSVM, [0.001]),
    ],
)
def test_with_no_slack_every_model_has_the_widest_margin(cls, parameter, norm):
    problem = blobs(distance=8, norm=norm)
    model, margin = fit(cls, problem, *parameter), oracles.hard_margin(problem)
    assert normalised_losses(model, problem).max() == approx(-margin, rel=1e-7)
    assert (model.threshold_, model.bpoe_) == (approx(-margin, rel=1e-7), 0)
    assert model.is_global_


@each_norm
@pytest.mark.parametrize("positive", [0.5, 0.3])
@pytest.mark.parametrize("C", [1e-4, 1e-12, 1e-40])
def test_a_tiny_C_keeps_the_direction_of_C_max(C, positive, norm):
    problem = blobs(distance=2, positive=positive, norm=norm)
    model, C_max = fit(SoftMarginSVM, problem, C), oracles.C_max(problem)
    assert problem.mean_margin(model.coef_[0], problem.nu_max) == approx(C_max, rel=1e-7)
    assert model.norm_ / C == approx(len(problem.y) * problem.nu_max * C_max, rel=1e-6)
    assert (model.threshold_, model.bpoe_) == approx((-C_max, problem.nu_max), rel=1e-6)


@each_norm
def test_a_huge_C_on_overlapping_classes_minimises_the_hinge_loss(norm):
    problem = blobs(norm=norm)
    model = fit(SoftMarginSVM, problem, 1e15)
    assert problem.value(*hyperplane(model), 0) == approx(oracles.nu_min(problem))


@each_norm
def test_the_soft_margin_returns_w_0_where_that_is_optimal(norm):
    problem = replace(SAME_MEANS, norm=norm)
    with pytest.warns(UserWarning, match="w = 0.*balanced"):
        model = fit(SoftMarginSVM, problem)
    assert (model.coef_[0, 0], model.intercept_[0]) == (0, -1)
    assert (model.threshold_, model.bpoe_) == (0, approx(4 / 7))
    assert_duality_closes(model, problem)


def test_an_intercept_that_is_not_unique_is_the_middle_one():
    problem = on_a_line([0, 1, 3, 10], [0, 0, 1, 1])
    w, b = hyperplane(fit(SoftMarginSVM, problem, 0.01))
    assert (w[0], b) == approx((0.12, -0.6))  # any b from -1 to -0.2 leaves all rows in the margin


@each_norm
def test_csvm_fits_its_largest_regularization_and_names_it_beyond(norm):
    problem = blobs(distance=2, norm=norm)
    largest = len(problem.y) * problem.nu_max * oracles.C_max(problem)
    model = fit(CSVM, problem, largest * (1 - 1e-10))
    assert model.score(problem.X, problem.y) > 0.7
    assert_duality_closes(model, problem)
    with pytest.raises(ValueError, match="not scikit-learn's C") as error:
        fit(CSVM, problem, 1.01 * largest)
    assert mentions(error.value, largest)


@pytest.mark.parametrize("cls", [CSVM, NuSVM])
def test_auto_where_no_convex_C_classifies(cls):
    with pytest.warns(UserWarning, match="same mean.*kernel") as caught:
        model = fit(cls, SAME_MEANS)
    assert not model.coef_.any() and (model.predict(SAME_MEANS.X) == -1).all()
    assert caught[0].filename.endswith("checks.py")


@pytest.mark.parametrize("cls", [CSVM, NuSVM])
def test_auto_separates_two_rows(cls):
    w, b = hyperplane(fit(cls, on_a_line([1, 5], [0, 1])))
    assert -b / w[0] == approx(3)


@each_norm
@pytest.mark.parametrize("problem", [crossed_line(), on_a_line([0, 1, 1, 2], [0, 0, 1, 1])])
def test_the_hard_margin_refuses_classes_that_overlap_or_touch(problem, norm):
    with pytest.raises(ValueError, match="SoftMarginSVM"):
        fit(HardMarginSVM, replace(problem, norm=norm))


def test_the_hard_margin_finds_a_very_thin_gap():
    model = fit(HardMarginSVM, on_a_line([-3, -1, 0, 2e-8, 1, 2], [0, 0, 0, 1, 1, 1]), tol=1e-6)
    assert model.threshold_ == approx(-1e-8, rel=1e-5)


@pytest.mark.parametrize("C", [0.01, 1, 20])
def test_the_soft_margin_is_scikit_learns_svc(C):
    problem = blobs(150, 5, weighted=True)
    ours = fit(SoftMarginSVM, problem, C)
    theirs = SVC(C=C, kernel="linear", tol=1e-9).fit(problem.X, problem.y, problem.weights)
    assert ours.decision_function(problem.X) == approx(
        theirs.decision_function(problem.X), abs=1e-3
    )
    order = np.argsort(theirs.support_)
    assert list(ours.support_) == list(theirs.support_[order])
    assert ours.dual_coef_ == approx(theirs.dual_coef_[:, order], abs=2e-3 * C)


@pytest.mark.parametrize("nu", [0.55, 0.75])
def test_the_nu_svm_is_scikit_learns_times_rho(nu):
    problem = blobs(151, 5, distance=2)
    ours = fit(NuSVM, problem, nu)
    theirs = NuSVC(nu=nu, kernel="linear", tol=1e-9).fit(problem.X, problem.y)
    scores = ours.decision_function(problem.X) / ours.margin_level_
    assert scores == approx(theirs.decision_function(problem.X), abs=1e-4)
