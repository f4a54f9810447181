"""The arithmetic of Newton's method on smoothed hinges.

Within a stage, a row's share of its cap is ``clip(z, 0, 1)``, where z is its share before the stage
plus its residual over the width. Rows far from the kink keep their shares, and the rest are live.
The bound on a norm is no variable here: it is the norm itself.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jit_sums
from bpoe._core.lapack import solve_definite
from bpoe._core.row_loops import add_gram, add_rows, dot, multiply
from bpoe._core.tolerances import LAST_DIGITS
from bpoe._core.types import Floats, Indices, Mask

GOING, DONE, STUCK = range(3)

_NEAR = 2.0  # rows within so many widths of the kink are live
_FLAT = 0.03  # a line search ends when this share of the slope is left
_DAMPING = 1e-13


class Work(NamedTuple):
    """A subproblem, less its matrix, and the iterate. The loops change the arrays in place."""

    constant: Floats
    cap: Floats
    linear: Floats
    quadratic: Floats
    lean: Floats
    """Each row's coefficient on the norm."""
    v: Floats
    share: Floats
    centre: Floats
    """The shares before the stage."""
    residual: Floats
    moved: Floats
    """How far each residual moved between the last two reviews."""
    slope: Floats
    """The sum of the rows, each times its cap and its share."""
    is_curved: Mask
    """The rows whose share is fractional."""
    gram: Floats
    """Of those rows, weighted by their caps."""


class Norm(NamedTuple):
    """``v[d] = norm(hypot(scale * v[:d], blur), order)``. The scale is empty if there is none."""

    scale: Floats
    order: float
    blur: float


class Review(NamedTuple):
    value: float
    gap: float
    """What the shares leave of it."""
    missed: float
    """The part of the gap that is owed to rows which should have been live."""
    crossed: float
    """What the watched rows add on their far sides."""
    mass: float
    """The sum of the multipliers."""


class _Live(NamedTuple):
    """The rows that may change their shares in this stage."""

    rows: Indices
    z: Floats
    residual: Floats
    cap: Floats
    lean: Floats


@jit_sums
def review(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    work: Work,
    width: float,
    watched: Floats,
) -> tuple[float, float, float, float, float]:
    """Refresh every residual, and how far it has moved. Returns a `Review`'s fields."""
    v, cap, share, residual, moved = work.v, work.cap, work.share, work.residual, work.moved
    centre, constant = work.centre, work.constant
    multiply(values, columns, pointers, v, moved)
    value, gap, missed, crossed, mass = work.linear[len(v)], 0.0, 0.0, 0.0, 0.0
    for j in range(len(v)):
        value += (work.linear[j] + work.quadratic[j] * v[j] / 2) * v[j]
    for i in range(len(cap)):
        now = moved[i] + constant[i]
        moved[i], residual[i] = abs(now - residual[i]), now
        value += cap[i] * max(now, 0.0)
        loss = cap[i] * (max(now, 0.0) - share[i] * now)
        gap += loss
        missed += loss * (abs(_clipped(centre[i] + now / width) - share[i]) > 0.01)
        crossed += cap[i] * max(watched[i] * now, 0.0) * abs(share[i] - (watched[i] < 0))
        mass += cap[i] * share[i]
    return value, gap, missed, crossed, mass


@jit
def _clipped(z: float) -> float:
    return min(max(z, 0.0), 1.0)


@jit
def _select(work: Work, width: float) -> _Live:
    """The rows that are near the kink, or have been moving fast."""
    rows, count = np.empty(len(work.cap), np.intp), 0
    for i in range(len(rows)):
        share, residual, reach = work.share[i], work.residual[i], _NEAR * (width + work.moved[i])
        is_near = ((share < 1) | (residual < reach)) & ((share > 0) | (residual > -reach))
        rows[count] = i
        count += is_near | (share != work.centre[i])
    live = _Live(rows[:count], np.empty(count), np.empty(count), np.empty(count), np.empty(count))
    for k, i in enumerate(live.rows):
        live.residual[k] = work.residual[i] * (abs(work.residual[i]) > LAST_DIGITS)
        live.z[k] = work.centre[i] + live.residual[k] / width
        live.cap[k], live.lean[k] = work.cap[i], work.lean[i]
    return live


@jit
def descend(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    work: Work,
    width: float,
    norm: Norm,
    enough: float,
    least: float,
    steps: int,
) -> tuple[int, int]:
    """Take at most so many steps. Returns the stage's status, and how many were taken.

    The stage is done once a step promises only the share `enough` of the gap, or `least`.
    """
    live = _select(work, width)
    gradient, change = np.empty(len(work.v)), np.empty(len(live.rows))
    _adopt(values, columns, pointers, work, live)
    for taken in range(1, steps + 1):
        for j in range(len(gradient)):
            gradient[j] = work.linear[j] + work.quadratic[j] * work.v[j] + work.slope[j]
        step, promise = _direction(work, norm, gradient, width)
        if not 0 <= promise < np.inf:
            return STUCK, taken
        multiply(values, columns, pointers, step, change, live.rows)
        length = _search(work, live, norm, gradient, step, change, width, promise)
        if not length < np.inf:
            return STUCK, taken
        gap = _move(work, live, norm, step, change, width, length)
        is_exact = not _adopt(values, columns, pointers, work, live) and not len(norm.scale)
        if promise <= max(enough * gap, least) or (is_exact and abs(length - 1) < 1e-6):
            return DONE, taken
    return GOING, steps


@jit
def _adopt(
    values: Floats, columns: Indices | None, pointers: Indices | None, work: Work, live: _Live
) -> int:
    """Bring the shares, the slope and the Gram matrix up to `z`. Returns how many rows turned."""
    count = len(live.rows)
    shifted, turned = np.empty(count, np.intp), np.empty(count, np.intp)
    shifts, turns = np.empty(count), np.empty(count)
    n_shifted = n_turned = n_curved = 0
    for k, i in enumerate(live.rows):
        share = _clipped(live.z[k])
        is_curved = (share > 0) & (share < 1)
        shifted[n_shifted], shifts[n_shifted] = i, live.cap[k] * (share - work.share[i])
        turned[n_turned], turns[n_turned] = i, live.cap[k] * (2 * is_curved - 1)
        n_shifted += share != work.share[i]
        n_turned += is_curved != work.is_curved[i]
        n_curved += is_curved
        work.share[i], work.is_curved[i] = share, is_curved
    add_rows(values, columns, pointers, shifts[:n_shifted], work.slope, shifted[:n_shifted])
    count = n_turned
    if n_turned > n_curved:  # starting afresh is quicker, and sheds the rounding errors
        work.gram.fill(0.0)
        count = 0
        for k, i in enumerate(live.rows):
            turned[count], turns[count] = i, live.cap[k]
            count += work.is_curved[i]
    add_gram(values, columns, pointers, turns[:count], work.gram, turned[:count])
    return n_turned


@jit
def _direction(work: Work, norm: Norm, gradient: Floats, width: float) -> tuple[Floats, float]:
    """Newton's step, and the rate at which the objective falls along it."""
    count, at = len(gradient), len(norm.scale)
    hessian, step, normal = np.empty((count, count)), np.empty(count), np.zeros(count)
    damping, stiffness = _DAMPING, 1 / width
    while damping < 1:
        for j in range(count):
            for k in range(j + 1):
                hessian[j, k] = stiffness * work.gram[j, k]
            hessian[j, j] += work.quadratic[j]
            step[j] = -gradient[j]
        if at:
            _substitute(norm, work.v, hessian, step, normal)
        for j in range(count):  # with no curvature in a variable, the line search sets its step
            is_flat = not hessian[j, j] > 0
            hessian[j, j] += damping * hessian[j, j] + is_flat * 1e-6 * stiffness * work.cap[0]
        if solve_definite(hessian, step):
            step[at] += dot(normal, step)
            return step, max(-dot(gradient, step), 0.0)
        damping *= 1e3
    return step, np.inf


@jit
def _substitute(norm: Norm, v: Floats, hessian: Floats, step: Floats, normal: Floats) -> None:
    """Take Newton's system through the chain rule, and fill in the norm's gradient."""
    at, bend, mixed = len(norm.scale), np.empty(len(norm.scale)), np.empty(len(v))
    size, price = measure(norm, v, normal, bend), max(-step[at], 0.0)
    own = (hessian[at, at] - price * (norm.order - 1) / size) / 2
    for j in range(len(v)):
        mixed[j] = hessian[max(j, at), min(j, at)] + own * normal[j]
    for j in range(len(v)):
        for k in range(j + 1):
            hessian[j, k] += normal[j] * mixed[k] + mixed[j] * normal[k]
    for j in range(at):
        hessian[j, j] += price * bend[j]
        step[j] += step[at] * normal[j]
    for j in range(len(v)):
        hessian[max(j, at), min(j, at)] = 0.0
    hessian[at, at], step[at] = 1.0, 0.0


@jit
def measure(norm: Norm, v: Floats, normal: Floats, bend: Floats) -> float:
    """The norm. Fills in its gradient, and its Hessian's diagonal but for the gradient's part."""
    scale, order, blur = norm
    largest, total = blur, 0.0
    for j in range(len(scale)):
        largest = max(largest, abs(scale[j] * v[j]))
    for j in range(len(scale)):
        entry = scale[j] * v[j] / largest
        square = entry**2 + (blur / largest) ** 2
        power = 1.0 if order == 2 else square ** (order / 2 - 1)
        total += power * square
        normal[j] = scale[j] * entry * power
        bend[j] = scale[j] ** 2 * power * (1 + (order - 2) * entry**2 / square) / largest
    size = total ** (1 / order)
    for j in range(len(scale)):
        normal[j] *= size / total
        bend[j] *= size / total
    return largest * size


@jit
def _detour(norm: Norm, v: Floats, step: Floats, length: float) -> tuple[float, float]:
    """By how much the norm exceeds its tangent at this length of the step, and the rate of that."""
    at = len(norm.scale)
    if not at:
        return 0.0, 0.0
    there, normal = np.empty(at), np.empty(at)
    for j in range(at):
        there[j] = v[j] + length * step[j]
    excess = measure(norm, there, normal, np.empty(at)) - v[at] - length * step[at]
    return excess * (excess > 1e-15 * v[at]), dot(normal, step) - step[at]


@jit_sums
def _search(
    work: Work,
    live: _Live,
    norm: Norm,
    gradient: Floats,
    step: Floats,
    change: Floats,
    width: float,
    promise: float,
) -> float:
    """A length at which little of the slope is left; infinite if the objective keeps falling."""
    at, bend, z, cap, lean = len(norm.scale), 0.0, live.z, live.cap, live.lean
    for j in range(len(step)):
        bend += work.quadratic[j] * step[j] ** 2
    low, high, falling, rising, length = 0.0, np.inf, -promise, np.inf, 1.0
    for trial in range(60):
        excess, rate = _detour(norm, work.v, step, length)
        along, across = length / width, excess / width
        slope = length * bend - promise + work.quadratic[at] * excess * step[at]
        price = gradient[at] + work.quadratic[at] * (length * step[at] + excess)
        curvature = 0.0
        for k in range(len(z)):
            moved = z[k] + along * change[k] + across * lean[k]
            shift = cap[k] * (_clipped(moved) - _clipped(z[k]))
            slope += shift * change[k]
            price += shift * lean[k]
            curvature += cap[k] * change[k] ** 2 * ((moved > 0) & (moved < 1))
        slope += price * rate
        if abs(slope) <= _FLAT * promise or length * promise < 1e-30:
            return length
        if slope < 0:
            low, falling = length, slope
        else:
            high, rising = length, slope
        estimate = length - slope / (bend + curvature / width + max(price * rate, 0.0) / length)
        if high == np.inf:
            estimate = min(max(estimate, 1.1 * length), 10 * length)
        elif not low < estimate < high:
            estimate = low + (high - low) * min(max(falling / (falling - rising), 0.1), 0.9)
        length = (low + high) / 2 if trial % 4 == 3 and high < np.inf else estimate
    return low if high < np.inf else np.inf


@jit_sums
def _move(
    work: Work, live: _Live, norm: Norm, step: Floats, change: Floats, width: float, length: float
) -> float:
    """Returns the gap that the live rows' new shares leave."""
    excess, gap, stiffness = _detour(norm, work.v, step, length)[0], 0.0, 1 / width
    for j in range(len(step)):
        work.v[j] += length * step[j]
    work.v[len(norm.scale)] += excess
    z, residual, cap, lean = live.z, live.residual, live.cap, live.lean
    for k in range(len(z)):
        moved = length * change[k] + excess * lean[k]
        z[k] += stiffness * moved
        residual[k] += moved
        gap += cap[k] * (max(residual[k], 0.0) - _clipped(z[k]) * residual[k])
    return gap
