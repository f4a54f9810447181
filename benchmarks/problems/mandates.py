"""Portfolios with costs, ratios, drawdowns and risk parity.

An error is the distance of an answer's objective, computed by numpy, from our proved bound.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import bpoe
from benchmarks.peers import mandates as skfolio
from benchmarks.peers import numpy as plain
from benchmarks.problem import Problem, Run, relative_error
from benchmarks.problems.optimisers import ALPHA, cvar_of, least_cvar, scenarios
from bpoe import optimize as opt

COST = 0.001
BOUNDS = -0.1, 0.3
STEP = 5  # rows, from one window of a walk to the next


class Book(NamedTuple):
    losses: np.ndarray
    returns: np.ndarray
    held: np.ndarray
    earlier: bpoe.Solution | None = None


def book(height: int, width: int) -> Book:
    losses = scenarios(height, width)
    return Book(losses, -losses, np.full(width, 1 / width))


@cache
def next_window(height: int, width: int) -> Book:
    """The step after a rebalancing."""
    losses, returns, held, _ = book(height + STEP, width)
    earlier = long_short(Book(losses[:-STEP], returns[:-STEP], held))
    return Book(losses[STEP:], returns[STEP:], earlier.x, earlier)


def long_short(b: Book, start: bpoe.Solution | None = None) -> bpoe.Solution:
    """As in skfolio, the costs lower the mean and raise every loss."""
    costs = opt.Turnover(b.held, buy=COST, sell=COST)
    objective = opt.Mean(b.losses) + opt.Superquantile(b.losses, ALPHA) + 2 * costs
    return opt.minimize(objective, opt.Leverage() <= 1.6, budget=1, bounds=BOUNDS, start=start)


def net_utility(b: Book, x: np.ndarray) -> float:
    return (b.losses @ x).mean() + cvar_of(b.losses, x) + 2 * COST * np.abs(x - b.held).sum()


def best_ratio(b: Book) -> bpoe.Solution:
    return opt.maximize_ratio(-opt.Mean(b.losses), opt.Superquantile(b.losses, ALPHA), budget=1)


def least_drawdown(b: Book) -> bpoe.Solution:
    return opt.minimize(opt.Drawdown(b.losses, ALPHA), budget=1)


def cdar_of(b: Book, x: np.ndarray) -> float:
    path = np.append(0.0, np.cumsum(b.losses @ x))
    return float(plain.superquantile((path - np.minimum.accumulate(path))[1:], ALPHA))


def risk_parity(b: Book) -> bpoe.Solution:
    return opt.risk_parity(b.losses, ALPHA)


def parity_error(b: Book, x: np.ndarray) -> float:
    best = risk_parity(b)
    return relative_error(
        cvar_of(b.losses, x) / np.exp(np.log(x / best.x).mean()), best.lower_bound
    )


def off_the_bound(
    solve: Callable[[Book], bpoe.Solution], value: Callable[[Book, np.ndarray], float]
) -> Callable[[Book, np.ndarray], float]:
    def error(b: Book, x: np.ndarray) -> float:
        best = solve(b)
        return relative_error(value(b, x), best.upper_bound or best.lower_bound)

    return error


class Job(NamedTuple):
    ours: Callable[[Book], bpoe.Solution]
    peer: Run
    error: Callable[[Book, np.ndarray], float]


JOBS = {
    "130/30 with costs": Job(
        long_short,
        lambda b: skfolio.long_short(b.returns, ALPHA, b.held, COST, BOUNDS),
        off_the_bound(long_short, net_utility),
    ),
    "best ratio": Job(
        best_ratio,
        lambda b: skfolio.best_ratio(b.returns, ALPHA),
        off_the_bound(best_ratio, lambda b, x: (b.returns @ x).mean() / cvar_of(b.losses, x)),
    ),
    "least drawdown": Job(
        least_drawdown,
        lambda b: skfolio.least_drawdown(b.returns, ALPHA),
        off_the_bound(least_drawdown, cdar_of),
    ),
    "risk parity": Job(risk_parity, lambda b: skfolio.risk_parity(b.returns, ALPHA), parity_error),
}


def row(
    name: str, width: int, target: float, has_peer: bool = True, height: int = 2_500
) -> Problem:
    job = JOBS[name]
    return Problem(
        name=f"{name}, {height:,} x {width}",
        data=partial(book, width=width),
        size=height,
        quick_size=200 if width < 100 else 60,
        ours=lambda b: job.ours(b).x,
        peers={"skfolio": job.peer} if has_peer else {},
        baselines={} if has_peer else {"our least CVaR": lambda b: least_cvar(b.losses)},
        target=target,
        error=job.error,
        large=has_peer and width > 100,
    )


def walk_forward(height: int, width: int) -> Problem:
    return Problem(
        name=f"a walk-forward step from the last, {height:,} x {width}",
        data=partial(next_window, width=width),
        size=height,
        quick_size=300,
        ours=lambda b: long_short(b, b.earlier).x,
        baselines={"ours with no start": long_short},
        target=2,
        error=JOBS["130/30 with costs"].error,
    )


PROBLEMS = [
    *(row(name, 5, target=2, height=250) for name in JOBS),
    row("130/30 with costs", 20, target=30),
    row("130/30 with costs", 200, target=50),
    row("best ratio", 20, target=20),
    row("best ratio", 200, target=50),
    row("least drawdown", 20, target=10),
    row("least drawdown", 200, target=50),
    row("risk parity", 20, target=10),
    row("risk parity", 200, target=1 / 5, has_peer=False),  # skfolio fails on so many assets
    walk_forward(2_500, 20),
    walk_forward(2_500, 200),
]
