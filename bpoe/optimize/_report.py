"""From an optimum to the caller's `Solution`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._core.warning import warn
from bpoe._solver.problem import relative_gap
from bpoe.optimize._inputs.constraints import Block
from bpoe.optimize._problem import Problem
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.proof import PROMISED_GAP, unproved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._solution import Multipliers, Solution
from bpoe.optimize._terms.reading import Measured

_NOISE = 1e-6  # a value so far below the solver's own is mostly rounding error
_COSTS_NOTHING = 1e-9  # of the objective's scale


def report(
    problem: Problem,
    optimum: Optimum,
    found: Measured,
    *objective: Risk,
    warns: bool = True,
    slope: float = 1.0,
) -> Solution:
    """The solution whose objective, computed again from its x, is `found`.

    The multipliers are those of a function of that objective, whose derivative is `slope`. Its
    risks are needed only to explain a failure.
    """
    x, region, value = optimum.x, problem.region, float(found.value)
    gap = relative_gap(value, optimum.bound, optimum.scale)
    is_noise = relative_gap(min(optimum.bound, optimum.value), value, optimum.scale) > _NOISE
    limits = [limit.measure(x) for limit in problem.limits]
    is_broken = any(c.is_broken(x, each) for c, each in zip(problem.limits, limits, strict=True))
    gap = gap if region.contains(x, 1e-11) and not (is_noise or is_broken) else np.inf
    if not gap <= PROMISED_GAP:
        tables = [scenarios.rows for scenarios in problem.variables.tables.values()]
        raise unproved(gap, [*objective, *problem.risks], region.axes, tables)
    if warns:
        for doubt in dict.fromkeys(doubt for each in (found, *limits) for doubt in each.doubts):
            warn(doubt)
    optimum = optimum.with_slope(slope)
    first = next((each for each in (found, *limits) if each.tail), found)
    of_limits = [
        float(0.0 - multiplier * limit.slope(each))
        for limit, multiplier, each in zip(
            problem.limits, optimum.limit_multipliers, limits, strict=True
        )
    ]
    return Solution(
        x=problem.variables.attach(x + 0.0),
        value=value,
        lower_bound=min(optimum.bound, value),
        gap=gap,
        is_global=True,
        tail=first.tail,
        mean_loss=found.mean_loss if first.mean_loss is None else first.mean_loss,
        limit_tails=tuple(each.tail for each in limits if each.tail),
        multipliers=_multipliers(problem, optimum, of_limits),
        binding=_binding(problem, optimum, of_limits, slope),
        n_iter=optimum.n_iter,
    )


def _multipliers(problem: Problem, optimum: Optimum, of_limits: Sequence[float]) -> Multipliers:
    lower, upper, rows = optimum.marginals
    has_budget, attach = problem.region.budget is not None, problem.variables.attach
    place, limits = int(has_budget), iter(of_limits)
    found: list[Any] = []
    for each in problem.constraints:
        if isinstance(each, Block):
            found.append(each.attach(rows[place : place + len(each.table)]))
            place += len(each.table)
        else:
            found.append(next(limits))
    return Multipliers(
        float(rows[0]) if has_budget else None,
        attach(lower),
        attach(upper),
        tuple(found[problem.limit_count :]),
        tuple(found[: problem.limit_count]),
    )


def _binding(
    problem: Problem, optimum: Optimum, of_limits: Sequence[float], slope: float
) -> tuple[tuple[str, float], ...]:
    """A multiplier counts if a change as large as its constraint's terms would move the value."""
    region, rows = problem.region, optimum.marginals.rows
    units: Floats = np.full(len(optimum.x), np.abs(optimum.x).max() or 1.0)
    least = _COSTS_NOTHING * abs(slope) * max(abs(optimum.value), optimum.scale)
    costly = np.flatnonzero(np.abs(rows) * (np.abs(region.matrix) @ units) > least)
    found = [(region.row_names[i](), float(rows[i])) for i in costly]
    for risk, own, multiplier in zip(
        problem.risks, optimum.limit_multipliers, of_limits, strict=True
    ):
        if abs(own) * risk.scale(units) > least:
            found.append((risk.name, multiplier))
    return tuple(found)
