"""Intervals, sensitivities and distributions as one would get them from other tools."""

from typing import Any

import numpy as np
from scipy import optimize, stats
from skfolio import Portfolio, RiskMeasure

from benchmarks.peers import numpy as plain


def bootstrap_interval(losses: np.ndarray, alpha: float) -> Any:
    """The percentile bootstrap of the superquantile, with a tenth of scipy's default resamples."""
    return stats.bootstrap(
        (losses,),
        lambda resamples, axis: plain.superquantile(resamples.T, alpha),
        n_resamples=999,
        batch=100,
        method="percentile",
        rng=0,
    ).confidence_interval


def normal_interval(losses: np.ndarray, alpha: float) -> tuple[float, float]:
    """The asymptotic 95% interval of the superquantile, which covers too little in thin tails."""
    cut = plain.quantile(losses, alpha)
    terms = cut + np.maximum(losses - cut, 0) / (1 - alpha)
    middle, half = terms.mean(), 1.96 * terms.std() / np.sqrt(len(losses))
    return middle - half, middle + half


def contributions(losses: np.ndarray, positions: np.ndarray, alpha: float) -> Any:
    """Euler's shares for a tail of whole scenarios with no ties."""
    count = round((1 - alpha) * len(losses))
    return positions * losses[np.argpartition(losses @ positions, -count)[-count:]].mean(axis=0)


def skfolio_contributions(losses: np.ndarray, positions: np.ndarray, alpha: float) -> Any:
    """skfolio's shares, by finite differences. Negated positions turn the losses into returns."""
    return Portfolio(losses, -positions, cvar_beta=alpha).contribution(RiskMeasure.CVAR)


def bpoe_gradient(losses: np.ndarray, positions: np.ndarray, threshold: float) -> Any:
    """bPOE's gradient where it is smooth."""
    totals = losses @ positions
    order = np.argsort(-totals)
    surplus = np.cumsum(totals[order] - threshold)
    rank = int(np.argmax(surplus < 0))
    buffer = threshold - totals[order[rank]]
    summed = losses[order[:rank]].sum(axis=0) + surplus[rank - 1] / buffer * losses[order[rank]]
    return summed / buffer / len(losses)


def superquantile(law: Any, alpha: float) -> float:
    """A continuous law's conditional expectation, by scipy's quadrature."""
    return float(law.expect(lb=law.ppf(alpha)) / (1 - alpha))


def bpoe(law: Any, threshold: float) -> float:
    """The root of `superquantile`."""
    bracket = 0.5, law.cdf(threshold)
    return 1 - float(optimize.brentq(lambda alpha: superquantile(law, alpha) - threshold, *bracket))


def tail_weights(losses: np.ndarray, alpha: float) -> np.ndarray:
    """The superquantile's gradient in losses that have no ties, by a partition."""
    mass, weights = (1 - alpha) * len(losses), np.zeros(len(losses))
    start, worst = np.split(losses.argpartition(-int(mass) - 1)[-int(mass) - 1 :], [1])
    weights[start], weights[worst] = 1 - int(mass) / mass, 1 / mass
    return weights
