"""Following the cut of a sliding window whose points fade.

One new point can outweigh hundreds of old ones, so the cut crosses too many for heaps. It walks a
sorted list instead, which holds the window and the next block of rows. A point that is not in the
window has no weight. Weights grow with the row, so that none changes within a block, and every sum
starts afresh in each block, and again before a subtraction's error could show.
"""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_inline
from bpoe._core.cuts import POE, Breakpoint, Goal, answer, gap, reached, status_of, step_down
from bpoe._core.intrinsics import pointer
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.wide import ZERO, Wide, plus

GROUP, WITHIN = 5, 31  # a place's group is place >> GROUP, and its bit there place & WITHIN
# How many times a sum may be taken from it again. The masses' terms are exact, the excess's not.
MASS_TURNS, EXCESS_TURNS = 2.0**40, 32.0

Totals = tuple[Wide, Wide]  # the weight of a window, and of its points that equal the target


class Ranks(NamedTuple):
    """Pointers to the list, largest first, between two ends that have a weight."""

    values: Any
    weights: Any
    rows: Any
    marks: Any  # for each group, a bit for each place with a weight
    places: Any  # of each row


class Top(NamedTuple):
    """The points above the cut: the last one's place, their sums there, and what those lost."""

    last: int
    mass: Wide
    excess: Wide
    mass_taken: float
    excess_taken: float


def storage(size: int, length: int) -> tuple[Floats, Floats, Integers, Integers, Integers]:
    """Room for a list of `size` points, from a line of `length` rows."""
    values, weights = np.empty(size + 2), np.empty(size + 2)
    rows, marks = np.zeros(size + 2, np.int64), np.empty((size + 2 >> GROUP) + 1, np.int64)
    return values, weights, rows, marks, np.empty(length + 1, np.int64)


@jitable
def _no_top() -> Top:
    return Top(0, ZERO, ZERO, 0.0, 0.0)


@jitable
def _rounded(wide: Wide) -> float:
    return wide[0] + wide[1] if wide[0] < np.inf else wide[0]


@jitable
def _highest_bit(bits: int) -> int:
    """The exponent of the number as a double."""
    return int(np.float64(bits).view(np.int64) >> 52) - 1023


@jitable_inline
def _next(ranks: Ranks, place: int) -> int:
    """The nearest place with a weight, downwards."""
    group = place >> GROUP
    bits = ranks.marks[group] & (-2 << (place & WITHIN))
    while bits == 0:
        group, bits = group + 1, ranks.marks[group + 1]
    return (group << GROUP) + _highest_bit(bits & -bits)


@jitable_inline
def _previous(ranks: Ranks, place: int) -> int:
    """The nearest place with a weight, upwards."""
    group = place >> GROUP
    bits = ranks.marks[group] & ~(-1 << (place & WITHIN))
    while bits == 0:
        group, bits = group - 1, ranks.marks[group - 1]
    return (group << GROUP) + _highest_bit(bits)


@jitable
def _weigh(ranks: Ranks, place: int, weight: float) -> None:
    """Give a place that has no weight some, or the reverse."""
    ranks.marks[place >> GROUP] ^= 1 << (place & WITHIN)
    ranks.weights[place] = weight


@jitable
def _keep(ranks: Ranks, end: int, tail: int) -> int:
    """Close up the list without the rows before `tail`, and return the last place in use."""
    values, _, rows, _, _ = ranks
    kept = 0
    for place in range(1, end):
        values[kept + 1], rows[kept + 1] = values[place], rows[place]
        kept += int(rows[place] >= tail)
    return kept


@jitable
def _merge(ranks: Ranks, kept: int, line: Floats, first: int, order: Integers) -> int:
    """Add the numbers of the block at row `first`, which `order` sorts; return the list's end."""
    values, new_values, rows, _, new_rows = ranks  # weights and places are set anew after this
    count = 0
    for k in range(len(order)):
        row = first + order[np.uintp(k)]
        value = line[np.uintp(row)] if row < len(line) else np.nan
        new_values[count], new_rows[count] = value, row
        count += int(value == value)
    end, k, values[0] = kept + count + 1, 0, np.inf
    while k < count:
        place, old, new = kept + count - k, values[kept], new_values[k]
        old_row, new_row, is_old = rows[kept], new_rows[k], int(old < new)
        values[place], rows[place] = min(old, new), new_row + is_old * (old_row - new_row)
        kept, k = kept - is_old, k + 1 - is_old
    return end


@jitable
def _reweigh(
    ranks: Ranks, end: int, tail: int, head: int, last: int, powers: Floats, target: float
) -> Totals:
    """Weigh a window's rows by their age at row `last`; sum them all, and those on `target`."""
    totals = ZERO, ZERO
    for group in range((end >> GROUP) + 1):
        bits = 0
        for place in range(max(group << GROUP, 1), min(group + 1 << GROUP, end)):
            row = ranks.rows[place]
            weight = powers[np.uintp(last - row)] * ((row >= tail) & (row < head))
            ranks.weights[place], ranks.places[row] = weight, place
            bits |= int(weight > 0) << (place & WITHIN)
            totals = _counted(totals, weight, ranks.values[place] == target)
        ranks.marks[group] = bits
    _weigh(ranks, 0, 1.0)
    _weigh(ranks, end, 1.0)
    return totals


@jitable_inline
def _changed(top: Top, last: int, mass: float, excess: float) -> Top:
    return Top(
        last,
        plus(top.mass, (mass, 0.0)),
        plus(top.excess, (excess, 0.0)),
        top.mass_taken - min(mass, 0.0),
        top.excess_taken - min(excess, 0.0),
    )


@jitable_inline
def _without(ranks: Ranks, top: Top, place: int) -> Top:
    """The top less one of its points. It is emptied, to be summed again, if its sums are worn."""
    weight, values = ranks.weights[place], ranks.values
    if place < top.last:
        top = _changed(top, top.last, -weight, -weight * gap(values[place], values[top.last]))
    else:
        last, rest = _previous(ranks, place), _rounded(plus(top.mass, (-weight, 0.0)))
        top = _changed(top, last, -weight, -rest * gap(values[last], values[place]))
    is_sound = top.mass_taken <= MASS_TURNS * _rounded(top.mass)
    is_sound &= top.excess_taken <= EXCESS_TURNS * _rounded(top.excess)
    return top if is_sound and top.last else _no_top()


@jitable
def _breakpoint(ranks: Ranks, top: Top) -> Breakpoint:
    return Breakpoint(ranks.values[top.last], _rounded(top.mass), _rounded(top.excess))


@jitable_inline
def _settle(
    ranks: Ranks, end: int, top: Top, below: int, goal: Goal
) -> tuple[Top, int, Breakpoint, Breakpoint]:
    """Move the top's edge until the place `below` it is the cut; return both, and their sums."""
    above = _breakpoint(ranks, top)
    while reached(goal, above):
        top, below = _without(ranks, top, top.last), top.last
        above, below = _breakpoint(ranks, top), below if top.last else _next(ranks, 0)
    while below < end:
        value, weight = ranks.values[below], ranks.weights[below]
        cut = step_down(above, value, weight, 0.0)
        if reached(goal, cut):
            return top, below, above, cut
        top = _changed(top, below, weight, above.mass * gap(above.value, value) if top.last else 0)
        above, below = _breakpoint(ranks, top), _next(ranks, below)
    return top, below, above, above


@jitable_inline
def _counted(totals: Totals, weight: float, is_on_target: bool) -> Totals:
    everything, on_target = totals
    on_target = plus(on_target, (weight, 0.0)) if is_on_target else on_target
    return plus(everything, (weight, 0.0)), on_target


@jitable_inline
def _leave(ranks: Ranks, top: Top, below: int, place: int) -> tuple[Top, int]:
    """Take a point out of the window, and return the top and the place below it."""
    has_moved = place == below
    if place <= top.last:
        top = _without(ranks, top, place)
        has_moved = top.last == 0
    _weigh(ranks, place, 0.0)
    return top, _next(ranks, top.last) if has_moved else below


@jitable_inline
def _enter(ranks: Ranks, top: Top, below: int, place: int, weight: float) -> tuple[Top, int]:
    """The reverse of `_leave`."""
    _weigh(ranks, place, weight)
    if place > top.last:
        return top, min(below, place)
    excess = weight * gap(ranks.values[place], ranks.values[top.last])
    return _changed(top, top.last, weight, excess), below


@jitable_inline
def _read(goal: Goal, above: Breakpoint, cut: Breakpoint, on_target: Wide) -> float:
    if goal.measure > POE and cut.value == goal.target and cut.excess == 0:
        cut = Breakpoint(cut.value, _rounded(on_target), 0.0)  # the maximum counts its ties
    return answer(goal, above, cut)


@jitable
def _walk(
    line: Floats,
    order: Integers,
    starts: Integers,
    stops: Integers,
    powers: Floats,
    goal: Goal,
    ranks: Ranks,
    out: Floats,
) -> int:
    """Answer one goal for each window of a line. The list holds ``line[tail : last + 1]``."""
    top, totals, status = _no_top(), (ZERO, ZERO), 0
    tail, head, last, end, below, block = 0, 0, -1, 1, 1, order.shape[1]
    for k in range(len(out)):
        for row in range(tail, min(starts[k], head)):
            old = line[np.uintp(row)]
            if old == old:
                totals = _counted(totals, -ranks.weights[ranks.places[row]], old == goal.target)
                top, below = _leave(ranks, top, below, ranks.places[row])
        tail = starts[k]
        for row in range(max(head, tail), stops[k]):
            if row > last:
                first, last = row - row % block, row - row % block + block - 1
                end = _merge(ranks, _keep(ranks, end, tail), line, first, order[first // block])
                totals = _reweigh(ranks, end, tail, row, last, powers, goal.target)
                top, below = _no_top(), _next(ranks, 0)
            new, weight = line[np.uintp(row)], powers[np.uintp(last - row)]
            if new == new:
                totals = _counted(totals, weight, new == goal.target)
                top, below = _enter(ranks, top, below, ranks.places[row], weight)
        head, out[k] = stops[k], np.nan
        if top.last > 0 or below < end:
            goal = Goal(goal.measure, goal.target, _rounded(totals[0]))
            top, below, above, cut = _settle(ranks, end, top, below, goal)
            status |= status_of(goal, above, cut)
            out[k] = _read(goal, above, cut, totals[1])
    return status


@jit
def search_decaying(
    lines: Floats,
    orders: Integers,
    starts: Integers,
    stops: Integers,
    powers: Floats,
    measure: int,
    target: float,
    room: Any,
    out: Floats,
) -> int:
    """Put a goal's answer for ``lines[i, starts[k]:stops[k]]`` in ``out[i, k]``; return the status.

    ``orders[i, b]`` sorts block b of line i upwards. A row that is j rows before the end of the
    newest block weighs ``powers[j]``, which must be positive for every row in a window.
    """
    values, weights, rows, marks, places = room
    ranks = Ranks(pointer(values), pointer(weights), pointer(rows), pointer(marks), pointer(places))
    goal, status = Goal(measure, target, 0.0), 0
    for i in range(len(lines)):
        status |= _walk(lines[i], orders[i], starts, stops, powers, goal, ranks, out[i])
    return status
