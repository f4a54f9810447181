"""Series systems and drawdowns, against the linear programs that spell out every piece."""

import cvxpy as cp
import numpy as np
import pytest

from bpoe._solver.data.pieces import DrawdownRows, SeriesRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.formulation import Formulation
from bpoe._solver.terms import Variable, scores, superquantile


def long_only(width):
    return Variable(np.ones(width), 1 / width, 0.0)


def tail(rows, x, probability, scale=1.0):
    losses = scores(rows, shift=1.0) / scale
    return rows.centre / scale @ x + superquantile(losses, probability * rows.shape[0], Variable())


def solved(x, objective, limits=()):
    budget = np.ones(len(x.range.unit)) @ x - 1
    formulation = Formulation(x, objective, limits, equalities=[budget], needs_vertex=False)
    result = solve(formulation.problem, formulation.start)
    assert result.method == "piece generation"
    assert result.gap <= 1e-8
    return result


def drawdowns(losses, x):
    """As cvxpy's variables, with the constraints that hold them up."""
    falls = cp.Variable(len(losses) + 1, nonneg=True)
    return falls[1:], [falls[1:] >= falls[:-1] + losses @ x]


def cvar(losses, probability):
    q = cp.Variable()
    return q + cp.sum(cp.pos(losses - q)) / (probability * losses.shape[0])


def least(objective, x, constraints=()):
    return cp.Problem(cp.Minimize(objective), [cp.sum(x) == 1, *constraints]).solve(cp.SCIPY)


def market(seed, height, width):
    rng = np.random.default_rng(seed)
    return rng.standard_t(4, (height, width)) + 0.5 * rng.normal(size=(height, 1)) - 0.06


@pytest.mark.parametrize("probability", [0.002, 0.05, 0.5, 0.999])
@pytest.mark.parametrize("shape", [(1, 2), (7, 3), (400, 6), (150, 140)])
def test_least_drawdown(shape, probability):
    losses, x, y = market(1, *shape), long_only(shape[1]), cp.Variable(shape[1], nonneg=True)
    result = solved(x, tail(DrawdownRows.of_path(losses), x, probability, 10.0))
    falls, constraints = drawdowns(losses, y)
    assert 10 * result.value == pytest.approx(least(cvar(falls, probability), y, constraints))


@pytest.mark.parametrize("probability", [0.01, 0.3])
@pytest.mark.parametrize("likeness", [0, 5])
@pytest.mark.parametrize("shape", [(1, 3, 2), (40, 1, 3), (200, 4, 5), (1500, 2, 3)])
def test_series_system(shape, likeness, probability):
    rng, (height, modes, width) = np.random.default_rng(2), shape
    losses = rng.normal(size=shape) + likeness * rng.normal(size=(height, 1, width))
    offset, x, y = rng.normal(size=shape[:2]), long_only(width), cp.Variable(width, nonneg=True)
    result = solved(x, tail(SeriesRows.of_modes(losses, np.ones(height), offset), x, probability))
    worst = cp.max(cp.vstack([losses[:, k] @ y + offset[:, k] for k in range(modes)]), axis=0)
    assert result.value == pytest.approx(least(cvar(worst, probability), y))


@pytest.mark.parametrize("width", [5, 140])
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:cvxpy")
def test_pieces_share_a_problem_with_plain_rows_and_with_each_other(width):
    first, second = market(3, 200, width), market(4, 120, width)
    x, y, excess = long_only(width), cp.Variable(width, nonneg=True), Variable(lower=0.0)
    objective = tail(Rows.of(first, np.ones(200), centred=True), x, 0.1) + 50 * excess
    objective += tail(DrawdownRows.of_path(first), x, 0.2, 10.0)
    result = solved(x, objective, [tail(DrawdownRows.of_path(second), x, 0.1, 10.0) - 0.2 - excess])
    (one, held), (other, also_held) = drawdowns(first, y), drawdowns(second, y)
    total = cvar(first @ y, 0.1) + cvar(one, 0.2) / 10 + 50 * cp.pos(cvar(other, 0.1) / 10 - 0.2)
    assert result.value == pytest.approx(least(total, y, held + also_held))


def test_a_huge_gain_leaves_the_later_drawdowns_their_digits():
    losses = market(5, 60, 3)
    values = []
    for gain in 1e3, 1e15:  # either ends every drawdown of a portfolio that holds some of it
        losses[20] = -gain
        x, rows = long_only(3), DrawdownRows.of_path(losses.copy())
        values.append(solved(x, tail(rows, x, 0.2, 10.0)).value)
    assert values[1] == pytest.approx(values[0], rel=1e-12)
