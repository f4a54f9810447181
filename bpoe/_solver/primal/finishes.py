"""Which methods turn an estimate into the exact optimum, and in what order."""

from collections.abc import Iterator

import numpy as np

from bpoe._solver.primal.crossover import simplex
from bpoe._solver.primal.polish import polish
from bpoe._solver.primal.subproblem import Estimate, Subproblem
from bpoe._solver.result import Point

_FEW_ROWS = 500  # in a simplex finish; thousands on the kink would take it seconds


def finishes(subproblem: Subproblem, estimate: Estimate) -> Iterator[Point]:
    """Candidates for the exact optimum, the likeliest first."""
    point, size = estimate.point, 1 + np.abs(estimate.point.v).max()
    radius, most = 3 * estimate.error + 1e-9 * size, max(8 * len(point.v), _FEW_ROWS)
    if estimate.is_exact:
        yield point
        if estimate.is_first:
            return
    if estimate.is_first:
        most = min(most, int(1.5 * estimate.on_kink[: len(subproblem.cap)].sum()) + 8)
    if subproblem.is_linear and (
        vertex := simplex(subproblem, point, radius, most, estimate.on_kink)
    ):
        yield vertex
    polished = polish(subproblem, estimate)
    if polished and np.abs(polished.v).max() < 10 * size:
        yield polished
    if subproblem.is_linear and estimate.is_last and (vertex := simplex(subproblem, point, radius)):
        yield vertex
