"""Where the tail starts: as low as a generalised Pareto law still fits, from the worst 4 sqrt(N).

``benchmarks/fitted_tails.py`` compares this rule with fixed ones. Those do as well on smooth laws,
but are many times off when the largest losses have a cause of their own.
"""

from collections.abc import Iterator

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._statistics.pareto.law import Pareto
from bpoe._statistics.pareto.likelihood import Likelihood

FEWEST, FEWEST_DISTINCT = 10, 5  # excesses that any fit needs
FEWEST_CHOSEN = 25  # that the rule goes down to
AT_FIRST, AFTER_MISFIT = 1.0, 0.6  # the misfits that reject, at sizes of about 5% and 20%


def automatic_threshold(descending: Floats) -> float:
    """The lowest candidate that the fit does not reject, or else the highest."""
    size = len(descending)
    counts = possible_counts(descending)
    if not counts.size or size < 4 * FEWEST:
        raise ValueError(
            f"losses has too few values to choose a threshold from: that takes {4 * FEWEST}, with "
            f"{FEWEST} of {FEWEST_DISTINCT} different sizes above another, got {size:,} of "
            f"{len(np.unique(descending)):,} sizes"
        )
    for tried, count in enumerate(_candidates(counts, min(size / 4, 4 * size**0.5))):
        threshold = threshold_below(descending, count)
        if _misfit(descending[:count] - threshold) < (AFTER_MISFIT if tried else AT_FIRST):
            break
    return threshold


def possible_counts(descending: Floats) -> Indices:
    """The numbers of excesses that part no tie and are enough for a fit."""
    counts = (np.flatnonzero(descending[:-1] > descending[1:]) + 1)[FEWEST_DISTINCT - 1 :]
    return counts[counts.searchsorted(FEWEST) :]


def threshold_below(descending: Floats, count: int) -> float:
    """Midway from the last of these excesses to the next loss, which suits rounded losses too."""
    above, below = descending[count - 1 : count + 1]
    return float(max(min(above / 2 + below / 2, np.nextafter(above, below)), below))


def _candidates(counts: Indices, most: float) -> Iterator[int]:
    """Each has about half the excesses of the second before it."""
    wanted, last = most, 0
    while not last or wanted >= FEWEST_CHOSEN:
        count = int(counts[max(int(counts.searchsorted(int(wanted), "right")) - 1, 0)])
        if count != last:
            yield count
        wanted, last = wanted / 2**0.5, count


def _misfit(descending: Floats) -> float:
    """Anderson and Darling's statistic, scaled so that its law depends little on the shape."""
    fit, count = Likelihood(descending), len(descending)
    beyond = Pareto(0.0, 1.0, fit.shape, fit.scale).poe(_untied(descending))
    beyond = np.clip(beyond, 1e-12, 1 - 1e-12)
    logs = np.log(beyond) + np.log1p(-beyond[::-1])
    statistic = -count - np.mean(np.arange(1, 2 * count, 2) * logs)
    return float(statistic / (1 - np.clip(fit.shape, -0.5, 0.5) / 2))


def _untied(descending: Floats) -> Floats:
    """Equal excesses, spread evenly over the interval that rounds to them."""
    values, counts = np.unique(descending, return_counts=True)
    edges = np.concatenate([[0], values[:-1] / 2 + values[1:] / 2, values[-1:]])
    spread = np.interp(np.arange(len(descending)) + 0.5, np.append(0, counts.cumsum()), edges)
    return np.where(np.repeat(counts > 1, counts), spread, descending[::-1])[::-1]
