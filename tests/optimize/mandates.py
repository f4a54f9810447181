"""Random problems in every term, each also written for cvxpy and in exact arithmetic."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from bpoe import optimize as opt
from tests.fuzz import exact
from tests.optimize.problems import pick


class Spec(NamedTuple):
    term: opt.Term
    value: Callable
    """Of x, with every entry of the data moved to raise it by the second argument's share."""
    convex: Callable
    """Of cvxpy's variables y and a: a times the value at y / a."""


def total(*scaled):
    """The sum of some specs, each after its factor."""
    return Spec(
        sum(factor * spec.term for factor, spec in scaled),
        lambda x, by: sum(factor * spec.value(x, by) for factor, spec in scaled),
        lambda y, a: sum(factor * spec.convex(y, a) for factor, spec in scaled),
    )


def moved(matrix, x, offset, by):
    allowance = exact.allowance(matrix, x, offset)
    return exact.affine(matrix, x, offset) + by / exact.ROUNDING * allowance


def tail_mean(losses, weights, tail):
    if not tail:
        return cp.max(losses[np.flatnonzero(weights)])
    quantile = cp.Variable()
    return quantile + (weights / weights.sum() / tail) @ cp.pos(losses - quantile)


def linear(slopes):
    return Spec(
        opt.Linear(slopes), lambda x, by: moved(slopes, x, 0, by)[0], lambda y, _: slopes @ y
    )


def mean(table, weights):
    return Spec(
        opt.Mean(table, sample_weight=weights),
        lambda x, by: exact.superquantile(moved(table, x, 0, by), weights, 1),
        lambda y, _: np.average(table, 0, weights) @ y,
    )


def superquantile(table, weights, tail, offset):
    return Spec(
        opt.Superquantile(table, 1 - tail, offset=offset, sample_weight=weights),
        lambda x, by: exact.superquantile(moved(table, x, offset, by), weights, 1 - (1 - tail)),
        lambda y, a: tail_mean(table @ y + offset * a, weights, tail),
    )


def series_system(table, weights, tail, offset):
    """Each two rows of the table are the modes of one scenario."""
    even = len(table) // 2 * 2
    table, offset, weights = table[:even], offset[:even], weights[: even // 2]
    modes = {"offset": offset.reshape(-1, 2), "sample_weight": weights}

    def value(x, by):
        worst = moved(table, x, offset, by).reshape(-1, 2).max(axis=1)
        return exact.superquantile(worst, weights, 1 - (1 - tail))

    def convex(y, a):
        losses = table @ y + offset * a
        return tail_mean(cp.maximum(losses[::2], losses[1::2]), weights, tail)

    return Spec(
        opt.Superquantile(table.reshape(even // 2, 2, -1), 1 - tail, **modes), value, convex
    )


def drawdown(table, tail):
    ones = np.ones(len(table))

    def value(x, by):
        path = np.cumsum(np.append(0, exact.fractions(exact.affine(table, x))))
        falls = (path - np.minimum.accumulate(path))[1:].astype(float)
        allowance = by * (np.abs(table) @ np.abs(x)).sum()
        return exact.superquantile(falls, ones, 1 - (1 - tail)) + allowance

    def convex(y, _):
        path = np.vstack([0 * table[0], table.cumsum(axis=0)]) @ y
        return tail_mean((path + cp.cummax(-path))[1:], ones, tail)

    return Spec(opt.Drawdown(table, 1 - tail), value, convex)


def quadratic(root, centre):
    matrix = root.T @ root

    def value(x, by):
        away, sizes = exact.fractions(x) - exact.fractions(centre), np.abs(x) + np.abs(centre)
        return float(away @ exact.fractions(matrix) @ away) + by * sizes @ np.abs(matrix) @ sizes

    term = opt.Quadratic(matrix, centre=centre)
    return Spec(term, value, lambda y, a: cp.quad_over_lin(root @ (y - centre * a), a))


def turnover(held, buy, sell, term=None):
    def value(x, by):
        trades = exact.dot(np.where(x > held, buy, -sell), x - held)
        return trades + by * np.sum((buy + sell) * (np.abs(x) + np.abs(held)))

    def convex(y, a):
        return cp.sum(cp.maximum(cp.multiply(buy, y - held * a), cp.multiply(sell, held * a - y)))

    return Spec(term or opt.Turnover(held, buy=buy, sell=sell), value, convex)


@dataclass(frozen=True)
class Mandate:
    job: str
    """"sum", or "ratio", in which case the objective is the risk and `loss` minus the gain."""
    objective: Spec
    loss: Spec
    limits: list
    """Each a spec and its bound."""
    budget: float | None
    bounds: tuple
    width: int

    def __str__(self):
        limits = [spec.term <= bound for spec, bound in self.limits]
        return f"{self.job} {self.objective.term}, {limits}, {self.budget}, {self.bounds}"

    def solve(self, **options):
        constraints = [spec.term <= bound for spec, bound in self.limits]
        options |= {"budget": self.budget, "bounds": self.bounds}
        if self.job == "sum":
            return opt.minimize(self.objective.term, constraints, **options)
        risk, costs = self.objective.term, self.loss.term
        gain = opt.Linear(np.zeros(self.width))
        return opt.maximize_ratio(gain, risk, constraints, costs=costs, **options)

    def value(self, x, by=0.0):
        """What is minimised: for a ratio, its inverse."""
        if self.job == "sum":
            return self.objective.value(x, by)
        gain = -self.loss.value(x, by)
        return self.objective.value(x, by) / gain if gain > 0 else np.inf

    def by_cvxpy(self, margin=0.0):
        """The least value, infinite if there is none, and the x that has it or else None."""
        y, (low, high) = cp.Variable(self.width), self.bounds
        a = 1.0 if self.job == "sum" else cp.Variable(nonneg=True)
        rows = [s.convex(y, a) <= (bound - margin * abs(bound)) * a for s, bound in self.limits]
        rows += [] if self.budget is None else [cp.sum(y) == self.budget * a]
        rows += [
            side * y <= side * end * a for side, end in [(-1, low), (1, high)] if end is not None
        ]
        rows += [self.loss.convex(y, a) <= -1e-3] if self.job == "ratio" else []
        problem = cp.Problem(cp.Minimize(self.objective.convex(y, a)), rows)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-10, tol_feas=1e-10)
            factor = getattr(a, "value", a)
            x = None if y.value is None or factor is None else y.value / factor
        return (np.nan if problem.value is None else problem.value) * (
            1 if self.job == "sum" else 1e3
        ), x


def draw_mandate(rng, table, weights):
    """`table` holds losses of about 0.01."""
    (height, width), budget = table.shape, pick(rng, 1.0, 1.0, 1.0, 1.0, None)
    held, ones = rng.dirichlet(np.ones(width)) * (rng.random(width) < 0.8), np.ones(width)
    held = held / held.sum() if held.any() else ones / width

    def tail():
        return pick(rng, 0.0, 0.1, 0.25, 0.5, 1.0)

    def offset():
        return 0.01 * rng.standard_normal(height) * (rng.random() < 0.3)

    def root():
        rows = table[: pick(rng, 2, height, height)]
        return (rows - rows.mean(axis=0)) / np.sqrt(len(rows))

    makers = [  # each with a factor that makes it about as large as the others
        (1, lambda: superquantile(table, weights, tail(), offset())),
        (1, lambda: superquantile(table, weights, 0.1, np.zeros(height))),
        (1, lambda: series_system(table, weights, tail(), offset())),
        (0.2, lambda: drawdown(table, tail())),
        (100, lambda: quadratic(root(), held * rng.integers(2))),
        (0.003, lambda: turnover(held, rng.random(width), ones * rng.integers(3))),
        (0.003, lambda: turnover(0 * held, ones, ones, opt.Leverage())),
        (3, lambda: mean(table, weights)),
        (0.01, lambda: linear(1.0 * (rng.random(width) < 0.5))),
    ]
    job = pick(rng, "sum", "sum", "ratio")
    first = rng.integers(5 if job == "ratio" else len(makers))
    chosen = [makers[k] for k in [first, *rng.integers(len(makers), size=rng.integers(3))]]
    chosen.append((0, lambda: linear(ones)))  # Leverage alone has no number of variables
    objective = total(*((factor * rng.uniform(0.3, 3), make()) for factor, make in chosen))
    costs = [(1e-4, turnover(held, ones, ones))] * (rng.random() < 0.3)
    loss = total((1, linear(-0.001 * rng.uniform(-0.5, 2, width))), *costs)
    limits, inside = [], (held + ones / width) / 2
    for k in rng.integers(len(makers), size=rng.integers(4)):
        value = (spec := makers[k][1]()).value(inside, 0.0)
        limits.append((spec, value + abs(value) * pick(rng, -0.3, 0.01, 0.1, 0.1, 0.6)))
    bounds = pick(rng, (0, None), (0, None), (0, 0.7), (-0.3, 1), (-0.1, None), (None, None))
    return Mandate(job, objective, loss, limits, budget, bounds, width)
