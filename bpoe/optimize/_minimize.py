"""The least superquantile and the least bPOE."""

from dataclasses import replace
from typing import Any

from bpoe._core.types import Floats
from bpoe._inputs.options import read_number, read_probability
from bpoe._measures.functions import tail
from bpoe._measures.tail import Tail
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.constraints import read_region
from bpoe.optimize._inputs.scenarios import Scenarios, read_scenarios
from bpoe.optimize._programs.least_bpoe import least_bpoe
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._report import report, report_superquantile
from bpoe.optimize._solution import Solution


@documented
def minimize_superquantile(
    losses: Any,
    alpha: float,
    *,
    budget: float | None,
    bounds: Any = None,
    constraints: Any = (),
    offset: Any = None,
    sample_weight: Any = None,
) -> Solution:
    """The x with the least superquantile (CVaR) of ``losses @ x + offset``.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    %(region)s
    %(offset)s
    %(sample_weight)s

    Returns
    -------
    Solution

    Raises
    ------
    InfeasibleError, UnboundedError
        If no x meets the constraints, or the superquantile falls without limit.

    Examples
    --------
    >>> losses = [[4, -2], [-2, 2], [-1, -1], [-3, -1]]
    >>> minimize_superquantile(losses, 0.5, budget=1).x.round(4)
    array([0.1667, 0.8333])
    """
    alpha = read_probability("alpha", alpha)
    scenarios = read_scenarios(losses, sample_weight, offset)
    region = read_region(budget, bounds, constraints, scenarios.width, scenarios.labels)
    optimum = RiskProblem(Risk.superquantile(scenarios, 1 - alpha), region).solve()
    outcomes, mean_loss = scenarios.losses(optimum.x), scenarios.mean_loss(optimum.x)
    return report_superquantile(optimum, outcomes, scenarios, alpha, region, mean_loss)


@documented
def minimize_bpoe(
    losses: Any,
    threshold: float,
    *,
    budget: float | None,
    bounds: Any = None,
    constraints: Any = (),
    offset: Any = None,
    sample_weight: Any = None,
) -> Solution:
    """The x with the least upper bPOE of ``losses @ x + offset`` at a threshold.

    Where bPOE is 0 for many x, it is the one with the least worst loss, or any of them if that loss
    falls without limit. Where bPOE is 1 for every x, it is the one with the least mean loss.

    Parameters
    ----------
    %(losses)s
    threshold : float
        The loss that counts as failure.
    %(region)s
    %(offset)s
    %(sample_weight)s

    Returns
    -------
    Solution

    Raises
    ------
    InfeasibleError, NotAttainedError
        If no x meets the constraints, or bPOE only nears its infimum as x grows without limit.

    Examples
    --------
    >>> losses = [[4, -2], [-2, 2], [-1, -1], [-3, -1]]
    >>> round(minimize_bpoe(losses, 0.25, budget=1).value, 4)
    0.4667
    """
    threshold = read_number("threshold", threshold)
    scenarios = read_scenarios(losses, sample_weight, offset)
    region = read_region(budget, bounds, constraints, scenarios.width, scenarios.labels)
    optimum = least_bpoe(scenarios, threshold, region)
    x = optimum.x
    found = _tail_at(scenarios, x, threshold, region.budget)
    mean_loss = scenarios.mean_loss(x)
    return report(
        optimum,
        found.probability,
        region,
        scenarios.labels,
        [scenarios.rows],
        tail=found,
        mean_loss=mean_loss,
    )


def _tail_at(scenarios: Scenarios, x: Floats, threshold: float, budget: float | None) -> Tail:
    """What the columns share under a budget is left out of the sums, whose digits it would take."""
    common = 0.0 if budget is None else Risk(scenarios.rows.centre).common
    shift, outcomes = common * (budget or 0.0), scenarios.losses(x, common)
    if not shift and scenarios.rounding_at(threshold, outcomes, x):
        outcomes = scenarios.plain_losses(x)
    found = tail(outcomes, threshold=threshold - shift, sample_weight=scenarios.sample_weight)
    fields = "quantile", "upper_quantile", "superquantile"
    return replace(found, **{name: getattr(found, name) + shift for name in fields})
