"""The loop over rows of the stochastic subgradient method.

A matrix arrives as ``(values, columns, pointers)``. The last two are None if it is dense, and numba
prunes the branches on them. Vectors hold w and then b.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._jit import jit_sums, jitable_sums
from bpoe._kernels.intrinsics import prefetch
from bpoe.optimize._solver.matrix import Floats, Indices
from bpoe.optimize._solver.row_kernels import _extent

_LOOK_AHEAD = 8  # rows
_BATCH_SHARE = 0.004  # of the rows seen so far
_AVERAGING_POWER = 6
_LONGEST_MOVE = 2.0  # how far one row may shift its own margin, in residuals

Extent = tuple[np.uint64, np.uint64]
"""Where a row starts among the stored values, and how many it has."""

TALLY = np.dtype(
    [
        (name, np.float64)
        for name in (
            "rows",  # seen so far
            "weight",  # their total weight
            "positive",  # the positive class's part of it
            "stage_end",  # the row at which the curvature is next inverted
            "length",  # the norm of w
            "gain",  # the step size times the rows seen
            "delay",  # rows added to those seen, to shorten the first steps
            "step",  # the step size
            "band",  # rows whose residual is smaller than this count as on the kink
            "budget",  # products left to spend on the curvature in this stage
            "batch_rows",
            "batch_active",  # the batch's sum of multipliers
            "averaged",  # the total weight of the iterates in the average
            "sampled",  # the weight looked at for the curvature; it and the rest fade by stage
            "recent",
            "recent_hinge",
            "recent_squared_score",
            "stage_active",  # the weight with a positive residual in this stage
            "stage_banded",
        )
    ]
)


class Stream(NamedTuple):
    """All that the method remembers."""

    tally: NDArray[Any]
    """One record of type `TALLY`."""
    iterate: Floats
    average: Floats
    gradient: Floats
    """The current batch's, without the norm's part."""
    slope: Floats
    """A subgradient of the norm at the iterate."""
    squares: Floats
    """Each column's weighted sum of squares, over the rows that were sampled or had a hinge."""
    diagonal: Floats
    """The diagonal of the hinge's curvature, times ``sampled``."""
    lower: Floats
    """Its lower triangle; empty if the rows are too wide for one."""
    reach: Floats
    """One over the regularised diagonal."""
    inverse: Floats
    """The regularised curvature's inverse; empty if `lower` is."""


@jit_sums
def visit(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    signed_weight: Floats,
    order: Indices,
    stream: Stream,
    C: float,
    norm: float,
) -> None:
    """Learn from the rows in `order`. A variable whose reach is 0, such as a fixed b, stays put."""
    tally, iterate, gradient = stream.tally[0], stream.iterate, stream.gradient
    squares, reach, width = stream.squares, stream.reach, len(iterate) - 1
    for position, i in enumerate(order):
        coming = order[min(position + _LOOK_AHEAD, len(order) - 1)]
        prefetch(signed_weight, coming)
        _fetch(values, columns, _extent(pointers, coming, width))
        row = _extent(pointers, i, width)
        sign, weight = np.sign(signed_weight[i]), abs(signed_weight[i])
        score = _dot(values, columns, row, iterate, False) + iterate[width]
        residual = 1 + C * tally.length - sign * score
        _count(tally, signed_weight[i], score, residual)
        if tally.budget > 0 or residual > 0:
            _add(values, columns, row, squares, weight, True)
            squares[width] += weight
        if tally.budget > 0:
            tally.sampled += weight
            if abs(residual) < tally.band:
                _add_curvature(values, columns, row, stream, weight / (2 * tally.band))
        if residual > 0:
            leverage = _dot(values, columns, row, reach, True) + reach[width]
            longest = _LONGEST_MOVE * max(residual, tally.band / 2) / (tally.step * leverage)
            multiplier = min(weight * tally.rows / tally.weight, longest)
            _add(values, columns, row, gradient, -multiplier * sign, False)
            gradient[width] -= multiplier * sign
            tally.batch_active += multiplier
        if tally.batch_rows >= _BATCH_SHARE * tally.rows:
            _step(stream, C, norm)


@jitable_sums
def _fetch(values: Floats, columns: Indices | None, row: Extent) -> None:
    """Start loading a row into the cache. Shuffled rows otherwise wait on memory."""
    first, count = row
    for entry in range(np.int64(first), np.int64(first + count), 8):
        prefetch(values, entry)
        if columns is not None:
            prefetch(columns, entry)


@jitable_sums
def _dot(values: Floats, columns: Indices | None, row: Extent, v: Floats, squared: bool) -> float:
    """The product of `v` with a row, or with its squares."""
    (first, count), total = row, 0.0
    for k in range(count):
        j, x = k if columns is None else np.uint64(columns[first + k]), values[first + k]
        total += (x * x if squared else x) * v[j]
    return total


@jitable_sums
def _add(
    values: Floats, columns: Indices | None, row: Extent, v: Floats, factor: float, squared: bool
) -> None:
    """Add to `v` a multiple of a row, or of its squares."""
    first, count = row
    for k in range(count):
        j, x = k if columns is None else np.uint64(columns[first + k]), values[first + k]
        v[j] += factor * (x * x if squared else x)


@jitable_sums
def _count(tally: Any, signed_weight: float, score: float, residual: float) -> None:
    weight = abs(signed_weight)
    tally.rows += 1
    tally.batch_rows += 1
    tally.weight += weight
    tally.positive += max(signed_weight, 0.0)
    tally.recent += weight
    tally.recent_hinge += weight * max(residual, 0.0)
    tally.recent_squared_score += weight * score * score
    tally.stage_active += weight * (residual > 0)
    tally.stage_banded += weight * (abs(residual) < tally.band)


@jitable_sums
def _add_curvature(
    values: Floats, columns: Indices | None, row: Extent, stream: Stream, mass: float
) -> None:
    """Add `mass` times the outer product of a row with itself."""
    diagonal, lower, width = stream.diagonal, stream.lower, len(stream.diagonal) - 1
    first, count = row
    diagonal[width] += mass
    for k in range(count):
        j, x = k if columns is None else np.uint64(columns[first + k]), values[first + k]
        diagonal[j] += mass * x * x
        if len(lower):
            lower[width, j] += mass * x
            for before in range(k):
                other = before if columns is None else np.uint64(columns[first + before])
                lower[j, other] += mass * x * values[first + before]
    stream.tally[0].budget -= count * count if len(lower) else count


@jitable_sums
def _step(stream: Stream, C: float, norm: float) -> None:
    """Move against the batch's subgradient, and bring the average and the step size up to date."""
    tally, iterate, gradient = stream.tally[0], stream.iterate, stream.gradient
    average, slope, reach, inverse = stream.average, stream.slope, stream.reach, stream.inverse
    size, step, pull = len(iterate), tally.step, C * tally.batch_active
    for j in range(size):
        gradient[j] += pull * slope[j]
    if len(inverse):
        for j in range(size):
            move = 0.0
            for k in range(size):
                move += inverse[j, k] * gradient[k]
            iterate[j] -= step * move
    else:
        for j in range(size):
            iterate[j] -= step * reach[j] * gradient[j]
    mass = tally.batch_rows * tally.rows**_AVERAGING_POWER
    tally.averaged += mass
    share = mass / tally.averaged
    for j in range(size):
        average[j] += share * (iterate[j] - average[j])
        gradient[j] = 0.0
    tally.length = _norm_and_slope(iterate[:-1], norm, slope)
    tally.step = tally.gain / (tally.rows + tally.delay)
    tally.batch_rows = tally.batch_active = 0.0


@jitable_sums
def _norm_and_slope(w: Floats, norm: float, slope: Floats) -> float:
    """The p-norm of w. A subgradient is written to `slope`."""
    total = 0.0
    if norm == 2:
        for j in range(len(w)):
            total += w[j] * w[j]
        factor = 1 / np.sqrt(total) if total else 0.0
        for j in range(len(w)):
            slope[j] = factor * w[j]
        return np.sqrt(total)
    if norm == 1:
        for j in range(len(w)):
            total += abs(w[j])
            slope[j] = np.sign(w[j])
        return total
    largest = 0.0
    for j in range(len(w)):
        largest = max(largest, abs(w[j]))
    if largest == 0:
        return 0.0
    for j in range(len(w)):
        ratio = abs(w[j]) / largest
        slope[j] = np.sign(w[j]) * (np.floor(ratio) if norm == np.inf else ratio ** (norm - 1))
        total += slope[j] * w[j] / largest
    factor = total ** (1 / norm - 1)
    for j in range(len(w)):
        slope[j] *= factor
    return largest * total ** (1 / norm)
