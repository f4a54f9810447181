"""Shorthands for `minimize`, for the three commonest problems."""

from typing import Any

from bpoe.optimize._docs import documented
from bpoe.optimize._minimize import least, minimize
from bpoe.optimize._problem import Problem
from bpoe.optimize._solution import Solution
from bpoe.optimize._terms.linear import Whole
from bpoe.optimize._terms.tails import Bpoe, Superquantile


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
    objective = Superquantile(losses, alpha, offset=offset, sample_weight=sample_weight)
    return minimize(objective, constraints, budget=budget, bounds=bounds)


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
    objective = Bpoe(losses, threshold, offset=offset, sample_weight=sample_weight)
    return minimize(objective, constraints, budget=budget, bounds=bounds)


@documented
def minimize_cost(
    cost: Any,
    limits: Any,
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
    limits : SuperquantileLimit, BpoeLimit, Constraint or sequence of them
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

    >>> from bpoe import BpoeLimit
    >>> shortfall = BpoeLimit([[-1]] * 4, 0, at_most=0.5, offset=[1, 2, 3, 5])
    >>> minimize_cost([1], shortfall, budget=None, bounds=(0, None)).x.round(4)
    array([4.])
    """
    objective = Whole(cost, "cost")
    return least(objective, Problem.read([objective], constraints, budget, bounds, limits))
