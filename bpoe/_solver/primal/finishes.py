"""Which methods turn an estimate into the exact optimum, and in what order."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bpoe._solver.primal.crossover import simplex
from bpoe._solver.primal.polish import polish
from bpoe._solver.primal.subproblem import Estimate, Subproblem
from bpoe._solver.result import Point

_FEW_ROWS = 500  # in a simplex finish; thousands on the kink would take it seconds


def finishes(subproblem: Subproblem, estimate: Estimate, needs_vertex: bool) -> Iterator[Point]:
    """Candidates for the exact optimum, the likeliest first."""
    point, size = estimate.point, 1 + np.abs(estimate.point.v).max()
    radius, most = 3 * estimate.error + 1e-9 * size, max(8 * len(point.v), _FEW_ROWS)
    if estimate.is_exact:
        yield point
        if estimate.is_first:
            return
    if estimate.is_first:
        most = min(most, int(1.5 * estimate.on_kink[: len(subproblem.cap)].sum()) + 8)
    steps = [lambda: _near(polish(subproblem, estimate), 10 * size)]
    if subproblem.is_linear and (needs_vertex or not estimate.is_first):
        crossover = partial(simplex, subproblem, point, radius)
        steps.insert(not needs_vertex, partial(crossover, most, estimate.on_kink))
        if estimate.is_last:
            steps.append(crossover)
    yield from filter(None, (step() for step in steps))


def _near(point: Point | None, size: float) -> Point | None:
    return point if point and np.abs(point.v).max() < size else None
