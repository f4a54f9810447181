"""Confidence bounds on the superquantile and bPOE, from a band around E[max(Z - g, 0)].

Both measures are a minimum over g of a formula in that mean excess, so the same formulas turn the
band into intervals that are each other's inverse. At each g the band comes from the Bayesian
bootstrap with one imagined point added: below the sample for the lower bound, above it for the
upper. For losses of 0 and 1 that is the Clopper-Pearson interval. The bootstrap's first three
moments are known exactly, so nothing is drawn. Dependent losses count as fewer independent ones.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.sums import weight_at
from bpoe._core.types import Floats, Integers

HEAVIEST = 0.9  # the largest extreme-value index that is assumed; at 1 the mean is infinite

Triple = tuple[float, float, float]
# Over the points above a cut: entry [k][j] sums excess ** k * weight ** (j + 1).
Powers = tuple[Triple, Triple, Triple, Triple]
NOTHING = 0.0, 0.0, 0.0


class Confidence(NamedTuple):
    """What a confidence level asks of the band."""

    score: float  # the normal quantile of each side
    miss: float  # the chance allowed to each side
    fewest: int  # points in the thinnest tail from which anything is extrapolated
    max_loss: float  # the greatest possible loss, or inf


class Draws(NamedTuple):
    """What a sample's weights are divided by: themselves, or for likelihood ratios 1 each."""

    are_ratios: bool
    divisors: Triple  # their sum, which is the number of draws, and those of their next two powers
    unseen: float  # the weight of a point beyond the sample


@jitable
def _plus(a: Triple, factor: float, b: Triple) -> Triple:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@jitable_sums
def _joined(
    sums: Powers, points: Floats, weights: Floats | None, start: int, stop: int, cut: float
) -> Powers:
    """The sums with more points."""
    mass, first, second, third = sums
    for i in range(start, stop):
        excess, weight = points[np.uintp(i)] - cut, float(weight_at(weights, i))
        each = weight, weight**2, weight**3
        mass, first = _plus(mass, 1.0, each), _plus(first, excess, each)
        second, third = _plus(second, excess**2, each), _plus(third, excess**3, each)
    return mass, first, second, third


@jitable
def _lowered(sums: Powers, drop: float) -> Powers:
    """The sums once the cut drops."""
    mass, first, second, third = sums
    return (
        mass,
        _plus(first, drop, mass),
        _plus(_plus(second, 2 * drop, first), drop**2, mass),
        _plus(_plus(_plus(third, 3 * drop, second), 3 * drop**2, first), drop**3, mass),
    )


@jitable
def _bound(sums: Powers, draws: Draws, factor: float, imagined: float, score: float) -> float:
    """A quantile of the bootstrapped mean excess, by Wilson and Hilferty's approximation.

    With y a weighted excess and v its divisor, the moments are those of y - mean * v. The imagined
    point has v = 1, and counts as much as the `factor` points that make one independent draw.
    """
    _, first, second, third = sums
    y, yy, yyy = _plus(
        (first[0], second[1], third[2]), factor, (imagined, imagined**2, imagined**3)
    )
    mixed = (first[0], first[0], second[1]) if draws.are_ratios else (first[1], first[2], second[2])
    yv, yvv, yyv = _plus(mixed, factor, (imagined, imagined, imagined**2))
    v, vv, vvv = _plus(draws.divisors, factor, (1.0, 1.0, 1.0))
    mean, size = y / v, v / factor
    variance = (yy - 2 * mean * yv + mean**2 * vv) / (v * (size + 1))
    if not variance > 1e-200:
        return mean
    cubes = yyy - 3 * mean * yyv + 3 * mean**2 * yvv - mean**3 * vvv
    skew = cubes / (3 * v * (size + 1) * (size + 2) * variance * np.sqrt(variance))
    bend = skew * (score - skew)
    return max(mean + np.sqrt(variance) * (score - skew) * (1 + bend + bend**2 / 3), 0.0)


@jitable
def _reach(ascending: Floats, sign: int, level: Confidence) -> float:
    """The mean distance from an extreme to the losses beyond it, under a cautious Pareto fit.

    It is infinite when too few points stand out from the rest. `sign` is 1 for the maximum.
    """
    size = len(ascending)
    inwards = ascending[::-sign]
    count = max(level.fewest, int(2 * np.sqrt(size)))
    while count < size and inwards[count] == inwards[count - 1]:
        count += 1
    while count >= size or (count >= level.fewest and inwards[count] == inwards[count - 1]):
        count -= 1
    if count < level.fewest:
        return np.inf
    mean = spread = 0.0  # the first two L-moments of the excesses
    for rank in range(count):
        excess = sign * (inwards[rank] - inwards[count])
        mean += excess / count
        spread += excess * (count - 1 - 2 * rank) / (count * (count - 1))
    index = 2 - mean / max(spread, 1e-9 * mean) + level.score / (2 * np.sqrt(count))
    index = min(max(index, 0.0), HEAVIEST)
    return mean + index / (1 - index) * sign * (inwards[0] - inwards[count])


@jitable
def _tighten(out: Floats, targets: Floats, at_levels: bool, cut: float, excess: float) -> None:
    """Apply the formula of the superquantile, or of bPOE, at one more cut."""
    for t in range(len(targets)):
        if at_levels:
            out[t] = min(out[t], cut + excess / (1 - targets[t]) if excess > 0 else cut)
        elif cut < targets[t]:
            out[t] = min(out[t], excess / (targets[t] - cut))


@lru_cache(64)
def cut_counts(size: int) -> Integers:
    """The points above cuts an eighth of a standard error apart, which miss a minimum by a hair."""
    steps = np.arange(int(16 * size**0.5) + 2) ** 2 // 256
    return np.append(np.unique(steps[(steps > 0) & (steps < size)]), size)


@jit
def bound_sample(
    ascending: Floats,
    weights: Floats | None,
    draws: Draws,
    counts: Integers,
    factors: Floats,
    targets: Floats,
    at_levels: bool,
    level: Confidence,
    out: Floats,
) -> None:
    """Put lower bounds in ``out[0]`` and upper ones in ``out[1]``. No loss exceeds 1 in size.

    The cuts have `counts` points above them, whose dependence multiplies a variance by `factors`.
    They may stop early if the targets' tails lie well within them, and the rest need no order.
    """
    size, low, high = len(ascending), out[0], out[1]
    out[:] = np.inf if at_levels else 1.0
    is_capped = level.max_loss < np.inf
    top = level.max_loss if is_capped else ascending[-1] + _reach(ascending, 1, level)
    if is_capped:
        _tighten(high, targets, at_levels, top, 0.0)
    sums, count, cut = (NOTHING, NOTHING, NOTHING, NOTHING), 0, ascending[-1]
    least = seen = 0.0  # lower bounds on the mean excess, and on the probability above the cut
    for k in range(len(counts)):
        drop, cut, factor = (
            cut - ascending[size - counts[k]],
            ascending[size - counts[k]],
            factors[k],
        )
        sums = _joined(
            _lowered(sums, drop), ascending, weights, size - counts[k], size - count, cut
        )
        count, excess = counts[k], sums[1][0] / draws.divisors[0]
        # One heavy point makes the moments say less than the points above it had already shown.
        least = min(
            max(_bound(sums, draws, factor, 0.0, -level.score), least + seen * drop), excess
        )
        if weights is not None:
            mass = sums[0], sums[0], sums[0], sums[0]
            seen = max(seen, _bound(mass, draws, factor, 0.0, -level.score))
        _tighten(low, targets, at_levels, cut, least)
        if top < np.inf and (is_capped or count >= level.fewest):
            large = sums[3][2] / sums[2][1] if sums[2][1] > 0 else 0.0  # of the weighted excesses
            most = _bound(sums, draws, factor, max(draws.unseen * (top - cut), large), level.score)
            _tighten(high, targets, at_levels, cut, max(most, excess))
    if count < size:
        return
    drop = np.inf if draws.are_ratios else _reach(ascending, -1, level)
    if drop < np.inf:
        least = _bound(_lowered(sums, drop), draws, factors[-1], 0.0, -level.score)
        _tighten(low, targets, at_levels, cut - drop, least)
    else:
        seen = seen if weights is not None else level.miss ** (factors[-1] / size)
        _allow_any_minimum(low, targets, at_levels, seen)


@jitable
def _allow_any_minimum(low: Floats, targets: Floats, at_levels: bool, seen: float) -> None:
    """Claim nothing of the probability, at most ``1 - seen``, that lies below the sample."""
    for t in range(len(targets)):
        if not at_levels:
            low[t] = min(low[t], seen if targets[t] > -np.inf else 1.0)
        elif 1 - targets[t] > seen:
            low[t] = -np.inf
