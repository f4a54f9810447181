"""One pass over a series and its forecasts, which gathers all that the tests and scores need."""

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.types import Floats

# The columns of a tally. With L a loss, and v and e its forecast quantile and superquantile:
DAYS, EXCEPTIONS = 0, 1  # the days that count, and those with L > v
RUNS, FIRST, LAST = 2, 3, 4  # the unbroken runs of exceptions; whether each end is an exception
PINBALL, JOINT = 5, 6  # the sums of the scores
SHORTFALL, RATIO = 7, 8  # the sums of [L > v] L / e and of v / e
FAULT = 9  # the first day whose numbers are not allowed, or -1
WEALTH = 10  # from here on, the logarithm of the product of 1 - s + s E for each stake s


@jit
def tally(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, stakes: Floats, out: Floats
) -> None:
    """Fill a row of `out`, which is zero, for each row of `losses`. `means` may have no rows."""
    for row in range(len(losses)):
        forecasts = means[row] if len(means) else quantiles[row, :0]
        out[row, FAULT] = _tally_series(
            losses[row], quantiles[row], forecasts, tail, stakes, out[row]
        )


@jitable
def _tally_series(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, stakes: Floats, out: Floats
) -> int:
    """Return the first faulty day, or -1. A day counts if none of its numbers is missing."""
    days, latest, idle = 0, -2, 0
    spare, ratios, product = 0.0, 0.0, 1.0  # the product of e, whose logarithm is seldom taken
    has_means, wealths = len(means) > 0, np.ones(len(stakes))
    for day in range(len(losses)):
        loss, quantile, mean = losses[day], quantiles[day], means[day] if has_means else 1.0
        room = quantile - loss
        if not (abs(room) < np.inf and 0 < mean < np.inf and (quantile <= mean or not has_means)):
            if loss != loss or quantile != quantile or mean != mean:
                continue
            return day
        ratios += quantile / mean
        product = _times(product, mean, out, JOINT)
        if room >= 0:
            spare, idle = spare + room, idle + int(mean > quantile)  # E is 0, but 0 / 0 counts as 1
        else:
            out[FIRST] += int(days == 0)
            out[RUNS] += int(latest != days - 1)
            latest = days
            _add_exception(loss, quantile, mean, tail, stakes, wealths, out)
        days += 1
    out[DAYS], out[LAST], out[RATIO] = days, int(latest == days - 1), ratios
    out[PINBALL] += tail * spare
    out[JOINT] += ratios + np.log(product)
    for k in range(len(stakes)):
        out[WEALTH + k] += np.log(wealths[k]) + idle * np.log1p(-stakes[k])
    return -1


@jitable
def _add_exception(
    loss: float,
    quantile: float,
    mean: float,
    tail: float,
    stakes: Floats,
    wealths: Floats,
    out: Floats,
) -> None:
    out[EXCEPTIONS] += 1
    out[PINBALL] += (1 - tail) * (loss - quantile)
    out[SHORTFALL] += loss / mean
    out[JOINT] += (loss - quantile) / mean / tail
    payoff = (loss - quantile) / (mean - quantile) / tail if mean > quantile else np.inf
    for k in range(len(stakes)):
        wealths[k] = _times(wealths[k], 1 - stakes[k] + stakes[k] * payoff, out, WEALTH + k)


@jitable
def _times(product: float, factor: float, logs: Floats, place: int) -> float:
    """The new product. One that leaves the safe range goes into ``logs[place]``, and restarts."""
    if 1e-200 < product * factor < 1e200:
        return product * factor
    logs[place] += np.log(product) + np.log(factor)
    return 1.0
