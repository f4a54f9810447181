"""One pass over a series and its forecasts, which gathers all that the tests and scores need."""

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.types import Floats, Integers

# The columns of a tally. With L a loss, and v and e its forecast quantile and superquantile:
DAYS, EXCEPTIONS = 0, 1  # the days that count, and those with L > v
RUNS, FIRST, LAST = 2, 3, 4  # the unbroken runs of exceptions; whether each end is an exception
PINBALL, JOINT = 5, 6  # the sums of the scores
SHORTFALL, RATIO = 7, 8  # the sums of [L > v] L / e and of v / e
FAULT = 9  # the first day whose numbers are not allowed, or -1
IDLE = 10  # the days on which E = [L - v]+ / (p (e - v)) is 0; it counts as 1 if it is 0 / 0
WEALTH = 11  # from here on, the logarithm of the product of 1 - s + s E for each stake s


@jit
def tally(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, stakes: Floats, out: Floats
) -> None:
    """Fill a row of `out`, which is zero, for each row of `losses`. `means` may have no rows."""
    room = np.empty(losses.shape[1], np.int64)
    for row in range(len(losses)):
        loss, quantile, sums = losses[row], quantiles[row], out[row]
        mean = means[row] if len(means) else quantile[:0]
        sums[FAULT] = _tally_series(loss, quantile, mean, tail, room, sums)
        hits = room[: int(sums[EXCEPTIONS])]
        _add_exceptions(loss, quantile, mean, tail, hits, sums)
        for k in range(len(stakes) if len(means) else 0):
            lost = sums[IDLE] * np.log1p(-stakes[k])
            sums[WEALTH + k] = lost + _log_wealth(loss, quantile, mean, tail, hits, stakes[k])


@jitable
def _tally_series(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, hits: Integers, out: Floats
) -> int:
    """Return the first faulty day, or -1. A day counts if none of its numbers is missing.

    Each exception's day goes into `hits`. `out` gets all but their part of the sums.
    """
    days = count = runs = idle = 0
    latest, has_means = -2, len(means) > 0
    spare, ratios, product, logs = 0.0, 0.0, 1.0, 0.0
    for day in range(len(losses)):
        loss, quantile, mean = losses[day], quantiles[day], means[day] if has_means else 1.0
        room = quantile - loss
        if not (abs(room) < np.inf and 0 < mean < np.inf and (quantile <= mean or not has_means)):
            if loss != loss or quantile != quantile or mean != mean:
                continue
            return day
        ratios += quantile / mean
        product, logs = _times(product, logs, mean)
        if room >= 0:
            spare, idle = spare + room, idle + int(mean > quantile)
        else:
            out[FIRST] += int(days == 0)
            hits[count] = day
            count, runs, latest = count + 1, runs + int(latest != days - 1), days
        days += 1
    out[DAYS], out[EXCEPTIONS], out[RUNS], out[LAST] = days, count, runs, int(latest == days - 1)
    out[PINBALL], out[JOINT] = tail * spare, ratios + logs + np.log(product)
    out[RATIO], out[IDLE] = ratios, idle
    return -1


@jitable
def _add_exceptions(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, hits: Integers, out: Floats
) -> None:
    for day in hits:
        out[PINBALL] += (1 - tail) * (losses[day] - quantiles[day])
        if len(means):
            out[SHORTFALL] += losses[day] / means[day]
            out[JOINT] += (losses[day] - quantiles[day]) / means[day] / tail


@jitable
def _log_wealth(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, hits: Integers, stake: float
) -> float:
    """What betting `stake` wins on the exceptions."""
    product, logs = 1.0, 0.0
    for day in hits:
        excess, buffer = losses[day] - quantiles[day], means[day] - quantiles[day]
        payoff = excess / buffer if buffer > 0 else np.inf
        product, logs = _times(product, logs, 1 - stake + stake / tail * payoff)
    return logs + np.log(product)


@jitable
def _times(product: float, logs: float, factor: float) -> tuple[float, float]:
    """A number held as ``product * exp(logs)``, times a factor. A logarithm is seldom needed."""
    if 1e-200 < product * factor < 1e200:
        return product * factor, logs
    return 1.0, logs + np.log(product) + np.log(factor)
