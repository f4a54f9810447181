"""What multipliers prove, whichever method found them.

The Lagrangian's minimum over the variables is a lower bound on the optimum. It is taken for data
that may differ from the problem's by rounding, entry by entry (Oettli and Prager, 1964): a slope
is forgiven as far as its own terms could cancel it. What is left is charged over the variable's
true range (Neumaier and Shcherbina, 2004), and with no range it proves nothing. The rule does not
depend on the variables' units, nor on the point that the solver has reached.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.norms import dual_order, vector_norm
from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats
from bpoe._solver.problem import Problem

FEASIBLE = 1e-13
"""The share of its terms by which a point may miss a constraint."""
_SUMMED = 2e-16  # of its terms: the error in the bound's own sum, which huge multipliers make felt
_ALL_NOISE = 100  # a bound within so many such errors of 0 may be nothing else
_UNDERFLOW = 1e-305  # below this, a sum has no relative accuracy


class Lagrangian(NamedTuple):
    """The affine part, without the multipliers of the bounds and of the norm."""

    slope: Floats
    """Multiplies ``(*v, 1)``."""
    terms: Floats
    """The same sums, of sizes; or less. Where it is negative, the slope is in doubt."""


def beyond_rounding(slope: Floats, terms: Floats) -> Floats:
    """What is left of each slope when rounding every entry in it does its best to cancel it.

    `terms` is the same sum as `slope`, of sizes: Oettli and Prager's componentwise error.
    """
    return np.copysign(
        np.maximum(np.abs(slope) - (ENTRY_ROUNDING * terms + _UNDERFLOW), 0.0), slope
    )


def lower_bound(problem: Problem, lagrangian: Lagrangian, v: Floats, boxed: bool = False) -> float:
    """A value that the optimum is not below: everywhere, or only in the problem's box.

    No variable is credited with more than it adds at `v`, so rounding is never used to gain. Those
    whose slopes are forgiven count as one, since their errors cancel.
    """
    slope, terms = lagrangian
    at_v = slope[:-1] * v
    if problem.quadratic is not None:
        at_v += problem.quadratic * v**2 / 2
    if problem.norm is not None:
        t = problem.width
        at_v[t], at_v[:t] = at_v[: t + 1].sum(), 0.0
    least = minima(problem, lagrangian, boxed)
    is_flat = (least == 0) & (beyond_rounding(slope, terms)[:-1] == 0)
    parts = np.append(np.minimum(least, at_v)[~is_flat], min(at_v[is_flat].sum(), 0.0))
    bound = slope[-1] + min(ENTRY_ROUNDING * terms[-1], 0.0) + parts.sum()
    noise = _SUMMED * max(terms[-1], np.abs(parts).sum())
    bound -= noise * (1 if abs(bound) > 10 * _ALL_NOISE * noise else _ALL_NOISE)
    return float(bound) if bound < np.inf else -np.inf


def plain_bound(problem: Problem, v: Floats) -> float:
    """The bound of multipliers that are all 0, where a solver would leave traces in them."""
    return lower_bound(problem, Lagrangian(problem.linear[0], np.abs(problem.linear[0])), v)


def minima(problem: Problem, lagrangian: Lagrangian, boxed: bool = False) -> Floats:
    """The least that each variable adds to the Lagrangian, over its range."""
    slope, terms = lagrangian.slope[:-1], lagrangian.terms[:-1]
    lower, upper = problem.ranges
    if boxed and problem.box is not None:
        lower, upper = np.maximum(lower, -problem.box), np.minimum(upper, problem.box)
    left = beyond_rounding(slope, terms)
    if problem.norm is not None:  # the least of left @ w at a norm of t is -t times the dual norm
        t = problem.width
        needed = vector_norm(left[:t], dual_order(problem.norm))
        slope, terms, left[:t] = slope.copy(), terms.copy(), 0.0
        slope[:t], terms[:t], slope[t] = 0.0, 0.0, slope[t] - needed
        left[t] = beyond_rounding(slope[t], terms[t])
    if problem.norm is None:  # a slope that is not forgiven is charged in full
        left = np.where(left != 0, slope, 0.0)
    least = _least(left, problem.quadratic, lower, upper)
    if terms.min() < 0:
        other = _least(2 * slope - left, problem.quadratic, lower, upper)
        least = np.where(terms < 0, np.minimum(least, other), least)
    return least


def _least(slope: Floats, quadratic: Floats | None, lower: Floats, upper: Floats) -> Floats:
    """The least ``slope * v + quadratic * v**2 / 2`` for v between `lower` and `upper`."""
    if quadratic is None:
        return slope * np.where(slope > 0, lower, np.where(slope < 0, upper, 0.0))
    with np.errstate(divide="ignore", invalid="ignore"):
        v = np.clip(np.where(slope != 0, -slope / quadratic, 0.0), lower, upper)
        return v * np.where(quadratic > 0, slope + quadratic * v / 2, slope)
