"""A solve that either proves its answer or fails."""

from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.problem import Problem
from bpoe.optimize._solver.solve import Result, SolverError, Warm, solve

_GAP = 5e-9  # leaves room for rounding when the value is computed again from x


def proved(problem: Problem, start: Floats, warm: Warm | None = None) -> Result:
    result = solve(problem, start, warm=warm, tol=_GAP)
    if result.gap > _GAP:
        raise SolverError(f"no optimum could be proved: the best gap was {result.gap:.2g}")
    return result
