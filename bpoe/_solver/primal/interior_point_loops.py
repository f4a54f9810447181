"""The arithmetic of one interior-point step.

Row i has the residual ``p - q``. Its slack q pairs with the multiplier beta, and p with
``gamma = lam * cap - beta``. A hard row has no p. Each limit's slack z pairs with its lam. The
slacks are ``x = (q, p, z)`` and the multipliers ``y = (beta, gamma, lam)``.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jit_sums
from bpoe._core.lapack import factorize, solve_factorized
from bpoe._core.row_loops import add_rows, multiply
from bpoe._core.types import Floats, Indices

_REGULARIZATION = 1e-14


class Work(NamedTuple):
    """A subproblem, less its matrix, and the iterate. The loops change the arrays in place."""

    cap: Floats
    group: Indices
    linear: Floats
    quadratic: Floats
    equalities: Floats
    emphasis: Floats
    """Each pair's product along the central path, over mu."""
    v: Floats
    nu: Floats
    residual: Floats
    x: Floats
    y: Floats
    inverse: Floats
    """1 / y, for each pair."""
    stiffness: Floats
    """How fast each row's beta follows its residual."""
    violation: Floats
    """By how much each limit, with its slack, and each equality is missed."""
    balance: Floats
    """Scales Newton's system to a unit diagonal."""


@jit
def _affine(row: Floats, v: Floats) -> float:
    total = row[len(v)]
    for j in range(len(v)):
        total += row[j] * v[j]
    return total


@jit
def centre_hinges(residual: Floats, caps: Floats, mu: Floats, x: Floats, y: Floats) -> None:
    """Give each hinge row the slacks and multipliers of the central path at its `mu`."""
    rows = len(residual)
    for i in range(len(caps)):
        width, size = mu[i] / caps[i], abs(residual[i])
        small = width + 2 * width**2 / (np.sqrt(size**2 + 4 * width**2) + size)
        x[i] = small + (size if residual[i] < 0 else 0.0)
        x[rows + i] = small + (size if residual[i] > 0 else 0.0)
        y[i], y[rows + i] = mu[i] / x[i], mu[i] / x[rows + i]


@jit_sums
def linearize(work: Work, watched: Floats) -> tuple[float, float, float, float]:
    """Refresh what depends on the iterate.

    Returns the objective, the sum of the pairs' products, what the infeasibility is worth, and the
    cost of the hinge rows that are on the side given by `watched`.
    """
    x, y, inverse, stiffness, cap = work.x, work.y, work.inverse, work.stiffness, work.cap
    residual, violation, v = work.residual, work.violation, work.v
    rows, hinges, pairs, limits = len(residual), len(cap), len(inverse), len(work.linear) - 1
    value, product, worth, crossed = _affine(work.linear[0], v), 0.0, 0.0, 0.0
    for j in range(len(v)):
        value += work.quadratic[j] * v[j] ** 2 / 2
    for i in range(pairs):
        inverse[i] = 1 / y[i]
    for i in range(len(x)):
        product += x[i] * y[i]
    p, gamma, per_gamma, group = x[rows:], y[rows:], inverse[rows:], work.group
    for i in range(hinges):
        stiffness[i] = 1 / (x[i] * inverse[i] + p[i] * per_gamma[i])
        value += cap[i] * max(residual[i], 0.0) * (group[i] == 0)
        crossed += (y[i] + gamma[i]) * max(watched[i] * residual[i], 0.0)
    for i in range(hinges, rows):
        stiffness[i] = y[i] / x[i]
        worth += y[i] * abs(residual[i] + x[i])
    for k in range(limits):
        total = _affine(work.linear[k + 1], v) + p[hinges + k]
        for i in range(hinges):
            total += cap[i] * p[i] * (group[i] == k + 1)
        violation[k] = total
        worth += abs(total) * gamma[hinges + k]
    for k in range(len(work.nu)):
        violation[limits + k] = _affine(work.equalities[k], v)
        worth += abs(violation[limits + k] * work.nu[k])
    return value, product, worth, crossed


@jit
def _assemble(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    work: Work,
    gram: Floats,
    product: float,
) -> Floats:
    """Newton's system, balanced: the Hessian, bordered by the limits and the equalities."""
    count, limits = len(work.v), len(work.linear) - 1
    system = np.zeros((len(work.balance), len(work.balance)))
    for j in range(count):
        for k in range(count):
            system[j, k] = gram[j, k]
        system[j, j] += work.quadratic[j]
    for k in range(limits):
        shares, system[count + k, count + k] = _limit_shares(work, k)
        add_rows(values, columns, pointers, shares, system[count + k, :count])
    _border_and_balance(work, system, product)
    return system


@jit
def _limit_shares(work: Work, k: int) -> tuple[Floats, float]:
    """Each row's part in a limit's gradient, and minus how far the limit gives under its lam."""
    x, inverse, rows, hinges = work.x, work.inverse, len(work.residual), len(work.cap)
    shares, give = np.zeros(rows), x[rows + hinges + k] * inverse[rows + hinges + k]
    for i in range(hinges):
        if work.group[i] == k + 1:
            shares[i] = work.cap[i] * x[rows + i] * inverse[rows + i] * work.stiffness[i]
            give += work.cap[i] * shares[i] * x[i] * inverse[i]
    return shares, -give


@jit
def _border_and_balance(work: Work, system: Floats, product: float) -> None:
    count, limits, balance = len(work.v), len(work.linear) - 1, work.balance
    typical = 1e-300  # stands in for the curvature of a variable that only equalities hold
    for j in range(count):
        typical += system[j, j] / count
    for j in range(count):
        is_curved = system[j, j] > 0
        system[j, j] += _REGULARIZATION * product
        balance[j] = 1 / np.sqrt(system[j, j] if is_curved else typical)
    for k in range(count, len(balance)):
        row = (
            work.linear[k - count + 1]
            if k < count + limits
            else work.equalities[k - count - limits]
        )
        size = -system[k, k]
        for j in range(count):
            system[j, k] = system[k, j] = system[k, j] + row[j]
            size += (system[k, j] * balance[j]) ** 2
        balance[k] = 1 / np.sqrt(size) if size > 0 else 1.0
    for j in range(len(balance)):
        for k in range(len(balance)):
            system[j, k] *= balance[j] * balance[k]
        system[j, j] += _REGULARIZATION if j < count else -_REGULARIZATION


@jit
def advance(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    work: Work,
    gram: Floats,
    product: float,
) -> float:
    """Predict, correct and move. Returns the product of the primal and dual step lengths."""
    factors = _assemble(values, columns, pointers, work, gram, product)
    pivots = factorize(factors)
    dx, dy, wish = np.zeros(len(work.x)), np.zeros(len(work.x)), np.empty(len(work.inverse))
    push, moved = np.empty(len(work.residual)), np.empty(len(work.residual))
    target, fraction = 0.0, 1.0
    for corrected in range(2):
        step = _aim(work, target, dx, dy, wish, push)
        for i in range(len(push)):
            moved[i] = work.y[i] + push[i]
        add_rows(values, columns, pointers, moved, step[: len(work.v)])
        _solve(factors, pivots, work.balance, step)
        multiply(values, columns, pointers, step[: len(work.v)], moved)
        primal, dual = _follow(work, step, moved, wish, push, dx, dy)
        primal, dual = fraction / max(primal, fraction), fraction / max(dual, fraction)
        if not corrected:
            target, fraction = _target(work, product, primal, dual, dx, dy), 0.99
    if not np.isfinite(step.sum()):
        return 0.0
    _move(work.x, primal, dx)
    _move(work.v, primal, step)
    _move(work.residual, primal, moved)
    _move(work.y, dual, dy)
    _move(work.nu, dual, step[len(step) - len(work.nu) :])
    return primal * dual


@jit
def _move(position: Floats, length: float, step: Floats) -> None:
    for i in range(len(position)):
        position[i] += length * step[i]


@jit_sums
def _target(
    work: Work, product: float, primal: float, dual: float, dx: Floats, dy: Floats
) -> float:
    """The next mu. A prediction that was cut short is trusted less, so it is shortened here."""
    x, y, after, total = work.x, work.y, 0.0, 0.0
    for i in range(len(x)):
        after += (x[i] + primal * dx[i]) * (y[i] + dual * dy[i])
        dx[i] *= min(2 * primal, 1.0) * min(2 * dual, 1.0)
    for emphasis in work.emphasis:
        total += emphasis
    return min(max((after / product) ** 3, 1e-6), 1.0) * product / total


@jit
def _aim(work: Work, target: float, dx: Floats, dy: Floats, wish: Floats, push: Floats) -> Floats:
    """Fill `wish` with each slack's step and `push` with each beta's, were nothing else to move.

    Returns the residual of Newton's equations, less the rows' part. `dx` and `dy` are the predicted
    steps, whose product the step corrects for.
    """
    x, y, inverse, stiffness, residual = work.x, work.y, work.inverse, work.stiffness, work.residual
    rows, hinges, pairs, count = len(residual), len(work.cap), len(inverse), len(work.v)
    emphasis, p, wish_p = work.emphasis, x[rows:], wish[rows:]
    for i in range(pairs):
        wish[i] = (target * emphasis[i] - dx[i] * dy[i]) * inverse[i] - x[i]
    for i in range(hinges):
        push[i] = stiffness[i] * (residual[i] + x[i] + wish[i] - p[i] - wish_p[i])
    for i in range(hinges, rows):
        push[i] = stiffness[i] * (residual[i] + x[i] + wish[i])
    error = np.empty(len(work.balance))
    for j in range(count):
        error[j] = work.linear[0, j] + work.quadratic[j] * work.v[j]
    for k in range(len(work.violation)):
        error[count + k] = work.violation[k]
    for k in range(len(work.linear) - 1):
        _move(error[:count], y[rows + hinges + k], work.linear[k + 1])
        error[count + k] += wish_p[hinges + k]
        for i in range(hinges):
            if work.group[i] == k + 1:
                error[count + k] += work.cap[i] * (wish_p[i] + p[i] * inverse[rows + i] * push[i])
    for k in range(len(work.nu)):
        _move(error[:count], work.nu[k], work.equalities[k])
    return error


@jit
def _solve(factors: Floats, pivots: Indices, balance: Floats, step: Floats) -> None:
    """Turn the residual in `step` into Newton's step."""
    for j in range(len(step)):
        step[j] *= -balance[j]
    solve_factorized(factors, pivots, step)
    for j in range(len(step)):
        step[j] *= balance[j]


@jit
def _follow(
    work: Work,
    step: Floats,
    moved: Floats,
    wish: Floats,
    push: Floats,
    dx: Floats,
    dy: Floats,
) -> tuple[float, float]:
    """Fill `dx` and `dy`. Returns the inverses of the longest primal and dual steps."""
    x, inverse, stiffness = work.x, work.inverse, work.stiffness
    rows, hinges, pairs, count = len(moved), len(work.cap), len(inverse), len(work.v)
    dgamma, primal, dual = dy[rows:], 0.0, 0.0
    for i in range(rows):
        dy[i] = stiffness[i] * moved[i] + push[i]
    for i in range(hinges):
        dgamma[i] = -dy[i]
    for k in range(len(work.linear) - 1):
        dgamma[hinges + k] = step[count + k]
        for i in range(hinges):
            if work.group[i] == k + 1:
                widening = stiffness[i] * work.cap[i] * step[count + k]
                dy[i] += widening * x[rows + i] * inverse[rows + i]
                dgamma[i] += widening * x[i] * inverse[i]
    for i in range(pairs):
        dx[i] = wish[i] - x[i] * inverse[i] * dy[i]
    for i in range(pairs):  # the tests are rarely true, so this is quicker than a maximum
        if -dx[i] > primal * x[i]:
            primal = -dx[i] / x[i]
        if -dy[i] * inverse[i] > dual:
            dual = -dy[i] * inverse[i]
    return primal, dual
