"""The efficient frontier of mean loss against superquantile."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from tqdm import tqdm

from bpoe.optimize._arguments import read_probability, read_vector
from bpoe.optimize._constraints import read_region
from bpoe.optimize._docs import documented
from bpoe.optimize._least_risk import RiskProblem
from bpoe.optimize._matrix import Floats
from bpoe.optimize._region import Region
from bpoe.optimize._report import report_superquantile
from bpoe.optimize._risk import Risk
from bpoe.optimize._scenarios import read_scenarios
from bpoe.optimize._solution import Solution, UnboundedError
from bpoe.optimize._units import Optimum, first_guess

_QUIET_SECONDS = 2.0


@documented
def frontier(
    losses: Any,
    alpha: float,
    *,
    budget: float | None,
    points: int = 20,
    mean_losses: Any = None,
    bounds: Any = (0, None),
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
        How many solutions to return, at least 2.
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
    if isinstance(points, bool) or not isinstance(points, Integral) or points < 2:
        raise ValueError(f"points must be an integer of at least 2, got {points!r}")
    scenarios = read_scenarios(losses, sample_weight)
    width, labels, means = scenarios.width, scenarios.labels, scenarios.means
    if mean_losses is not None:
        means = read_vector("mean_losses", mean_losses, width, labels.names, "variable")
    region = read_region(budget, bounds, constraints, width, labels)
    optima = _optima(Risk.superquantile(scenarios, 1 - alpha), means, region, points)
    shown = tqdm(optima, "frontier", points, False, delay=_QUIET_SECONDS, disable=not progress)
    return [
        report_superquantile(optimum, scenarios, alpha, part, float(means @ optimum.x))
        for optimum, part in shown
    ]


def _optima(
    risk: Risk, means: Floats, region: Region, points: int
) -> Iterator[tuple[Optimum, Region]]:
    """Each point's optimum, with the region in which the mean loss is that point's."""
    end = _least_mean(means, region)
    first = RiskProblem(risk, region).solve()
    targets = np.linspace(means @ first.x, means @ end, points)
    units = np.max([first_guess(region, [risk])[1], np.abs(first.x), np.abs(end)], axis=0)
    is_one_point = targets[0] - targets[-1] <= 1e-12 * (np.abs(means) @ np.abs(first.x))
    level = first.marginals._replace(rows=np.append(first.marginals.rows, 0.0))
    found = [first._replace(marginals=level)]
    for target in targets:
        part = region.with_equality(means, target)
        if target < targets[0] and not is_one_point:
            x, quantiles = _next_start(found)
            found.append(RiskProblem(risk, part).solve_from(x, units, quantiles))
        yield found[-1], part


def _least_mean(means: Floats, region: Region) -> Floats:
    try:
        return RiskProblem(Risk(means), region).solve().x
    except UnboundedError:
        raise UnboundedError(
            "the frontier is unbounded: the mean loss falls without limit as x grows. Give it a "
            "budget, bounds or constraints that keep x finite."
        ) from None


def _next_start(found: Sequence[Optimum]) -> tuple[Floats, Floats]:
    """One more step along the line through the last two optima."""
    before, last = found[-2:][0], found[-1]
    return 2 * last.x - before.x, 2 * last.quantiles - before.quantiles
