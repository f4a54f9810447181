"""Where the windows of a span of time start, and what can be counted in any windows."""

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit, jitable
from bpoe._core.types import Floats, Integers


@jit
def oldest_within(
    ticks: NDArray[np.uint64], first: int, start: int, age: np.uint64, out: Integers
) -> None:
    """For each row from `first`, the oldest row of at most this age. None is before `start`."""
    k = 0
    while k < len(out):
        is_old = ticks[np.uintp(first + k)] - ticks[np.uintp(start)] > age
        out[np.uintp(k)] = start
        k, start = k + 1 - int(is_old), start + int(is_old)


@jitable
def _count_above(line: Floats, threshold: float, counts: Integers) -> None:
    """How many numbers exceed a threshold among the first 0, 1, 2... rows. All exceed NaN."""
    count = counts[0] = 0
    for row in range(len(line)):
        value = line[np.uintp(row)]
        count += int(value == value) - int(value <= threshold)
        counts[np.uintp(row + 1)] = count


@jit
def share_above(
    lines: Floats, starts: Integers, stops: Integers, thresholds: Floats, out: Floats
) -> None:
    """Put the POE of ``lines[i, starts[k]:stops[k]]`` at threshold g in ``out[i, g, k]``."""
    total, over = np.empty(lines.shape[1] + 1, np.int64), np.empty(lines.shape[1] + 1, np.int64)
    for i in range(len(lines)):
        _count_above(lines[i], np.nan, total)
        for g in range(len(thresholds)):
            _count_above(lines[i], thresholds[g], over)
            for k in range(len(starts)):
                start, stop = np.uintp(starts[k]), np.uintp(stops[k])
                out[i, g, k] = (over[stop] - over[start]) / (total[stop] - total[start])


@jit
def blank_short(lines: Floats, starts: Integers, stops: Integers, least: int, out: Floats) -> None:
    """Put NaN in ``out[i, :, k]`` if ``lines[i, starts[k]:stops[k]]`` has under `least` numbers."""
    total = np.empty(lines.shape[1] + 1, np.int64)
    for i in range(len(lines)):
        _count_above(lines[i], np.nan, total)
        for k in range(len(starts)):
            if total[np.uintp(stops[k])] - total[np.uintp(starts[k])] < least:
                for g in range(out.shape[1]):
                    out[i, g, k] = np.nan
