"""The solver's general form, against one plain linear program."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from bpoe.optimize import _step
from bpoe.optimize._problem import Hinge, Problem
from bpoe.optimize._rows import Rows
from bpoe.optimize._solve import solve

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


def test_the_second_method_takes_over_when_the_first_stalls(monkeypatch):
    monkeypatch.setattr(_step.InteriorPoint, "steps", lambda self: iter([self.progress]))
    monkeypatch.setattr(_step.InteriorPoint, "guess", lambda self: _useless_guess(self))
    assert_solves(random_problem(2, 50))


def _useless_guess(iterate):
    rows, hinges = np.zeros(iterate.rows, bool), np.zeros(iterate.hinges, bool)
    return _step.Guess(iterate.point, rows, hinges, np.zeros(2, bool), 0.0)


def test_an_unfinished_search_claims_no_gap():
    result = solve(random_problem(3, 50_000), np.zeros(WIDTH + 1), max_iter=1)
    assert result.gap == np.inf


def test_units_do_not_change_the_answer():
    problem = random_problem(4, 200)
    stretched = replace(problem, units=np.array([1e-2, 30.0, 1.0, 5.0, 0.1]))
    first, second = (solve(each, np.zeros(WIDTH + 1)) for each in (problem, stretched))
    assert first.v == pytest.approx(second.v, abs=1e-9)
