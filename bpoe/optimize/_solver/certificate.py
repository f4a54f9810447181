"""What a point proves, whatever produced it."""

import numpy as np

from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.problem import dual_order, vector_norm
from bpoe.optimize._solver.program import Point, Program, affine

FEASIBLE = 1e-11
"""The largest violation of a constraint, relative to the variables, that counts as rounding."""
_STATIONARY = 1e-10
ROUNDING = 1e-13
"""The share of itself by which an entry of the data may differ from the one that a proof is for."""


def beyond_rounding(slope: Floats, terms: Floats) -> Floats:
    """What is left of each slope when rounding every entry in it does its best to cancel it.

    `terms` is the same sum as `slope`, of sizes: Oettli and Prager's componentwise error.
    """
    return np.sign(slope) * np.maximum(np.abs(slope) - ROUNDING * terms, 0.0)


def lower_bound(program: Program, point: Point) -> float:
    """The Lagrangian's minimum over the variables, for multipliers that are within their bounds.

    A variable with no curvature must have no slope. A slope of rounding size is charged against the
    bound over the size of its variable, and a larger one proves nothing.
    """
    v, beta, lam, nu = point
    slope = program.gradient(point)
    bound = beta @ program.constant + lam @ program.linear[:, -1] + nu @ program.equalities[:, -1]
    if program.cone:
        order, scale = program.cone
        width = len(scale)
        needed = vector_norm(slope[:width] / scale, dual_order(order))
        slope[:width], slope[width] = 0.0, min(slope[width] - needed, 0.0)
    terms = beta.sum() + lam @ np.abs(program.linear[:, :-1]).max(axis=1) + np.abs(nu).sum()
    size = np.abs(slope)
    charge = np.where(size <= _STATIONARY * terms, size * (1 + np.abs(v)), np.inf)
    curved = program.quadratic > 0
    charge[curved] = np.minimum(charge[curved], size[curved] ** 2 / (2 * program.quadratic[curved]))
    return float(bound + slope @ v - program.quadratic @ v**2 / 2 - charge.sum())


def is_feasible(program: Program, v: Floats, residuals: Floats, groups: Floats) -> bool:
    """Whether `v`, with these residuals and group values, meets every constraint to rounding."""
    excess = [residuals[len(program.cap) :], groups[1:], np.abs(affine(program.equalities, v))]
    if program.cone:
        order, scale = program.cone
        excess.append(np.array([vector_norm(scale * v[: len(scale)], order) - v[len(scale)]]))
    return bool(np.concatenate(excess).max(initial=0.0) <= FEASIBLE * (1 + np.abs(v).max()))
