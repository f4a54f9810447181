"""Sums along the rows and columns of a table of scenarios, in the order in which it is stored."""

import numpy as np

from bpoe._core.compiling import jit, jit_sums, jitable
from bpoe._core.intrinsics import prefetch
from bpoe._core.sums import buffer_for
from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Integers
from bpoe._measures.loops.select import select_runs
from bpoe._measures.loops.shares import masses_about, spread

AHEAD = 8  # rows
LANES = 64  # totals that are compared at once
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


@jitable
def _largest(values: Floats) -> float:
    """A maximum does not vectorise, but the test for a new one, which is rare, does."""
    most = -np.inf
    for first in range(0, len(values), LANES):
        larger = 0
        for row in range(first, min(first + LANES, len(values))):
            larger += int(values[np.uintp(row)] > most)
        for row in range(first, min(first + LANES, len(values)) if larger else 0):
            most = max(most, values[np.uintp(row)])
    return most


@jitable
def _tail_rows(
    table: Floats, positions: Floats, totals: Floats, start: float
) -> tuple[Integers, Floats]:
    """The rows whose totals reach `start`, and those totals. One within rounding of it ties."""
    first = 0
    while totals[np.uintp(first)] != start:
        first += 1
    slack = rounding_in(table, first, positions)
    # No farther row's rounding is summed.
    reach = 1e6 * slack + (1e-9 * _largest(totals) - 1e-9 * start)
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


@jit
def tail_shares(
    table: Floats,
    positions: Floats,
    totals: Floats,
    weights: Floats | None,
    start: float,
    mass: float,
) -> tuple[Integers, Floats]:
    """The rows of the tail that has this least total and this weight, and their shares of it."""
    rows, values = _tail_rows(table, positions, totals, start)
    masses, shares = buffer_for(weights, len(rows)), np.empty(len(rows))
    if weights is not None:
        for k in range(len(rows)):
            masses[k] = weights[rows[k]]  # type: ignore[index]
    spread(values, masses, start, masses_about(values, masses, start), mass, 1.0, shares)
    return rows, shares


@jit
def plain_contributions(
    table: Floats, positions: Floats, measures: Integers, levels: Floats, out: Floats
) -> bool:
    """The steps above in one call, for one level and equal weights. False if a total is not finite.

    `measures` asks for the upper quantile.
    """
    totals, bounds, found = np.empty(len(table)), np.zeros(2, np.int64), np.empty((1, 1))
    if not row_totals(table, 0, positions, totals):
        return False
    bounds[1] = len(totals)
    select_runs(totals, None, bounds, measures, levels, False, found)
    mass = (1 - levels[0]) * len(totals)
    rows, shares = tail_shares(table, positions, totals, None, found[0, 0], mass)
    for column, mean in enumerate(weighted_rows(table, rows, shares)):
        out[column] = positions[column] * mean
    return True
