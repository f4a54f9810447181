"""Confidence bounds on each measure of one sample."""

from math import frexp, inf, ldexp
from typing import NamedTuple

import numpy as np

from bpoe._core.cuts import LOWER_QUANTILE, POE
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._inputs.ratios import normalised_level
from bpoe._measures.functions import bpoe, poe
from bpoe._measures.loops.band import Confidence, Draws, bound_sample, cut_counts
from bpoe._statistics.dependence import Dependence, variance_factors

LONG = 2**14  # points, from which it pays to sort only the top of a sample


class Series(NamedTuple):
    """One sample's losses, with no NaN, in the order of time."""

    values: Floats
    weights: Floats | None  # positive, on any scale
    size: int  # the number of draws, of which those with a likelihood ratio of 0 have no value
    mass: float | None  # the mean of the weights, if they are likelihood ratios
    dependence: Dependence | None


class Sorted(NamedTuple):
    """A series whose last `depth` losses, if any, are its largest, in order. Then it is a copy."""

    ascending: Floats
    weights: Floats | None  # on the scale where the number of draws divides them
    draws: Draws
    depth: int


def bound(series: Series, goals: Goals, level: Confidence, out: Floats) -> None:
    """Put the lower bounds in ``out[0]`` and the upper ones in ``out[1]``."""
    if goals.name == "alpha" and series.mass is not None:
        normalised_level(goals.targets, series.mass)  # refuses what the measures refuse
    measure = goals.measures[0]
    sample = _sorted(series, goals, level)
    values = sample.ascending
    least = values[0] if sample.depth == len(values) else values.min()
    most = values[-1] if sample.depth else values.max()
    if least == -inf or most == inf:
        raise ValueError(f"losses must be finite, got {least if least == -inf else most}")
    if most > level.max_loss:
        raise ValueError(
            f"max_loss must be at least the largest loss, {most}, got {level.max_loss}"
        )
    if measure == POE:
        out[:] = _bound_poe(series, sample, goals.targets, level)
    elif measure == LOWER_QUANTILE:
        out[:] = _bound_quantile(series, sample, 1 - goals.targets, level)
    else:
        _bound_by_band(series, sample, max(-least, most), goals, level, out)


def _sorted(series: Series, goals: Goals, level: Confidence) -> Sorted:
    size = float(series.size)
    if series.weights is None:
        values, depth = series.values, 0
        if goals.measures[0] != POE:  # which is only a count
            values = values.copy()
            depth = _sort_top(values, goals if series.dependence is None else None)
        return Sorted(values, None, Draws(False, (size, size, size), 1.0), depth)
    order, are_ratios = series.values.argsort(), series.mass is not None
    weights = series.weights[order] * (size * (series.mass or 1) / series.weights.sum())
    divisors = (size, size) if are_ratios else (np.sum(weights**2), np.sum(weights**3))
    worst = weights[-level.fewest :]
    unseen = float(np.sum(worst * (worst / worst.sum())))
    draws = Draws(are_ratios, (size, float(divisors[0]), float(divisors[1])), unseen)
    return Sorted(series.values[order], weights, draws, len(order))


def _sort_top(sample: Floats, goals: Goals | None) -> int:
    """Sort enough of the largest losses to hold every cut that may matter, and say how many."""
    size = len(sample)
    if goals is not None and size >= LONG:
        lowest = goals.targets.min()
        widest = 1 - lowest if goals.name == "alpha" else bpoe(sample, lowest)
        if widest < 0.25:
            depth = int(2 * widest * size + 16 * size**0.5)
            sample.partition(size - depth)
            sample[-depth:].sort()
            if sample[-depth] < sample[-depth // 2]:  # no long tie
                return depth
    sample.sort()
    return size


def _bound_by_band(
    series: Series, sample: Sorted, largest: float, goals: Goals, level: Confidence, out: Floats
) -> None:
    """The superquantile or bPOE, in units that keep the cubes of the losses finite."""
    values, weights, draws, depth = sample
    counts = cut_counts(len(values))
    counts = counts[counts <= depth]
    if weights is not None:  # the same steps by weight, so that no heavy point is passed over
        masses = weights[::-1].cumsum()
        counts = np.union1d(counts, masses.searchsorted(masses[-1] * (counts / len(values))) + 1)
    factors = variance_factors(series.dependence, values[-counts])
    farthest = max(largest, level.max_loss * 2.0**-200 if level.max_loss < inf else 0, 1e-300)
    scale, at_levels = ldexp(1, -frexp(farthest)[1]), goals.name == "alpha"
    values[-depth:] *= scale
    with np.errstate(over="ignore"):
        targets = goals.targets if at_levels else goals.targets * scale
        scaled = level._replace(max_loss=level.max_loss * scale)
        bound_sample(values, weights, draws, counts, factors, targets, at_levels, scaled, out)
        if at_levels:
            out /= scale


def _worth(series: Series, sample: Sorted, cuts: Floats) -> tuple[Floats, Floats]:
    """The POE at each cut, and how many independent, equal draws would give its variance."""
    values, weights, draws, _ = sample
    size, factors = series.size, variance_factors(series.dependence, cuts, of_counts=True)
    if weights is None:
        return poe(values, cuts), size / factors
    above = len(values) - values.searchsorted(cuts, "right")
    share, squares = (np.append(0, np.cumsum(weights[::-1] ** k))[above] / size for k in (1, 2))
    share, rest = np.minimum(share, 1), draws.divisors[1] / size - squares
    if draws.are_ratios:
        variance = squares - share**2
    else:
        variance = (1 - share) ** 2 * squares + share**2 * rest
    is_seen = (share > 0) & (share < 1 - 1e-9) & (variance > 0)
    weight = np.where(share > 0, draws.divisors[1] / size, draws.unseen)
    np.divide(variance, share * (1 - share), out=weight, where=is_seen)
    return share, size / (weight * factors)


def _bound_poe(
    series: Series, sample: Sorted, thresholds: Floats, level: Confidence
) -> tuple[Floats, Floats]:
    """Clopper and Pearson's interval."""
    from scipy.special import betainccinv, betaincinv

    share, size = _worth(series, sample, thresholds)
    hits, misses = share * size, (1 - share) * size
    low = np.fmax(np.where(hits > 0, betaincinv(hits, misses + 1, level.miss), 0), 0)  # not NaN
    high = np.fmin(np.where(misses > 0, betainccinv(hits + 1, misses, level.miss), 1), 1)
    low[thresholds == -inf] = high[thresholds == -inf] = 1.0
    return low, np.where(thresholds < level.max_loss, high, 0.0)


def _bound_quantile(
    series: Series, sample: Sorted, tails: Floats, level: Confidence
) -> tuple[Floats, Floats]:
    """The losses between which the binomial count of those above the true quantile would put it."""
    from scipy.special import bdtrik

    descending, weights = sample.ascending[::-1], sample.weights
    masses, last = None if weights is None else weights[::-1].cumsum(), len(descending) - 1

    def place(share: Floats) -> Floats:
        """That of the least loss which at most this share exceeds."""
        if masses is None:
            return np.fmin(share * series.size, last + 1).astype(np.intp)
        return masses.searchsorted(share * series.size, "right")

    estimates = place(tails).clip(max=last)
    size = _worth(series, sample, descending[estimates])[1]
    with np.errstate(divide="ignore"):
        none = np.exp(size * np.log1p(-tails))  # the chance that no draw exceeds the quantile
    most = np.where(none < 1 - level.miss, bdtrik(1 - level.miss, size, tails) + 1, 0)
    lows = np.maximum(np.where(tails < 1, place(most / size), last + 1), estimates)
    highs = place(np.where(tails < 1, bdtrik(level.miss, size, tails) / size, 1))
    low = np.where(lows > last, -inf, descending[lows.clip(max=last)])
    return low, np.where(
        none <= level.miss, descending[np.minimum(highs, estimates)], level.max_loss
    )
