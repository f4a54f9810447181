"""The statistics and p-values of the tests, for many series at once.

A year at level 0.99 expects 2.5 exceptions, far too few for the usual chi-squared limits, so each
p-value is summed over the counts that could have occurred.
"""

from functools import lru_cache
from math import erfc

import numpy as np
from scipy import special

from bpoe._core.compiling import jit, jitable
from bpoe._core.threads import thread_map
from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Integers

AMBER, RED = 0.95, 0.9999  # the cumulative probabilities at which Basel's zones begin
ZONES = "green", "amber", "red"
NOTHING = 1e-17  # of a sum of probabilities
CLOSE = 1e-6  # the same, for a p-value that is approximate anyway
TASK = 128  # series for one thread at a time


def zones(days: Integers, exceptions: Integers, tail: float) -> Integers:
    """Indices into `ZONES`. No exception is green, however likely that is in a few days."""
    at_most = special.bdtr(exceptions, days, tail)
    return np.searchsorted([AMBER, RED], at_most, side="right") * (exceptions > 0)


def coverage(days: Integers, exceptions: Integers, tail: float) -> tuple[Floats, Floats]:
    """Kupiec's likelihood ratio, and the binomial probability of one as large."""
    statistic, far = np.empty(len(days)), np.empty_like(days)
    _coverage(days, exceptions, tail, statistic, far)
    low, high = np.minimum(exceptions, far), np.maximum(exceptions, far)
    below = np.where(low < 0, 0, special.bdtr(np.maximum(low, 0), days, tail))
    return statistic, np.minimum(below + special.bdtrc(high - 1, days, tail), 1)


@jitable
def _kupiec_ratio(days: int, count: int, tail: float) -> float:
    ratio = 0.0
    for seen, expected in (count, days * tail), (days - count, days - days * tail):
        ratio += (seen * np.log(seen / expected) if seen else 0.0) - seen + expected
    return 2 * ratio


@jit
def _coverage(
    days: Integers, exceptions: Integers, tail: float, statistics: Floats, opposite: Integers
) -> None:
    """Bisect for the nearest count on the other side of the mean that is as extreme."""
    for row in range(len(days)):
        total, is_high = days[row], exceptions[row] > days[row] * tail
        statistics[row] = max(_kupiec_ratio(total, exceptions[row], tail), 0.0)
        near, far = int(total * tail) + int(is_high), -1 if is_high else total + 1
        while abs(far - near) > 1:
            middle = (near + far) // 2
            if _kupiec_ratio(total, middle, tail) >= statistics[row] - SUM_ROUNDING * total:
                far = middle
            else:
                near = middle
        opposite[row] = far


def log_factorials(most: int) -> Floats:
    """log n! for each n up to `most`."""
    return special.gammaln(np.arange(1.0, most + 2))


def independence(patterns: Integers, factorials: Floats) -> tuple[Floats, Floats]:
    """Christoffersen's likelihood ratio, and the share of the days' orders that give one as large.

    A pattern is the days, the exceptions, their runs, and whether each end is an exception.
    """
    counts, out = np.arange(len(factorials), dtype=np.float64), np.empty((2, len(patterns)))
    _independence(patterns, factorials, special.xlogy(counts, counts), out)
    return out[0], out[1]


@jitable
def _log_choose(total: int, chosen: int, factorials: Floats) -> float:
    return factorials[total] - factorials[chosen] - factorials[total - chosen]


@jitable
def _markov_ratio(days: int, hits: int, runs: int, first: int, last: int, n_log_n: Floats) -> float:
    """The G statistic of the table that counts each day's state by that of the day before."""
    stays, enters, leaves = hits - runs, runs - first, runs - last
    rests = days - 1 - stays - enters - leaves
    cells = n_log_n[stays] + n_log_n[enters] + n_log_n[leaves] + n_log_n[rests]
    before = n_log_n[stays + leaves] + n_log_n[rests + enters]
    after = n_log_n[stays + enters] + n_log_n[rests + leaves]
    return max(2 * (cells - before - after + n_log_n[days - 1]), 0.0)


@jit
def _independence(patterns: Integers, factorials: Floats, n_log_n: Floats, out: Floats) -> None:
    for row in range(len(patterns)):
        days, hits, runs, first, last = patterns[row]
        if hits == 0 or hits == days:
            out[0, row], out[1, row] = 0.0, 1.0
            continue
        out[0, row] = _markov_ratio(days, hits, runs, first, last, n_log_n)
        least = out[0, row] - 8 * SUM_ROUNDING * n_log_n[days]
        out[1, row] = _share_of_orders(days, hits, least, factorials, n_log_n)


@jitable
def _share_of_orders(
    days: int, hits: int, least: float, factorials: Floats, table: Floats
) -> float:
    """There are C(n - 1, r - 1) ways to part n days of one kind into r runs."""
    share, orders = 0.0, _log_choose(days, hits, factorials)
    for runs in range(min(hits, days - hits + 1), 0, -1):
        ways, added = _log_choose(hits - 1, runs - 1, factorials) - orders, 0.0
        for ends in range(4):
            first, last = ends // 2, ends % 2
            gaps = runs + 1 - first - last
            is_possible = 1 <= gaps <= days - hits
            if is_possible and _markov_ratio(days, hits, runs, first, last, table) >= least:
                added += np.exp(ways + _log_choose(days - hits - 1, gaps - 1, factorials))
        share += added
        if 0 < added < NOTHING * share and runs * days < hits * (days - hits):  # past the mode
            break
    return min(share, 1.0)


def shortfall(
    days: Integers, sums: Floats, ratios: Floats, tail: float, factorials: Floats
) -> tuple[Floats, Floats]:
    """Acerbi and Szekely's Z2 from the sums of [L > v] L / e, and the probability of one as low.

    If the forecasts are right, each exception adds r + (1 - r) W to the sum, with r the `ratios`
    v / e and W of mean 1. W is given the variance that it has under the Student law with that r.
    """
    variances, out = np.interp(ratios, *_student_tails(tail)), np.empty(len(days))

    def run(start: int) -> None:
        at = slice(start, start + TASK)
        _shortfall(days[at], sums[at], ratios[at], variances[at], tail, factorials, out[at])

    thread_map(run, range(0, len(days), TASK))
    return 1 - sums / (days * tail), out


@lru_cache(16)
def _student_tails(tail: float) -> tuple[Floats, Floats]:
    """v / e, which rises, and the variance of W, from 3 degrees of freedom to a normal law."""
    freedom, tail = 1 / np.linspace(1 / 3, 1e-4, 24), min(tail, 0.4)
    cut = -special.stdtrit(freedom, tail)
    peak = special.poch(freedom / 2, 0.5) * np.sqrt(freedom / np.pi) / (freedom - 1)
    mean = peak * (1 + cut**2 / freedom) ** ((1 - freedom) / 2) / tail
    square = ((freedom - 1) * cut * mean + freedom) / (freedom - 2)
    return cut / mean, (square - mean**2) / (mean - cut) ** 2


@jit
def _shortfall(
    days: Integers,
    sums: Floats,
    ratios: Floats,
    variances: Floats,
    tail: float,
    factorials: Floats,
    out: Floats,
) -> None:
    """Sum over the binomial count, taking the sum of that many W as lognormal."""
    for row in range(len(days)):
        total, ratio = days[row], ratios[row]
        expected, odds, none = total * tail, tail / (1 - tail), total * np.log1p(-tail)
        reach = 5 * np.sqrt(expected * (1 - tail))
        chance = np.exp(none) if sums[row] <= 0 else 0.0
        first = max(int(expected - reach), 1)
        mass = np.exp(_log_choose(total, first - 1, factorials) + (first - 1) * np.log(odds) + none)
        for count in range(first, total + 1):
            mass *= odds * (total - count + 1) / count
            if count > expected and mass < max(CLOSE * chance, NOTHING):
                break
            lacking = sums[row] / count - ratio
            if lacking <= 0:
                chance += mass
            elif ratio < 1:
                spread = np.log1p(variances[row] / count)
                score = (np.log(lacking / (1 - ratio)) + spread / 2) / np.sqrt(2 * spread)
                chance += mass * erfc(score) / 2
        out[row] = min(chance, 1.0) if sums[row] != 0 or ratio < 0 else 1.0


def stakes(tail: float) -> Floats:
    """The shares of wealth bet a day. If exceptions are c times too common, (c - 1) p is best."""
    return np.minimum(tail * 2.0 ** np.arange(-2, 2), 0.5)


def e_value(log_wealths: Floats) -> Floats:
    """The mean wealth over the `stakes`: that of betting their mean, weighted by wealth so far."""
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(log_wealths).mean(axis=1)
