"""The vectorised loops that every search is made of.

Sums are reordered within a block and compensated across blocks, so they are both fast and accurate.
Weights of None mean equal weights, and compile to loops that never read them. Indices are unsigned
because numba's check for negative ones would keep a loop from vectorising.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.intrinsics import LANES, pack_between, prefetch
from bpoe._core.types import Floats

AHEAD = 1024  # points; memory would otherwise idle while a block is read for the second time


@jitable
def weight_at(weights: Floats | None, index: int) -> float:
    """One weight. Equal weights are integers, which are quicker to count with."""
    if weights is None:
        return 1
    return weights[np.uintp(index)]


def buffer_for(weights: Floats | None, size: int) -> Floats | None:
    """Room for `size` weights, if there are any."""
    return None if weights is None else np.empty(size)


@overload(buffer_for, strict=False)
def _buffer_for(weights: Any, size: Any) -> Any:
    """Chosen by type: `jit` would make the result optional, and check it at every use."""
    return (lambda _, size: None) if weights == types.none else (lambda _, size: np.empty(size))


def part_of(weights: Floats | None, start: int, stop: int) -> Floats | None:
    """Some of the weights, if there are any."""
    return None if weights is None else weights[start:stop]


@overload(part_of, strict=False)
def _part_of(weights: Any, start: Any, stop: Any) -> Any:
    if weights == types.none:
        return lambda weights, start, stop: None
    return lambda weights, start, stop: weights[start:stop]


@jitable
def block_size(weights: Floats | None) -> int:
    """Counts are exact, but summed weights must stay within a few roundings."""
    return 1024 if weights is None else 64


@jitable
def add(total: float, error: float, term: float) -> tuple[float, float]:
    """Add a non-negative term to a sum that is held as ``total + error``."""
    result = total + term
    lost = min(total, term) - (result - max(total, term))
    return result, error + lost if result < np.inf else 0.0


@jitable_sums
def _block_from(
    values: Floats, weights: Floats | None, start: int, stop: int, pivot: float
) -> tuple[float, float]:
    mass: float = 0
    excess = 0.0
    for i in range(start, stop):
        value, weight = values[np.uintp(i)], weight_at(weights, i)
        mass += weight if value >= pivot else 0
        excess += weight * (value - pivot) if value > pivot else 0.0
    return float(mass), excess


@jitable
def sums_from(
    values: Floats, weights: Floats | None, size: int, pivot: float
) -> tuple[float, float]:
    """The weight at or above `pivot` among the first `size` points, and their excess over it."""
    mass = error = excess = 0.0
    start, step = 0, block_size(weights)
    while start < size:
        part, over = _block_from(values, weights, start, min(start + step, size), pivot)
        mass, error = add(mass, error, part)
        excess += over
        start += step
    return mass + error, excess


@jitable
def keep_between(
    values: Floats,
    weights: Floats | None,
    start: int,
    stop: int,
    low: float,
    high: float,
    out: Floats,
    out_weights: Floats | None,
    size: int,
) -> int:
    """Append the points strictly between two values to ``out[:size]``, and return its new size.

    An end that is NaN is open. Points that are NaN or have no weight are left out. `out` may be
    `values`, and must have room for every point.
    """
    whole = stop - (stop - start) % LANES
    for first in range(start, whole, LANES):
        prefetch(values, first + AHEAD)
        size += pack_between(values, weights, first, low, high, out, out_weights, size)
    for position in range(whole, stop):
        value, weight = values[np.uintp(position)], weight_at(weights, position)
        out[np.uintp(size)] = value
        if out_weights is not None:
            out_weights[np.uintp(size)] = weight
        size += (not value <= low) & (not value >= high) & (value == value) & (weight > 0)
    return size


@jit
def column_sums(rows: Floats) -> Floats:
    """The compensated sum of each column of non-negative numbers."""
    sums = np.empty(rows.shape[1])
    for column in range(rows.shape[1]):
        total = error = 0.0
        for row in range(rows.shape[0]):
            total, error = add(total, error, rows[row, column])
        sums[column] = total + error
    return sums
