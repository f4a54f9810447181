"""The active-set method (Nocedal and Wright, 2006, section 16.5), which no conditioning slows.

With the other multipliers held at their bounds, the free ones take Newton's step: it solves
``K step + b = gradient`` with ``sum(step) = 0``. One that meets a bound stays there, and leaves the
Cholesky factor of K by Givens rotations.
"""

import numpy as np

from bpoe._core.compiling import jit_sums, jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.lapack import solve_definite
from bpoe._core.row_loops import add_multiple, dot, mirror
from bpoe._core.types import Floats, Indices, Mask
from bpoe._solver.dual.box import Box

# Times each diagonal entry and their number. The first that factorises is used.
_DAMPINGS = 1e-15, 1e-12, 1e-9, 1e-6


def solve_active_set(
    gram: Floats,
    box: Box,
    gradient: Floats,
    stiffness: float,
    keeps_sum: bool,
    moving: Mask | None = None,
) -> None:
    """Move the free multipliers, or those marked as `moving`, until none meets a bound."""
    (rows,) = (box.free if moving is None else moving).nonzero()
    arrays = box.sign, box.low, box.high, box.a, gradient
    newton_steps(gram, *arrays, stiffness, keeps_sum, np.ascontiguousarray(rows))


@jit_sums
def newton_steps(
    gram: Floats,
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    gradient: Floats,
    stiffness: float,
    keeps_sum: bool,
    rows: Indices,
) -> None:
    """`solve_active_set`, on the arrays of the box."""
    hessian, part = np.empty((len(rows), len(rows))), np.zeros((6, len(rows)))
    for damping in _DAMPINGS:
        _gather(gram, rows, sign, stiffness, damping, hessian)
        for i, row in enumerate(rows):
            part[0, i], part[1, i], part[2, i] = low[row], high[row], a[row]
            part[3, i], part[4, i] = gradient[row], 1 / hessian[i, i]
        if len(rows) > keeps_sum and solve_definite(hessian, part[5]):
            mirror(hessian)
            _descend(hessian, part[0], part[1], part[2], part[3], part[4], keeps_sum)
            _take(gram, rows, sign, stiffness, part[2], a, gradient)
            return


@jitable_sums
def _gather(
    gram: Floats, rows: Indices, sign: Floats, stiffness: float, damping: float, hessian: Floats
) -> None:
    """Fill in the lower triangle of the moving rows' Hessian."""
    least = np.inf
    for i in range(len(rows)):
        _pick(gram[rows[i]], stiffness * sign[rows[i]], sign, rows, hessian[i, : i + 1])
        least = min(least, hessian[i, i] if hessian[i, i] > 0 else np.inf)
    for i in range(len(rows)):
        hessian[i, i] += damping * len(rows) * max(hessian[i, i], least if least < np.inf else 1.0)


@jitable_sums
def _pick(row: Floats, penalty: float, sign: Floats, rows: Indices, picked: Floats) -> None:
    for j in range(len(picked)):
        picked[j] = row[np.uint64(rows[j])] + penalty * sign[np.uint64(rows[j])]


@stands_in_for(_pick)
def _plain_pick(row: Floats, penalty: float, sign: Floats, rows: Indices, picked: Floats) -> None:
    picked[:] = (row + penalty * sign)[rows[: len(picked)]]


@jitable_sums
def _take(
    gram: Floats,
    rows: Indices,
    sign: Floats,
    stiffness: float,
    new: Floats,
    a: Floats,
    gradient: Floats,
) -> None:
    """Give `rows` their new multipliers, and bring the gradient up to date."""
    shift = 0.0
    for i in range(len(rows)):
        row, step = gram[rows[i]], new[i] - a[rows[i]]
        a[rows[i]], shift = new[i], shift + stiffness * sign[rows[i]] * step
        add_multiple(gradient, -step, row)
    add_multiple(gradient, -shift, sign)


@jitable_sums
def _descend(
    factor: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    gradient: Floats,
    ease: Floats,
    keeps_sum: bool,
) -> None:
    """`factor` is the upper Cholesky factor of the Hessian.

    `gradient` and `ones` are kept as solved against its transpose. What rounding adds to the sum is
    taken from each multiplier in proportion to its `ease`, so that long rows are not disturbed.
    """
    place, ones, step = np.arange(len(a)), np.ones(len(a)), np.empty(len(a))
    mean = keeps_sum * dot(gradient, ease) / ease.sum()
    for i in range(len(a)):
        gradient[i] -= mean
    _solve_transposed(factor, gradient)
    _solve_transposed(factor, ones)
    for size in range(len(a), int(keeps_sum), -1):
        if keeps_sum:
            b = dot(gradient[:size], ones) / dot(ones[:size], ones)
            for i in range(size):
                gradient[i] -= b * ones[i]
        for i in range(size - 1, -1, -1):
            step[i] = (gradient[i] - dot(factor[i, i + 1 : size], step[i + 1 :])) / factor[i, i]
        excess = step[:size].sum() / ease[:size].sum() if keeps_sum else 0.0
        fraction, blocked = 1.0, -1
        for i in range(size):
            k = place[i]
            step[i] -= excess * ease[i]
            room = (high[k] if step[i] > 0 else low[k]) - a[k]
            if fraction * abs(step[i]) > abs(room):
                fraction, blocked = room / step[i], i
        for i in range(size):
            k = place[i]
            a[k] = min(max(a[k] + fraction * step[i], low[k]), high[k])
            gradient[i] *= 1 - fraction
        if blocked < 0:
            return
        k = place[blocked]
        a[k] = high[k] if step[blocked] > 0 else low[k]
        _close_up(place[blocked:size])
        _close_up(ease[blocked:size])
        _drop(factor, size, blocked, gradient, ones)


@jitable_sums
def _close_up(entries: Floats) -> None:
    for k in range(len(entries) - 1):
        entries[k] = entries[k + 1]


stands_in_for(_close_up)(lambda entries: np.copyto(entries[:-1], entries[1:]))


@jitable_sums
def _solve_transposed(factor: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        vector[i] /= factor[i, i]
        add_multiple(vector[i + 1 :], -vector[i], factor[i, i + 1 :])


@jitable_sums
def _drop(factor: Floats, size: int, column: int, gradient: Floats, ones: Floats) -> None:
    """Remove a column, and rotate neighbouring rows until the factor is triangular again."""
    for i in range(size):
        _close_up(factor[i, max(column, i - 1) : size])
    for i in range(column, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        length = np.hypot(upper[0], lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        _rotate(upper, lower, cos, sin)
        for z in (gradient, ones):
            z[i], z[i + 1] = cos * z[i] + sin * z[i + 1], cos * z[i + 1] - sin * z[i]


@jitable_sums
def _rotate(upper: Floats, lower: Floats, cos: float, sin: float) -> None:
    for k in range(len(upper)):
        upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]


@stands_in_for(_rotate)
def _plain_rotate(upper: Floats, lower: Floats, cos: float, sin: float) -> None:
    upper[:], lower[:] = cos * upper + sin * lower, cos * lower - sin * upper
