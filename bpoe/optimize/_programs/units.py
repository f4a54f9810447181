"""The size of each variable, and the box around the origin that keeps every solve bounded.

A problem is searched within `BOX` units. If the box holds the optimum back, so that the bound is
good only inside it, the units grow and the box with them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.problem import relative_gap
from bpoe._solver.result import Result, SolverError
from bpoe.optimize._inputs.region import Marginals, Region
from bpoe.optimize._programs.feasibility import balanced_units, some_point
from bpoe.optimize._programs.proof import BOX, is_proved, wider
from bpoe.optimize._programs.risk import Risk

_MOST_BOXES = 24
_MOST_SETBACKS = 3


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

    @property
    def is_held(self) -> bool:
        """Whether its box holds it back."""
        return self.result.held is not None

    @property
    def is_global(self) -> bool:
        """Whether it is proved to be the optimum, beyond its box too."""
        return is_proved(self.result) and not self.result.is_boxed

    def bounded_by(self, other: "Optimum") -> "Optimum":
        """With the bound and the multipliers of a relaxed problem in the same units."""
        own, bound = self.result, other.result.bound
        if not own.is_feasible or self.is_held:
            return self
        result = replace(own, bound=bound, gap=relative_gap(own.value, bound, own.scale))
        return other._replace(x=self.x, value=self.value, scale=self.scale, result=result)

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
        broken = [size for size, risk in zip(of_limits, risks[1:], strict=True) if _needs_x(risk)]
        size = max(size, own, min(broken, default=0.0))
        size = size or min(filter(None, [*of_limits, _nearest_side(region, shape)]), default=1.0)
    units = np.maximum(size * shape, np.abs(x))
    for limit in risks[1:]:
        for form in limit.forms:  # it may hold a variable near its centre
            is_tied = form.factor * form.matrix.diagonal() * form.centre**2 > -limit.level
            units = np.maximum(units, np.abs(form.centre) * is_tied)
    for k, risk in enumerate(risks):  # any variable must be able to make up a level
        level = risk.level if k else abs(risk.level)  # a limit with room needs nothing of x
        if level <= (risk.sizes * units).max():
            continue
        needed = level / np.where(risk.sizes > 0, risk.sizes, np.inf)
        units = np.maximum(units, np.minimum(needed / BOX, units.max()))
    return x, region.within_extent(units)


def search(
    solve_within: Callable[[Floats], Optimum],
    units: Floats,
    is_enough: Callable[[Optimum], bool],
    refit: Callable[[Optimum, Floats], Floats | None] = lambda *_: None,
) -> Optimum:
    """Solve in one box after another, until the optimum is found or a feasible point `is_enough`.

    `refit` gives better units for a solve that its box did not hold back, if it needs any. What is
    returned may be unproved.
    """
    n_iter, setbacks, kept = 0, 0, None
    for _ in range(_MOST_BOXES):
        best = solve_within(units)
        n_iter += best.n_iter
        if not best.is_global and best.result.is_feasible and is_enough(best):
            return best._replace(n_iter=n_iter)
        setbacks += not (best.is_held and is_proved(best.result))
        kept = best if best.is_global or not (kept and kept.is_global) else kept
        better = wider(units, best.result) if best.is_held else refit(best, units)
        if better is None or setbacks > _MOST_SETBACKS:
            return kept._replace(n_iter=n_iter)
        units = better
    raise SolverError(f"the objective was still falling at an x of size {np.abs(best.x).max():g}")


def at_centres(risk: Risk, region: Region, x: Floats, units: Floats) -> tuple[Floats, Floats]:
    """The start and the units, with a variable at a form's centre if that is beyond its box."""
    for form in risk.forms:
        centre = np.clip(form.centre, region.lower, region.upper)
        x = np.where(np.abs(centre) > BOX * units, centre, x)
        units = np.maximum(units, np.abs(centre))
    return x, units


def fitted(risk: Risk, x: Floats, units: Floats) -> Floats:
    """Units in which no variable moves the risk more than its terms at x do, unless x does so.

    A wild column that x leaves out would otherwise drown the risk of the others.
    """
    curvatures = sum(
        (form.factor * form.matrix.diagonal() for form in risk.forms), np.zeros(len(x))
    )
    curved = sum(
        form.factor * form.matrix.diagonal() @ (x - form.centre) ** 2 for form in risk.forms
    )
    terms = float(risk.sizes @ np.abs(x) + curved + risk.offset_size)
    if not terms:
        return units / max(units.max() / max(np.abs(x).max(), 1.0), 1.0)
    with np.errstate(divide="ignore"):
        most = np.minimum(terms / risk.sizes, np.sqrt(terms / curvatures))
    return np.maximum(np.minimum(units, most), np.abs(x))


def if_far(new: Floats, old: Floats) -> Floats | None:
    """The new units, if they differ enough from the old to change a solve."""
    return new if np.abs(np.log(new / old)).max() > np.log(BOX) else None


def _needs_x(limit: Risk) -> bool:
    """Whether x = 0 may break it."""
    return limit.level + sum(form.factor * form.value(0 * form.centre) for form in limit.forms) > 0


def _size_to_offset(risk: Risk, shape: Floats) -> float:
    """The multiple of `shape` at which x matters as much to a risk as its constants do."""
    size, constant = float((risk.sizes * shape).max()), max(risk.offset_size, abs(risk.level))
    if risk.centres.any():
        return float(risk.centres.max() / shape.max())
    if curvature := sum(form.factor * form.spread(shape) for form in risk.forms):
        return max(size / curvature, (constant / curvature) ** 0.5)
    return size and constant / size


def _nearest_side(region: Region, shape: Floats) -> float:
    """The multiple of `shape` that reaches the nearest side not through the origin; else 0."""
    rows = np.append(shape, np.abs(region.matrix) @ shape)
    sides = np.abs([np.append(region.lower, region.low), np.append(region.upper, region.high)])
    distances = (sides / np.where(rows > 0, rows, np.nan))[(sides > 0) & (sides < np.inf)]
    return float(min(distances[distances > 0], default=0.0))
