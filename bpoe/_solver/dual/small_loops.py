"""The compiled driver: one soft margin on a few dense rows, from the first step to the last check.

The working set only grows (Osuna, Freund and Girosi, 1997). A round adds the rows that violate
most, computes their kernel values, and runs SMO and the active-set method on the set. The rows that
never violate cost no values but those against the set.
"""

import numpy as np

from bpoe._core.compiling import jit_sums, jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.row_loops import add_multiple, add_rows, dot, multiply
from bpoe._core.types import Floats, Indices
from bpoe._solver.data.kernel_loops import Formula, to_values
from bpoe._solver.dual.active_set import newton_steps
from bpoe._solver.dual.smo import smo_steps
from bpoe._solver.dual.state import intercept_of, survey_of

B, SQUARE, HINGE, MASS, EXCESS, SIZES, SQUARED_SIZES, MOST_SHARE, LARGEST, ROUNDS = range(10)
"""The report's entries. A row's size is its multiplier times its length in the kernel's space."""

_FIRST, _GROWTH = 6, 0.3  # a round adds of each sign so many rows, and this share of the set
_ROUGH, _DEEP, _SETTLED = 0.1, 0.01, 0.05  # shares of the largest violation; and a violation
_EXACT = 1e-12
_FEW_FREE = 150
_EARLY = 3  # rounds, after which the rows that violate are likely to be needed
_PASSES = 24  # of SMO and the active set, beyond one a round
_HALVINGS = 10


@jit_sums
def solve_small(
    X: Floats,
    caps: Floats,
    spans: Indices,
    formula: Formula,
    is_linear: bool,
    has_intercept: bool,
    tol: float,
    max_iter: int,
    capacity: int,
    result: Floats,
    w: Floats,
    report: Floats,
) -> None:
    """`spans` holds where the rows of negative sign start and stop, and then those of positive.

    The signed multipliers go to `result` in that order. On linear rows w is found from them,
    and the report is of w on the rows themselves, whatever the inner products have lost.
    """
    is_centred = formula.is_radial or (is_linear and has_intercept)
    place, rows, centre = _gathered(X, spans, is_centred)
    size, negatives = len(place), spans[1] - spans[0]
    table = np.zeros((6, size))
    sign, low, high, a, scores, squares = table[0], table[1], table[2], table[3], table[4], table[5]
    for i in range(size):
        sign[i], squares[i] = -1.0 if i < negatives else 1.0, dot(rows[i], rows[i])
        low[i], high[i] = min(sign[i] * caps[place[i]], 0.0), max(sign[i] * caps[place[i]], 0.0)
    diagonal = np.zeros(size)
    report[ROUNDS] = _rounds(rows, table, diagonal, formula, has_intercept, tol, max_iter, capacity)
    if is_linear:
        add_rows(rows.reshape(-1), None, None, a, w)
        multiply(rows.reshape(-1), None, None, w, scores)
    b = _intercept(table, has_intercept)
    seen = survey_of(sign, low, high, a, 0.0, scores, 1.0, b)
    report[B], report[SQUARE] = b - dot(centre, w), dot(w, w) if is_linear else dot(a, scores)
    report[MASS], report[EXCESS], report[HINGE] = seen[0], seen[1], seen[7]
    for i in range(size):
        result[i], term = a[i], abs(a[i]) * np.sqrt(abs(diagonal[i]))
        report[SIZES], report[SQUARED_SIZES] = report[SIZES] + term, report[SQUARED_SIZES] + term**2
        report[MOST_SHARE] = max(report[MOST_SHARE], abs(a[i]) / caps[place[i]])
        report[LARGEST] = max(report[LARGEST], squares[i])


@jitable_sums
def _gathered(X: Floats, spans: Indices, is_centred: bool) -> tuple[Indices, Floats, Floats]:
    """The rows' places, the rows less a centre, and that: each column's entry nearest to 0.

    Taking it from another entry cannot lose more than that entry's last digit.
    """
    size, width = spans[1] - spans[0] + spans[3] - spans[2], X.shape[1]
    place, rows, centre = np.empty(size, np.intp), np.empty((size, width)), np.zeros(width)
    for i in range(size):
        place[i] = spans[0] + i if spans[0] + i < spans[1] else spans[3] - size + i
        row = X[place[i]]
        for j in range(width if is_centred else 0):
            centre[j] = row[j] if i == 0 or abs(row[j]) < abs(centre[j]) else centre[j]
    for i in range(size):
        row, centred = X[place[i]], rows[i]
        for j in range(width):
            centred[j] = row[j] - centre[j]
    return place, rows, centre


@stands_in_for(_gathered)
def _plain_gathered(X: Floats, spans: Indices, is_centred: bool) -> tuple[Indices, Floats, Floats]:
    place = np.append(np.arange(*spans[:2]), np.arange(*spans[2:]))
    rows = X[place]
    centre = rows[np.abs(rows).argmin(axis=0), np.arange(X.shape[1])] * is_centred
    return place, rows - centre, centre


@jitable_sums
def _rounds(
    rows: Floats,
    table: Floats,
    diagonal: Floats,
    formula: Formula,
    has_intercept: bool,
    tol: float,
    max_iter: int,
    capacity: int,
) -> int:
    """Until the gap seems to be within `tol`. Returns their number.

    They also end if progress is slow, or if the working set would outgrow `capacity`.
    """
    sign, low, high, a, scores, squares = table[0], table[1], table[2], table[3], table[4], table[5]
    size, count, passes, b, worst = len(a), 0, _PASSES, 0.0, 1.0
    members, strip, gram = (
        np.empty(size, np.intp),
        np.empty((min(size, capacity), size)),
        np.empty((0, 0)),
    )
    slack, is_outside = np.empty(size), np.ones(size)
    for round_ in range(1, max_iter + 1):
        waiting = 0
        for i in range(size):
            slack[i] = is_outside[i] * (1 - sign[i] * (scores[i] + b))
            waiting += slack[i] > 0
        before, most = count, _FIRST + int(_GROWTH * count)
        for side in (-1.0, 1.0):
            count = _enter(slack, sign, side, most, members, count)
        if count > capacity or (round_ > _EARLY and before + waiting > capacity):
            return round_
        if count > before:
            _add_values(rows, squares, formula, members[before:count], strip[before:count])
            gram = _among(strip, members[:count])
            for k in range(before, count):
                is_outside[members[k]], diagonal[members[k]] = 0.0, gram[k, k]
        is_settling = worst < _SETTLED or count - before <= 2
        precision = max((_DEEP if is_settling else _ROUGH) * worst, 1e-15)
        passes -= _improve(
            gram, table, members[:count], precision, has_intercept, is_settling, passes
        )
        scores[:] = 0.0
        for k in range(count):
            if a[members[k]]:
                add_multiple(scores, a[members[k]], strip[k])
        b = _intercept(table, has_intercept)
        seen = survey_of(sign, low, high, a, 0.0, scores, 1.0, b)
        worst, passes = seen[5], passes - (count == before)
        if not worst > _EXACT or (is_settling and seen[6] <= tol / 2) or passes <= 0:
            return round_
    return max_iter


@jitable_sums
def _enter(
    slack: Floats, sign: Floats, side: float, most: int, members: Indices, count: int
) -> int:
    """Add about the `most` rows of one sign with the largest slack. Returns the set's new size."""
    low, high = _EXACT, 0.0
    for i in range(len(slack)):
        high = max(high, slack[i] if sign[i] == side else 0.0)
    for halving in range(_HALVINGS):
        cut = (low + high) / 2 if halving else low
        above = _count_above(slack, cut, sign, side)
        if above <= 1.5 * most and (above >= most or not halving):
            low = cut
            break
        low, high = (cut, high) if above >= most else (low, cut)
    stop = count + 2 * most
    for i in range(len(slack)):
        if slack[i] > low and sign[i] == side and count < stop:
            members[count], count = i, count + 1
    return count


@jitable_sums
def _count_above(slack: Floats, cut: float, sign: Floats, side: float) -> int:
    above = 0
    for i in range(len(slack)):
        above += (slack[i] > cut) & (sign[i] == side)
    return above


stands_in_for(_count_above)(lambda slack, cut, sign, side: np.sum((slack > cut) & (sign == side)))


@jitable_sums
def _add_values(
    rows: Floats, squares: Floats, formula: Formula, new: Indices, values: Floats
) -> None:
    """The kernel between the `new` rows and all."""
    left = np.zeros((len(new), rows.shape[1]))
    for k in range(len(new)):
        add_multiple(left[k], 1.0, rows[new[k]])
    np.dot(left, rows.T, values)
    for k in range(len(new)):
        to_values(values[k], squares[new[k]], squares, formula)


@jitable_sums
def _among(strip: Floats, members: Indices) -> Floats:
    gram = np.empty((len(members), len(members)))
    for k in range(len(members)):
        values, row = strip[k], gram[k]
        for j in range(len(members)):
            row[j] = values[np.uint64(members[j])]
    return gram


stands_in_for(_among)(lambda strip, members: strip[: len(members)].take(members, axis=1))


@jitable_sums
def _improve(
    gram: Floats,
    table: Floats,
    members: Indices,
    precision: float,
    keeps_sum: bool,
    is_settling: bool,
    most: int,
) -> int:
    """Solve the dual on the working set. Returns how many passes did not suffice, at `most`."""
    part = np.empty((5, len(members)))
    for k in range(len(members)):
        for field in range(4):
            part[field, k] = table[field, members[k]]
        part[4, k] = table[0, members[k]] - table[4, members[k]]
    sign, low, high, a, gradient = part[0], part[1], part[2], part[3], part[4]
    free, failures = np.empty(len(a), np.intp), 0
    while failures < most:
        is_solved = smo_steps(gram, sign, low, high, a, gradient, 0.0, precision, keeps_sum)
        count = 0
        for k in range(len(a)):
            free[count] = k
            count += (low[k] < a[k]) & (a[k] < high[k])
        if not is_solved or (is_settling and count <= _FEW_FREE):
            newton_steps(gram, sign, low, high, a, gradient, 0.0, keeps_sum, free[:count])
        if is_solved:
            break
        failures += 1
    for k in range(len(members)):
        table[3, members[k]] = a[k]
    return failures


@jitable_sums
def _intercept(table: Floats, has_intercept: bool) -> float:
    gradient = np.empty(table.shape[1])
    for i in range(len(gradient)):
        gradient[i] = table[0, i] - table[4, i]
    return intercept_of(table[1], table[2], table[3], gradient) if has_intercept else 0.0
