"""Sums along the rows and columns of a table of scenarios, in the order in which it is stored."""

import numpy as np

from bpoe._core.compiling import jit, jit_sums
from bpoe._core.intrinsics import prefetch
from bpoe._core.sums import add, weight_at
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
def tail_shares(
    table: Floats,
    positions: Floats,
    weights: Floats | None,
    rows: Integers,
    over: Floats,
    slack: float,
    reach: float,
    mass: float,
) -> Floats:
    """Each row's part of a tail that weighs `mass`, given how far its total is `over` the start.

    Rows that equal the start but for rounding, theirs and `slack`, share what the others lack. None
    of those is farther than `reach`.
    """
    shares, is_tied = np.empty(len(rows)), np.empty(len(rows), np.bool_)
    whole = error = tied = 0.0
    for k, row in enumerate(rows):
        distance = abs(over[k])
        is_tied[k] = distance == 0 or (
            distance <= reach and distance <= slack + rounding_in(table, row, positions)
        )
        shares[k] = weight_at(weights, row) if is_tied[k] or over[k] > 0 else 0
        whole, error = add(whole, error, 0.0 if is_tied[k] else shares[k])
        tied += shares[k] if is_tied[k] else 0.0
    whole += error
    part = min(max((mass - whole) / tied, 0.0), 1.0) if whole > 0 else 1.0
    for k in range(len(rows)):
        shares[k] *= (part if is_tied[k] else 1.0) / (whole + part * tied)
    return shares
