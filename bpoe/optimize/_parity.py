"""The portfolio whose assets share its risk equally."""

from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._core.warning import warn
from bpoe._solver.problem import relative_gap
from bpoe.optimize._docs import documented
from bpoe.optimize._inputs.variables import Variables
from bpoe.optimize._problem import Problem
from bpoe.optimize._programs.parity import equal_contributions
from bpoe.optimize._solution import Solution
from bpoe.optimize._terms.linear import Whole
from bpoe.optimize._terms.tails import Mean, Superquantile


@documented
def risk_parity(
    losses: Any, alpha: float, *, shares: Any = None, sample_weight: Any = None
) -> Solution:
    """The long-only x, summing to 1, whose contributions to the superquantile are equal.

    They are equal for some split of the scenarios that tie where the tail starts. `contributions`
    splits those evenly, so its figures can differ a little where the tail has few scenarios.

    Parameters
    ----------
    %(losses)s
    %(alpha)s
    shares : array-like of shape (variables,), optional
        Each variable's share of the risk, in place of equal ones. Positive, on any scale.
    %(sample_weight)s

    Returns
    -------
    Solution
        Its ``value`` is the superquantile of x. No x with as large a ``prod(x ** shares)`` has one
        below ``lower_bound``, and only risk parity can close that gap.

    Raises
    ------
    UnboundedError
        If some long-only x has a superquantile of 0 or less, as cash has.

    Examples
    --------
    >>> risk_parity([[1, 3], [-1, -3]], 0.5).x.round(4)
    array([0.75, 0.25])
    """
    objective = Superquantile(losses, alpha, sample_weight=sample_weight)
    given = [] if shares is None else [Whole(shares, "shares")]
    problem = Problem.read([objective, *given], (), 1.0, None)
    variables = problem.variables
    Mean(losses, sample_weight=sample_weight)._read(variables)  # which refuses a series system
    risk, measure, _ = objective._read(variables)
    x, bound, n_iter = equal_contributions(risk, _read_shares(shares, variables), problem.region)
    value, tail, mean_loss, doubts = measure(x)
    for doubt in doubts:
        warn(doubt)
    return Solution(
        x=variables.attach(x),
        value=value,
        lower_bound=min(bound, value),
        gap=relative_gap(value, bound, 0.0),
        is_global=True,
        tail=tail,
        mean_loss=mean_loss,
        n_iter=n_iter,
    )


def _read_shares(given: Any, variables: Variables) -> Floats:
    width = variables.width
    shares = np.ones(width) if given is None else variables.read("shares", given, width)
    if shares.min() <= 0:
        raise ValueError(
            f"shares must be positive, got {shares.min():g} for "
            f"{variables.describe(shares.argmin())}; to hold none of it, drop that column"
        )
    shares = shares / shares.max()
    return shares / shares.sum()
