"""A solve that either proves its answer or fails, and names the column to blame."""

from collections.abc import Callable

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.problem import Problem
from bpoe._solver.result import Result, SolverError, Warm
from bpoe._solver.routing import solve

BOX = 100.0
"""A problem is searched within so many units of the origin."""
PROMISED_GAP = 1e-8
_GAP = PROMISED_GAP / 2  # leaves room for rounding when the value is computed again from x


def proved(
    problem: Problem, start: Floats, describe: Callable[[int], str], warm: Warm | None = None
) -> Result:
    result = solve(problem, start, warm=warm, tol=_GAP)
    if result.gap > _GAP:
        raise unproved(result.gap, describe(result.culprit or 0))
    return result


def unproved(gap: float, column: str) -> SolverError:
    return SolverError(
        f"no optimum could be proved in float64: the best gap was {gap:.2g}. The likeliest cause "
        f"is {column}, which is nearly a combination of the others or has entries that dwarf the "
        "rest. Bound its variable, or drop it."
    )


def wider(units: Floats, boxed: Result) -> Floats:
    """The units of the next box. They are those of the result's first variables."""
    assert boxed.held is not None
    grown = np.where(boxed.held[: len(units)], BOX * units, units)
    return np.maximum(grown, np.abs(boxed.v[: len(units)]))
