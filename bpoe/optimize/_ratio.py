"""The best ratio of gain to risk."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bpoe.optimize._docs import documented
from bpoe.optimize._problem import Problem
from bpoe.optimize._programs.best_ratio import least_risk_per_gain
from bpoe.optimize._report import report
from bpoe.optimize._solution import Solution
from bpoe.optimize._terms.algebra import Term, check_objective


@documented
def maximize_ratio(
    gain: Term,
    risk: Term,
    constraints: Any = (),
    *,
    budget: float | None,
    bounds: Any = None,
    costs: Term | None = None,
) -> Solution:
    """The x with the largest ``gain(x) / risk(x)``.

    Parameters
    ----------
    gain : Term
        A linear term, such as ``-Mean(losses)``.
    risk : Term
        Any sum of terms, such as a `Superquantile` or a `Drawdown`.
    %(constraints)s
    %(bounds)s
    costs : Term, optional
        What is taken from the gain, such as a `Turnover`.

    Returns
    -------
    Solution
        Its ``value`` is the ratio, and no x that meets the constraints exceeds its ``upper_bound``.

    Raises
    ------
    InfeasibleError
        If no x meets the constraints with a positive gain.
    UnboundedError
        If the risk is 0 or less at some x with a positive gain.
    NotAttainedError
        If the ratio only nears its best as x grows without limit, or shrinks to 0.

    Examples
    --------
    >>> from bpoe.optimize import Mean, Superquantile
    >>> losses = [[4, -2], [-2, 2], [-1, -1], [-3, -1]]
    >>> round(maximize_ratio(-Mean(losses), Superquantile(losses, 0.5), budget=1).value, 4)
    3.0
    """
    check_objective("gain", gain)
    check_objective("risk", risk)
    if not gain._is_linear:
        raise ValueError(f"gain must be linear, as -Mean(losses) is; got {gain!r}")
    loss = -gain if costs is None else check_objective("costs", costs) - gain
    problem = Problem.read([risk := risk._as_sum(), loss], constraints, budget, bounds)
    readings = [term._read(problem.variables) for term in (risk, loss)]
    own_risk, own_loss = (problem.simplified(reading.risk) for reading in readings)
    optimise = partial(least_risk_per_gain, own_risk, own_loss, problem.region)
    optimum = problem.solve(optimise, own_risk, own_loss)
    of_risk, of_loss = (reading.measure(optimum.x) for reading in readings)
    ratio = float(-of_loss.value / of_risk.value) if of_risk.value else 0.0
    found = of_risk._replace(
        value=1 / ratio if ratio > 0 else np.inf,
        mean_loss=of_loss.mean_loss if of_risk.mean_loss is None else of_risk.mean_loss,
        doubts=of_risk.doubts + of_loss.doubts,
    )
    inverse = report(problem, optimum._replace(scale=0.0), found, own_risk, slope=-(ratio**2))
    upper_bound = max(1 / inverse.lower_bound, ratio)
    return replace(inverse, value=ratio, lower_bound=ratio, upper_bound=upper_bound)
