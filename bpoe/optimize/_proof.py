"""A solve that either proves its answer or fails."""

import numpy as np

from bpoe.optimize._matrix import Floats
from bpoe.optimize._problem import Problem
from bpoe.optimize._solve import Result, SolverError, solve

_GAP = 5e-9  # leaves room for rounding when the value is computed again from x


def proved(problem: Problem, start: Floats, warm: bool = False) -> Result:
    result = solve(problem, start, warm=warm, tol=_GAP)
    if result.gap > _GAP:
        raise SolverError(f"no optimum could be proved: the best gap was {result.gap:.2g}")
    return result


def slopes_of(problem: Problem, result: Result) -> Floats:
    """The Lagrangian's slope in each entry of w, without the bounds' terms."""
    width, lam = problem.width, result.group_multipliers
    small = lam @ problem.linear + result.equality_multipliers @ problem.equalities
    slopes = (small + result.inequality_multipliers @ problem.inequalities)[:width]
    for hinge, shares in zip(problem.hinges, result.shares, strict=True):
        weight = hinge.rows.weight * shares.dense()
        rows = np.flatnonzero(weight)
        total = weight[rows] @ hinge.rows.matrix[rows] - weight.sum() * hinge.rows.centre
        slopes += lam[hinge.group] * hinge.factor * hinge.gain * total
    return slopes
