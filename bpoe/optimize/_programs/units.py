"""The typical size of each variable: a first guess, and a better one from a point."""

from collections.abc import Sequence

import numpy as np

from bpoe._core.types import Floats
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.feasibility import balanced_units, some_point
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.search import BOX


def first_guess(region: Region, risks: Sequence[Risk]) -> tuple[Floats, Floats]:
    """A point of the region, and units that err on the small side.

    The first risk is the objective. A limit that x = 0 meets asks nothing of the units.
    """
    objective, *limits = risks
    roots = [np.sqrt(form.matrix.diagonal()) for risk in risks for form in risk.forms]
    sizes = [risk.sizes for risk in risks]
    shape = balanced_units(np.vstack([*sizes, *roots, np.abs(region.matrix)]))
    x = some_point(region, shape)
    size = min(float((np.abs(x) / shape).sum()), float(np.abs(x).sum() / np.median(shape)))
    if not region.budget:
        broken = [_size_to_offset(limit, shape) for limit in limits if _needs_x(limit)]
        size = max(size, _size_to_offset(objective, shape), min(broken, default=0.0))
    units = np.maximum((size or _nearest_side(region, limits, shape)) * shape, np.abs(x))
    for limit in limits:
        for form in limit.forms:  # it may hold a variable near its centre
            is_tied = form.curvatures * form.centre**2 > -limit.level
            units = np.maximum(units, np.abs(form.centre) * is_tied)
    levels = [abs(objective.level), *(limit.level for limit in limits)]
    for level, own in zip(levels, sizes, strict=True):
        if level > (own * units).max():  # any variable must be able to make it up
            needed = level / np.where(own > 0, own, np.inf)
            units = np.maximum(units, np.minimum(needed / BOX, units.max()))
    return x, region.within_extent(units)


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
    curvatures = sum((form.curvatures for form in risk.forms), np.zeros(len(x)))
    curved = sum(form.curvatures @ (x - form.centre) ** 2 for form in risk.forms)
    if not (terms := float(risk.sizes @ np.abs(x) + curved + risk.offset_size)):
        return shrunk(x, units)
    with np.errstate(divide="ignore"):
        most = np.minimum(terms / risk.sizes, np.sqrt(terms / curvatures))
    return np.maximum(np.minimum(units, most), np.abs(x))


def shrunk(x: Floats, units: Floats) -> Floats:
    """The units in the same proportions, but no larger than 1 or than x needs."""
    excess = units.max() / max(np.abs(x).max(), 1.0)
    return np.maximum(units / max(excess, 1.0), np.minimum(np.abs(x), units))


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


def _nearest_side(region: Region, limits: Sequence[Risk], shape: Floats) -> float:
    """The multiple of `shape` that reaches the nearest side not through the origin; else 1."""
    rows = np.append(shape, np.abs(region.matrix) @ shape)
    sides = np.abs([np.append(region.lower, region.low), np.append(region.upper, region.high)])
    distances = (sides / np.where(rows > 0, rows, np.nan))[(sides > 0) & (sides < np.inf)]
    distances = np.append(distances, [_size_to_offset(limit, shape) for limit in limits])
    return float(min(distances[distances > 0], default=1.0))
