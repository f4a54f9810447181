"""Where the windows of a span of time start, and what can be counted in any windows."""

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit, jitable
from bpoe._core.types import Floats, Integers

AHEAD = 4  # rows whose ages are compared at once


@jit
def oldest_within(ticks: NDArray[np.uint64], age: np.uint64, out: Integers) -> int:
    """For each of the last rows, the oldest row of at most this age; returns the most in between.

    Differences of ticks are right even if they were signed.
    """
    start, widest, skipped = 0, 0, len(ticks) - len(out)
    for row in range(skipped, len(ticks)):
        now, passed = ticks[np.uintp(row)], AHEAD
        while passed == AHEAD and start + AHEAD <= row:
            passed = 0
            for k in range(AHEAD):
                passed += int(now - ticks[np.uintp(start + k)] > age)
            start += passed
        while passed == AHEAD and now - ticks[np.uintp(start)] > age:
            start += 1
        out[np.uintp(row - skipped)], widest = start, max(widest, row + 1 - start)
    return widest


@jitable
def _count_above(line: Floats, threshold: float, counts: Integers) -> None:
    """How many of the first 0, 1, 2... rows exceed a threshold."""
    count = counts[0] = 0
    for row in range(len(line)):
        count += int(line[np.uintp(row)] > threshold)
        counts[np.uintp(row + 1)] = count


@jitable
def _count_missing(line: Floats) -> Integers:
    """How many of the first 0, 1, 2... rows are NaN. It is empty if none is."""
    count = 0
    for row in range(len(line)):
        count += int(np.isnan(line[np.uintp(row)]))
    counts, count = np.zeros(len(line) + 1 if count else 0, np.int64), 0
    for row in range(len(counts) - 1):
        count += int(np.isnan(line[np.uintp(row)]))
        counts[np.uintp(row + 1)] = count
    return counts


@jitable
def _between(counts: Integers, start: int, stop: int) -> int:
    return counts[np.uintp(stop)] - counts[np.uintp(start)]


@jit
def share_above(
    lines: Floats, starts: Integers, stops: Integers, least: int, thresholds: Floats, out: Floats
) -> None:
    """Put the POE of ``lines[i, starts[k]:stops[k]]`` at threshold g in ``out[i, g, k]``.

    A window with under `least` numbers gets NaN.
    """
    above = np.empty(lines.shape[1] + 1, np.int64)
    for i in range(len(lines)):
        missing = _count_missing(lines[i])
        for g in range(len(thresholds)):
            _count_above(lines[i], thresholds[g], above)
            shares = out[i, g]
            for k in range(len(starts)):
                start, stop = starts[k], stops[k]
                total = stop - start - (_between(missing, start, stop) if len(missing) else 0)
                shares[k] = _between(above, start, stop) / total if total >= least else np.nan


@jit
def blank_short(lines: Floats, starts: Integers, stops: Integers, least: int, out: Floats) -> None:
    """Put NaN in ``out[i, :, k]`` if ``lines[i, starts[k]:stops[k]]`` has under `least` numbers."""
    for i in range(len(lines)):
        missing = _count_missing(lines[i])
        for k in range(len(starts)):
            start, stop = starts[k], stops[k]
            if stop - start - (_between(missing, start, stop) if len(missing) else 0) < least:
                for g in range(out.shape[1]):
                    out[i, g, k] = np.nan
