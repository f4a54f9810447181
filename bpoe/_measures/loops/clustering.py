"""Variance ratios: how much more a sum of neighbouring terms varies than one of independent terms.

A long series is first summed in blocks, which keeps all the dependence within each block.
"""

import numpy as np

from bpoe._core.compiling import jit, jitable_sums
from bpoe._core.types import Floats

# What is summed, for a loss that lies d above a cut, in some unit. CLIPPED is d within [-1, 1].
CLIPPED, SIZE, EXCESS, EXCEEDS = range(4)


@jitable_sums
def _block(
    series: Floats, start: int, stop: int, term: int, cut: float, scale: float
) -> tuple[float, float]:
    """The sum of some rows' terms, and of their squares."""
    total = squares = 0.0
    for row in range(start, stop):
        distance = (series[np.uintp(row)] - cut) * scale
        value = distance if distance > 0 else 0.0
        if term == EXCEEDS:
            value = 1.0 if distance > 0 else 0.0
        elif term != EXCESS:
            size = abs(distance) if abs(distance) < 1 else 1.0
            value = -size if term == CLIPPED and distance < 0 else size
        total, squares = total + value, squares + value * value
    return total, squares


@jitable_sums
def _spread(running: Floats, span: int, mean: float) -> float:
    """The sum of the squared deviations of every run of `span` blocks."""
    squares = 0.0
    for k in range(len(running) - span):
        squares += (running[np.uintp(k + span)] - running[np.uintp(k)] - span * mean) ** 2
    return squares


@jit
def variance_ratios(
    series: Floats, block: int, term: int, cut: float, scale: float, out: Floats
) -> None:
    """Put the ratio for runs of ``block * 2 ** k`` rows in ``out[k]``: 1 if nothing varies."""
    count = len(series) // block
    running, squares, skipped = np.zeros(count + 1), 0.0, len(series) % block
    for k in range(count):
        start = skipped + k * block
        total, more = _block(series, start, start + block, term, cut, scale)
        running[k + 1], squares = running[k] + total, squares + more
    mean = running[count] / count
    variance = (squares - count * mean**2 / block) / (count * block - 1)
    for k in range(len(out)):
        span = 2**k
        expected = variance * block * span * (count - span + 1) * (1 - span / count)
        out[k] = (
            _spread(running, span, mean) / expected
            if variance * count > 1e-9 * squares / block
            else 1.0
        )
