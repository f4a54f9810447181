"""Dense quadratic terms, in the objective and in a limit, against cvxpy."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest

from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.formulation import Formulation
from bpoe._solver.terms import Variable, quadratic_form, scores, superquantile


def data(seed, height, width):
    rng = np.random.default_rng(seed)
    losses = rng.standard_t(4, (height, width)) + rng.normal(size=(height, 1)) - 0.1
    factors = rng.normal(size=(width + 3, width)) / np.sqrt(width)
    return losses, factors


def ours(losses, factors, place, lower, **options):
    """The variance is in the objective, or at most half that of equal weights."""
    (height, width), matrix = losses.shape, factors.T @ factors
    x, a, excess = Variable(np.ones(width), 1 / width, lower), Variable(1, 1, 0), Variable(lower=0)
    objective = superquantile(scores(Rows.of(losses, np.ones(height))), height / 10, Variable())
    equalities, limits = [np.ones(width) @ x - a, a - 1], []
    if place == "objective":
        objective += quadratic_form(matrix)
    else:
        limits = [quadratic_form(matrix, a if place == "ratio" else None) - cap(factors) - excess]
        objective += 100 * excess
    formulation = Formulation(x, objective, limits, equalities=equalities)
    return solve(formulation.problem, formulation.start, **options)


def cap(factors):
    return 0.5 * np.sum(factors.mean(axis=1) ** 2)


def by_cvxpy(losses, factors, place, lower):
    x = cp.Variable(losses.shape[1])
    variance = cp.sum_squares(factors @ x)
    extra = variance if place == "objective" else 100 * cp.pos(variance - cap(factors))
    constraints = [cp.sum(x) == 1] + [x >= lower] * (lower == 0)
    problem = cp.Problem(cp.Minimize(cp.cvar(losses @ x, 0.9) + extra), constraints)
    return problem.solve(cp.CLARABEL)


@pytest.mark.parametrize("place", ["objective", "limit", "ratio"])
@pytest.mark.parametrize(
    ("shape", "method", "lower"),
    [
        *product([(200, 6)], ["interior point", "qr interior point"], [0, -np.inf]),
        *product([(9000, 5)], ["auto"], [0, -np.inf]),
        ((200, 140), "column generation", 0),
    ],
)
def test_the_optimum_is_proved(place, lower, shape, method):
    losses, factors = data(1, *shape)
    result = ours(losses, factors, place, lower, method=method)
    assert result.gap <= 1e-8
    assert result.value == pytest.approx(by_cvxpy(losses, factors, place, lower), rel=2e-6)
