"""The efficient frontier of mean loss against superquantile."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from bpoe._core.types import Floats, Mask
from bpoe._inputs.options import check_count, check_numbers
from bpoe._solver.result import Warm
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.arguments import Names, is_number
from bpoe.optimize._problem import Problem
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.shortlist import revised
from bpoe.optimize._programs.units import first_guess
from bpoe.optimize._programs.warm import warm_start
from bpoe.optimize._report import report
from bpoe.optimize._solution import Solution, UnboundedError
from bpoe.optimize._terms.linear import Whole
from bpoe.optimize._terms.tails import Mean, Superquantile

_MOST_POINTS = 100_000
_QUIET_SECONDS = 2.0
_LEAST_REACH = 0.005
_SAME_MEAN = 1e-12


@documented
def frontier(
    losses: Any,
    alpha: float,
    *,
    budget: float | None,
    points: Any = 20,
    mean_losses: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    progress: bool = True,
) -> list[Solution]:
    """The least superquantile at each of several mean losses.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    %(region)s
    points : int or array-like, default 20
        How many solutions to return, from 2 to 100,000; or the mean losses to reach.
    mean_losses : array-like of shape (variables,), optional
        Each variable's expected loss, in place of its column's mean.
    %(sample_weight)s
    progress : bool, default True
        Whether a run that has taken two seconds shows a progress bar on standard error.

    Returns
    -------
    list of Solution
        From the least superquantile to the least mean loss, evenly spaced in ``mean_loss``; or one
        for each mean loss given. The last of each one's ``multipliers.constraints`` is the
        frontier's slope there.

    Raises
    ------
    InfeasibleError, UnboundedError
        If no x meets the constraints, or the superquantile or the mean loss falls without limit.

    Examples
    --------
    >>> losses = [[4, -2], [-2, 2], [-1, -1], [-3, -1]]
    >>> solutions = frontier(losses, 0.5, budget=1, points=3, mean_losses=[-1, 0])
    >>> [round(solution.value, 4) for solution in solutions]
    [0.1667, 0.5833, 1.5]
    """
    objective = Superquantile(losses, alpha, sample_weight=sample_weight)
    targets = _read_points(points)
    mean = Mean(losses, sample_weight=sample_weight)
    forecast = mean if mean_losses is None else Whole(mean_losses, "mean_losses")
    problem = Problem.read([objective, forecast], constraints, budget, bounds)
    problem.variables.library = Names(losses).library  # only labelled losses label the answer
    risk, measure, _ = objective._read(problem.variables)
    means = forecast._read(problem.variables).risk.linear
    if isinstance(targets, int):
        optima, count = _evenly_spaced(problem, risk, means, targets), targets
    else:
        optima, count = _at_targets(problem, risk, means, targets), len(targets)
    shown = tqdm(optima, "frontier", count, leave=False, delay=_QUIET_SECONDS, disable=not progress)
    return [
        report(
            part,
            optimum,
            measure(optimum.x)._replace(mean_loss=float(means @ optimum.x)),
            warns=not k,
        )
        for k, (part, optimum) in enumerate(shown)
    ]


def _read_points(points: Any) -> int | Floats:
    if is_number(points):
        count = targets = check_count("points", points, 2)
    else:
        targets = check_numbers("points", points, "a count, or a list of finite mean losses")  # type: ignore[assignment]
        count = len(points)
    if count > _MOST_POINTS:
        raise ValueError(
            f"points must be at most {_MOST_POINTS:,}, got {count:,}. Each is a solve of its own; "
            "ask for fewer, and interpolate between them."
        )
    return targets


def _with_mean(problem: Problem, means: Floats, target: float) -> Problem:
    return problem.with_equality(means, target, f"a mean loss of {target:g}")


def _at_targets(
    problem: Problem, risk: Risk, means: Floats, targets: Floats
) -> Iterator[tuple[Problem, Optimum]]:
    def optimise(part: Problem, near: Optimum | None, limits: Sequence[Risk]) -> Optimum:
        start = near and warm_start(near.x, part.region, [risk, *limits])
        return RiskProblem(risk, part.region, limits).solve(start=start)

    last = None
    for target in targets:
        part = _with_mean(problem, means, target)
        last = part.solve(partial(optimise, part, last))
        yield part, last


def _evenly_spaced(
    problem: Problem, risk: Risk, means: Floats, count: int
) -> Iterator[tuple[Problem, Optimum]]:
    """Each point's optimum, and the problem with its mean loss as a constraint."""

    def optimise(part: Problem, start: Start, limits: Sequence[Risk]) -> Optimum:
        own = RiskProblem(risk, part.region, limits)
        return own.solve_from(start, units) if limits is part.risks else own.solve()

    region, end = problem.region, _least_mean(means, problem)
    last = problem.solve(lambda limits: RiskProblem(risk, region, limits).solve())
    targets = np.linspace(means @ last.x, means @ end, count)
    is_one_point = targets[0] - targets[-1] <= _SAME_MEAN * (np.abs(means) @ np.abs(last.x))
    own = risk.under(region.budget)
    units = np.max([first_guess(region, [own])[1], np.abs(last.x), np.abs(end)], axis=0)
    kept, needed = np.ones(len(units), bool), (region.lower != 0) | (end != 0)
    start = Start(last.x, last.quantiles, Warm())
    last = last._replace(marginals=last.marginals._replace(rows=np.append(last.marginals.rows, 0)))
    for k, target in enumerate(targets):
        part = _with_mean(problem, means, target)
        if k and not is_one_point:
            before, last = last, part.solve(partial(optimise, part, start))
            kept = revised(kept, needed, before, last)
            miss = np.linalg.norm((last.x - start.x) * own.sizes) / own.scale(units)
            start = _one_step_on(before, last, float(miss), kept)
        yield part, last


def _one_step_on(before: Optimum, last: Optimum, miss: float, kept: Mask) -> Start:
    """A start on the line through two optima, expected to be as far off as the last start was."""
    warm = Warm(max(miss, _LEAST_REACH), last.result, None if kept.all() else kept)
    return Start(2 * last.x - before.x, 2 * last.quantiles - before.quantiles, warm)


def _least_mean(means: Floats, problem: Problem) -> Floats:
    try:
        return RiskProblem(Risk(means), problem.region, problem.risks).solve().x
    except UnboundedError:
        raise UnboundedError(
            "the frontier is unbounded: the mean loss falls without limit as x grows. Give it a "
            "budget, bounds or constraints that keep x finite."
        ) from None
