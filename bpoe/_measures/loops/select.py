"""The measures of unsorted samples, by one quickselect for each cut."""

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.cuts import POE, SAW_NAN, TOP, Breakpoint, Goal, answer, reached, status_of
from bpoe._core.quickselect import select
from bpoe._core.sums import add, block_size, buffer_for, keep_between, part_of, sums_from, weight_at
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.wide import cancels, moments_from, wide_mean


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
) -> tuple[Breakpoint, Breakpoint]:
    if goal.measure == POE:
        beyond = np.nextafter(goal.target, np.inf) if goal.target < np.inf else np.nan
        return Breakpoint(beyond, sums_from(values, weights, len(values), beyond)[0], 0.0), TOP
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
