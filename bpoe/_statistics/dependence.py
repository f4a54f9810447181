"""How much serial dependence multiplies the variance of a tail's measures.

Two bounded scores, a loss's distance from the median and the size of that distance, say whether a
series is dependent and over how many rows. A tail's factor is then the variance ratio of its own
terms. A sample that missed the rare bursts of volatility understates that ratio just when it
understates the tail, so the ratio of the sizes, which is steadier, is a floor under it.
"""

from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.numbers import for_loop
from bpoe._measures.functions import poe, quantile
from bpoe._measures.loops.clustering import CLIPPED, EXCEEDS, EXCESS, SIZE, variance_ratios

SHORTEST = 32  # rows, in which dependence can be seen
BLOCKS = 4096  # into which a longer series is summed
RUNS = 7  # the longest run is at most this part of the series
SIGNIFICANT = 2.7  # standard errors; about 3% of independent samples pass it at some length of run
HIGHEST_FLOOR = 5.0  # chosen with benchmarks/coverage.py
FEWEST = 15  # points in the thinnest tail whose ratio is taken


class Dependence(NamedTuple):
    """A dependent series, and what its scores showed."""

    series: Floats
    run: int  # which of the lengths of run spans the dependence
    floor: float
    scale: float  # brings the bulk of the losses within 1 of their median


def dependence_of(series: Floats) -> Dependence | None:
    """None if a series, in the order of time and with no NaN, shows none or has been sorted."""
    if len(series) < SHORTEST:
        return None
    series = for_loop(series)
    median, scale = _centre_and_scale(series)
    ratios = np.array([_ratios(series, term, median, scale) for term in (CLIPPED, SIZE)])
    errors, critical = _null_law(len(series))
    if not (ratios > critical).any() or _is_sorted(series) or _is_sorted(abs(series)):
        return None
    # Lepski's rule: the shortest run that no other surely exceeds. One more allows for slow decay.
    assured = (ratios / (1 + SIGNIFICANT * errors)).max(axis=1)
    runs = np.minimum((ratios >= assured[:, None]).argmax(axis=1) + 1, len(errors) - 1)
    floor = min(max(ratios[1, runs[1]], 1), HIGHEST_FLOOR)
    return Dependence(series, runs[assured.argmax()], floor, scale)


def variance_factors(found: Dependence | None, cuts: Floats, *, of_counts: bool = False) -> Floats:
    """At least 1: the factor on the variance of the mean excess, or the count, above each cut."""
    if found is None:
        return np.ones(len(cuts))
    series, term = found.series, EXCEEDS if of_counts else EXCESS
    thin = 0.25 ** np.arange(1, max(int(log(len(series) / FEWEST, 4)), 1) + 1)
    knots = np.unique(quantile(series, np.concatenate([thin, [0.5], 1 - thin])))
    most = series.max()
    knots = knots[knots < most] if knots[0] < most else series.min(keepdims=True)
    ratios = [_ratios(series, term, knot, found.scale)[found.run] for knot in knots]
    # Volatility moves the tails, but neither the median nor the mean.
    shares = poe(series, knots)
    in_tail = (1 - 2 * (shares if of_counts else np.minimum(shares, 0.5))) ** 2
    factors = np.maximum(ratios, 1 + in_tail * (found.floor - 1))
    return np.interp(cuts, knots, factors).clip(1, factors.max())  # a slope can overflow


def score_factor(found: Dependence, scores: Floats) -> float:
    """Like `variance_factors`, for the mean of a score that each row has, of a size near 1."""
    return max(_ratios(for_loop(scores), EXCESS, scores.min(), 1.0)[found.run], found.floor)


def _centre_and_scale(series: Floats) -> tuple[float, float]:
    """The median of some of the losses, and what brings 98% of them within 1 of it."""
    some = np.sort(series[:: len(series) // 512 or 1])
    outer = len(some) // 100
    low, median, high = some[[outer, len(some) // 2, -1 - outer]].tolist()
    reach = max(high - median, median - low) or float(series.max()) - float(series.min())
    return median, 1 / min(max(reach, 1e-300), 1e300)


def _blocks(length: int) -> tuple[int, int]:
    """The rows in a block, and the number of lengths of run."""
    block = -(-length // BLOCKS)
    return block, (length // block // RUNS).bit_length()


def _ratios(series: Floats, term: int, cut: float, scale: float) -> Floats:
    block, runs = _blocks(len(series))
    out = np.empty(runs)
    variance_ratios(series, block, term, cut, scale, out)
    return out


@lru_cache(64)
def _null_law(length: int) -> tuple[Floats, Floats]:
    """Each ratio's standard error under independence (Lo and MacKinlay), and its critical value."""
    block, runs = _blocks(length)
    spans = 2.0 ** np.arange(runs)
    errors = np.sqrt(2 * (block * (2 * spans**2 + 1) / (3 * spans) - 1) / length)
    critical = (1 + errors / 3 * (SIGNIFICANT - errors / 3)) ** 3  # Wilson and Hilferty
    return errors, np.where(errors > 0, critical, np.inf)


def _is_sorted(series: Floats) -> bool:
    return bool((series[1:] >= series[:-1]).all() or (series[1:] <= series[:-1]).all())
