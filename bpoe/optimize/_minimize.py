"""The least of any objective."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import axes_of
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.variables import Variables
from bpoe.optimize._problem import Problem
from bpoe.optimize._programs.least_bpoe import least_bpoe
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.warm import warm_start
from bpoe.optimize._report import report
from bpoe.optimize._solution import Solution
from bpoe.optimize._terms.algebra import Term, check_objective
from bpoe.optimize._terms.tails import Bpoe


@documented
def minimize(
    objective: Term,
    constraints: Any = (),
    *,
    budget: float | None,
    bounds: Any = None,
    start: Solution | None = None,
) -> Solution:
    """The x with the least objective that meets every constraint.

    Parameters
    ----------
    objective : Term
        A sum of terms, or a `Bpoe` alone.
    %(constraints)s
    %(bounds)s
    start : Solution, optional
        That of a similar problem, as in a walk-forward test. It changes the time, and not the
        optimum. Its variables are matched by label, and need not be the same ones.

    Returns
    -------
    Solution

    Raises
    ------
    InfeasibleError, UnboundedError, NotAttainedError
        If no x meets the constraints, the objective falls without limit, or a bPOE only nears its
        infimum as x grows without limit.

    Examples
    --------
    >>> from bpoe.optimize import Superquantile, Turnover
    >>> losses = [[4, -2], [-2, 2], [-1, -1], [-3, -1]]
    >>> minimize(Superquantile(losses, 0.5), Turnover([0.5, 0.5]) <= 0.2, budget=1).x.round(4)
    array([0.4, 0.6])
    """
    check_objective("objective", objective)
    return least(objective, Problem.read([objective], constraints, budget, bounds), start)


def least(objective: Term, problem: Problem, start: Solution | None = None) -> Solution:
    near = None if start is None else _read_start(start, problem.variables)
    if isinstance(objective, Bpoe):
        return _least_bpoe(objective, problem)
    risk, measure, _ = objective._read(problem.variables)
    risk, region = problem.simplified(risk), problem.region

    def optimise(limits: Sequence[Risk]) -> Optimum:
        warm = None if near is None else warm_start(near, region, [risk, *limits])
        return RiskProblem(risk, region, limits).solve(start=warm)

    optimum = problem.solve(optimise, risk)
    return report(problem, optimum, measure(optimum.x), risk)


def _least_bpoe(objective: Bpoe, problem: Problem) -> Solution:
    scenarios, region = objective._scenarios(problem.variables), problem.region
    optimum = problem.solve(partial(least_bpoe, scenarios, objective.threshold, region))
    found = objective._read(problem.variables, region.budget).measure(optimum.x)
    # bPOE jumps, so rounding may leave it far below the solver's value.
    optimum = optimum._replace(value=found.value, bound=min(scenarios.mass * optimum.bound, 1.0))
    return report(problem, optimum, found, slope=scenarios.mass * (found.value < 1))


def _read_start(start: Solution, variables: Variables) -> Floats:
    """Its x, with 0 for a variable that it did not have."""
    if not isinstance(start, Solution):
        raise TypeError(f"start must be a Solution or None, got {type(start).__name__}")
    x, own = np.ravel(start.x).astype(np.float64), axes_of(start.x)
    if own.has(-1) and variables.axes.has(0):
        held = dict(zip(list(own.along(-1)), x.tolist(), strict=True))
        return np.array([held.get(label, 0.0) for label in list(variables.axes.along(0))])
    return variables.read("start.x", x, variables.width)
