"""The solver's general form, against one plain linear program."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from bpoe._core.norms import dual_order
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.primal.interior_point import InteriorPoint
from bpoe._solver.primal.subproblem import Estimate
from bpoe._solver.problem import Hinge, Problem

WIDTH = 4


def random_problem(seed, height, storage=np.asarray):
    """One hinge sum in the objective and one in a limit, with every kind of linear constraint."""
    rng = np.random.default_rng(seed)

    def hinge(group):
        X = rng.standard_t(4, (height, WIDTH)) * (rng.random((height, WIDTH)) < 0.7)
        weight, offset = rng.integers(0, 4, height) + 0.0, rng.standard_normal(height)
        weight[0] = 1.0
        mix = np.array([[0.0, 0.0], [0.0, 1.0], [-1.0, 0.0]])
        return Hinge(Rows.of(storage(X), weight, offset=offset), mix, 3 / weight.sum(), group=group)

    problem = Problem(
        [hinge(0), hinge(1)],
        np.array([[*rng.standard_normal(WIDTH), 1.0, 0.0], np.zeros(WIDTH + 2)]),
        np.ones(WIDTH + 1),
        lower=np.array([0.0, -1.0, 0.25, -2.0, -np.inf]),
        upper=np.array([2.0, 1.0, 0.25, 2.0, np.inf]),
        inequalities=np.array([[1.0, -1.0, 0.0, 0.5, 0.0, -1.0]]),
        equalities=np.array([[1.0, 1.0, 1.0, 1.0, 0.0, -1.0]]),
        scale=1e-3,
    )
    problem.linear[1, -1] = -0.2
    return problem


def plain_optimum(problem):
    slacks, rows, constants = [], [], []
    for hinge in problem.hinges:
        data = hinge.rows
        rows.append(sparse.hstack([sparse.csr_array(data.matrix), -np.ones((data.shape[0], 1))]))
        constants.append(-data.offset)
        slacks.append(hinge.factor * data.weight)
    zeros = np.zeros(len(slacks[0]))
    small = [
        [*problem.linear[1, :-1], *zeros, *slacks[1]],
        [*problem.inequalities[0, :-1], *zeros, *zeros],
    ]
    hinges = sparse.hstack([sparse.vstack(rows), -sparse.eye_array(2 * len(zeros))])
    return linprog(
        [*problem.linear[0, :-1], *slacks[0], *zeros],
        sparse.vstack([hinges, sparse.csr_array(np.array(small))]),
        [*np.concatenate(constants), -problem.linear[1, -1], -problem.inequalities[0, -1]],
        [[*problem.equalities[0, :-1], *zeros, *zeros]],
        -problem.equalities[:, -1],
        [*zip(problem.lower, problem.upper, strict=True), *[(0, None)] * (2 * len(zeros))],
    ).fun


def assert_solves(problem):
    result, optimum = solve(problem, np.zeros(WIDTH + 1)), plain_optimum(problem)
    assert result.gap <= 1e-8
    assert result.value == pytest.approx(optimum, rel=1e-8, abs=1e-10)
    assert result.bound <= optimum + 1e-10
    assert (problem.lower <= result.v).all()
    assert (result.v <= problem.upper).all()


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([3, 20, 200]))
def test_small_problems_match_the_plain_program(seed, height):
    assert_solves(random_problem(seed, height))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_sampled_problems_match_the_plain_program(storage):
    assert_solves(random_problem(1, 2500, storage))


@pytest.mark.parametrize("method", ["interior point", "qr interior point", "sparse"])
def test_each_inner_method_proves_the_same_optimum(method):
    problem = random_problem(2, 50)
    alone, usual = (solve(problem, np.zeros(WIDTH + 1), method=m) for m in (method, "auto"))
    assert alone.method == method
    assert alone.gap <= 1e-8
    assert alone.value == pytest.approx(usual.value, rel=1e-8)


def test_the_second_method_takes_over_when_the_first_stalls(monkeypatch):
    monkeypatch.setattr(InteriorPoint, "steps", lambda self: iter([self.progress]))
    monkeypatch.setattr(InteriorPoint, "estimate", lambda self: _useless_guess(self))
    assert_solves(random_problem(2, 50))


def _useless_guess(iterate):
    rows, hinges = np.zeros(iterate.rows, bool), np.zeros(iterate.hinges, bool)
    return Estimate(iterate.point, rows, hinges, np.zeros(2, bool), 0.0)


def test_an_unfinished_search_claims_no_gap():
    result = solve(random_problem(3, 50_000), np.zeros(WIDTH + 1), max_iter=1)
    assert result.gap == np.inf


def test_units_do_not_change_the_answer():
    problem = random_problem(4, 200)
    stretched = replace(problem, units=np.array([1e-2, 30.0, 1.0, 5.0, 0.1]))
    first, second = (solve(each, np.zeros(WIDTH + 1)) for each in (problem, stretched))
    assert first.v == pytest.approx(second.v, abs=1e-9)


def wide_problem(seed, height, width, norm, storage=np.asarray):
    """``0.01 * norm(w)`` plus a mean hinge loss, with the variables (w, t, b)."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((height, width)) * (rng.random((height, width)) < 0.3)
    sign = np.where(X[:, :5].sum(axis=1) + rng.standard_normal(height) > 0, 1, -1).astype(np.int8)
    rows = Rows.of(storage(X), np.ones(height), sign=sign)
    mix = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    linear = 0.01 * np.eye(1, width + 3, width)
    problem = Problem([Hinge(rows, mix, 1 / height, -1.0)], linear, np.ones(width + 2), norm=norm)
    return problem, X * sign[:, None], sign


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_generated_columns_reach_the_optimum_with_exact_zeros(seed, storage):
    problem, signed, sign = wide_problem(seed, 60, 900, 1, storage)
    result = solve(problem, np.zeros(902))
    dual = linprog(
        -np.ones(60), np.vstack([signed.T, -signed.T]), np.full(1800, 0.01), [sign], 0, (0, 1 / 60)
    )
    assert result.gap <= 1e-8
    assert result.value == pytest.approx(-dual.fun, rel=1e-9)
    assert np.count_nonzero(result.v[:900]) <= 60


@pytest.mark.parametrize("norm", [1.5, 2, 3, np.inf])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_wide_problems_meet_their_own_dual(norm, storage):
    problem, signed, sign = wide_problem(0, 20, 600, norm, storage)
    result = solve(problem, np.zeros(602))
    w, b, beta = result.v[:600], result.v[-1], result.shares[0].dense() / 20
    primal = 0.01 * np.linalg.norm(w, norm) + np.maximum(1 - signed @ w - sign * b, 0).mean()
    assert np.linalg.norm(beta @ signed, dual_order(norm)) <= 0.01 * (1 + 1e-8)
    assert beta @ sign == pytest.approx(0, abs=1e-10)
    assert primal == pytest.approx(beta.sum(), rel=2e-8)


def test_slopes_are_the_bounds_multipliers():
    problem = random_problem(5, 200)
    result, step = solve(problem, np.zeros(WIDTH + 1)), 1e-6 * np.eye(WIDTH + 1)[2]
    moved = replace(problem, lower=problem.lower + step, upper=problem.upper + step)
    change = (plain_optimum(moved) - plain_optimum(problem)) / 1e-6
    assert result.slopes[2] == pytest.approx(change, rel=1e-4)


def test_ties_that_differ_by_rounding_do_not_set_the_scale():
    rng = np.random.default_rng(0)
    X = (rng.random((200, 2)) < 0.2) + 1e-16 * rng.standard_normal((200, 2))
    rows = Rows.of(X, np.ones(200), centred=True)
    assert rows.size == pytest.approx(rows.spread)
