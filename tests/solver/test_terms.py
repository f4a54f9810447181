"""Terms compile to the function that they spell."""

import numpy as np
import pytest

from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.formulation import Formulation
from bpoe._solver.terms import Norm, Variable, hinge, scores, square, superquantile

RNG = np.random.default_rng(0)
X, WEIGHT, OFFSET = RNG.normal(size=(30, 3)), RNG.uniform(size=30), RNG.normal(size=30)
SIGN = RNG.choice([-1, 1], 30).astype(np.int8)
ROWS = Rows.of(X, WEIGHT, sign=SIGN, offset=OFFSET)


def test_the_groups_have_the_terms_values():
    w, b, a = Variable(np.ones(3), [1.0, -2.0, 0.5]), Variable(start=0.3), Variable(start=2.0)
    t, cost = Norm(2, 1.0, 4.0), np.array([1.0, 2.0, 3.0])
    objective = cost @ w + 3 * square(w) + hinge(1 + t / 8 - scores(ROWS, b, a)) / 2 - 7
    limit = superquantile(2 * scores(ROWS), 5.0, b) - a
    formulation = Formulation(w, objective, [limit])
    problem, v = formulation.problem, formulation.start
    extended = np.column_stack([SIGN[:, None] * X, SIGN, OFFSET, np.ones(30)])
    sums = [WEIGHT @ np.maximum(extended @ each.coefficients(v), 0) for each in problem.hinges]
    x = formulation.part(w, v)
    hinges = WEIGHT @ np.maximum(1.5 - SIGN * (X @ x + 0.3) - 2 * OFFSET, 0)
    tail = 0.3 + WEIGHT @ np.maximum(2 * SIGN * (X @ x) - 0.3, 0) / 5
    assert problem.groups(v, sums) == pytest.approx(
        [cost @ x + 3 * x @ x + hinges / 2 - 7, tail - 2]
    )
    assert (problem.norm, v[3]) == (2, 4.0)
    assert formulation.value(1 + t / 8 - b, v) == pytest.approx(1.2)


def test_a_linear_program_needs_no_hinge():
    w, slack = Variable(np.ones(2), lower=0.0), Variable(upper=1.0)
    rows = np.array([[1.0, 2.0], [3.0, 1.0]]) @ w - np.array([4.0, 6.0]) * slack
    formulation = Formulation(w, -np.ones(2) @ w, inequalities=[rows])
    result = solve(formulation.problem, formulation.start)
    assert formulation.part(w, result.v) == pytest.approx([1.6, 1.2])
    assert formulation.part(slack, result.v) == 1
