"""The finish: Newton's method on the free multipliers, which no conditioning slows."""

import numpy as np
from scipy.linalg import lapack

from bpoe._core.compiling import jit_sums, jitable_sums
from bpoe._core.row_loops import dot
from bpoe._core.types import Floats, Indices, Mask
from bpoe._solver.dual.state import Box

_DAMPINGS = (
    1e-15,
    1e-12,
    1e-9,
    1e-6,
)  # times each diagonal entry and their number; the first that factorises is used


def finish(
    gram: Floats,
    box: Box,
    pull: Floats,
    stiffness: float,
    keeps_sum: bool,
    moving: Mask | None = None,
) -> None:
    """Move to the best point of the face, fixing each multiplier that meets a bound on the way.

    The face is that of the free rows, unless others are marked as `moving`.
    """
    (rows,) = (box.free if moving is None else moving).nonzero()
    if len(rows) <= keeps_sum:
        return
    hessian = np.empty((len(rows), len(rows)))
    for damping in _DAMPINGS:
        _gather(gram, rows, box.sign, stiffness, damping, hessian)
        ease = 1 / hessian.diagonal()
        factor, failed = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            a = box.a[rows]
            _descend(factor.T, box.low[rows], box.high[rows], a, pull[rows], ease, keeps_sum)
            _take(gram, rows, box.sign, stiffness, a, box.a, pull)
            return


@jit_sums
def _gather(
    gram: Floats, rows: Indices, sign: Floats, stiffness: float, damping: float, hessian: Floats
) -> None:
    """Fill in the upper triangle of the face's Hessian."""
    least = np.inf
    for i in range(len(rows)):
        row, spring = gram[rows[i]], stiffness * sign[rows[i]]
        for j in range(i, len(rows)):
            hessian[i, j] = row[np.uint64(rows[j])] + spring * sign[np.uint64(rows[j])]
        least = min(least, hessian[i, i] if hessian[i, i] > 0 else np.inf)
    for i in range(len(rows)):
        hessian[i, i] += damping * len(rows) * max(hessian[i, i], least if least < np.inf else 1.0)


@jit_sums
def _take(
    gram: Floats,
    rows: Indices,
    sign: Floats,
    stiffness: float,
    new: Floats,
    a: Floats,
    pull: Floats,
) -> None:
    """Give `rows` their new multipliers, and bring every pull up to date."""
    shift = 0.0
    for i in range(len(rows)):
        row, step = gram[rows[i]], new[i] - a[rows[i]]
        a[rows[i]], shift = new[i], shift + stiffness * sign[rows[i]] * step
        for k in range(len(pull)):
            pull[k] -= step * row[k]
    for k in range(len(pull)):
        pull[k] -= shift * sign[k]


@jit_sums
def _descend(
    factor: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    slope: Floats,
    ease: Floats,
    keeps_sum: bool,
) -> None:
    """`factor` is the upper Cholesky factor of the Hessian.

    `slope` and `ones` are kept as solved against its transpose. What rounding adds to the sum is
    taken from each multiplier in proportion to its `ease`, so that long rows are not disturbed.
    """
    place, ones, step = np.arange(len(a)), np.ones(len(a)), np.empty(len(a))
    mean = keeps_sum * dot(slope, ease) / ease.sum()
    for i in range(len(a)):
        slope[i] -= mean
    _solve_transposed(factor, slope)
    _solve_transposed(factor, ones)
    for size in range(len(a), int(keeps_sum), -1):
        if keeps_sum:
            b = dot(slope[:size], ones) / dot(ones[:size], ones)
            for i in range(size):
                slope[i] -= b * ones[i]
        for i in range(size - 1, -1, -1):
            step[i] = (slope[i] - dot(factor[i, i + 1 : size], step[i + 1 :])) / factor[i, i]
        excess = step[:size].sum() / ease[:size].sum() if keeps_sum else 0.0
        reach, blocked = 1.0, -1
        for i in range(size):
            k = place[i]
            step[i] -= excess * ease[i]
            room = (high[k] if step[i] > 0 else low[k]) - a[k]
            if reach * abs(step[i]) > abs(room):
                reach, blocked = room / step[i], i
        for i in range(size):
            k = place[i]
            a[k] = min(max(a[k] + reach * step[i], low[k]), high[k])
            slope[i] *= 1 - reach
        if blocked < 0:
            return
        k = place[blocked]
        a[k] = high[k] if step[blocked] > 0 else low[k]
        _close_up(place[blocked:size])
        _close_up(ease[blocked:size])
        _drop(factor, size, blocked, slope, ones)


@jitable_sums
def _close_up(entries: Floats) -> None:
    for k in range(len(entries) - 1):
        entries[k] = entries[k + 1]


@jitable_sums
def _solve_transposed(factor: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        vector[i] /= factor[i, i]
        row, rest, solved = factor[i, i + 1 :], vector[i + 1 :], vector[i]
        for k in range(len(rest)):
            rest[k] -= solved * row[k]


@jitable_sums
def _drop(factor: Floats, size: int, column: int, slope: Floats, ones: Floats) -> None:
    """Remove a column, and rotate neighbouring rows until the factor is triangular again."""
    for i in range(size):
        _close_up(factor[i, max(column, i - 1) : size])
    for i in range(column, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        length = np.hypot(upper[0], lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]
        for z in (slope, ones):
            z[i], z[i + 1] = cos * z[i] + sin * z[i + 1], cos * z[i + 1] - sin * z[i]
