"""Finding a cut by quickselect, in linear time and without a branch on the data."""

import numpy as np

from bpoe._jit import jit, jitable, jitable_sums
from bpoe._kernels.cuts import (
    POE,
    SAW_NAN,
    TOP,
    Goal,
    Rung,
    answer,
    reached,
    status_of,
    step_down,
    tail_mass,
)
from bpoe._kernels.sums import (
    Floats,
    Integers,
    add,
    block_size,
    buffer_for,
    keep_between,
    sums_from,
    weight_at,
)
from bpoe._kernels.wide import cancels, moments_from, wide_mean

CANDIDATES = 16  # a long run's pivot is chosen among this many of its points


@jitable
def _scattered(draw: int, size: int) -> np.uint64:
    """A position that no ordinary pattern in the data follows."""
    mixed = np.uint64(draw + size) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32)


@jitable
def _pivot(values: Floats, size: int, share: float) -> float:
    """A value just beyond the top `share` of the points, so that the smaller side is kept."""
    if size < 128:
        a, b = values[_scattered(0, size)], values[_scattered(size, size)]
        return max(min(a, b), min(max(a, b), values[size // 2]))
    candidates = np.empty(CANDIDATES)
    for i in range(CANDIDATES):
        candidates[i] = values[_scattered(i, size)]
    margin = 1.5 if share < 0.4 else -1.5 if share > 0.6 else 0.0
    rank = int(min(share * CANDIDATES + margin, CANDIDATES - 1))
    pivot = np.inf
    for i in range(CANDIDATES):
        candidate, larger = candidates[i], 0
        for j in range(CANDIDATES):
            larger += candidates[j] > candidate
        pivot = min(pivot, candidate if larger <= rank else np.inf)
    return pivot


@jit
def select(
    values: Floats, weights: Floats | None, size: int, goal: Goal, above: Rung, floor: Rung
) -> tuple[Rung, Rung]:
    """The rung above the cut and the cut, among `size` points that lie between two rungs.

    The points are overwritten. A `floor` with no mass means that nothing lies below them.
    """
    cut, wanted = floor, tail_mass(goal, floor if floor.mass > 0 else above)
    while size > 0:
        share = (wanted - above.mass) / ((cut.mass if cut.mass > 0 else goal.total) - above.mass)
        pivot = _pivot(values, size, share if 0 <= share <= 1 else 0.5)
        mass, excess = sums_from(values, weights, size, pivot)
        rung = step_down(above, pivot, mass, excess)
        is_reached = reached(goal, rung)
        above, cut = (above, rung) if is_reached else (rung, cut)
        wanted = min(wanted, tail_mass(goal, rung))
        low, high = (pivot, np.nan) if is_reached else (np.nan, pivot)
        size = keep_between(values, weights, 0, size, low, high, values, weights, 0)
    return above, cut if cut.mass > 0 else above


@jitable_sums
def _copy_block(
    values: Floats, weights: Floats | None, start: int, stop: int, out: Floats, offset: int
) -> tuple[float, float]:
    """Copy values, and return the weight of the numbers and that of the NaN among them."""
    mass: float = 0
    nan_mass: float = 0
    for i in range(start, stop):
        value, weight = values[np.uintp(i)], weight_at(weights, i)
        out[np.uintp(i - offset)] = value
        mass += weight if value == value else 0
        nan_mass += 0 if value == value else weight
    return float(mass), float(nan_mass)


@jitable
def _load(
    values: Floats,
    weights: Floats | None,
    start: int,
    stop: int,
    work: Floats,
    work_weights: Floats | None,
) -> tuple[int, float, bool]:
    """Copy the points that count; return their number and weight, and whether a NaN was skipped."""
    total = error = 0.0
    size, saw_nan, step = stop - start, False, block_size(weights)
    for first in range(start, stop, step):
        mass, nan_mass = _copy_block(values, weights, first, min(first + step, stop), work, start)
        total, error = add(total, error, mass)
        saw_nan |= nan_mass > 0
    if saw_nan or weights is not None:
        size = keep_between(values, weights, start, stop, np.nan, np.nan, work, work_weights, 0)
    return size, total + error, saw_nan


@jitable
def _cut(work: Floats, weights: Floats | None, size: int, goal: Goal) -> tuple[Rung, Rung]:
    if goal.measure != POE:
        return select(work, weights, size, goal, TOP, TOP)
    beyond = np.nextafter(goal.target, np.inf) if goal.target < np.inf else np.nan
    return Rung(beyond, sums_from(work, weights, size, beyond)[0], 0.0), TOP


@jit
def select_runs(
    values: Floats,
    weights: Floats | None,
    bounds: Integers,
    measures: Integers,
    targets: Floats,
    omit_nan: bool,
    out: Floats,
) -> int:
    """Put goal g of the run ``bounds[r]:bounds[r + 1]`` in ``out[r, g]``, and return the status."""
    longest = status = 0
    for run in range(len(bounds) - 1):
        longest = max(longest, bounds[run + 1] - bounds[run])
    work, work_weights = np.empty(longest), buffer_for(weights, longest)
    for run in range(len(bounds) - 1):
        above, cut, total = TOP, TOP, 0.0
        for g in range(len(targets)):
            goal = Goal(measures[g], targets[g], total)
            shares_cut = g > 0 and targets[g] == targets[g - 1] and not reached(goal, above)
            if not (shares_cut and reached(goal, cut)):
                start, stop = bounds[run], bounds[run + 1]
                size, total, saw_nan = _load(values, weights, start, stop, work, work_weights)
                status |= SAW_NAN if saw_nan else 0
                if size == 0 or (saw_nan and not omit_nan):
                    out[run, g] = np.nan
                    continue
                goal = Goal(measures[g], targets[g], total)
                above, cut = _cut(work, work_weights, size, goal)
            out[run, g] = answer(goal, above, cut)
            if cancels(goal, cut, out[run, g]):
                moments = moments_from(values, weights, bounds[run], bounds[run + 1], cut.value)
                out[run, g] = wide_mean(goal, cut, moments)
            status |= status_of(goal, above, cut)
    return status
