"""The interior-point method's work on each row.

Row i has the residual ``p - q``. Its slack q pairs with the multiplier beta, and p with
``gamma = lam * cap - beta``. A hard row has no p. The slacks x are stored as ``(q, p, z)`` and the
multipliers y as ``(beta, gamma, lam)``, where z and lam belong to the limits.
"""

import numpy as np

from bpoe._jit import jit, jit_sums
from bpoe.optimize._matrix import Floats, Indices


@jit
def centre_hinges(residual: Floats, caps: Floats, mu: float, x: Floats, y: Floats) -> None:
    """Give each hinge row the slacks and multipliers of the central path at `mu`."""
    rows = len(residual)
    for i in range(len(caps)):
        width, size = mu / caps[i], abs(residual[i])
        small = width + 2 * width**2 / (np.sqrt(size**2 + 4 * width**2) + size)
        x[i] = small + (size if residual[i] < 0 else 0.0)
        x[rows + i] = small + (size if residual[i] > 0 else 0.0)
        y[i], y[rows + i] = mu / x[i], mu / x[rows + i]


@jit_sums
def linearize(
    residual: Floats, hinges: int, x: Floats, y: Floats, inverse: Floats, stiffness: Floats
) -> float:
    """Fill `inverse` with 1 / y and `stiffness` with d beta / d residual.

    Returns what the hard rows' infeasibility is worth in the objective.
    """
    rows, worth = len(residual), 0.0
    for i in range(len(y)):
        inverse[i] = 1 / y[i]
    p, per_gamma = x[rows:], inverse[rows:]
    for i in range(hinges):
        stiffness[i] = 1 / (x[i] * inverse[i] + p[i] * per_gamma[i])
    for i in range(hinges, rows):
        stiffness[i] = y[i] / x[i]
        worth += y[i] * abs(residual[i] + x[i])
    return worth


@jit
def aim(
    residual: Floats,
    hinges: int,
    x: Floats,
    inverse: Floats,
    stiffness: Floats,
    target: float,
    dx: Floats,
    dy: Floats,
    wish: Floats,
    push: Floats,
) -> None:
    """Fill `wish` with each slack's step, and `push` with each beta's, were nothing else to move.

    `dx` and `dy` are the predicted steps, whose product the step corrects for.
    """
    rows = len(residual)
    for i in range(len(x)):
        wish[i] = (target - dx[i] * dy[i]) * inverse[i] - x[i]
    for i in range(rows):
        push[i] = residual[i] + x[i] + wish[i]
    p, wish_p = x[rows:], wish[rows:]
    for i in range(hinges):
        push[i] -= p[i] + wish_p[i]
    for i in range(rows):
        push[i] *= stiffness[i]


@jit
def follow(
    moved: Floats,
    cap: Floats,
    group: Indices,
    dlam: Floats,
    x: Floats,
    inverse: Floats,
    stiffness: Floats,
    wish: Floats,
    push: Floats,
    dx: Floats,
    dy: Floats,
) -> tuple[float, float]:
    """Fill `dx` and `dy`, given how far each residual moves and each group's step in lam.

    Returns the inverses of the longest primal and dual steps.
    """
    rows, hinges = len(moved), len(cap)
    for i in range(rows):
        dy[i] = stiffness[i] * moved[i] + push[i]
    dgamma = dy[rows:]
    for i in range(hinges):
        dgamma[i] = -dy[i]
    if len(dlam) > 1:
        for i in range(hinges):
            widening = stiffness[i] * cap[i] * dlam[group[i]]
            dy[i] += widening * x[rows + i] * inverse[rows + i]
            dgamma[i] += widening * x[i] * inverse[i]
        for k in range(1, len(dlam)):
            dgamma[hinges + k - 1] = dlam[k]
    for i in range(len(x)):
        dx[i] = wish[i] - x[i] * inverse[i] * dy[i]
    primal = dual = 0.0
    for i in range(len(x)):  # the tests are rarely true, so this is quicker than a maximum
        if -dx[i] > primal * x[i]:
            primal = -dx[i] / x[i]
        if -dy[i] * inverse[i] > dual:
            dual = -dy[i] * inverse[i]
    return primal, dual


@jit_sums
def complementarity_after(
    x: Floats, y: Floats, dx: Floats, dy: Floats, primal: float, dual: float
) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] + primal * dx[i]) * (y[i] + dual * dy[i])
    return total
