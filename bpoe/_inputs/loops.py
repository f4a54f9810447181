"""Moving points about: numbering keys, and gathering each group or column into one run."""

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit, jitable
from bpoe._core.intrinsics import prefetch
from bpoe._core.types import Floats, Integers

Words = NDArray[np.uint64]
Codes = NDArray[np.int32]

EMPTY = -1
TILE = 16
AHEAD = 32  # rows; a run's next place is rarely in the cache


@jitable
def _mix(word: np.uint64) -> np.uint64:
    return (word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


@jit
def number_keys(
    keys: Words,
    start: int,
    slots: Codes,
    distinct: Words,
    firsts: Integers,
    count: int,
    codes: Codes,
) -> tuple[int, int]:
    """Number the rows of `keys` from `start` on, in the order in which each first appears.

    `distinct` holds the `count` keys seen so far, `firsts` their rows, and the hash table `slots`
    their codes. Returns the next row and the new count, early if `distinct` is full.
    """
    half, size = np.uint64(32), np.uint64(len(slots))
    for row in range(start, len(keys)):
        first = keys[np.uintp(row), 0]  # most keys have no other word
        mixed = _mix(first)
        for word in range(1, keys.shape[1]):
            mixed = _mix(mixed ^ keys[np.uintp(row), word])
        slot = ((mixed >> half) * size) >> half
        while slots[slot] != EMPTY:
            known = np.uintp(slots[slot])
            is_equal = distinct[known, 0] == first
            for word in range(1, keys.shape[1]):
                is_equal &= distinct[known, word] == keys[np.uintp(row), word]
            if is_equal:
                break
            slot = (slot or size) - np.uint64(1)
        if slots[slot] == EMPTY:
            if count == len(distinct):
                return row, count
            for word in range(keys.shape[1]):
                distinct[count, word] = keys[row, word]
            slots[slot], firsts[count] = count, row
            count += 1
        codes[np.uintp(row)] = slots[slot]
    return len(keys), count


@jit
def number_by_offset(keys: Integers, least: int, start: int, codes: Codes, rows: Integers) -> None:
    """Number each key by how far it lies above `least`, and note one of its rows from `start`."""
    for row in range(len(keys) - 1, -1, -1):
        code = keys[np.uintp(row)] - least
        codes[np.uintp(row)], rows[np.uintp(code)] = code, start + row


@jit
def count_codes(codes: Codes, counts: Integers) -> None:
    """Add how often each code occurs to `counts`."""
    for code in codes:
        counts[np.uintp(code)] += 1


@jit
def scatter(values: Floats, codes: Codes, places: Integers, out: Floats) -> bool:
    """Append each value to its code's run, at ``places[code]``, and tell whether one is NaN."""
    saw_nan = False
    for i in range(len(values)):
        code, later = np.uintp(codes[i]), np.uintp(min(i + AHEAD, len(codes) - 1))
        prefetch(out, places[np.uintp(codes[later])])
        out[np.uintp(places[code])] = values[i]
        places[code] += 1
        saw_nan |= values[i] != values[i]
    return saw_nan


@jit
def gather_rows(table: Floats, out: Floats) -> None:
    """Copy a table whose rows are strided, in tiles that use every byte of each cache line."""
    down, along = table.strides[0] // table.itemsize, table.strides[1] // table.itemsize
    for start in range(0, table.shape[1], TILE):
        for row in range(table.shape[0]):
            if row % 8 == 0 or row == table.shape[0] - 1:
                for column in range(start + 2 * TILE, min(start + 3 * TILE, table.shape[1])):
                    prefetch(table, row * down + column * along)
            for column in range(start, min(start + TILE, table.shape[1])):
                out[row, np.uintp(column)] = table[row, np.uintp(column)]
