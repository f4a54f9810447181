"""How often `confidence_interval` covers the truth: ``python -m benchmarks.coverage``."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import signal, stats

import bpoe

LAWS = {
    "normal": stats.norm(),
    "lognormal(1)": stats.lognorm(1),
    "Student-t(4)": stats.t(4),
    "Poisson(2)": stats.poisson(2),
    "lognormal(2)": stats.lognorm(2),
    "Pareto(1.5)": stats.pareto(1.5),
}
# The size of a sample and the level: 0.5, 5, 25, 25, 25 and 100 points in the tail.
DESIGNS = [(500, 0.999), (100, 0.95), (100, 0.75), (500, 0.95), (2500, 0.99), (2000, 0.95)]


# GARCH(1,1) by its two coefficients and its shocks, and AR(1) by its coefficient.
PROCESSES: dict[str, Callable[[tuple[int, int]], np.ndarray]] = {
    "GARCH(0.08, 0.90)": lambda shape: garch(shape, 0.08, 0.90, stats.norm()),
    "GARCH(0.08, 0.90), Student-t(6) shocks": lambda shape: garch(shape, 0.08, 0.90, stats.t(6)),
    "GARCH(0.05, 0.94)": lambda shape: garch(shape, 0.05, 0.94, stats.norm()),
    "GARCH(0.10, 0.89)": lambda shape: garch(shape, 0.10, 0.89, stats.norm()),
    "AR(0.5)": lambda shape: autoregressive(shape, 0.5),
    "AR(0.9)": lambda shape: autoregressive(shape, 0.9),
}
DAYS, DAILY_LEVEL, WARM_UP = (1000, 2500), 0.975, 1000
PAIRS: dict[str, Any] = {"superquantile": "bpoe", "quantile": "poe"}


def garch(shape: tuple[int, int], shock: float, memory: float, law: Any) -> np.ndarray:
    """Series of unit variance, one in each row, whose volatility clusters."""
    size, variance = (WARM_UP + shape[1], shape[0]), np.ones(shape[0])
    losses = law.rvs(size=size, random_state=np.random.default_rng(shape)) / law.std()
    for day in losses:
        day *= np.sqrt(variance)
        variance = 1 - shock - memory + shock * day**2 + memory * variance
    return np.ascontiguousarray(losses[WARM_UP:].T)


def autoregressive(shape: tuple[int, int], memory: float) -> np.ndarray:
    """Normal series, one in each row."""
    shocks = np.random.default_rng(shape).normal(size=(shape[0], WARM_UP + shape[1]))
    return signal.lfilter([1], [1, -memory], shocks)[:, WARM_UP:]


def covered(
    samples: np.ndarray, law: Any, alpha: float, measure: Any = "superquantile", **options: Any
) -> tuple[float, float]:
    """The lower coverage of a measure and its inverse, and the former's median relative width.

    The samples are rows. `law` is their distribution, or a far larger sample from it.
    """
    truth, inverse = getattr(bpoe, measure)(law, alpha), PAIRS[measure]
    chance = getattr(bpoe, inverse)(law, truth)
    interval = partial(bpoe.confidence_interval, samples, axis=1, **options)
    low, high = interval(alpha=alpha, measure=measure)
    least, most = interval(threshold=truth, measure=inverse)
    shares = (
        np.mean((low <= truth) & (truth <= high)),
        np.mean((least <= chance) & (chance <= most)),
    )
    return float(min(shares)), float(np.median(high - low) / truth)


def simulate(
    law: Any, size: int, alpha: float, trials: int, measure: str = "superquantile"
) -> tuple[float, float]:
    """`covered` for independent draws."""
    samples = law.rvs(size=(trials, size), random_state=np.random.default_rng(size))
    return covered(samples, law, alpha, measure)


def shifted(size: int, alpha: float, trials: int, measure: str) -> tuple[float, float]:
    """`covered` for a normal law, drawn around its quantile and weighted by likelihood ratios."""
    shift = stats.norm.ppf(alpha)
    draws = np.random.default_rng(size).normal(shift, size=(trials, size))
    ratios = bpoe.LikelihoodRatios(np.exp(shift * (shift / 2 - draws)))
    return covered(draws, stats.norm(), alpha, measure, sample_weight=ratios)


def _table(heads: list[str], rows: Iterable[list[str]]) -> None:
    for row in chain([heads, ["---"] * len(heads)], rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def _cell(result: tuple[float, float]) -> str:
    return f"{100 * result[0]:.1f}% ({result[1]:.2f})"


def _dependent_rows(trials: int) -> Iterator[list[str]]:
    for name, process in PROCESSES.items():
        pooled = process((max(trials, 4000), max(DAYS)))
        law, cells = pooled.ravel(), []
        for days in DAYS:
            samples = pooled[:trials, :days]
            share, width = covered(samples, law, DAILY_LEVEL)
            naive, narrow = covered(samples, law, DAILY_LEVEL, independent=True)
            of_counts = covered(samples, law, DAILY_LEVEL, "quantile")[0]
            cells += [f"{share:.0%} ({width / narrow:.1f}x)", f"{naive:.0%}", f"{of_counts:.0%}"]
        yield [name, *cells]


def main() -> None:
    """Print Markdown tables of the 95% interval's coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="samples for each cell")
    trials = parser.parse_args().trials
    rows = (
        [name, *(_cell(simulate(law, size, alpha, trials)) for size, alpha in DESIGNS)]
        for name, law in LAWS.items()
    )
    _table(["points in the tail", *(f"{n * (1 - a):g} of {n:,}" for n, a in DESIGNS)], rows)
    heads = [head for days in DAYS for head in (f"{days:,} days", "as independent", "quantile")]
    _table(["series", *heads], _dependent_rows(trials))
    sizes = 100, 1000
    rows = ([name, *(_cell(shifted(n, 1 - 1e-5, trials, name)) for n in sizes)] for name in PAIRS)
    _table(["a tail of 1e-5", *(f"{size:,} shifted draws" for size in sizes)], rows)


if __name__ == "__main__":
    main()
