"""Finding a cut by quickselect, in linear time and without a branch on the data."""

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.intrinsics import SCRATCH, ranked, scratch
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.cuts import (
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
from bpoe._measures.loops.sums import (
    add,
    block_size,
    buffer_for,
    keep_between,
    part_of,
    sums_from,
    weight_at,
)
from bpoe._measures.loops.wide import cancels, moments_from, wide_mean

CANDIDATES = SCRATCH  # a pivot is chosen among this many points


@jitable
def _scattered(draw: int, size: int) -> np.uint64:
    """A position that no ordinary pattern in the data follows."""
    mixed = np.uint64(draw + size) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32)


@jitable
def _pivot(values: Floats, size: int, share: float) -> float:
    """A value just beyond the top `share` of the points, so that the smaller side is kept."""
    candidates = scratch()
    if size <= CANDIDATES:
        for i in range(CANDIDATES):
            candidates[i] = values[i] if i < size else -np.inf
        rank = min(share * size - 1e-9, size - 1)
    else:
        for i in range(CANDIDATES):
            candidates[i] = values[_scattered(i, size)]
        margin = 1.5 if share < 0.4 else -1.5 if share > 0.6 else 0.0
        rank = min(share * CANDIDATES + margin, CANDIDATES - 1)
    return ranked(candidates, int(rank))


@jit
def select(
    values: Floats,
    work: Floats,
    weights: Floats | None,
    goal: Goal,
    above: Rung,
    floor: Rung,
) -> tuple[Rung, Rung]:
    """The rung above the cut and the cut, among points that lie between two rungs.

    `work` has room for the points, and may be `values`. It and `weights` are overwritten. A `floor`
    with no mass means that nothing lies below the points.
    """
    size, cut, wanted = len(values), floor, tail_mass(goal, floor if floor.mass > 0 else above)
    while size > 0:
        between = size if weights is None else (cut.mass or goal.total) - above.mass
        share = (wanted - above.mass) / between
        pivot = _pivot(values, size, min(share, 1.0) if 0 <= share < np.inf else 0.5)
        mass, excess = sums_from(values, weights, size, pivot)
        rung = step_down(above, pivot, mass, excess)
        is_reached = reached(goal, rung)
        above, cut = (above, rung) if is_reached else (rung, cut)
        wanted = min(wanted, tail_mass(goal, rung))
        low, high = (pivot, np.nan) if is_reached else (np.nan, pivot)
        size = keep_between(values, weights, 0, size, low, high, work, weights, 0)
        values = work
        if weights is None and is_reached and pivot > -np.inf:
            over = Rung(pivot, above.mass + size, rung.excess)  # the cut without its own points
            if not reached(goal, over):
                return over, cut
    return above, cut if cut.mass > 0 else above


@jitable_sums
def _weigh_block(
    values: Floats, weights: Floats | None, start: int, stop: int
) -> tuple[float, float]:
    mass: float = 0
    nan_mass: float = 0
    for i in range(start, stop):
        value, weight = values[np.uintp(i)], weight_at(weights, i)
        mass += weight if value == value else 0
        nan_mass += 0 if value == value else weight
    return float(mass), float(nan_mass)


@jitable
def _weigh(values: Floats, weights: Floats | None) -> tuple[float, bool]:
    """The weight of the numbers, and whether a NaN has any."""
    total = error = 0.0
    saw_nan, step = False, block_size(weights)
    for first in range(0, len(values), step):
        mass, nan_mass = _weigh_block(values, weights, first, min(first + step, len(values)))
        total, error = add(total, error, mass)
        saw_nan |= nan_mass > 0
    return total + error, saw_nan


@jitable
def _cut(
    values: Floats, weights: Floats | None, work: Floats, work_weights: Floats | None, goal: Goal
) -> tuple[Rung, Rung]:
    if goal.measure == POE:
        beyond = np.nextafter(goal.target, np.inf) if goal.target < np.inf else np.nan
        return Rung(beyond, sums_from(values, weights, len(values), beyond)[0], 0.0), TOP
    if weights is not None or goal.total < len(values):  # some points may not count
        size = keep_between(values, weights, 0, len(values), np.nan, np.nan, work, work_weights, 0)
        values = work[:size]
    return select(values, work, work_weights, goal, TOP, TOP)


@jit
def longest_run(bounds: Integers) -> int:
    """The most points between two bounds."""
    longest = 0
    for run in range(len(bounds) - 1):
        longest = max(longest, bounds[run + 1] - bounds[run])
    return longest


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
    longest, status = longest_run(bounds), 0
    work, work_weights = np.empty(longest), buffer_for(weights, longest)
    for run in range(len(bounds) - 1):
        points, masses = (
            values[bounds[run] : bounds[run + 1]],
            part_of(weights, bounds[run], bounds[run + 1]),
        )
        above, cut, (total, saw_nan) = TOP, TOP, _weigh(points, masses)
        status |= SAW_NAN * saw_nan
        for g in range(len(targets)):
            if total == 0 or (saw_nan and not omit_nan):
                out[run, g] = np.nan
                continue
            goal = Goal(measures[g], targets[g], total)
            shares_cut = g > 0 and targets[g] == targets[g - 1] and not reached(goal, above)
            if not (shares_cut and reached(goal, cut)):
                above, cut = _cut(points, masses, work, work_weights, goal)
            out[run, g] = answer(goal, above, cut)
            if cancels(goal, cut, out[run, g]):
                moments = moments_from(points, masses, 0, len(points), cut.value)
                out[run, g] = wide_mean(goal, cut, moments)
            status |= status_of(goal, above, cut)
    return status
