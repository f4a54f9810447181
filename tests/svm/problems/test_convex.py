"""The convex range, against a general solver on the whole problem."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.datasets import load_breast_cancer

from svm import ECSVM, ENuSVM
from tests.svm import checks, oracles
from tests.svm.checks import fit
from tests.svm.oracles import Problem
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm, problems

each_weighting = pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])


@each_norm
@each_intercept
@each_weighting
@pytest.mark.parametrize("share", [0, 1e-4, 0.5, 0.999])
def test_ecsvm_is_optimal(norm, intercept, weighted, share):
    problem = blobs(weighted=weighted, norm=norm, intercept=intercept)
    model = fit(ECSVM, problem, share * oracles.C_max(problem))
    checks.assert_ecsvm_optimal(
        model, problem, oracles.cone_value if norm == 2 else oracles.lp_value
    )
    checks.assert_multipliers_prove_the_optimum(model, problem)


@each_norm
@each_intercept
@each_weighting
@pytest.mark.parametrize("share", [0.05, 0.5, 1])
def test_enusvm_is_optimal(norm, intercept, weighted, share):
    problem = blobs(weighted=weighted, norm=norm, intercept=intercept)
    nu = share * problem.nu_max + (1 - share) * oracles.nu_min(problem)
    model = fit(ENuSVM, problem, nu)
    checks.assert_enusvm_optimal(model, problem)
    assert model.nu_ == approx(nu, rel=1e-12)
    assert model.bpoe_ == approx(nu, rel=1e-7)


@each_norm
@settings(max_examples=30)
@given(data=st.data(), share=st.floats(0.02, 0.98))
def test_property_5(norm, data, share):
    problem = data.draw(problems(st.integers(1, 5), norm))
    low, high = max(oracles.hard_margin(problem), 0), oracles.C_max(problem)
    assume(high - low > 1e-2)
    model = fit(ECSVM, problem, low + share * (high - low))
    checks.assert_ecsvm_optimal(model, problem)
    checks.assert_property_5(model, problem)


@each_norm
@each_intercept
def test_each_estimator_names_the_others_parameter(norm, intercept):
    problem = blobs(weighted=True, norm=norm, intercept=intercept)
    by_nu = fit(ENuSVM, problem, fit(ECSVM, problem, 0.2).bpoe_)
    assert by_nu.threshold_ == approx(-0.2, rel=1e-6)


@each_norm
def test_more_columns_than_rows(norm):
    problem = blobs(20, 50, norm=norm)
    C = (oracles.hard_margin(problem) + oracles.C_max(problem)) / 2
    checks.assert_ecsvm_optimal(fit(ECSVM, problem, C), problem)
    checks.assert_enusvm_optimal(fit(ENuSVM, problem, 0.6), problem)


@each_norm
def test_unscaled_breast_cancer(norm):
    X, labels = load_breast_cancer(return_X_y=True)
    problem = Problem(X, 2.0 * labels - 1, norm=norm)
    model = fit(ECSVM, problem, 0.05)
    checks.assert_ecsvm_optimal(model, problem)
    checks.assert_multipliers_prove_the_optimum(model, problem)
    checks.assert_enusvm_optimal(fit(ENuSVM, problem, 0.2), problem)


@each_norm
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e4, 0), (1e12, 0), (1, 1e6)])
def test_the_units_of_X_do_not_matter(norm, scale, shift):
    problem = blobs(norm=norm)
    moved = replace(problem, X=scale * (problem.X + shift))
    assert fit(ECSVM, moved, 0.2 * scale).bpoe_ == approx(
        oracles.cone_value(problem, 0.2), rel=1e-7
    )
    assert fit(ENuSVM, moved, 0.7).threshold_ / scale == approx(
        -oracles.best_mean_margin(problem, 0.7), rel=1e-7
    )


@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_known_hyperplane(scale):
    """The soft-margin SVM at C = 1 has w = 0.4 and b = -1.8 here, with a hinge loss of 3.2."""
    problem = crossed_line()
    model = fit(ECSVM, replace(problem, X=scale * problem.X), scale * 0.4 / (3.2 + 0.4**2))
    assert model.objective_ == approx(3.36, rel=1e-8)
    assert -model.intercept_[0] / model.coef_[0, 0] == approx(4.5 * scale, rel=1e-6)


def test_the_l1_norm_gives_exact_zeros():
    X = np.array([[1, 0.5], [2, 1], [-1, -0.5], [-2, -1]])
    model = ECSVM(1.25, norm=1).fit(X, np.sign(X[:, 0]))
    assert model.coef_[0, 0] > 0
    assert model.coef_[0, 1] == 0
