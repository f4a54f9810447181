"""Sums along the rows and columns of a table of scenarios, in the order in which it is stored."""

import numpy as np

from bpoe._core.compiling import jit, jit_sums
from bpoe._core.intrinsics import prefetch
from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Integers

AHEAD = 8  # rows
BLOCK = 2048  # rows, whose totals stay in the cache while each column is added


@jit_sums
def row_totals(table: Floats, start: int, positions: Floats, out: Floats) -> bool:
    """Fill `out` with ``table[start:] @ positions``, and tell whether all of it is finite."""
    if table.strides[0] < table.strides[1]:
        for first in range(0, len(out), BLOCK):
            block = out[first : first + BLOCK]
            block[:] = 0.0
            for column, held in enumerate(positions):
                for row in range(len(block)):
                    block[row] += held * table[np.uintp(start + first + row), np.uintp(column)]
    else:
        for row in range(len(out)):
            total = 0.0
            for column in range(len(positions)):
                total += table[np.uintp(start + row), column] * positions[column]
            out[row] = total
    is_finite = True
    for row in range(len(out)):
        is_finite &= abs(out[row]) < np.inf
    return is_finite


@jit_sums
def weighted_rows(table: Floats, rows: Integers, shares: Floats) -> Floats:
    """``shares @ table[rows]``."""
    sums = np.zeros(table.shape[1])
    if table.strides[0] < table.strides[1]:
        for column in range(len(sums)):
            total = 0.0
            for k in range(len(rows)):
                total += shares[k] * table[np.uintp(rows[k]), column]
            sums[column] = total
        return sums
    for k in range(len(rows)):
        for column in range(0, min(len(sums), 128), 8):
            prefetch(table, rows[min(k + AHEAD, len(rows) - 1)] * len(sums) + column)
        row, share = np.uintp(rows[k]), shares[k]
        for column in range(len(sums)):
            sums[column] += share * table[row, column]
    return sums


@jit
def rounding_in(table: Floats, row: int, positions: Floats) -> float:
    """A bound on the rounding error of one row's total."""
    error = 0.0
    for column in range(len(positions)):
        error += SUM_ROUNDING * abs(table[row, column] * positions[column])
    return error


@jit
def tail_rows(
    table: Floats, positions: Floats, totals: Floats, start: float, worst: float
) -> tuple[Integers, Floats]:
    """The rows whose totals reach `start`, and those totals. One within rounding of it ties."""
    first = 0
    while totals[np.uintp(first)] != start:
        first += 1
    slack = rounding_in(table, first, positions)
    reach = 1e6 * slack + (1e-9 * worst - 1e-9 * start)  # no farther row's rounding is summed
    least, count = start - reach, 0
    for row in range(len(totals)):
        count += int(totals[np.uintp(row)] >= least)
    rows, values, count = np.empty(count + 1, np.int64), np.empty(count), 0
    for row in range(len(totals)):
        rows[np.uintp(count)] = row
        count += int(totals[np.uintp(row)] >= least)
    for k in range(count):
        distance = abs(totals[rows[k]] - start)
        is_tied = distance <= reach and distance <= slack + rounding_in(table, rows[k], positions)
        values[k] = start if is_tied else totals[rows[k]]
    return rows[:count], values
