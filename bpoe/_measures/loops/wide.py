"""Tail means in twice the precision, for those that lie much nearer to zero than their quantile.

`cuts` adds an excess to the quantile, which resolves no less than the quantile's last digit. Where
that would show, the tail's losses are summed again, as pairs of doubles.
"""

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.cuts import SUPERQUANTILE, TAIL_MEAN, Breakpoint, Goal, snapped_mass
from bpoe._core.intrinsics import fma
from bpoe._core.sums import weight_at
from bpoe._core.types import Floats

Wide = tuple[float, float]  # a number, as the sum of a double and a far smaller one
# From a cut up: the weighted sum of the losses, and their weight. Then the weight of all.
Moments = tuple[Wide, Wide, Wide]

ZERO = 0.0, 0.0
NO_MOMENTS = ZERO, ZERO, ZERO
MOST_CANCELLED = 64.0  # times the mean, that a quantile may lie below zero


@jitable
def two_sum(a: float, b: float) -> Wide:
    """A sum, and exactly what its rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@jitable
def plus(a: Wide, b: Wide) -> Wide:
    total, lost = two_sum(a[0], b[0])
    return total, a[1] + (b[1] + lost)


@jitable
def times(a: Wide, b: Wide) -> Wide:
    product = a[0] * b[0]
    return product, fma(a[0], b[0], -product) + (a[0] * b[1] + a[1] * b[0])


@jitable
def joined(a: Moments, b: Moments) -> Moments:
    """The moments of two parts of a sample together."""
    return plus(a[0], b[0]), plus(a[1], b[1]), plus(a[2], b[2])


@jitable
def cancels(goal: Goal, cut: Breakpoint, answer: float) -> bool:
    """Whether the answer is a mean that needs `wide_mean`."""
    if not MOST_CANCELLED * abs(answer) < -cut.value:
        return False
    return goal.measure == SUPERQUANTILE or (goal.measure == TAIL_MEAN and answer != goal.target)


@jit
def moments_from(
    values: Floats, weights: Floats | None, start: int, stop: int, cut: float
) -> Moments:
    """The moments of ``values[start:stop]``, less its NaN."""
    moment, mass, total = NO_MOMENTS
    for i in range(start, stop):
        value, weight = np.float64(values[np.uintp(i)]), weight_at(weights, i)
        counts, is_in = value == value, (value >= cut) & (weight > 0)
        term = value if is_in else 0.0
        if weights is None:
            moment = plus(moment, (term, 0.0))
            mass, total = (mass[0] + is_in, 0.0), (total[0] + counts, 0.0)
        else:
            moment = plus(moment, times((term, 0.0), (weight, 0.0)))
            mass, total = plus(mass, (weight * is_in, 0.0)), plus(total, (weight * counts, 0.0))
    return moment, mass, total


@jit
def wide_mean(goal: Goal, cut: Breakpoint, moments: Moments) -> float:
    """The mean of the goal's tail, right to its own last digits."""
    moment, mass, total = moments
    if goal.measure == SUPERQUANTILE and snapped_mass(goal, cut) != cut.mass:
        wanted = times(two_sum(1.0, -goal.target), total)
        left_out = two_sum(*plus(mass, (-wanted[0], -wanted[1])))
        moment, mass = plus(moment, times(left_out, (-cut.value, 0.0))), wanted
    return (moment[0] + moment[1]) / (mass[0] + mass[1])
