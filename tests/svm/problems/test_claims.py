"""The claims of Norton, Mafusalov and Uryasev, one test each, on random small problems."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize_scalar

import svm
from svm import CSVM, ECSVM, ENuSVM, NuSVM, SoftMarginSVM
from tests.svm import oracles
from tests.svm.checks import fit, hyperplane, normalised_losses
from tests.svm.samples import NORMS, problems

few = settings(max_examples=20)
shares = st.floats(0.05, 0.95)


def in_any_norm(dimensions, norms=NORMS):
    return st.sampled_from(norms).flatmap(lambda norm: problems(dimensions, norm))


spatial = in_any_norm(st.integers(2, 4))
planar = in_any_norm(st.just(2))


def convex_C(problem, share):
    """A C at which the optimum has both slack and a hyperplane."""
    low, high = max(oracles.hard_margin(problem), 0), oracles.C_max(problem)
    assume(high - low > 0.01)
    return low + share * (high - low)


def convex_nu(problem, share):
    low = oracles.nu_min(problem)
    assume(problem.nu_max - low > 0.01)
    return low + share * (problem.nu_max - low)


def non_convex_C(problem, share):
    margin = oracles.BruteForce(problem).hard_margin
    assume(margin < -0.01 and oracles.C_max(problem) > 0.01)
    return share * margin


def hinge(problem, w, b, level=1.0):
    return problem.s @ np.maximum(level - problem.margins(w, b), 0)


def multipliers(model, problem):
    beta = np.zeros(len(problem.y))
    beta[model.support_] = problem.y[model.support_] * model.dual_coef_[0]
    return beta


def dual_length(problem, vectors):
    return np.linalg.norm(vectors, oracles.DUAL_NORM[problem.norm], axis=-1)


def pull(problem, beta):
    """The dual norm of sum(beta y x), for multipliers that balance if there is an intercept."""
    assert beta.min() >= 0
    assert not problem.intercept or abs(beta @ problem.y) <= 1e-8 * beta.sum()
    return dual_length(problem, (beta * problem.y) @ problem.X)


def extreme_moves(problem, w, radius):
    """Points of the dual ball among which are the worst and the best for the normal w."""
    width = len(w)
    corners = {
        1: np.array(list(product([-1.0, 1.0], repeat=width))),
        2: np.array([w, -w]) / np.linalg.norm(w),
        np.inf: np.vstack([np.eye(width), -np.eye(width)]),
    }[problem.norm]
    others = np.random.default_rng(0).standard_normal((50, width))
    return radius * np.vstack([corners, others / dual_length(problem, others)[:, None]])


@few
@given(spatial, shares)
def test_property_1_nu_lies_between_margin_errors_and_support_vectors(problem, share):
    nu = convex_nu(problem, share)
    model = fit(NuSVM, problem, nu)
    margins, rho = problem.margins(*hyperplane(model)), model.margin_level_
    assert problem.p[margins < rho - 1e-6].sum() <= nu + 1e-9
    assert nu <= problem.p[model.support_].sum() + 1e-9
    assert np.all(margins[model.support_] <= rho + 1e-6)


def test_property_1_is_not_strict():
    X, y = np.array([[-3.0], [-1], [1], [3]]), np.array([-1, -1, 1, 1])
    assert len(NuSVM(0.5).fit(X, y).support_) / len(y) == 0.5


@few
@given(spatial, shares)
def test_property_2_nu_has_a_limited_range(problem, share):
    nu_min = oracles.nu_min(problem)
    assert fit(NuSVM, problem, convex_nu(problem, share)).coef_.any()
    assert fit(NuSVM, problem, problem.nu_max).coef_.any()
    if nu_min > 1e-6:
        with pytest.raises(ValueError, match="nu_min"):
            fit(NuSVM, problem, share * nu_min)
    if problem.nu_max < 1 - 1e-6:
        with pytest.raises(ValueError, match="nu_max"):
            fit(NuSVM, problem, problem.nu_max + share * (1 - problem.nu_max))


@few
@given(spatial)
def test_property_2_a_heavier_penalty_moves_nu_from_nu_min_to_nu_max(problem):
    convex_nu(problem, 0.5)
    heaviest = problem.s.sum() * problem.nu_max * oracles.C_max(problem)
    nus = [fit(CSVM, problem, share * heaviest).bpoe_ for share in (1e-6, 0.1, 0.5, 1 - 1e-6)]
    assert np.all(np.diff(nus) >= -1e-7)
    assert [nus[0], nus[-1]] == approx([oracles.nu_min(problem), problem.nu_max], abs=1e-3)


@few
@given(spatial, shares)
def test_property_3_the_enu_svm_minimises_a_superquantile(problem, share):
    nu = convex_nu(problem, share)
    model = fit(ENuSVM, problem, nu)
    superquantile = oracles.tail_mean(normalised_losses(model, problem), problem.p, nu)
    assert model.objective_ == approx(nu * superquantile, abs=1e-8)
    assert superquantile == approx(-oracles.best_mean_margin(problem, nu), abs=1e-6)


@few
@given(in_any_norm(st.just(2), [1, np.inf]), shares)
def test_property_3_in_the_non_convex_range(problem, share):
    nu = share * oracles.nu_min(problem)
    assume(nu > 0.01)
    model = fit(ENuSVM, problem, nu, search="global")
    superquantile = oracles.tail_mean(normalised_losses(model, problem), problem.p, nu)
    assert model.objective_ == approx(nu * superquantile, abs=1e-8)
    assert superquantile == approx(-oracles.BruteForce(problem).best_mean_margin(nu), abs=1e-6)


@few
@given(spatial, shares)
def test_theorem_1_a_c_svm_solves_the_ec_svm(problem, share):
    convex_C(problem, share)
    penalty = share * problem.s.sum() * problem.nu_max * oracles.C_max(problem)
    model = fit(CSVM, problem, penalty)
    (w, b), beta = hyperplane(model), multipliers(model, problem)
    assume(hinge(problem, w, b) > 1e-3)
    C, mu = penalty / beta.sum(), beta.sum() / (beta.sum() - penalty * problem.length(w))
    optimum = oracles.cone_value(problem, C)
    assert mu > 0
    assert problem.value(mu * w, mu * b, C) == approx(optimum, rel=1e-5)
    assert beta.sum() / problem.s.sum() == approx(optimum, rel=1e-5)


@few
@given(spatial, shares)
def test_theorem_2_an_ec_svm_solves_the_c_svm(problem, share):
    C = convex_C(problem, share)
    model = fit(ECSVM, problem, C)
    (w, b), beta = hyperplane(model), multipliers(model, problem)
    penalty, mu = C * beta.sum(), 1 / (1 + C * problem.length(w))
    value = penalty * problem.length(mu * w) + hinge(problem, mu * w, mu * b)
    assert pull(problem, beta) <= penalty * (1 + 1e-6)  # so sum(beta) is a lower bound
    assert value == approx(beta.sum(), rel=1e-7)
    assert value == approx(fit(CSVM, problem, penalty).objective_, rel=1e-7)


@few
@given(spatial, shares)
def test_proposition_3_the_ec_and_enu_svms_share_their_hyperplanes(problem, share):
    C = convex_C(problem, share)
    by_threshold = fit(ECSVM, problem, C)
    by_level = fit(ENuSVM, problem, by_threshold.bpoe_)
    assert_each_is_optimal_for_the_other(problem, by_threshold, by_level)


@few
@given(in_any_norm(st.just(2), [1, np.inf]), shares)
def test_proposition_3_in_the_non_convex_range(problem, share):
    by_threshold = fit(ECSVM, problem, non_convex_C(problem, share), search="global")
    by_level = fit(ENuSVM, problem, by_threshold.bpoe_, search="global")
    assert_each_is_optimal_for_the_other(problem, by_threshold, by_level)


def assert_each_is_optimal_for_the_other(problem, by_threshold, by_level):
    C, nu = by_threshold.C_, by_level.nu_
    assert by_level.objective_ / nu == approx(-C, abs=1e-6)
    for model in by_threshold, by_level:
        losses = normalised_losses(model, problem)
        assert oracles.tail_mean(losses, problem.p, nu) == approx(-C, abs=1e-6)
        assert oracles.bpoe(losses, problem.p, -C) == approx(nu, abs=1e-5)


@few
@given(spatial, shares)
def test_primal_equals_dual_22(problem, share):
    C = convex_C(problem, share)
    model = fit(ECSVM, problem, C)
    beta = multipliers(model, problem)
    assert np.all(beta <= problem.s * (1 + 1e-9))
    assert pull(problem, beta) <= C * beta.sum() * (1 + 1e-6)
    assert beta.sum() == approx(problem.s.sum() * problem.value(*hyperplane(model), C), rel=1e-7)


@few
@given(spatial, shares)
def test_primal_equals_dual_23(problem, share):
    penalty = convex_C(problem, share) * problem.s.sum() * problem.nu_max
    model = fit(CSVM, problem, penalty)
    (w, b), beta = hyperplane(model), multipliers(model, problem)
    assert np.all(beta <= problem.s * (1 + 1e-9))
    assert pull(problem, beta) <= penalty * (1 + 1e-6)
    assert beta.sum() == approx(penalty * problem.length(w) + hinge(problem, w, b), rel=1e-7)


@few
@given(spatial, st.sampled_from([0.01, 1.0, 100.0]))
def test_primal_equals_dual_for_the_soft_margin(problem, C):
    model = fit(SoftMarginSVM, problem, C)
    (w, b), beta = hyperplane(model), multipliers(model, problem)
    primal = problem.length(w) ** 2 / 2 + C * hinge(problem, w, b)
    assert np.all(beta <= C * problem.s * (1 + 1e-9))
    assert beta.sum() - pull(problem, beta) ** 2 / 2 == approx(primal, rel=1e-7)


@few
@given(spatial, shares)
def test_primal_equals_dual_for_the_nu_svm(problem, share):
    nu = convex_nu(problem, share)
    model = fit(NuSVM, problem, nu)
    (w, b), beta, rho = hyperplane(model), multipliers(model, problem), model.margin_level_
    primal = problem.length(w) ** 2 / 2 - nu * rho + hinge(problem, w, b, rho) / problem.s.sum()
    assert np.all(beta <= problem.p * (1 + 1e-9))
    assert beta.sum() == approx(nu, rel=1e-7)
    assert -(pull(problem, beta) ** 2) / 2 == approx(primal, rel=1e-6)


@few
@given(spatial, shares)
def test_formula_21_fixes_the_margin_and_minimises_its_buffered_violations(problem, share):
    C = convex_C(problem, share)
    model = fit(ECSVM, problem, C)
    length = problem.length(model.coef_[0])

    def objective(w, b, gamma):
        w, b = np.divide(w, C * problem.length(w)), b / (C * problem.length(w))
        violations = (1 - problem.margins(w, b)) / problem.length(w)
        return problem.p @ np.maximum(violations / (-C - gamma) + 1, 0)

    optimum, (w, b) = oracles.cone_value(problem, C), hyperplane(model)
    assert objective(w, b, -C - 1 / length) == approx(optimum, rel=1e-6)
    rng = np.random.default_rng(0)
    for _ in range(3):
        other = w + 0.1 * rng.standard_normal(len(w)), b + 0.1 * rng.normal() * problem.intercept
        best = minimize_scalar(lambda g, plane=other: objective(*plane, g), bounds=(-50, -C))
        assert best.fun >= optimum - 1e-7


def assert_robust_form(problem, model, pick):
    """The optimum is the hinge loss, and the bPOE at 0, of the rows under the picked moves."""
    w, b = hyperplane(model)
    shifts = np.outer(problem.y, extreme_moves(problem, w, abs(model.C_)) @ w)
    losses = pick(-problem.margins(w, b)[:, None] - shifts, axis=1)
    assert problem.s @ np.maximum(losses + 1, 0) == approx(model.objective_, rel=1e-9)
    assert oracles.bpoe(losses, problem.p, 0) == approx(model.bpoe_, rel=1e-6)

    moves = svm.perturbations(model, problem.X, problem.y)
    moved = replace(problem, X=problem.X + moves)
    assert dual_length(problem, moves) == approx(abs(model.C_))
    assert -moved.margins(w, b) == approx(losses, abs=1e-9)
    return moved


@few
@given(spatial, shares)
def test_forms_27_and_28_a_positive_C_guards_against_the_worst_moves(problem, share):
    C = convex_C(problem, share)
    model = fit(ECSVM, problem, C)
    assert_robust_form(problem, model, np.max)
    assert model.bpoe_ == approx(oracles.cone_value(problem, C), rel=1e-6)


@few
@given(planar, shares)
def test_forms_29_and_30_a_negative_C_trusts_the_best_moves(problem, share):
    C = non_convex_C(problem, share)
    model = fit(ECSVM, problem, C)
    assume(model.bpoe_ > 0)
    moved = assert_robust_form(problem, model, np.min)
    assert oracles.cone_value(moved, 0.0) == approx(model.bpoe_, abs=1e-5)  # nor can (w, b) gain
    assert model.bpoe_ >= oracles.BruteForce(problem).value(C) - 1e-7
