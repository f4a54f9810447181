"""One pass over a series and its forecasts, which gathers all that the tests and scores need."""

import numpy as np

from bpoe._core.compiling import jit, jitable, jitable_sums
from bpoe._core.types import Floats, Integers

# The columns of a tally. With L a loss, and v and e its forecast quantile and superquantile:
DAYS, EXCEPTIONS = 0, 1  # the days that count, and those with L > v
RUNS, FIRST, LAST = 2, 3, 4  # the unbroken runs of exceptions; whether each end is an exception
PINBALL, JOINT = 5, 6  # the sums of the scores
SHORTFALL, RATIO = 7, 8  # the sums of [L > v] L / e and of v / e
FAULT = 9  # the first day whose numbers are not allowed, or -1
IDLE = 10  # the days on which E = [L - v]+ / (p (e - v)) is 0; it counts as 1 if it is 0 / 0
WEALTH = 11  # from here on, the logarithm of the product of 1 - s + s E for each stake s

BLOCK = 512  # days; a product of so many numbers below 2 cannot overflow
FRACTION, BIAS = 52, 1023  # of a double: the bits after its exponent, and the exponent of 1


@jit
def tally(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, stakes: Floats, out: Floats
) -> None:
    """Fill a row of `out`, which is zero, for each row of `losses`. `means` may have no rows."""
    room = np.empty(losses.shape[1], np.int64)
    for row in range(len(losses)):
        loss, quantile, sums = losses[row], quantiles[row], out[row]
        mean = means[row] if len(means) else quantile[:0]
        if len(means):
            are_sound = _add_days(loss, quantile, mean, tail, sums)
        else:
            are_sound = _add_days(loss, quantile, None, tail, sums)
        sums[FAULT] = -1 if are_sound else _first_fault(loss, quantile, mean)
        hits = _find_exceptions(loss, quantile, mean, room)
        _add_runs(loss, quantile, mean, hits, sums)
        _add_exceptions(loss, quantile, mean, tail, hits, sums)
        for k in range(len(stakes) if len(means) else 0):
            lost = sums[IDLE] * np.log1p(-stakes[k])
            sums[WEALTH + k] = lost + _log_wealth(loss, quantile, mean, tail, hits, stakes[k])


@jitable
def _is_sound(loss: float, quantile: float, mean: float, has_means: bool) -> bool:
    is_ordered = (quantile <= mean) | (not has_means)
    return (abs(quantile - loss) < np.inf) & (mean > 0) & (mean < np.inf) & is_ordered


@jitable
def _are_known(loss: float, quantile: float, mean: float) -> bool:
    """A day counts if none of its numbers is missing."""
    return (loss == loss) & (quantile == quantile) & (mean == mean)


@jitable
def _counts(losses: Floats, quantiles: Floats, means: Floats, day: int) -> bool:
    return _are_known(losses[day], quantiles[day], means[day] if len(means) else 1.0)


@jitable
def _first_fault(losses: Floats, quantiles: Floats, means: Floats) -> int:
    for day in range(len(losses)):
        numbers = losses[day], quantiles[day], means[day] if len(means) else 1.0
        if _are_known(*numbers) and not _is_sound(*numbers, len(means) > 0):
            return day
    return -1


@jitable
def _binary(number: float) -> tuple[float, int]:
    """A positive number as a factor in [1, 2) and a power of 2. Unlike `frexp`, it vectorises."""
    is_tiny = number < 1e-300
    bits = np.float64(number * 2.0**64 if is_tiny else number).view(np.int64)
    factor = np.int64(bits & (1 << FRACTION) - 1 | BIAS << FRACTION).view(np.float64)
    return factor, int(bits >> FRACTION) - (BIAS + 64 if is_tiny else BIAS)


@jitable_sums
def _add_days(
    losses: Floats, quantiles: Floats, means: Floats | None, tail: float, out: Floats
) -> bool:
    """Add all but the exceptions' part of the sums, and tell whether every day is allowed."""
    faults = 0
    for first in range(0, len(losses), BLOCK):
        days = idle = twos = 0
        spare, ratios, product = 0.0, 0.0, 1.0
        for day in range(first, min(first + BLOCK, len(losses))):
            loss, quantile = losses[np.uintp(day)], quantiles[np.uintp(day)]
            mean = 1.0 if means is None else means[np.uintp(day)]
            counts = _are_known(loss, quantile, mean)
            faults += int(counts & (not _is_sound(loss, quantile, mean, means is not None)))
            is_covered = counts & (loss <= quantile)
            days, spare = days + int(counts), spare + (quantile - loss if is_covered else 0.0)
            if means is not None:
                factor, power = _binary(mean if counts else 1.0)
                product, twos = product * factor, twos + power
                ratios += quantile / mean if counts else 0.0
                idle += int(is_covered & (mean > quantile))
        out[DAYS], out[IDLE], out[RATIO] = out[DAYS] + days, out[IDLE] + idle, out[RATIO] + ratios
        out[PINBALL] += tail * spare
        out[JOINT] += ratios + (np.log(product) + twos * np.log(2.0))
    return faults == 0


@jitable
def _find_exceptions(losses: Floats, quantiles: Floats, means: Floats, room: Integers) -> Integers:
    """The days that count and have L > v."""
    count = kept = 0
    for day in range(len(losses)):
        room[np.uintp(count)] = day
        count += int(losses[day] > quantiles[day])
    for k in range(count):
        room[kept] = day = room[k]
        kept += int(len(means) == 0 or means[day] == means[day])
    return room[:kept]


@jitable
def _add_runs(
    losses: Floats, quantiles: Floats, means: Floats, hits: Integers, out: Floats
) -> None:
    """Count the exceptions and their runs, which a day that does not count does not break."""
    out[EXCEPTIONS] = len(hits)
    for k in range(len(hits) + 1 if len(hits) else 0):
        day, before = (hits[k] if k < len(hits) else len(losses)) - 1, hits[k - 1] if k else -1
        while day > before and not _counts(losses, quantiles, means, day):
            day -= 1
        if k == len(hits):
            out[LAST] = int(day == before)
        elif k == 0:
            out[FIRST], out[RUNS] = int(day == before), 1
        else:
            out[RUNS] += int(day > before)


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
