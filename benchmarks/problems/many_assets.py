"""Portfolios that hold hundreds of assets, on the scenarios of cvqp's own benchmark."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

import bpoe
from benchmarks.peers import cvqp
from benchmarks.peers import numpy as plain
from benchmarks.problem import SEED, Problem
from bpoe.optimize import Linear, Quadratic, Superquantile, minimize

ALPHA, LIMIT = 0.95, 0.3
CALM = 0.8  # the share of the scenarios


class Market(NamedTuple):
    losses: np.ndarray
    means: np.ndarray
    covariance: np.ndarray | None
    limit: float


def market(height: int, width: int, has_variance: bool) -> Market:
    """Returns are N(0.2, 1) in calm scenarios and N(-0.2, 4) in the others."""
    rng, width = np.random.default_rng(SEED), min(width, height // 2)
    losses, is_calm = rng.standard_normal((height, width)), rng.random((height, 1)) < CALM
    losses *= np.where(is_calm, 1.0, 2.0)
    losses += np.where(is_calm, -0.2, 0.2)
    covariance = np.cov(losses.T) if has_variance else None
    return Market(losses, losses.mean(axis=0), covariance, LIMIT if width >= 500 else 2 * LIMIT)


def ours(m: Market) -> bpoe.Solution:
    cost = Linear(m.means)
    objective = cost if m.covariance is None else cost + Quadratic(m.covariance) / 2
    return minimize(objective, [Superquantile(m.losses, ALPHA) <= m.limit], budget=1)


def violation(m: Market, answer: Any) -> float:
    """By how much a constraint is broken; for our solution, at least its gap."""
    x = getattr(answer, "x", answer)
    excess = plain.superquantile(m.losses @ x, ALPHA) - m.limit
    return max(float(excess), -x.min(), abs(x.sum() - 1), getattr(answer, "gap", 0.0))


def against_cvqp(work: str, height: int, width: int, target: float, **fields: Any) -> Problem:
    return Problem(
        name=f"{work} under a CVaR limit, {height:,} x {width:,}",
        data=partial(market, width=width, has_variance="variance" in work),
        size=height,
        quick_size=300,
        ours=ours,
        peers={"cvqp": lambda m: cvqp.under_limit(m.covariance, m.means, m.losses, ALPHA, m.limit)},
        target=target,
        error=violation,
        **fields,
    )


PROBLEMS = [
    against_cvqp("best return", 10_000, 500, target=1),
    against_cvqp("best return", 10_000, 2_000, target=2),
    against_cvqp("mean-variance", 10_000, 2_000, target=2),
    against_cvqp("mean-variance", 100_000, 2_000, target=2, large=True),
]
