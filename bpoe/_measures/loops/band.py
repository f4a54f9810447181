"""Confidence bounds on the superquantile and bPOE, from a band around E[max(Z - g, 0)].

Both measures are a minimum over g of a formula in that mean excess, so the same formulas turn the
band into intervals that are each other's inverse. At each g the band comes from the Bayesian
bootstrap with one imagined point added: below the sample for the lower bound, above it for the
upper. For losses of 0 and 1 that is the Clopper-Pearson interval. The bootstrap's first three
moments are known exactly, so nothing is drawn.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.types import Floats

HEAVIEST = 0.9  # the largest extreme-value index that is assumed; at 1 the mean is infinite

Powers = tuple[float, float, float]  # the sums of the excesses, their squares and their cubes


class Confidence(NamedTuple):
    """What a confidence level asks of the band."""

    score: float  # the normal quantile of each side
    miss: float  # the chance allowed to each side
    fewest: int  # points in the thinnest tail from which anything is extrapolated
    max_loss: float  # the greatest possible loss, or inf


@jitable_sums
def _powers(points: Floats, cut: float) -> Powers:
    first = second = third = 0.0
    for i in range(len(points)):
        excess = points[i] - cut
        first, second, third = first + excess, second + excess**2, third + excess**3
    return first, second, third


@jitable
def _lowered(sums: Powers, count: int, drop: float, joining: Powers) -> Powers:
    """The sums once the cut under `count` points drops, and more points join."""
    first, second, third = sums
    return (
        joining[0] + first + drop * count,
        joining[1] + second + drop * (2 * first + drop * count),
        joining[2] + third + drop * (3 * second + drop * (3 * first + drop * count)),
    )


@jitable
def _bound(sums: Powers, size: int, imagined: float, score: float) -> float:
    """A quantile of the bootstrapped mean excess, by Wilson and Hilferty's approximation."""
    mean = (sums[0] + imagined) / (size + 1)
    square, cube = (sums[1] + imagined**2) / (size + 1), (sums[2] + imagined**3) / (size + 1)
    variance = (square - mean**2) / (size + 2)
    if not variance > 1e-200:
        return mean
    third = 2 * (cube - 3 * mean * square + 2 * mean**3) / ((size + 2) * (size + 3))
    skew = third / (6 * variance * np.sqrt(variance))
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


@jit
def bound_sample(
    ascending: Floats, depth: int, targets: Floats, at_levels: bool, level: Confidence, out: Floats
) -> None:
    """Put lower bounds in ``out[0]`` and upper ones in ``out[1]``. No loss exceeds 1 in size.

    Only the last `depth` losses need be in order, if the targets' tails lie well within them.
    Cuts are an eighth of a standard error apart, which leaves a minimum within a hair of exact.
    """
    size, low, high = len(ascending), out[0], out[1]
    out[:] = np.inf if at_levels else 1.0
    is_capped = level.max_loss < np.inf
    top = level.max_loss if is_capped else ascending[-1] + _reach(ascending, 1, level)
    if is_capped:
        _tighten(high, targets, at_levels, top, 0.0)
    sums, count, cut = (0.0, 0.0, 0.0), 0, ascending[-1]
    while count < size:
        more = min(count + 1 + int(np.sqrt(count) / 8), size)
        if more > depth:
            return
        lower = ascending[size - more]
        joining = _powers(ascending[size - more : size - count], lower)
        sums, count, cut = _lowered(sums, count, cut - lower, joining), more, lower
        excess = sums[0] / size
        _tighten(low, targets, at_levels, cut, min(_bound(sums, size, 0.0, -level.score), excess))
        if top < np.inf and (is_capped or count >= level.fewest):
            most = max(_bound(sums, size, top - cut, level.score), excess)
            _tighten(high, targets, at_levels, cut, most)
    drop = _reach(ascending, -1, level)
    if drop < np.inf:
        sums = _lowered(sums, size, drop, (0.0, 0.0, 0.0))
        _tighten(low, targets, at_levels, cut - drop, _bound(sums, size, 0.0, -level.score))
    else:
        _allow_any_minimum(low, targets, at_levels, level.miss ** (1 / size))


@jitable
def _allow_any_minimum(low: Floats, targets: Floats, at_levels: bool, seen: float) -> None:
    """Claim nothing of the probability, at most ``1 - seen``, that lies below the sample."""
    for t in range(len(targets)):
        if not at_levels:
            low[t] = min(low[t], seen if targets[t] > -np.inf else 1.0)
        elif 1 - targets[t] > seen:
            low[t] = -np.inf
