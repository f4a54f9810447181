"""From an optimum to the caller's `Solution`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._measures.functions import tail
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import relative_gap
from bpoe.optimize._inputs.arguments import Names
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._inputs.scenarios import Scenarios
from bpoe.optimize._programs.proof import PROMISED_GAP, unproved
from bpoe.optimize._programs.units import Optimum
from bpoe.optimize._solution import Multipliers, Solution


def report(
    optimum: Optimum,
    value: float,
    region: Region,
    labels: Names,
    tables: Sequence[Rows],
    limit_multipliers: tuple[float, ...] = (),
    **fields: Any,
) -> Solution:
    """The solution whose objective, computed again from its x, is `value`."""
    lower, upper, rows = optimum.marginals
    has_budget = region.budget is not None
    ends = np.cumsum([has_budget, *region.heights])
    multipliers = Multipliers(
        float(rows[0]) if has_budget else None,
        labels.attach(lower),
        labels.attach(upper),
        tuple(np.split(rows, ends)[1:-1]),
        limit_multipliers,
    )
    gap = relative_gap(value, optimum.bound, optimum.scale)
    gap = gap if region.contains(optimum.x, 1e-11) else np.inf
    if not gap <= PROMISED_GAP:
        raise unproved(gap, tables, region.axes)
    return Solution(
        x=labels.attach(optimum.x + 0.0),
        value=value,
        lower_bound=min(optimum.bound, value),
        gap=gap,
        is_global=True,
        multipliers=multipliers,
        n_iter=optimum.n_iter,
        **fields,
    )


def report_superquantile(
    optimum: Optimum,
    losses: Floats,
    scenarios: Scenarios,
    alpha: float,
    region: Region,
    mean_loss: float,
) -> Solution:
    found = tail(losses, alpha=alpha, sample_weight=scenarios.sample_weight)
    value = found.superquantile
    return report(
        optimum, value, region, scenarios.labels, [scenarios.rows], tail=found, mean_loss=mean_loss
    )
