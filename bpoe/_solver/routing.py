"""The solver's entry point."""

from dataclasses import replace

import numpy as np

from bpoe._core.blas import single_threaded_blas
from bpoe._core.types import Floats
from bpoe._solver.certificate import minima
from bpoe._solver.primal.column_generation import generate_columns, has_few_columns_in_use
from bpoe._solver.primal.row_generation import RowGeneration
from bpoe._solver.primal.step import Stopping
from bpoe._solver.problem import Problem
from bpoe._solver.result import Result, Warm


def solve(
    problem: Problem,
    start: Floats,
    *,
    warm: Warm | None = None,
    tol: float = 1e-8,
    max_iter: int = 100,
    cutoff: float = np.inf,
) -> Result:
    """Minimise until the proved gap is at most `tol`, or for `max_iter` rounds.

    `start` need not be feasible; `warm` says that it is near the optimum. The search gives up, and
    proves nothing, when it finds no value below `cutoff`. That spares it a trivial optimum with
    every row on the kink, which the caller can recognise more cheaply.
    """
    stopping = Stopping(tol, problem.scale, problem.floor, cutoff)
    with single_threaded_blas(), np.errstate(all="ignore"):
        if (warm and warm.columns is not None) or has_few_columns_in_use(problem):
            result = generate_columns(problem, start, warm, stopping, max_iter)
        else:
            result = RowGeneration(problem, start, warm).run(stopping, max_iter)
        if result.lagrangian and result.is_boxed and result.gap <= tol:
            lost = minima(problem, result.lagrangian, True) - minima(problem, result.lagrangian)
            return replace(result, held=lost >= 1e-3 * lost.max())
        return result
