"""The size of each variable, and the box around the origin that keeps every solve bounded.

A problem is searched within `BOX` units. If the box holds the optimum back, so that the bound is
good only inside it, the units grow and the box with them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.result import Result, SolverError
from bpoe.optimize._inputs.region import Marginals, Region
from bpoe.optimize._programs.feasibility import balanced_units, some_point
from bpoe.optimize._programs.proof import BOX, wider
from bpoe.optimize._programs.risk import Risk

_MOST_BOXES = 20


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
    """Where each centred tail of the objective, and then of the limits, starts."""
    n_iter: int
    result: Result
    """The solver's own, to start a similar problem from."""

    def with_slope(self, slope: float) -> "Optimum":
        """With the multipliers of a function of the objective, whose derivative is `slope`."""
        marginals = Marginals(*(slope * each + 0.0 for each in self.marginals))
        return self._replace(marginals=marginals, limit_multipliers=slope * self.limit_multipliers)


def first_guess(region: Region, risks: Sequence[Risk]) -> tuple[Floats, Floats]:
    """A point of the region, and units that err on the small side."""
    roots = [np.sqrt(form.matrix.diagonal()) for risk in risks for form in risk.forms]
    sizes = [risk.sizes for risk in risks]
    shape = balanced_units(np.vstack([*sizes, *roots, np.abs(region.matrix)]))
    x = some_point(region, shape)
    size = min(float((np.abs(x) / shape).sum()), float(np.abs(x).sum() / np.median(shape)))
    if not region.budget:
        own, *of_limits = (_size_to_offset(risk, shape) for risk in risks)
        size = max(size, own, min(filter(None, of_limits), default=0.0))  # the tightest limit's
    units = np.maximum((size or _nearest_side(region, shape)) * shape, np.abs(x))
    for risk in risks:  # a variable must be able to make up a level, as one of the largest could
        if abs(risk.level) <= (risk.sizes * units).max():
            continue
        needed = abs(risk.level) / np.where(risk.sizes > 0, risk.sizes, np.inf)
        units = np.maximum(units, np.minimum(needed / BOX, units.max()))
    return x, np.where(region.extent > 0, np.minimum(units, region.extent), units)


def widen(
    solve_within: Callable[[Floats], Optimum],
    units: Floats,
    is_enough: Callable[[Optimum], bool],
) -> Optimum:
    """Solve in growing boxes, until one does not hold the optimum back or that `is_enough`."""
    n_iter = 0
    for _ in range(_MOST_BOXES):
        best = solve_within(units)
        n_iter += best.n_iter
        if not best.result.is_boxed or is_enough(best):
            return best._replace(n_iter=n_iter)
        units = wider(units, best.result)
    raise SolverError(f"the objective was still falling at an x of size {np.abs(best.x).max():g}")


def _size_to_offset(risk: Risk, shape: Floats) -> float:
    """The multiple of `shape` at which x matters as much to a risk as its constants do."""
    size, constant = float((risk.sizes * shape).max()), max(risk.offset_size, abs(risk.level))
    if curvature := sum(form.factor * form.spread(shape) for form in risk.forms):
        return max(size / curvature, (constant / curvature) ** 0.5)
    return size and constant / size


def _nearest_side(region: Region, shape: Floats) -> float:
    """The multiple of `shape` that reaches the nearest side not through the origin; else 1."""
    rows = np.append(shape, np.abs(region.matrix) @ shape)
    sides = np.abs([np.append(region.lower, region.low), np.append(region.upper, region.high)])
    distances = (sides / np.where(rows > 0, rows, np.nan))[(sides > 0) & (sides < np.inf)]
    return float(min(distances[distances > 0], default=1.0))
