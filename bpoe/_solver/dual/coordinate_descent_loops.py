"""The loops of coordinate descent, over a float32 copy of the rows.

They follow only the change of w within a round, and every round starts from exact scores. So
float32 costs a round no more than the seventh digit of its own progress.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit_sums, jitable, jitable_sums
from bpoe._core.intrinsics import prefetch
from bpoe._core.one_row import extent
from bpoe._core.types import Floats, Indices

SIGN, LOW, HIGH, A, SCORE, SQUARE, VIOLATION = range(7)
"""The columns of a table that holds what a visit to a row needs, in about one cache line."""
B, LEVEL, EXCESS, MASS, NORM_SQUARED = range(5)
"""The entries of the totals that every step changes."""

_REVISITS = 2  # errors linger among a few rows that are nearly alike, so those are visited again
_OVERSHOOT = 1.3
_LINE, _AHEAD = 16, 64  # entries: in a cache line, and of a row to come that are fetched early


@jit_sums
def sweep(
    values: NDArray[np.float32],
    columns: Indices | None,
    pointers: Indices | None,
    table: Floats,
    change: NDArray[np.float32],
    active: Indices,
    totals: Floats,
    units: tuple[float, float],
    stiffnesses: tuple[float, float],
    idle: float,
    seed: int,
) -> tuple[int, int, float, float]:
    """Visit the active rows in a random order, and then again those of largest violation.

    Rows pressed against a bound by more than `idle` leave `active`. Returns how many stay, how many
    visits were made, and the largest and the typical violation.
    """
    _shuffle(active, seed)
    shared = table, change, totals, units, stiffnesses
    kept = _visit(values, columns, pointers, shared, active, idle)
    worst = square = 0.0
    for i in active[:kept]:
        worst, square = max(worst, table[i, VIOLATION]), square + table[i, VIOLATION] ** 2
    typical, hot, count = np.sqrt(square / max(kept, 1)), np.empty(kept, np.intp), 0
    for i in active[:kept]:
        hot[count] = i
        count += table[i, VIOLATION] > typical
    for _ in range(_REVISITS):
        _visit(values, columns, pointers, shared, hot[:count], np.inf)
    return kept, len(active) + _REVISITS * count, worst, typical


@jitable_sums
def _visit(
    values: NDArray[np.float32],
    columns: Indices | None,
    pointers: Indices | None,
    shared: Any,
    rows: Indices,
    idle: float,
) -> int:
    """Move each row's multiplier past its best value. Returns how many rows stay, at the front.

    `units` take a product with `change` to a score, and a step to `change`. The two penalty terms
    act on the multipliers' excess and mass, and move the intercept and the level.
    """
    table, change, totals, units, stiffnesses = shared
    (b, level, excess, mass, square), kept, last = totals, 0, len(rows) - 1
    for at in range(len(rows)):
        prefetch(table, table.shape[1] * rows[min(at + 4, last)])
        _fetch_row(values, columns, pointers, rows[min(at + 2, last)], len(change))
        i = np.uint64(rows[at])
        (first, count), product = extent(pointers, i, len(change)), np.float32(0)
        for k in range(count):
            j = k if columns is None else np.uint64(columns[first + k])
            product += values[first + k] * change[j]
        score, sign, a = table[i, SCORE] + units[0] * product, table[i, SIGN], table[i, A]
        gradient, low, high = sign * level - score - b, table[i, LOW], table[i, HIGH]
        rate = _OVERSHOOT / (table[i, SQUARE] + stiffnesses[0] + stiffnesses[1] + 1e-300)
        moved = min(max(a + rate * gradient, low), high)
        step, rows[kept] = moved - a, i
        kept += (step != 0) | (abs(gradient) <= idle) | ((low < moved) & (moved < high))
        table[i, A], table[i, VIOLATION] = moved, abs(gradient) * (step != 0)
        if step != 0:
            factor = np.float32(units[1] * step)
            for k in range(count):
                j = k if columns is None else np.uint64(columns[first + k])
                change[j] += factor * values[first + k]
            b, level = b + stiffnesses[0] * step, level - stiffnesses[1] * sign * step
            excess, mass = excess + step, mass + sign * step
            square += step * (2 * score + step * table[i, SQUARE])
    totals[B], totals[LEVEL], totals[EXCESS], totals[MASS] = b, level, excess, mass
    totals[NORM_SQUARED] = square
    return kept


@jitable
def _shuffle(rows: Indices, seed: int) -> None:
    """Several times quicker than numpy's, with a congruential generator that is good enough."""
    bits = np.uint64(seed)
    for i in range(len(rows) - 1, 0, -1):
        bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        rows[i], rows[j] = rows[j], rows[i]


@jitable
def _fetch_row(values: Any, columns: Any, pointers: Indices | None, i: int, width: int) -> None:
    first = np.int64(extent(pointers, i, width)[0])
    for k in range(0, _AHEAD, _LINE):
        prefetch(values, first + k)
        if columns is not None:
            prefetch(columns, first + k)
