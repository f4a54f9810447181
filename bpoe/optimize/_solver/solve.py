"""The solver's entry point."""

from dataclasses import replace

import numpy as np

from bpoe.optimize._solver.blas import single_threaded_blas
from bpoe.optimize._solver.certificate import culprit, minima
from bpoe.optimize._solver.columns import generate_columns, has_few_columns_in_use
from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.problem import Problem
from bpoe.optimize._solver.search import Result, Search, SolverError, Warm
from bpoe.optimize._solver.step import Goal

__all__ = ["Result", "SolverError", "Warm", "solve"]


def solve(
    problem: Problem,
    start: Floats,
    *,
    warm: Warm | None = None,
    tol: float = 1e-8,
    max_iter: int = 100,
    ceiling: float = np.inf,
) -> Result:
    """Minimise until the proved gap is at most `tol`, or for `max_iter` rounds.

    `start` need not be feasible; `warm` says that it is near the optimum. The search gives up, and
    proves nothing, when it finds no value below `ceiling`. That spares it a trivial optimum with
    every row on the kink, which the caller can recognise more cheaply.
    """
    goal = Goal(tol, problem.scale, problem.floor, ceiling)
    with single_threaded_blas(), np.errstate(all="ignore"):
        if (warm and warm.columns is not None) or has_few_columns_in_use(problem):
            result = generate_columns(problem, start, warm, goal, max_iter)
        else:
            result = Search(problem, start, warm).run(goal, max_iter)
        if result.lagrangian and result.gap > tol:
            return replace(result, culprit=culprit(problem, result.lagrangian, result.v))
        if result.lagrangian and result.is_boxed:
            lost = minima(problem, result.lagrangian, True) - minima(problem, result.lagrangian)
            return replace(result, held=lost >= 1e-3 * lost.max())
        return result
