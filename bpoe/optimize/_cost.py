"""The least cost under limits on risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import without_column_axis
from bpoe._inputs.numbers import as_numbers
from bpoe._measures.functions import tail
from bpoe._measures.tail import Tail
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.arguments import Names
from bpoe.optimize._inputs.constraints import one_or_many, read_region
from bpoe.optimize._inputs.scenarios import Scenarios, read_scenarios
from bpoe.optimize._limits import BpoeLimit, SuperquantileLimit
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.units import Optimum
from bpoe.optimize._report import report
from bpoe.optimize._solution import InfeasibleError, Solution

Limit = SuperquantileLimit | BpoeLimit


@documented
def minimize_cost(
    cost: Any,
    limits: Limit | Sequence[Limit],
    *,
    budget: float | None,
    bounds: Any = None,
    constraints: Any = (),
) -> Solution:
    """The x with the least ``cost @ x`` that meets every limit on risk.

    With the mean losses for `cost`, that is the best expected return under the limits.

    Parameters
    ----------
    cost : array-like of shape (variables,)
        The cost of one unit of each variable. Its labels are aligned with the limits' columns.
    limits : SuperquantileLimit, BpoeLimit or sequence of them
        Each has its own scenarios.
    %(region)s

    Returns
    -------
    Solution
        Its ``limit_tails`` and ``multipliers.limits`` have one entry for each limit.

    Raises
    ------
    InfeasibleError, UnboundedError
        If no x meets the limits and constraints, or the cost falls without limit.

    Examples
    --------
    The least capacity whose shortfall has a buffered probability of at most 1/2:

    >>> shortfall = BpoeLimit([[-1]] * 4, 0, at_most=0.5, offset=[1, 2, 3, 5])
    >>> minimize_cost([1], shortfall, budget=None, bounds=(0, None)).x.round(4)
    array([4.])
    """
    given = one_or_many("limits", limits, SuperquantileLimit, BpoeLimit)
    labels = Names(*(limit.losses for limit in given), without_column_axis(cost))
    read = [_read_limit(limit, f"limits[{k}]", labels) for k, limit in enumerate(given)]
    cost = _read_cost(cost, read, labels)
    region = read_region(budget, bounds, constraints, len(cost), labels)
    problem = RiskProblem(Risk(cost), region, [limit.risk() for limit in read])
    optimum = problem.solve()
    losses = [limit.scenarios.losses(optimum.x) for limit in read]
    clearances = [limit.clearance(own, optimum.x) for limit, own in zip(read, losses, strict=True)]
    if any(clearances):
        optimum = _cleared(problem, optimum, clearances)
        losses = [limit.scenarios.losses(optimum.x) for limit in read]
    tails = tuple(map(_ReadLimit.tail, read, losses))
    return report(
        optimum,
        float(cost @ optimum.x),
        region,
        labels,
        [limit.scenarios.rows for limit in read],
        tuple(map(_ReadLimit.multiplier, read, optimum.limit_multipliers, tails)),
        tail=tails[0] if read else None,
        mean_loss=read[0].scenarios.mean_loss(optimum.x) if read else None,
        limit_tails=tails,
    )


@dataclass(frozen=True)
class _ReadLimit:
    given: Limit
    scenarios: Scenarios

    def risk(self) -> Risk:
        """What must be at most 0."""
        given, scenarios = self.given, self.scenarios
        if isinstance(given, SuperquantileLimit):
            return Risk.superquantile(scenarios, 1 - given.alpha).less(given.at_most)
        if given.at_most == 1:
            return Risk(np.zeros(scenarios.width), level=-1.0)
        return Risk.superquantile(scenarios, given.at_most).less(given.threshold)

    def tail(self, losses: Floats) -> Tail:
        weight = self.scenarios.sample_weight
        if isinstance(self.given, SuperquantileLimit):
            return tail(losses, alpha=self.given.alpha, sample_weight=weight)
        return tail(losses, threshold=self.given.threshold, sample_weight=weight)

    def multiplier(self, of_risk: float, found: Tail) -> float:
        """The cost's derivative in `at_most`, from the multiplier of `risk`."""
        if isinstance(self.given, SuperquantileLimit):
            return float(0.0 - of_risk)
        buffer = found.superquantile - found.quantile
        return float(0.0 - of_risk * buffer / (self.given.at_most or np.inf))

    def clearance(self, losses: Floats, x: Floats) -> float:
        """How far to tighten a bPOE limit that a rounding error could break."""
        if isinstance(self.given, SuperquantileLimit) or self.given.at_most == 1:
            return 0.0
        return self.scenarios.rounding_at(self.given.threshold, losses, x)


def _cleared(problem: RiskProblem, optimum: Optimum, clearances: Sequence[float]) -> Optimum:
    """The optimum under limits tightened by rounding errors, if any x meets those."""
    limits = [limit.less(-by) for limit, by in zip(problem.limits, clearances, strict=True)]
    try:
        cleared = replace(problem, limits=limits).solve()
    except InfeasibleError:
        return optimum
    return cleared._replace(bound=optimum.bound, n_iter=optimum.n_iter + cleared.n_iter)


def _read_limit(limit: Limit, name: str, labels: Names) -> _ReadLimit:
    losses = labels.align_columns(f"{name}.losses", limit.losses)
    try:
        return _ReadLimit(limit, read_scenarios(losses, limit.sample_weight, limit.offset))
    except (TypeError, ValueError) as error:
        error.add_note(f"in {name}")
        raise


def _read_cost(cost: Any, limits: Sequence[_ReadLimit], labels: Names) -> Floats:
    widths = [limit.scenarios.width for limit in limits]
    if not limits:
        widths = [max(len(cost) if isinstance(cost, Mapping) else as_numbers(cost, "cost").size, 1)]
    if len(set(widths)) > 1:
        raise ValueError(f"limits must all have one column for each variable, got {widths} columns")
    return labels.read("cost", cost, widths[0])
