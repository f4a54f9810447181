"""Sequential minimal optimisation (Platt, 1998), within a block of the Gram matrix K.

A step raises a[i] and lowers a[j] by ``(g[i] - g[j]) / (K[i, i] + K[j, j] - 2 K[i, j])``, or as far
as their bounds allow. The gradient ``g = p - K a`` is kept up to date, and the pair is chosen by
second-order information (Fan, Chen and Lin, 2005). With no equality, one multiplier moves alone. A
penalty term on the mass adds `stiffness` times the product of two rows' signs to their entry of K.
"""

from typing import Any

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_inline
from bpoe._core.interpreting import stands_in_for
from bpoe._core.types import Floats
from bpoe._solver.dual.box import Box

_INDEX_BITS = (1 << 16) - 1
_FLAT = 1e-14  # the least curvature, over the rows' mean square


def sweep(
    gram: Floats, box: Box, gradient: Floats, stiffness: float, precision: float, keeps_sum: bool
) -> bool:
    """Take steps for about as long as the active set would. Returns whether they were enough."""
    arrays = box.sign, box.low, box.high, box.a, gradient
    return smo_steps(gram, *arrays, stiffness, precision, keeps_sum)


@jit
def smo_steps(
    gram: Floats,
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    gradient: Floats,
    stiffness: float,
    precision: float,
    keeps_sum: bool,
) -> bool:
    """`sweep`, on the arrays of the box."""
    size, free = len(a), 0
    for k in range(size):
        free += (low[k] < a[k]) & (a[k] < high[k])
    steps = int(2 * size + 50 + free**2 * (0.006 * free + 5) / size)
    if keeps_sum:
        return _pair_steps(gram, sign, low, high, a, gradient, stiffness, precision, steps)
    return _single_steps(gram, sign, low, high, a, gradient, stiffness, precision, steps)


@jitable
def _key(value: Any, index: Any) -> Any:
    """Sorts as a non-negative `value` does, and holds `index`: an argmax that vectorises."""
    return (np.float64(value).view(np.int64) & ~_INDEX_BITS) | index


def _top_key(values: Floats) -> int:
    return max(int(_key(values, np.arange(len(values))).max()), 0)


@jitable
def _moved(a: float, low: float, high: float, step: float) -> float:
    """`a` plus `step`, which lands exactly on a bound that it reaches."""
    return high if step >= high - a else low if step <= low - a else a + step


@jitable
def _pair_steps(
    gram: Floats,
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    gradient: Floats,
    stiffness: float,
    precision: float,
    steps: int,
) -> bool:
    """Keep the sum of `a`: raise the row of largest gradient, and lower the one that gains most.

    Returns whether no pair is left whose gradients differ by more than `precision`.
    """
    size = len(a)
    diagonal, rises, falls = np.empty(size), np.empty(size), np.empty(size)
    for k in range(size):
        diagonal[k] = gram[k, k]
        rises[k], falls[k] = 0.0 if a[k] < high[k] else -np.inf, 0.0 if a[k] > low[k] else -np.inf
    flat = _FLAT * diagonal.mean() + 1e-300
    floor, i, j, step = gradient.min(), 0, 0, 0.0
    for _ in range(steps):
        shift = stiffness * step * (sign[i] - sign[j])
        best = _rising(gram[i], gram[j], step, shift, sign, gradient, floor, rises)
        if best == 0 and not gradient[0] + rises[0] >= floor:
            floor, step = gradient.min(), 0.0
            continue
        i = best & _INDEX_BITS
        first, top, own = gram[i], gradient[i], diagonal[i] + 2 * stiffness
        cross = 2 * stiffness * sign[i]
        best, widest = _falling(first, diagonal, own, cross, sign, flat, gradient, top, falls)
        if widest <= _key(precision, _INDEX_BITS):
            return True
        j = (best if best > _INDEX_BITS else widest) & _INDEX_BITS
        floor = gradient[widest & _INDEX_BITS]
        curvature = max((own - cross * sign[j]) + diagonal[j] - 2 * first[j], flat)
        step = min((top - gradient[j]) / curvature, high[i] - a[i], a[j] - low[j])
        for k, change in ((i, step), (j, -step)):
            a[k] = _moved(a[k], low[k], high[k], change)
            rises[k] = 0.0 if a[k] < high[k] else -np.inf
            falls[k] = 0.0 if a[k] > low[k] else -np.inf
    for k in range(size):
        gradient[k] -= step * (gram[i, k] - gram[j, k] + stiffness * (sign[i] - sign[j]) * sign[k])
    return False


@jitable_inline
def _rising(
    first: Floats,
    second: Floats,
    step: float,
    shift: float,
    sign: Floats,
    gradient: Floats,
    floor: float,
    rises: Floats,
) -> int:
    """Take the last step into the gradient. Returns the key of the row to raise next."""
    best = 0
    for k in range(len(gradient)):
        gradient[k] -= step * (first[k] - second[k]) + shift * sign[k]
        best = max(best, _key(gradient[k] - floor + rises[k], k))
    return best


@stands_in_for(_rising)
def _plain_rising(*arguments: Any) -> int:
    first, second, step, shift, sign, gradient, floor, rises = arguments
    gradient -= step * (first - second) + shift * sign
    return _top_key(gradient - floor + rises)


@jitable_inline
def _falling(
    first: Floats,
    diagonal: Floats,
    own: float,
    cross: float,
    sign: Floats,
    flat: float,
    gradient: Floats,
    top: float,
    falls: Floats,
) -> tuple[int, int]:
    """The keys of the row whose fall gains most, and of that whose gradient differs most."""
    best = widest = 0
    for k in range(len(gradient)):
        gain = top - gradient[k] + falls[k]
        gain = gain if gain > 0 else 0.0
        curvature = (own - cross * sign[k]) + diagonal[k] - 2 * first[k]
        best = max(best, _key(gain * gain / (curvature if curvature > flat else flat), k))
        widest = max(widest, _key(gain, k))
    return best, widest


@stands_in_for(_falling)
def _plain_falling(*arguments: Any) -> tuple[int, int]:
    first, diagonal, own, cross, sign, flat, gradient, top, falls = arguments
    gain = np.fmax(top - gradient + falls, 0.0)
    curvature = np.fmax((own - cross * sign) + diagonal - 2 * first, flat)
    return _top_key(gain * gain / curvature), _top_key(gain)


@jitable
def _single_steps(
    gram: Floats,
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    gradient: Floats,
    stiffness: float,
    precision: float,
    steps: int,
) -> bool:
    """With no intercept: move the row of largest violation, until none exceeds `precision`."""
    for _ in range(steps):
        best = 0
        for k in range(len(a)):
            is_movable = ((gradient[k] > 0) & (a[k] < high[k])) | (
                (gradient[k] < 0) & (a[k] > low[k])
            )
            best = max(best, _key(abs(gradient[k]) if is_movable else 0.0, k))
        if best <= _key(precision, _INDEX_BITS):
            return True
        i = best & _INDEX_BITS
        moved = _moved(a[i], low[i], high[i], gradient[i] / max(gram[i, i] + stiffness, 1e-300))
        step, row, a[i] = moved - a[i], gram[i], moved
        shift = stiffness * step * sign[i]
        for k in range(len(a)):
            gradient[k] -= step * row[k] + shift * sign[k]
    return False
