"""A sorted sample's cumulative sums, and what is read off them: many cuts, and sums over pairs."""

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.cuts import (
    SAW_CANCELLATION,
    SAW_NAN,
    TOP,
    Breakpoint,
    Goal,
    answer,
    gap,
    reached,
    status_of,
)
from bpoe._core.sums import add, weight_at
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.wide import Moments, cancels, joined, moments_from, wide_mean

MARK = 128  # points between stored moments


@jit
def accumulate(
    ascending: Floats, weights: Floats | None, start: int, stop: int, cumulative: Floats
) -> tuple[int, bool]:
    """Write a sorted run's breakpoints, largest first, as the rows of `cumulative`.

    Returns their number, and whether a NaN was skipped.
    """
    mass = mass_error = excess = excess_error = 0.0
    size, saw_nan, last = 0, False, np.nan
    for i in range(stop - 1, start - 1, -1):
        value, weight = ascending[np.uintp(i)], weight_at(weights, i)
        if weight == 0 or value != value:
            saw_nan |= weight > 0
            continue
        excess, excess_error = add(excess, excess_error, (mass + mass_error) * gap(last, value))
        if weights is None:
            mass += 1.0
        else:
            mass, mass_error = add(mass, mass_error, weight)
        size += value != last
        row, last = np.uintp(size - 1), value
        cumulative[row, 0], cumulative[row, 1] = value, mass + mass_error
        cumulative[row, 2] = excess + excess_error
    return size, saw_nan


def cumulative_sums(ascending: Floats, weights: Floats | None) -> tuple[Floats, bool]:
    """A sorted sample's breakpoints, and whether a NaN was skipped."""
    cumulative = np.empty((len(ascending), 3))
    size, saw_nan = accumulate(ascending, weights, 0, len(cumulative), cumulative)
    cumulative.resize((size, 3), refcheck=False)
    return cumulative, saw_nan


@jitable
def _breakpoint(cumulative: Floats, row: int) -> Breakpoint:
    return (
        Breakpoint(cumulative[row, 0], cumulative[row, 1], cumulative[row, 2]) if row >= 0 else TOP
    )


@jitable
def _cut(cumulative: Floats, goal: Goal) -> tuple[Breakpoint, Breakpoint]:
    """The breakpoint above the cut, and the cut."""
    low, high = 0, len(cumulative)
    while low < high:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if reached(goal, _breakpoint(cumulative, middle)) else (middle + 1, high)
        )
    return _breakpoint(cumulative, low - 1), _breakpoint(cumulative, min(low, len(cumulative) - 1))


@jit
def search_cumulative(cumulative: Floats, measures: Integers, targets: Floats, out: Floats) -> int:
    """Put each goal's answer in `out`, and return the status. It may ask for `mend_means`."""
    status = 0
    for g in range(len(targets)):
        if len(cumulative) == 0:
            out[g] = np.nan
            continue
        goal = Goal(measures[g], targets[g], cumulative[-1, 1])
        above, cut = _cut(cumulative, goal)
        out[g] = answer(goal, above, cut)
        status |= status_of(goal, above, cut) | SAW_CANCELLATION * cancels(goal, cut, out[g])
    return status


@jitable
def _stored(marks: Floats, row: int) -> Moments:
    at = marks[row]
    return (at[0], at[1]), (at[2], at[3]), (at[4], at[5])


@jit
def mark_moments(ascending: Floats, weights: Floats | None, start: int, stop: int) -> Floats:
    """The moments of a sorted run from every `MARK`-th point up, for `mend_means`."""
    marks = np.zeros(((stop - start - 1) // MARK + 2, 6))
    for row in range(len(marks) - 2, -1, -1):
        first = start + row * MARK
        block = moments_from(ascending, weights, first, min(first + MARK, stop), -np.inf)
        for k, (high, low) in enumerate(joined(_stored(marks, row + 1), block)):
            marks[row, 2 * k], marks[row, 2 * k + 1] = high, low
    return marks


@jit
def mend_means(
    ascending: Floats,
    weights: Floats | None,
    start: int,
    stop: int,
    marks: Floats,
    cumulative: Floats,
    measures: Integers,
    targets: Floats,
    out: Floats,
) -> None:
    """Sum again those answers of `search_cumulative` that cancelled, each in O(log N + MARK)."""
    for g in range(len(targets)):
        goal = Goal(measures[g], targets[g], cumulative[-1, 1])
        cut = _cut(cumulative, goal)[1]
        if cancels(goal, cut, out[g]):
            low, high = 0, len(marks) - 2  # the last block that starts below the cut, or the first
            while low < high:
                middle = (low + high + 1) // 2
                is_below = ascending[start + middle * MARK] < cut.value
                low, high = (middle, high) if is_below else (low, middle - 1)
            first = start + low * MARK
            block = moments_from(ascending, weights, first, min(first + MARK, stop), cut.value)
            moment, mass, _ = joined(_stored(marks, low + 1), block)
            out[g] = wide_mean(goal, cut, (moment, mass, _stored(marks, 0)[2]))


@jit
def search_sorted_runs(
    values: Floats,
    weights: Floats | None,
    bounds: Integers,
    measures: Integers,
    targets: Floats,
    omit_nan: bool,
    out: Floats,
    cumulative: Floats,
) -> int:
    """Like `select_runs`, for runs in ascending order. `cumulative` has room for the longest."""
    status = 0
    for run in range(len(bounds) - 1):
        start, stop = bounds[run], bounds[run + 1]
        size, saw_nan = accumulate(values, weights, start, stop, cumulative)
        breakpoints = cumulative[: 0 if saw_nan and not omit_nan else size]
        found = search_cumulative(breakpoints, measures, targets, out[run])
        if found & SAW_CANCELLATION:
            marks = mark_moments(values, weights, start, stop)
            mend_means(
                values, weights, start, stop, marks, breakpoints, measures, targets, out[run]
            )
        status |= found | SAW_NAN * saw_nan
    return status


@jit
def pairs_within(
    cumulative: Floats, positives: Floats, weights: Floats | None, margin: float
) -> tuple[float, float]:
    """The weight of the pairs whose positive leads by at most `margin`, and their total lag.

    `cumulative` holds the negatives' sums, and `positives` ascend. The margin enters no sum, since
    it may dwarf every difference that it admits.
    """
    mass = lag = lead = (0.0, 0.0)
    row = len(cumulative) - 1
    for i in range(len(positives)):
        score, weight = positives[i], weight_at(weights, i)
        while row >= 0 and score - cumulative[np.uintp(row), 0] > margin:
            row -= 1
        if row < 0:
            break
        at = np.uintp(row)
        lowest, pairs = cumulative[at, 0], weight * cumulative[at, 1]
        mass = add(*mass, pairs)
        lag = add(*lag, weight * cumulative[at, 2] + pairs * gap(lowest, score))
        lead = add(*lead, pairs * gap(score, lowest))
    return mass[0] + mass[1], (lag[0] - lead[0]) + (lag[1] - lead[1])
