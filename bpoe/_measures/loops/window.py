"""Following the cut of a sliding window, in O(log window) a step on average.

The points above the cut are in one heap and the rest in another, whose root is the cut. The upper
heap's sum is carried in twice the precision, beside a bound on what even that has lost. It is taken
afresh before the loss could show, so a point that has left leaves no error behind.
"""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_inline
from bpoe._core.cuts import HUGE, POE, Breakpoint, Goal, answer, reached, status_of
from bpoe._core.intrinsics import fma
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.heaps import UPPER, Heaps, empty, held_in, push, put, remove
from bpoe._measures.loops.wide import cancels, plus, two_sum, wide_mean

HARMLESS = 2.0**-64  # of an excess

# A search's progress: the line and goal that it has reached, as one number; the work left before
# it pauses; then what `_slide` carries from row to row.
JOB, BUDGET, ROW, TAIL, HEAD, TOTAL, ON_TARGET, FOUND, CHANGES = range(9)
SIZE, INFINITE, HIGH, LOW, LOST, PROGRESS = range(9, 15)
MOST_CHANGES = 1024  # before the cut is moved, so that no one step is long


class Top(NamedTuple):
    """The upper heap's size, its number of points too large to sum, and the sum of the others."""

    size: int
    infinite: int
    high: float
    low: float
    lost: float  # a bound on the error in high + low


EMPTY = Top(0, 0, 0.0, 0.0, 0.0)


@jitable_inline
def _changed(top: Top, value: float, sign: int) -> Top:
    """With a point added, or for a sign of -1 taken away."""
    is_summed = abs(value) <= HUGE
    high, carry = two_sum(top.high, sign * value if is_summed else 0.0)
    low, lost = two_sum(top.low, carry)
    high, low = two_sum(high, low)
    infinite = top.infinite + sign * (not is_summed and value > -np.inf)
    return Top(top.size + sign, infinite, high, low, top.lost + abs(lost))


@jitable_inline
def _breakpoint(top: Top, value: float, joining: int) -> Breakpoint:
    """The breakpoint of the upper heap and `joining` more points, at a value that is above none."""
    excess = fma(-top.size, value, top.high) + top.low
    if top.infinite or not abs(value) < np.inf:
        excess = np.inf if top.size and value < np.inf else 0.0
    return Breakpoint(value, float(top.size + joining), excess)


@jitable
def _roots(heaps: Heaps) -> tuple[float, float]:
    return heaps.keys[UPPER], heaps.keys[heaps.lower]


@jitable_inline
def _replace(
    heaps: Heaps, top: Top, total: int, place: int, old: float, slot: int, new: float
) -> Top:
    """Put a number in the place of another. Each heap keeps its size."""
    keys, slots, _, lower = heaps
    rest = total - top.size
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


@jitable_inline
def _enter(heaps: Heaps, top: Top, total: int, slot: int, value: float) -> Top:
    """Add a point to a window that has `total` before it."""
    if value > heaps.keys[UPPER]:
        push(heaps, UPPER, top.size, value, slot)
        return _changed(top, value, 1)
    push(heaps, heaps.lower, total - top.size, -value, slot)
    return top


@jitable_inline
def _leave(heaps: Heaps, top: Top, total: int, place: int, value: float) -> Top:
    """Take a point out of a window that has `total` with it."""
    if place < heaps.lower:
        remove(heaps, UPPER, top.size, place)
        return _changed(top, value, -1)
    remove(heaps, heaps.lower, total - top.size, place)
    return top


@jitable_inline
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


@jitable_inline
def _read(goal: Goal, top: Top, above: Breakpoint, cut: Breakpoint, on_target: int) -> float:
    if goal.measure > POE and cut.value == goal.target and cut.excess == 0:
        cut = Breakpoint(cut.value, float(on_target), 0.0)  # bPOE at the maximum counts its ties
    found = answer(goal, above, cut)
    if cancels(goal, cut, found):
        moment = plus((top.high, top.low), (cut.value * (cut.mass - top.size), 0.0))
        return wide_mean(goal, cut, (moment, (cut.mass, 0.0), (goal.total, 0.0)))
    return found


@jitable
def _slide(
    line: Floats,
    starts: Integers,
    stops: Integers,
    least: int,
    goal: Goal,
    heaps: Heaps,
    mask: int,
    at: Floats,
    out: Floats,
) -> int:
    """Answer one goal for each window of a line, from the progress `at` until its budget ends.

    The heaps hold ``line[tail:head]``, and each turn moves those a row nearer to the next window.
    """
    row, tail, head, budget = int(at[ROW]), int(at[TAIL]), int(at[HEAD]), int(at[BUDGET])
    total, on_target, found, changes = int(at[TOTAL]), int(at[ON_TARGET]), at[FOUND], at[CHANGES]
    top, status = Top(int(at[SIZE]), int(at[INFINITE]), at[HIGH], at[LOW], at[LOST]), 0
    while row < len(out) and budget > 0:
        start, stop = starts[np.uintp(row)], stops[np.uintp(row)]
        leaves, enters = tail < min(start, head), head < stop
        old = line[np.uintp(tail)] if leaves else np.nan
        new = line[np.uintp(head)] if enters else np.nan
        before, place = (total, on_target, top, _roots(heaps)), heaps.places[tail & mask]
        if new == new and old == old:
            top = _replace(heaps, top, total, place, old, head & mask, new)
        elif new == new:
            top, total = _enter(heaps, top, total, head & mask, new), total + 1
        elif old == old:
            top, total = _leave(heaps, top, total, place, old), total - 1
        on_target += int(new == goal.target) - int(old == goal.target)
        tail, head = tail + int(leaves), head + int(enters)
        changes += (total, on_target, top, _roots(heaps)) != before
        has_arrived = tail == start and head == stop
        if changes and (has_arrived or changes >= MOST_CHANGES):
            goal, size, changes = Goal(goal.measure, goal.target, float(total)), top.size, 0.0
            top, above, cut = _settle(heaps, top, goal)
            found = _read(goal, top, above, cut, on_target) if total >= least else np.nan
            status |= status_of(goal, above, cut)
            budget -= abs(top.size - size)
        out[np.uintp(row)] = found
        row, budget = row + int(has_arrived), budget - 1
    at[ROW], at[TAIL], at[HEAD], at[BUDGET] = row, tail, head, budget
    at[TOTAL], at[ON_TARGET], at[FOUND], at[CHANGES] = total, on_target, found, changes
    at[SIZE], at[INFINITE], at[HIGH], at[LOW], at[LOST] = top
    return status


@jit
def search_windows(
    lines: Floats,
    starts: Integers,
    stops: Integers,
    least: int,
    measures: Integers,
    targets: Floats,
    room: Any,
    at: Floats,
    out: Floats,
) -> int:
    """Put goal g of ``lines[i, starts[k]:stops[k]]`` in ``out[i, g, k]``, and return the status.

    A window with under `least` numbers gets NaN. `room` is the heaps' `storage`. The progress `at`
    starts as zeros but for its budget. When that is spent the search pauses, so that Python can see
    Ctrl-C, and the next call goes on.
    """
    status, heaps, mask = 0, held_in(*room), len(room[2]) - 1
    while at[JOB] < len(lines) * len(targets) and at[BUDGET] > 0:
        i, g = divmod(int(at[JOB]), len(targets))
        if at[ROW] == at[HEAD] == 0:
            empty(heaps)
            at[FOUND] = np.nan
        goal = Goal(measures[g], targets[g], 0.0)
        status |= _slide(lines[i], starts, stops, least, goal, heaps, mask, at, out[i, g])
        if at[ROW] == len(starts):
            at[JOB] += 1
            for entry in range(ROW, PROGRESS):
                at[entry] = 0
    return status
