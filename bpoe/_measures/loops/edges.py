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
    """How many of the first 0, 1, 2... rows exceed a threshold. Every number exceeds NaN."""
    count = counts[0] = 0
    for row in range(len(line)):
        value = line[np.uintp(row)]
        count += int(value == value if threshold != threshold else value > threshold)
        counts[np.uintp(row + 1)] = count


@jitable
def _count_within(counts: Integers, starts: Integers, stops: Integers, out: Floats) -> None:
    for k in range(len(starts)):
        out[k] = counts[np.uintp(stops[k])] - counts[np.uintp(starts[k])]


@jitable
def _sizes(line: Floats, starts: Integers, stops: Integers, counts: Integers, out: Floats) -> None:
    """How many numbers each window has. `counts` is overwritten."""
    missing = 0
    for row in range(len(line)):
        missing += int(np.isnan(line[np.uintp(row)]))
    if missing:
        _count_above(line, np.nan, counts)
        _count_within(counts, starts, stops, out)
    else:
        for k in range(len(starts)):
            out[k] = stops[k] - starts[k]


@jit
def share_above(
    lines: Floats, starts: Integers, stops: Integers, least: int, thresholds: Floats, out: Floats
) -> None:
    """Put the POE of ``lines[i, starts[k]:stops[k]]`` at threshold g in ``out[i, g, k]``.

    A window with under `least` numbers gets NaN.
    """
    counts, sizes = np.empty(lines.shape[1] + 1, np.int64), np.empty(len(starts))
    for i in range(len(lines)):
        _sizes(lines[i], starts, stops, counts, sizes)
        for g in range(len(thresholds)):
            shares = out[i, g]
            _count_above(lines[i], thresholds[g], counts)
            _count_within(counts, starts, stops, shares)
            for k in range(len(starts)):
                shares[k] = shares[k] / sizes[k] if sizes[k] >= least else np.nan


@jit
def blank_short(lines: Floats, starts: Integers, stops: Integers, least: int, out: Floats) -> None:
    """Put NaN in ``out[i, :, k]`` if ``lines[i, starts[k]:stops[k]]`` has under `least` numbers."""
    counts, sizes = np.empty(lines.shape[1] + 1, np.int64), np.empty(len(starts))
    for i in range(len(lines)):
        _sizes(lines[i], starts, stops, counts, sizes)
        for g in range(out.shape[1]):
            for k in range(len(starts)):
                out[i, g, k] = out[i, g, k] if sizes[k] >= least else np.nan
