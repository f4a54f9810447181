"""The size of each variable, and the box around the origin that keeps every solve bounded.

A problem is solved within `BOX` units. A convex problem's optimum strictly inside the box is its
optimum everywhere. If the box holds the optimum back, the units grow and the box with them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bpoe.optimize._inputs.region import Marginals, Region
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.solve import Result, SolverError

BOX = 100.0
_MOST_BOXES = 20
_NO_GAIN = 1e-10


class Optimum(NamedTuple):
    """What a solve found, in the caller's units."""

    x: Floats
    value: float
    bound: float
    scale: float
    """A value nearer to 0 than this has its gap measured against this."""
    marginals: Marginals
    limit_multipliers: Floats
    quantiles: Floats
    """Where each centred tail starts."""
    n_iter: int
    result: Result
    """The solver's own, to start a similar problem from."""


def first_guess(region: Region, risks: Sequence[Risk]) -> tuple[Floats, Floats]:
    """A point of the region, and units that err on the small side."""
    shape = _shape(np.vstack([*(risk.sizes for risk in risks), np.abs(region.matrix)]))
    x = region.some_point(shape)
    size = float((np.abs(x) / shape).sum())
    if not region.budget:
        size = max(size, *(_size_to_offset(risk, shape) for risk in risks))
    units = (size or _nearest_side(region, shape)) * shape
    return x, np.where(region.extent > 0, np.minimum(units, region.extent), units)


def is_inside(x: Floats, units: Floats) -> bool:
    """Whether x is clear of the box's walls."""
    return bool((np.abs(x) < 0.99 * BOX * units).all())


def widen(
    solve_within: Callable[[Floats], Optimum],
    units: Floats,
    is_enough: Callable[[Optimum], bool],
) -> Optimum:
    """Solve in growing boxes, until one does not hold the optimum back or that `is_enough`."""
    best = solve_within(units)
    for _ in range(_MOST_BOXES):
        if is_inside(best.x, units) or is_enough(best):
            return best
        units = np.maximum(units, np.abs(best.x))
        wider = solve_within(units)
        n_iter = best.n_iter + wider.n_iter
        if best.value - wider.value <= _NO_GAIN * max(abs(best.value), best.scale):
            return best._replace(n_iter=n_iter)
        best = wider._replace(n_iter=n_iter)
    raise SolverError(f"the objective was still falling at an x of size {np.abs(best.x).max():g}")


def _shape(sizes: Floats) -> Floats:
    """Relative units, in which no variable weighs more in any row than that row's median one."""
    counts = np.count_nonzero(sizes, axis=1)
    medians = np.sort(sizes)[np.arange(len(sizes)), -(counts // 2 + 1)]
    weights = (sizes[counts > 0] / medians[counts > 0, None]).max(axis=0, initial=0.0)
    return 1 / np.where(weights > 0, weights, 1.0)


def _size_to_offset(risk: Risk, shape: Floats) -> float:
    """The multiple of `shape` at which x matters as much to a risk as its constants do."""
    size = float((risk.sizes * shape).max())
    return size and max(risk.offset_size, abs(risk.level)) / size


def _nearest_side(region: Region, shape: Floats) -> float:
    """The multiple of `shape` that reaches the nearest side not through the origin; else 1."""
    rows = np.append(shape, np.abs(region.matrix) @ shape)
    sides = np.abs([np.append(region.lower, region.low), np.append(region.upper, region.high)])
    distances = (sides / np.where(rows > 0, rows, np.nan))[(sides > 0) & (sides < np.inf)]
    return float(min(distances[distances > 0], default=1.0))
