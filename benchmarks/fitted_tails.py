"""`fit_tail`'s threshold and intervals: ``python -m benchmarks.fitted_tails``."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from scipy import special, stats

import bpoe
from benchmarks.coverage import garch


def two_causes(share: float, tail: np.ndarray) -> np.ndarray:
    """Lognormal losses, but the worst `share` are generalised Pareto and far more spread."""
    body = np.exp(-0.5 * special.ndtri(np.maximum(tail, share)))
    return body + 2 * special.boxcox(np.maximum(share / tail, 1), 0.3)


# Each law is the loss that is exceeded with a given probability.
LAWS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": lambda tail: -special.ndtri(tail),
    "exponential": lambda tail: -np.log(tail),
    "lognormal(1)": lambda tail: np.exp(-special.ndtri(tail)),
    "Student-t(4)": lambda tail: -special.stdtrit(4, tail),
    "Pareto(2)": lambda tail: tail**-0.5,
    "another cause for the worst 5%": partial(two_causes, 0.05),
    "another cause for the worst 0.5%": partial(two_causes, 0.005),
}
# The number of losses that each fixed rule leaves above the threshold.
RULES: dict[str, Callable[[int], float]] = {
    "N / 10": lambda size: size / 10,
    "N^(2/3)": lambda size: size ** (2 / 3),
    "4√N": lambda size: 4 * size**0.5,
    "√N": lambda size: size**0.5,
}
CLUSTERED = "GARCH(0.08, 0.90)"  # whose truth is simulated, which the largest size is beyond
SIZES = 250, 2_500, 50_000
REACHES = 10, 1, 0.1  # the points that a sample is expected to have in the tail


def samples(name: str, size: int, trials: int) -> Iterator[np.ndarray]:
    """Seeded samples in descending order. The law is tabulated, which is quicker."""
    rng, logs = np.random.default_rng(size), np.geomspace(1e-9, 30, 20_000)
    table = LAWS[name](np.exp(-logs))
    for _ in range(trials):
        yield np.interp(np.sort(rng.exponential(size=size)), logs, table)[::-1]


def errors(name: str, size: int, trials: int) -> np.ndarray:
    """Each rule's root mean square error in the log of the quantile at ``1 - 0.1 / size``."""
    counts, estimates = [int(rule(size)) for rule in RULES.values()], []
    for losses in samples(name, size, trials):
        fits = (bpoe.fit_tail(losses, threshold=u) for u in [None, *losses[counts]])
        estimates.append([fit.quantile(1 - 0.1 / size) for fit in fits])
    return np.sqrt(np.mean(np.log(estimates / LAWS[name](np.array(0.1 / size))) ** 2, axis=0))


def coverages(name: str, size: int, trials: int) -> np.ndarray:
    """How often the 95% interval holds the superquantile, at each of the `REACHES`."""
    tails, covered = np.array(REACHES) / size, []
    series: Iterable[np.ndarray]
    if name == CLUSTERED:
        series = garch((trials, size), 0.08, 0.9, stats.norm())
        truth = bpoe.superquantile(
            garch((4000, 2500), 0.08, 0.9, stats.norm()), 1 - tails, axis=None
        )
    else:
        nodes, weights = special.roots_laguerre(40)
        series = samples(name, size, trials)
        truth = LAWS[name](np.outer(tails, np.exp(-nodes))) @ weights
    for losses in series:
        low, high = bpoe.confidence_interval(bpoe.fit_tail(losses), alpha=1 - tails)
        covered.append((low <= truth) & (truth <= high))
    return np.mean(covered, axis=0)


def listed(shares: np.ndarray) -> str:
    """Percentages in one cell."""
    return ", ".join(f"{share:.0%}" for share in shares)


def print_row(*cells: str) -> None:
    """One line of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    """Print a table of the rules' errors, and one of the intervals' coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="samples for each cell")
    trials = parser.parse_args().trials
    table = np.array([[errors(name, size, trials) for name in LAWS] for size in SIZES])
    ratios = table / table.min(axis=2, keepdims=True)
    print_row("losses above the threshold", *(f"N = {size:,}" for size in SIZES))
    print_row(*["---"] * (len(SIZES) + 1))
    for rule, rows in zip(["automatic", *RULES], np.moveaxis(ratios, 2, 0), strict=True):
        print_row(rule, *(f"{np.median(row):.2f} ({row.max():.1f})" for row in rows))
    print()
    print_row("law", *(f"N = {size:,}" for size in SIZES))
    print_row(*["---"] * (len(SIZES) + 1))
    for name in LAWS:
        cells = (coverages(name, size, trials) for size in SIZES)
        print_row(name, *map(listed, cells))
    cells = (coverages(CLUSTERED, size, trials) for size in SIZES[:-1])
    print_row(CLUSTERED, *map(listed, cells), "")


if __name__ == "__main__":
    main()
