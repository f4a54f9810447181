"""Intervals, sensitivities, buffered AUC and distributions."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

import bpoe
from benchmarks.peers import statistics as plain
from benchmarks.problem import SEED, Problem, relative_error

ALPHA = 0.95


class Book(NamedTuple):
    """Scenarios of 50 positions, and a threshold at which bPOE is about 1 - ALPHA."""

    losses: np.ndarray
    positions: np.ndarray
    threshold: float


def book(size: int) -> Book:
    """Seeded Student-t losses."""
    rng = np.random.default_rng(SEED)
    positions = rng.dirichlet(np.ones(50))
    return Book(rng.standard_t(5, (size, 50)), positions, 2.7 * float(np.linalg.norm(positions)))


def scored(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and scores with an AUC of about 0.92."""
    rng = np.random.default_rng(SEED)
    y = rng.integers(2, size=size)
    return y, rng.normal(size=size) + 2 * y


def lognormal(size: int) -> np.ndarray:
    """Seeded losses."""
    return np.random.default_rng(SEED).lognormal(size=size)


def contributions_row(size: int, name: str, peer: Any, target: float = 2) -> Problem:
    """Euler's shares of a `Book`, beside one peer."""
    return Problem(
        name=f"contributions, {size:,} x 50",
        data=book,
        size=size,
        ours=lambda b: bpoe.contributions(b.losses, b.positions, ALPHA),
        peers={name: lambda b: peer(b.losses, b.positions, ALPHA)},
        target=target,
        error=lambda b, answer: relative_error(answer, plain.contributions(b[0], b[1], ALPHA)),
    )


def sample_rows(size: int) -> list[Problem]:
    """Tail weights, the intervals that rest on a count, and likelihood ratios."""
    row = partial(Problem, data=lognormal, size=size, target=2)
    interval = partial(bpoe.confidence_interval, independent=True)  # as scipy's are
    return [
        row(
            name=f"tail weights, N = {size:,}",
            ours=lambda x: bpoe.tail_weights(x, alpha=ALPHA),
            peers={"numpy argpartition": lambda x: plain.tail_weights(x, ALPHA)},
            error=lambda x, weights: relative_error(weights, plain.tail_weights(x, ALPHA)),
        ),
        row(
            name=f"confidence interval of the quantile, N = {size:,}",
            ours=lambda x: interval(x, alpha=ALPHA, measure="quantile"),
            baselines={
                "scipy quantile_test": lambda x: stats.quantile_test(
                    x, p=ALPHA
                ).confidence_interval()
            },
        ),
        row(
            name=f"confidence interval of POE, N = {size:,}",
            ours=lambda x: interval(x, threshold=5, measure="poe"),
            baselines={
                "scipy binomtest": lambda x: stats.binomtest(
                    np.count_nonzero(x > 5), len(x)
                ).proportion_ci()
            },
        ),
        row(
            name=f"superquantile under likelihood ratios, N = {size:,}",
            ours=lambda x: bpoe.cvar(x, ALPHA, sample_weight=bpoe.LikelihoodRatios(x[::-1])),
            baselines={"our plain weights": lambda x: bpoe.cvar(x, ALPHA, sample_weight=x[::-1])},
            target=1 / 2,
        ),
    ]


def law_rows(name: str, law: Any) -> list[Problem]:
    """A distribution's superquantile and bPOE, beside scipy's quadrature."""
    return [
        Problem(
            name=f"superquantile of a distribution, {name}",
            data=lambda size: ALPHA,
            size=1,
            ours=lambda alpha: bpoe.superquantile(law, alpha),
            peers={"scipy expect": lambda alpha: plain.superquantile(law, alpha)},
            target=2,
            error=lambda alpha, answer: relative_error(answer, plain.superquantile(law, alpha)),
        ),
        Problem(
            name=f"bPOE of a distribution, {name}",
            data=lambda size: plain.superquantile(law, ALPHA),
            size=1,
            ours=lambda threshold: bpoe.bpoe(law, threshold),
            peers={"scipy expect and brentq": lambda threshold: plain.bpoe(law, threshold)},
            target=2,
            error=lambda threshold, answer: relative_error(answer, 1 - ALPHA),
        ),
    ]


PROBLEMS = [
    *(
        Problem(
            name=f"buffered AUC, {name} scores",
            data=scored,
            size=size,
            ours=lambda pair: bpoe.buffered_auc(*pair),
            baselines={"roc_auc_score": lambda pair: roc_auc_score(*pair)},
            target=1,
        )
        for name, size in (("1,000", 1_000), ("1e6", 10**6))
    ),
    Problem(
        name="confidence interval, N = 2,500",
        data=lognormal,
        size=2_500,
        ours=lambda losses: bpoe.confidence_interval(losses, alpha=ALPHA),
        baselines={"scipy bootstrap": lambda losses: plain.bootstrap_interval(losses, ALPHA)},
        target=2,
    ),
    Problem(
        name="confidence interval, N = 1e6",
        data=lognormal,
        size=10**6,
        ours=lambda losses: bpoe.confidence_interval(losses, alpha=ALPHA),
        baselines={"numpy normal interval": lambda losses: plain.normal_interval(losses, ALPHA)},
        target=2,
    ),
    Problem(
        name="tail weights, N = 1e7",
        data=lognormal,
        size=10**7,
        ours=lambda losses: bpoe.tail_weights(losses, alpha=ALPHA),
        baselines={"our superquantile": lambda losses: bpoe.superquantile(losses, ALPHA)},
        target=1 / 4,
        error=lambda losses, weights: relative_error(weights @ losses, bpoe.cvar(losses, ALPHA)),
    ),
    *(row for size in (1_000, 30_000, 10**6) for row in sample_rows(size)),
    contributions_row(20_000, "skfolio", plain.skfolio_contributions),
    contributions_row(1_000, "numpy argpartition", plain.contributions, target=1),
    contributions_row(200_000, "numpy argpartition", plain.contributions),
    Problem(
        name="bPOE gradient, 200,000 x 50",
        data=book,
        size=200_000,
        ours=lambda b: bpoe.bpoe_gradient(*b),
        peers={"numpy argsort": lambda b: plain.bpoe_gradient(*b)},
        target=2,
        error=lambda b, answer: relative_error(answer, plain.bpoe_gradient(*b)),
    ),
    *law_rows("Student-t(4)", stats.t(4)),
    *law_rows("Johnson SU", stats.johnsonsu(-1, 1.5)),
]
