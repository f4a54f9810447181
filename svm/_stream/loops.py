"""The loop over rows of the stochastic subgradient method. Vectors hold w and then b."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dsymv

from bpoe._core import (
    Extent,
    Floats,
    Indices,
    add_row,
    entry,
    extent,
    fetch_ahead,
    jit_sums,
    jitable_sums,
    row_dot,
    stands_in_for,
)

# A batch, as a share of the rows seen. Long batches overshoot the corners of a norm that has them.
_EUCLIDEAN_BATCH, _OTHER_BATCH = 0.005, 0.0005
_AVERAGING_POWER = 6
_OVERSHOOT = 10.0  # the farthest past its kink that one row may move itself, in levels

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
    """The state of the steps."""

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
    preconditioner: Floats
    """One over the regularised diagonal."""
    inverse: Floats
    """The lower triangle of the regularised curvature's inverse; empty if `lower` is."""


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
    """Learn from the rows in `order`. Where the preconditioner is 0, a variable stays put."""
    tally, iterate, gradient = stream.tally[0], stream.iterate, stream.gradient
    squares, preconditioner, width = stream.squares, stream.preconditioner, len(iterate) - 1
    batch_share = _EUCLIDEAN_BATCH if norm == 2 else _OTHER_BATCH
    for position, i in enumerate(order):
        fetch_ahead(values, columns, pointers, width, signed_weight, order, position)
        row = extent(pointers, i, width)
        sign, weight = np.sign(signed_weight[i]), abs(signed_weight[i])
        score = row_dot(values, columns, row, iterate, False) + iterate[width]
        residual = 1 + C * tally.length - sign * score
        _count(tally, signed_weight[i], score, residual)
        if tally.budget > 0 or residual > 0:
            add_row(values, columns, row, squares, weight, True)
            squares[width] += weight
        if tally.budget > 0:
            tally.sampled += weight
            if abs(residual) < tally.band:
                _add_curvature(values, columns, row, stream, weight / (2 * tally.band))
        if residual > 0:
            leverage = row_dot(values, columns, row, preconditioner, True) + preconditioner[width]
            needed = max(residual, tally.band / 2)
            move = needed + min(needed, _OVERSHOOT * (1 + C * tally.length))
            longest = move / (tally.step * leverage)
            multiplier = min(weight * tally.rows / tally.weight, longest)
            add_row(values, columns, row, gradient, -multiplier * sign, False)
            gradient[width] -= multiplier * sign
            tally.batch_active += multiplier
        if tally.batch_rows >= batch_share * tally.rows:
            _step(stream, C, norm)


@jit_sums
def end_batch(stream: Stream, C: float, norm: float) -> None:
    """Take the step of a batch that is not yet full."""
    if stream.tally[0].batch_rows:
        _step(stream, C, norm)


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
    count = row[1]
    diagonal[width] += mass
    for k in range(count):
        j, x = entry(values, columns, row, k)
        diagonal[j] += mass * x * x
        if len(lower):
            lower[width, j] += mass * x
            add_row(values, columns, (row[0], np.uint64(k)), lower[j], mass * x, False)
    stream.tally[0].budget -= count * count if len(lower) else count


@jitable_sums
def _step(stream: Stream, C: float, norm: float) -> None:
    """Move against the batch's subgradient, and bring the average and the step size up to date."""
    tally, iterate, gradient = stream.tally[0], stream.iterate, stream.gradient
    average, slope, preconditioner, inverse = (
        stream.average,
        stream.slope,
        stream.preconditioner,
        stream.inverse,
    )
    size, step, shrinkage = len(iterate), tally.step, C * tally.batch_active
    for j in range(size):
        gradient[j] += shrinkage * slope[j]
    if len(inverse):
        _move(iterate, step, inverse, gradient)
    else:
        for j in range(size):
            iterate[j] -= step * preconditioner[j] * gradient[j]
    mass = tally.batch_rows * tally.rows**_AVERAGING_POWER
    tally.averaged += mass
    share = mass / tally.averaged
    for j in range(size):
        average[j] += share * (iterate[j] - average[j])
        gradient[j] = 0.0
    tally.length = norm_and_slope(iterate[:-1], norm, slope)
    tally.step = tally.gain / (tally.rows + tally.delay)
    tally.batch_rows = tally.batch_active = 0.0


@jitable_sums
def _move(iterate: Floats, step: float, inverse: Floats, gradient: Floats) -> None:
    """Subtract `step` times a symmetric matrix, given by its lower triangle, times `gradient`."""
    for j in range(len(iterate)):  # each entry of the triangle serves twice
        move, factor = inverse[j, j] * gradient[j], step * gradient[j]
        for k in range(j):
            move += inverse[j, k] * gradient[k]
            iterate[k] -= factor * inverse[j, k]
        iterate[j] -= step * move


@stands_in_for(_move)
def _plain_move(iterate: Floats, step: float, inverse: Floats, gradient: Floats) -> None:
    iterate -= step * dsymv(1.0, inverse.T, gradient)


@jit_sums
def norm_and_slope(w: Floats, norm: float, slope: Floats) -> float:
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
