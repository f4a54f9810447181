"""The optimisers, on long-only, fully invested portfolios."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import bpoe
from benchmarks.peers import linprog, portfolios
from benchmarks.peers import numpy as plain
from benchmarks.problem import SEED, Problem, Run, relative_error

ALPHA = 0.95
FACTORS = 5
ROOM = 1.25  # the limit on CVaR, as a multiple of the least


class Market(NamedTuple):
    """Scenarios, with what the runs need beside them made in advance."""

    losses: np.ndarray
    returns: np.ndarray
    means: np.ndarray
    least: float  # CVaR


def scenarios(height: int, width: int) -> np.ndarray:
    """Heavy-tailed daily losses, driven by a market and a few other factors."""
    rng = np.random.default_rng(SEED)
    volatility = rng.uniform(0.01, 0.03, width)
    loadings = np.vstack([rng.uniform(0.5, 1.5, width), rng.normal(0, 0.4, (FACTORS - 1, width))])
    losses = rng.standard_t(5, (height, width))
    losses *= volatility
    losses += 0.01 * rng.standard_t(5, (height, FACTORS)) @ loadings
    losses -= 0.05 * volatility * rng.uniform(0, 2, width)
    return losses


@cache
def market(height: int, width: int = 50) -> Market:
    """Seeded scenarios, whose least CVaR comes from one linprog call."""
    losses = scenarios(height, width)
    least = cvar_of(losses, linprog.least_superquantile(losses, ALPHA))
    return Market(losses, -losses, losses.mean(axis=0), least)


def cvar_of(losses: np.ndarray, x: np.ndarray) -> float:
    return float(plain.superquantile(losses @ x, ALPHA))


def least_cvar(losses: np.ndarray) -> bpoe.Solution:
    return bpoe.minimize_superquantile(losses, ALPHA, budget=1)


def best_return(m: Market) -> bpoe.Solution:
    limit = bpoe.SuperquantileLimit(m.losses, ALPHA, ROOM * m.least)
    return bpoe.minimize_cost(m.means, limit, budget=1)


PEERS: dict[str, Run] = {
    "linprog on the dual": lambda m: linprog.least_superquantile(m.losses, ALPHA),
    "fortitudo.tech": lambda m: portfolios.fortitudo(m.returns, ALPHA),
    "skfolio": lambda m: portfolios.skfolio(m.returns, ALPHA),
}


def against_peers(height: int, width: int, target: float, peers: dict[str, Run] = PEERS) -> Problem:
    """Least CVaR."""
    return Problem(
        name=f"least CVaR, {height:,} x {width}",
        data=partial(market, width=width),
        size=height,
        quick_size=300 if width < 300 else 40,
        ours=lambda m: least_cvar(m.losses).x,
        peers=peers,
        target=target,
        error=lambda m, x: relative_error(cvar_of(m.losses, x), m.least),
    )


def against_least_cvar(name: str, **fields: Any) -> Problem:
    """Other work on the same scenarios."""
    baselines = {"our least CVaR": lambda m: least_cvar(m.losses)}
    return Problem(
        name=f"{name}, 50,000 x 50", data=market, size=50_000, baselines=baselines, **fields
    )


PROBLEMS = [
    against_peers(50_000, 50, target=30),
    against_least_cvar(
        "least bPOE",
        ours=lambda m: bpoe.minimize_bpoe(m.losses, m.least, budget=1).x,
        target=1 / 2,
        error=lambda m, x: relative_error(plain.bpoe(m.losses @ x, m.least), 1 - ALPHA),
    ),
    against_least_cvar(
        "best return under a CVaR limit",
        ours=best_return,
        target=1 / 2,
        error=lambda m, s: max(s.gap, relative_error(cvar_of(m.losses, s.x), ROOM * m.least)),
    ),
    against_least_cvar(
        "a frontier of 20 points",
        ours=lambda m: bpoe.frontier(m.losses, ALPHA, budget=1, progress=False),
        target=1 / 6,
        error=lambda m, found: max(
            relative_error(found[0].value, m.least), *(s.gap for s in found)
        ),
    ),
    against_peers(250, 20, target=12, peers={"skfolio": PEERS["skfolio"]}),
    against_peers(400, 30, target=2),
    against_peers(2_500, 20, target=15),
    against_peers(10_000, 500, target=15),
    Problem(
        name="least CVaR, 1,000,000 x 50",
        data=partial(scenarios, width=50),
        size=10**6,
        ours=least_cvar,
        baselines={"ours on 100,000 x 50": lambda losses: least_cvar(losses[: len(losses) // 10])},
        target=1 / 12,
        error=lambda losses, s: relative_error(cvar_of(losses, s.x), s.lower_bound),
        memory=1.0,
    ),
]
