"""Backtests, and tails beyond the sample."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import bpoe
from benchmarks.peers import tails as peers
from benchmarks.problem import SEED, Problem, relative_error

ALPHA, FAR = 0.975, 1 - 1e-6


class Forecasts(NamedTuple):
    """Tables with a series in each column, stored by column as a frame's are."""

    losses: np.ndarray
    profits: np.ndarray
    quantiles: np.ndarray
    means: np.ndarray


def forecasts(size: int) -> Forecasts:
    """Student-t losses of changing volatility, with right forecasts, in series of 2,500 days."""
    rng, shape = np.random.default_rng(SEED), (max(size // 2_500, 1), min(size, 2_500))
    volatility, worst = rng.uniform(0.5, 2, shape).T, bpoe.tail(stats.t(5), alpha=ALPHA)
    losses = volatility * rng.standard_t(5, shape).T
    return Forecasts(losses, -losses, volatility * worst.quantile, volatility * worst.superquantile)


def our_backtest(data: Forecasts) -> Any:
    """The three tests' statistics."""
    result = bpoe.backtest(data.losses, ALPHA, quantile=data.quantiles, superquantile=data.means)
    return [
        test.statistic for test in (result.coverage, result.independence, result.shortfall) if test
    ]


def their_backtest(data: Forecasts) -> Any:
    """The same from the peer, which takes profits."""
    return peers.backtest(data.profits, data.quantiles, data.means, ALPHA)


def hourly(size: int) -> tuple[pd.Series, float]:
    """Lognormal losses, and the threshold that `fit_tail` chooses, which the peer is given."""
    hours = pd.date_range("1900", periods=size, freq="h")
    losses = pd.Series(np.random.default_rng(SEED).lognormal(size=size), hours)
    return losses, bpoe.fit_tail(losses).threshold


def our_quantile(data: tuple[pd.Series, float]) -> Any:
    """The fitted quantile and its interval."""
    fit = bpoe.fit_tail(data[0])
    return fit.quantile(FAR), *bpoe.confidence_interval(fit, alpha=FAR, measure="quantile")


def scipy_quantile(data: tuple[pd.Series, float]) -> float:
    """From scipy's fit, which stops at about four digits."""
    losses, threshold = data[0].to_numpy(), data[1]
    excesses = losses[losses > threshold] - threshold
    law = stats.genpareto(*stats.genpareto.fit(excesses, floc=0))
    return float(threshold + law.isf((1 - FAR) * len(losses) / len(excesses)))


PROBLEMS = [
    *(
        Problem(
            name=f"backtest, {name}",
            data=forecasts,
            size=size,
            ours=our_backtest,
            peers={"vetted": their_backtest},
            target=target,
            error=lambda data, answer: relative_error(answer, their_backtest(data)),
        )
        for name, size, target in (
            ("one series of 250 days", 250, 2),
            ("30 series of 2,500 days", 30 * 2_500, 2),
            ("1,000 series of 2,500 days", 1_000 * 2_500, 20),
        )
    ),
    *(
        Problem(
            name=f"fit_tail, N = {size:,}",
            data=hourly,
            size=size,
            ours=lambda data: bpoe.fit_tail(data[0]).quantile(FAR),
            peers={"scipy genpareto": scipy_quantile},
            target=2,
            error=lambda data, answer: relative_error(answer, scipy_quantile(data)),
            tolerance=1e-3,
        )
        for size in (1_000, 30_000)
    ),
    Problem(
        name="fit_tail with an interval, N = 1e6",
        data=hourly,
        size=10**6,
        ours=our_quantile,
        peers={"pyextremes": lambda data: peers.fitted_quantile(data[0], data[1], FAR)},
        target=10,
        error=lambda data, answer: relative_error(answer[0], scipy_quantile(data)),
        tolerance=1e-3,
    ),
]
