"""Finding many cuts by binary search among the rungs of a sorted sample."""

import numpy as np

from bpoe._jit import jit, jitable
from bpoe._kernels.cuts import SAW_NAN, TOP, Goal, Rung, answer, gap, reached, status_of
from bpoe._kernels.sums import Floats, Integers, add, weight_at


@jit
def build_ladder(
    ascending: Floats, weights: Floats | None, start: int, stop: int, ladder: Floats
) -> tuple[int, bool]:
    """Write a sorted run's rungs, largest first, as the rows of `ladder`.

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
        ladder[row, 0], ladder[row, 1] = value, mass + mass_error
        ladder[row, 2] = excess + excess_error
    return size, saw_nan


def ladder_of(ascending: Floats, weights: Floats | None) -> tuple[Floats, bool]:
    """A sorted sample's rungs, and whether a NaN was skipped."""
    ladder = np.empty((len(ascending), 3))
    size, saw_nan = build_ladder(ascending, weights, 0, len(ladder), ladder)
    ladder.resize((size, 3), refcheck=False)
    return ladder, saw_nan


@jitable
def _rung(ladder: Floats, row: int) -> Rung:
    return Rung(ladder[row, 0], ladder[row, 1], ladder[row, 2]) if row >= 0 else TOP


@jit
def search_ladder(ladder: Floats, measures: Integers, targets: Floats, out: Floats) -> int:
    """Put each goal's answer in `out`, and return the status."""
    size, status = len(ladder), 0
    for g in range(len(targets)):
        if size == 0:
            out[g] = np.nan
            continue
        goal = Goal(measures[g], targets[g], ladder[size - 1, 1])
        low, high = 0, size
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if reached(goal, _rung(ladder, middle)) else (middle + 1, high)
            )
        above, cut = _rung(ladder, low - 1), _rung(ladder, min(low, size - 1))
        out[g] = answer(goal, above, cut)
        status |= status_of(goal, above, cut)
    return status


@jit
def search_sorted_runs(
    values: Floats,
    weights: Floats | None,
    bounds: Integers,
    measures: Integers,
    targets: Floats,
    omit_nan: bool,
    out: Floats,
    ladder: Floats,
) -> int:
    """Like `select_runs`, for runs in ascending order. `ladder` has room for the longest."""
    status = 0
    for run in range(len(bounds) - 1):
        size, saw_nan = build_ladder(values, weights, bounds[run], bounds[run + 1], ladder)
        usable = 0 if saw_nan and not omit_nan else size
        status |= search_ladder(ladder[:usable], measures, targets, out[run])
        status |= SAW_NAN if saw_nan else 0
    return status
