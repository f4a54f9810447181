"""The efficient frontier of mean loss against superquantile."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from bpoe._core.types import Floats, Mask
from bpoe._inputs.axes import without_column_axis
from bpoe._inputs.options import check_count, read_probability
from bpoe._solver.result import Warm
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.arguments import Names
from bpoe.optimize._inputs.constraints import read_region
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._inputs.scenarios import Scenarios, read_scenarios
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.shortlist import revised
from bpoe.optimize._programs.units import Optimum, first_guess
from bpoe.optimize._report import report_superquantile
from bpoe.optimize._solution import Solution, UnboundedError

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
    points: int = 20,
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
    points : int, default 20
        How many solutions to return, from 2 to 100,000.
    mean_losses : array-like of shape (variables,), optional
        Each variable's expected loss, in place of its column's mean.
    %(sample_weight)s
    progress : bool, default True
        Whether a run that has taken two seconds shows a progress bar on standard error.

    Returns
    -------
    list of Solution
        From the least superquantile to the least mean loss, evenly spaced in ``mean_loss``. The
        last of each one's ``multipliers.constraints`` is the frontier's slope there.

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
    alpha = read_probability("alpha", alpha)
    _check_points(points)
    scenarios = read_scenarios(losses, sample_weight)
    width, labels, means = scenarios.width, scenarios.labels, scenarios.means
    if mean_losses is not None:
        means = labels.read("mean_losses", mean_losses, width)
    names = Names(losses, without_column_axis(mean_losses))
    region = read_region(budget, bounds, constraints, width, names)
    optima = _optima(scenarios, 1 - alpha, means, region, points)
    shown = tqdm(
        optima, "frontier", points, leave=False, delay=_QUIET_SECONDS, disable=not progress
    )
    return [
        report_superquantile(optimum, outcomes, scenarios, alpha, part, float(means @ optimum.x))
        for optimum, outcomes, part in shown
    ]


def _check_points(points: Any) -> None:
    if check_count("points", points, 2) > _MOST_POINTS:
        raise ValueError(
            f"points must be at most {_MOST_POINTS:,}, got {points:,}. Each is a solve of its own; "
            "ask for fewer, and interpolate between them."
        )


def _optima(
    scenarios: Scenarios, probability: float, means: Floats, region: Region, points: int
) -> Iterator[tuple[Optimum, Floats, Region]]:
    """Each point's optimum and losses, and the part of the region that has its mean loss."""
    risk, end = Risk.superquantile(scenarios, probability), _least_mean(means, region)
    last = RiskProblem(risk, region).solve()
    targets = np.linspace(means @ last.x, means @ end, points)
    is_one_point = targets[0] - targets[-1] <= _SAME_MEAN * (np.abs(means) @ np.abs(last.x))
    own = risk.under(region.budget)
    units = np.max([first_guess(region, [own])[1], np.abs(last.x), np.abs(end)], axis=0)
    kept, needed = np.ones(len(units), bool), (region.lower != 0) | (end != 0)
    start = Start(last.x, last.quantiles, Warm())
    last = last._replace(marginals=last.marginals._replace(rows=np.append(last.marginals.rows, 0)))
    for k, target in enumerate(targets):
        part = region.with_equality(means, target)
        if k and not is_one_point:
            before, last = last, RiskProblem(risk, part).solve_from(start, units)
            kept = revised(kept, needed, before, last)
            miss = np.linalg.norm((last.x - start.x) * own.sizes) / own.scale(units)
            start = _one_step_on(before, last, float(miss), kept)
        yield last, scenarios.losses(last.x), part


def _one_step_on(before: Optimum, last: Optimum, miss: float, kept: Mask) -> Start:
    """A start on the line through two optima, expected to be as far off as the last start was."""
    warm = Warm(max(miss, _LEAST_REACH), last.result, None if kept.all() else kept)
    return Start(2 * last.x - before.x, 2 * last.quantiles - before.quantiles, warm)


def _least_mean(means: Floats, region: Region) -> Floats:
    try:
        return RiskProblem(Risk(means), region).solve().x
    except UnboundedError:
        raise UnboundedError(
            "the frontier is unbounded: the mean loss falls without limit as x grows. Give it a "
            "budget, bounds or constraints that keep x finite."
        ) from None
