"""One pass over a long sample: exact sums at the ends of a bracket, and a copy of its inside."""

from typing import Any

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.cuts import SUPERQUANTILE, Breakpoint, Goal
from bpoe._core.sums import add, block_size, buffer_for, keep_between, sums_from, weight_at
from bpoe._core.types import Floats

# The sums of a pass: all are weights but the two excesses, each over its own end.
OVER_HIGH, EXCESS_HIGH, ON_HIGH, ON_LOW, TOTAL, NAN_MASS, INSIDE, EXCESS_INSIDE, SUMS = range(9)

ROOM = 8192  # the first size of the copy
SIGMAS = 3.5  # a bracket's margin in standard errors
PADDING = 4  # and in points, which matters at the ends of the subsample


@jitable_sums
def _block_sums(
    values: Floats, weights: Floats | None, start: int, stop: int, low: float, high: float
) -> tuple[float, ...]:
    over: float = 0
    on_high = on_low = total = nans = over
    excess = 0.0
    for i in range(start, stop):
        value, weight = np.float64(values[np.uintp(i)]), weight_at(weights, i)
        over += weight if value > high else 0
        excess += weight * (value - high) if (value > high) & (weight > 0) else 0.0
        on_high += weight if value == high else 0
        on_low += weight if value == low else 0
        nans += 0 if value == value else weight
        if weights is not None:
            total += weight if value == value else 0
    if weights is None:
        total = stop - start - nans
    return float(over), excess, float(on_high), float(on_low), float(total), float(nans)


@jitable
def _grown(array: Any, size: int) -> Floats:
    """A longer array that starts with the first `size` items of this one."""
    longer = np.empty(2 * size + ROOM)
    for i in range(size):
        longer[i] = array[i]
    return longer


@jit
def filter_bracket(
    values: Floats, weights: Floats | None, low: float, high: float, sums: Floats
) -> tuple[Floats, Floats | None, int]:
    """Fill `sums`, and return the points strictly inside the bracket, their weights and number."""
    errors, size, step = np.zeros(INSIDE), 0, block_size(weights)
    out, out_weights = np.empty(ROOM), buffer_for(weights, ROOM)
    sums[:] = 0.0
    for start in range(0, len(values), step):
        stop = min(start + step, len(values))
        block = _block_sums(values, weights, start, stop, low, high)
        for k in range(INSIDE):
            sums[k], errors[k] = add(sums[k], errors[k], block[k])
        if low < high:
            if size + step > len(out):
                out = _grown(out, size)
                if weights is not None:
                    out_weights = _grown(out_weights, size)
            size = keep_between(values, weights, start, stop, low, high, out, out_weights, size)
    for k in range(INSIDE):
        sums[k] += errors[k]
    sums[INSIDE], sums[EXCESS_INSIDE] = sums_from(out, out_weights, size, low)
    return out, out_weights, size


@jitable_sums
def _weight_sums(weights: Floats) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(weights)):
        total += weights[i]
        squares += weights[i] ** 2
    return total, squares


@jit
def likely_bracket(
    ascending: Floats, weights: Floats, goal: Goal, above: Breakpoint, mass: float
) -> tuple[int, int]:
    """The positions in a subsample between which the cut very probably lies.

    The subsample stands for points of weight `mass` just below `above`. A position outside it means
    that the cut may lie beyond that end.
    """
    drawn, all_squares = _weight_sums(weights)
    scale, at_level = mass / drawn, goal.measure <= SUPERQUANTILE
    if at_level:
        shortfall = (1.0 - goal.target) * goal.total - above.mass
    else:
        shortfall = above.excess + (above.mass * (above.value - goal.target) if above.mass else 0.0)
    high, passed, squares = len(ascending), 0.0, 0.0
    for i in range(len(ascending) - 1, -1, -1):
        term = weights[i] if at_level else weights[i] * (goal.target - ascending[i])
        shortfall -= scale * term
        passed += weights[i] / drawn
        squares += term**2
        variance = squares
        if at_level:  # the subsample's total is known, which pins both of its ends
            variance = (1 - passed) ** 2 * squares + passed**2 * max(all_squares - squares, 0.0)
        margin = SIGMAS * scale * np.sqrt(variance)
        if shortfall < -margin:
            return i - PADDING, high + PADDING
        if shortfall >= margin or (not at_level and ascending[i] > goal.target):
            high = i
    return -1, high + PADDING
