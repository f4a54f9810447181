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
        out[row, FAULT] = -1
        if len(means):
            _weigh(losses[row], quantiles[row], means[row], tail, stakes, out[row])
        also = means[row] if len(means) else quantiles[row]
        _count(losses[row], quantiles[row], also, tail, out[row])


@jitable
def _count(losses: Floats, quantiles: Floats, also: Floats, tail: float, out: Floats) -> None:
    """The quantile's part. A day counts if none of its three numbers is missing."""
    days = exceptions = runs = 0
    pinball, latest = 0.0, -2
    for day in range(len(losses)):
        loss, quantile = losses[day], quantiles[day]
        if loss != loss or quantile != quantile or also[day] != also[day]:
            continue
        if not abs(loss - quantile) < np.inf:
            out[FAULT] = day
            return
        if loss > quantile:
            if days == 0:
                out[FIRST] = 1
            exceptions, runs, latest = exceptions + 1, runs + int(latest != days - 1), days
            pinball += (1 - tail) * (loss - quantile)
        else:
            pinball += tail * (quantile - loss)
        days += 1
    out[DAYS], out[EXCEPTIONS], out[RUNS] = days, exceptions, runs
    out[LAST], out[PINBALL] = int(latest == days - 1), pinball


@jitable
def _weigh(
    losses: Floats, quantiles: Floats, means: Floats, tail: float, stakes: Floats, out: Floats
) -> None:
    """The superquantile's part. The sum of log e is taken from products, which is quicker."""
    ratios = logs = 0.0
    product, lost = 1.0, 0
    for day in range(len(losses)):
        loss, quantile, mean = losses[day], quantiles[day], means[day]
        if loss != loss or quantile != quantile or mean != mean:
            continue
        if not (0 < mean < np.inf and quantile <= mean):
            out[FAULT] = day
            return
        ratios += quantile / mean
        if 1e-200 < product * mean < 1e200:
            product *= mean
        else:
            logs, product = logs + np.log(product) + np.log(mean), 1.0
        if loss > quantile:
            out[SHORTFALL] += loss / mean
            out[JOINT] += (loss - quantile) / mean / tail
            payoff = (loss - quantile) / (mean - quantile) / tail if mean > quantile else np.inf
            for k in range(len(stakes)):
                out[WEALTH + k] += np.log(1 - stakes[k] + stakes[k] * payoff)
        else:
            lost += int(mean > quantile)  # E is 0, but 0 / 0 counts as 1
    out[RATIO] = ratios
    out[JOINT] += ratios + logs + np.log(product)
    for k in range(len(stakes)):
        out[WEALTH + k] += lost * np.log1p(-stakes[k])
