"""Following the cut of a sliding window, in O(log window) a step on average.

The points above the cut are in one heap and the rest in another, whose root is the cut. The upper
heap's sum is carried in twice the precision, beside a bound on what even that has lost. It is taken
afresh before the loss could show, so a point that has left leaves no error behind.
"""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.cuts import HUGE, POE, Breakpoint, Goal, answer, reached, status_of
from bpoe._core.intrinsics import fma
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.heaps import UPPER, Heaps, empty, held_in, push, put, remove
from bpoe._measures.loops.wide import cancels, plus, two_sum, wide_mean

HARMLESS = 2.0**-64  # of an excess

# A search's progress: the line and goal that it has reached, as one number; the work left before
# it pauses; then what `_slide` carries from row to row.
JOB, BUDGET, ROW, TOTAL, ON_TARGET, FOUND, SIZE, INFINITE, HIGH, LOW, LOST, PROGRESS = range(12)


class Top(NamedTuple):
    """The upper heap's size, its number of points too large to sum, and the sum of the others."""

    size: int
    infinite: int
    high: float
    low: float
    lost: float  # a bound on the error in high + low


EMPTY = Top(0, 0, 0.0, 0.0, 0.0)


@jitable
def _changed(top: Top, value: float, sign: int) -> Top:
    """With a point added, or for a sign of -1 taken away."""
    is_summed = abs(value) <= HUGE
    high, carry = two_sum(top.high, sign * value if is_summed else 0.0)
    low, lost = two_sum(top.low, carry)
    high, low = two_sum(high, low)
    infinite = top.infinite + sign * (not is_summed and value > -np.inf)
    return Top(top.size + sign, infinite, high, low, top.lost + abs(lost))


@jitable
def _breakpoint(top: Top, value: float, joining: int) -> Breakpoint:
    """The breakpoint of the upper heap and `joining` more points, at a value that is above none."""
    excess = fma(-top.size, value, top.high) + top.low
    if top.infinite or not abs(value) < np.inf:
        excess = np.inf if top.size and value < np.inf else 0.0
    return Breakpoint(value, float(top.size + joining), excess)


@jitable
def _roots(heaps: Heaps) -> tuple[float, float]:
    return heaps.keys[UPPER], heaps.keys[heaps.lower]


@jitable
def _replace(heaps: Heaps, top: Top, total: int, slot: int, old: float, new: float) -> Top:
    """Put a number in the slot of another. Each heap keeps its size."""
    keys, slots, places, lower = heaps
    place, rest = places[slot], total - top.size
    if place >= lower:
        if new > keys[UPPER]:  # it takes the place of the upper root, which comes down
            value, moved = keys[UPPER], slots[UPPER]
            put(heaps, UPPER, top.size, UPPER, new, slot)
            top, new, slot = _changed(_changed(top, value, -1), new, 1), value, moved
        put(heaps, lower, rest, place, -new, slot)
        return top
    if new < -keys[lower]:
        value, moved = -keys[lower], slots[lower]
        put(heaps, lower, rest, lower, -new, slot)
        new, slot = value, moved
    put(heaps, UPPER, top.size, place, new, slot)
    return _changed(_changed(top, old, -1), new, 1)


@jitable
def _enter(heaps: Heaps, top: Top, total: int, slot: int, value: float) -> Top:
    """Add a point to a window that has `total` before it."""
    if value > heaps.keys[UPPER]:
        push(heaps, UPPER, top.size, value, slot)
        return _changed(top, value, 1)
    push(heaps, heaps.lower, total - top.size, -value, slot)
    return top


@jitable
def _leave(heaps: Heaps, top: Top, total: int, slot: int, value: float) -> Top:
    """Take a point out of a window that has `total` with it."""
    place = heaps.places[slot]
    if place < heaps.lower:
        remove(heaps, UPPER, top.size, place)
        return _changed(top, value, -1)
    remove(heaps, heaps.lower, total - top.size, place)
    return top


@jitable
def _settle(heaps: Heaps, top: Top, goal: Goal) -> tuple[Top, Breakpoint, Breakpoint]:
    """Move points across until the lower heap's root is the cut; return it and the one above."""
    keys, slots, _, lower = heaps
    total, has_risen = int(goal.total), False
    while True:
        if top.lost > HARMLESS * _breakpoint(top, keys[UPPER], 0).excess:
            size, top = top.size, EMPTY
            for place in range(size):
                top = _changed(top, keys[place], 1)
        above, rest = _breakpoint(top, keys[UPPER], 0), total - top.size
        cut = _breakpoint(top, -keys[lower], 1) if rest else above
        if not has_risen and reached(goal, above):
            push(heaps, lower, rest, -above.value, slots[UPPER])
            remove(heaps, UPPER, top.size, UPPER)
            top = _changed(top, above.value, -1)
        elif rest and not reached(goal, cut):
            push(heaps, UPPER, top.size, cut.value, slots[lower])
            remove(heaps, lower, rest, lower)
            top, has_risen = _changed(top, cut.value, 1), True
        else:
            return top, above, cut


@jitable
def _read(goal: Goal, top: Top, above: Breakpoint, cut: Breakpoint, on_target: int) -> float:
    if goal.measure > POE and cut.value == goal.target and cut.excess == 0:
        cut = Breakpoint(cut.value, float(on_target), 0.0)  # bPOE at the maximum counts its ties
    found = answer(goal, above, cut)
    if cancels(goal, cut, found):
        moment = plus((top.high, top.low), (cut.value * (cut.mass - top.size), 0.0))
        return wide_mean(goal, cut, (moment, (cut.mass, 0.0), (goal.total, 0.0)))
    return found


@jitable
def _resumed(at: Floats) -> tuple[int, int, int, float, Top]:
    top = Top(int(at[SIZE]), int(at[INFINITE]), at[HIGH], at[LOW], at[LOST])
    return int(at[ROW]), int(at[TOTAL]), int(at[ON_TARGET]), at[FOUND], top


@jitable
def _pause(at: Floats, row: int, total: int, on_target: int, found: float, top: Top) -> None:
    at[ROW], at[TOTAL], at[ON_TARGET], at[FOUND] = row, total, on_target, found
    at[SIZE], at[INFINITE], at[HIGH], at[LOW], at[LOST] = top


@jitable
def _slide(
    line: Floats,
    window: int,
    least: int,
    measure: int,
    target: float,
    heaps: Heaps,
    at: Floats,
    out: Floats,
) -> int:
    """Answer one goal for the windows that end at the last ``len(out)`` rows of `line`.

    It goes on from the progress `at`, until the line or the budget ends.
    """
    row, total, on_target, found, top = _resumed(at)
    skipped, slot, budget, status = len(line) - len(out), row % window, int(at[BUDGET]), 0
    while row < len(line) and budget > 0:
        new, old = line[np.uintp(row)], line[np.uintp(row - window)] if row >= window else np.nan
        before = total, on_target, top, _roots(heaps)
        if new == new and old == old:
            top = _replace(heaps, top, total, slot, old, new)
        elif new == new:
            top, total = _enter(heaps, top, total, slot, new), total + 1
        elif old == old:
            top, total = _leave(heaps, top, total, slot, old), total - 1
        on_target += int(new == target) - int(old == target)
        slot = slot + 1 if slot + 1 < window else 0
        if (total, on_target, top, _roots(heaps)) != before:
            goal = Goal(measure, target, float(total))
            top, above, cut = _settle(heaps, top, goal)
            found = _read(goal, top, above, cut, on_target) if total >= least else np.nan
            status |= status_of(goal, above, cut)
            budget -= abs(top.size - before[2].size)
        if row >= skipped:
            out[np.uintp(row - skipped)] = found
        row, budget = row + 1, budget - 1
    _pause(at, row, total, on_target, found, top)
    at[BUDGET] = budget
    return status


@jitable
def _count(line: Floats, window: int, least: int, threshold: float, out: Floats) -> None:
    """Like `_slide`, for POE."""
    skipped, total, over = len(line) - len(out), 0, 0
    for row in range(len(line)):
        new, old = line[np.uintp(row)], line[np.uintp(row - window)] if row >= window else np.nan
        total += int(new == new) - int(old == old)
        over += int(new > threshold) - int(old > threshold)
        if row >= skipped:
            out[np.uintp(row - skipped)] = over / total if total >= least else np.nan


@jit
def search_windows(
    lines: Floats,
    window: int,
    least: int,
    measures: Integers,
    targets: Floats,
    room: Any,
    at: Floats,
    out: Floats,
) -> int:
    """Put goal g of each line's last windows in ``out[line, g]``, and return the status.

    A window with fewer than `least` numbers gets NaN. `room` is the heaps' `storage`. The progress
    `at` starts as zeros but for its budget. When that is spent the search pauses, so that Python
    can see Ctrl-C, and the next call goes on.
    """
    status, heaps = 0, held_in(*room)
    while at[JOB] < len(lines) * len(targets) and at[BUDGET] > 0:
        k, g = divmod(int(at[JOB]), len(targets))
        line, answers = lines[k], out[k, g]
        if measures[g] == POE:
            _count(line, window, least, targets[g], answers)
            at[ROW], at[BUDGET] = len(line), at[BUDGET] - len(line)
        else:
            if at[ROW] == 0:
                empty(heaps)
                _pause(at, 0, 0, 0, np.nan, EMPTY)
            status |= _slide(line, window, least, measures[g], targets[g], heaps, at, answers)
        if at[ROW] == len(line):
            at[JOB], at[ROW] = at[JOB] + 1, 0
    return status
