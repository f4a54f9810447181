"""One risk minimised under limits on others, within one box.

The variables are x, a quantile for each risk that has scenarios, and under limits one excess by
which all of them may be broken, at a price. So the solver's problem is always feasible.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Warm
from bpoe._solver.terms import Variable
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.proof import BOX, proved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.units import Optimum


class Start(NamedTuple):
    x: Floats
    quantiles: Floats | float = 0.0
    warm: Warm | None = None


@dataclass(frozen=True)
class RiskProgram:
    objective: Risk
    limits: Sequence[Risk]
    """Each must be at most 0."""
    region: Region
    units: Floats
    scales: Floats
    """What the objective and each limit are divided by."""
    near_zero: float = 1e-3
    """The share of the objective's scale below which its gap is absolute."""
    ease: float = 0.0
    """What each limit may exceed 0 by, in its scale."""

    @classmethod
    def of(cls, objective: Risk, limits: Sequence[Risk], region: Region, units: Floats) -> Self:
        scales = [risk.under(region.budget).scale(units) for risk in (objective, *limits)]
        return cls(objective, limits, region, units, np.array(scales))

    def solve(self, start: Start, price: float = 1.0, floor: float = 0.0) -> tuple[Optimum, float]:
        """The optimum, and its excess over the limits as a share of their terms.

        The excess, in the limits' scales, costs `price` and is at least `floor`.
        """
        region, scales, scale = self.region, self.scales, float(self.scales[0])
        box = region.box(BOX * self.units)
        x = Variable(self.units, start.x, region.lower, region.needed_upper, box)
        quantiles = [Variable(start=each) for each in start.quantiles / scales]
        excess = Variable(lower=floor, upper=np.inf if price < np.inf else floor)
        risks = [risk.under(region.budget) for risk in (self.objective, *self.limits)]
        constant = 0.0 if risks[0] is self.objective else risks[0].level  # it would swamp the rest
        risks[0] = risks[0].less(constant)
        objective, *limits = map(Risk.term, risks, repeat(x), quantiles, scales)
        formulation = Formulation(
            x,
            objective + price * excess if limits and price < np.inf else objective,
            [limit - excess - self.ease for limit in limits],
            **region.constraints(x),
            scale=self.near_zero,
            idle_scale=self.near_zero,
            needs_vertex=False,
        )
        result = proved(formulation, region.axes, start.warm)
        found = formulation.part(x, result.v)
        multipliers = scale * result.group_multipliers / scales
        of_equalities = scale * result.equality_multipliers
        if region.budget is not None:
            of_equalities[0] -= multipliers @ [r.common for r in (self.objective, *self.limits)]
        slopes = formulation.part(x, result.slopes)
        marginals = region.marginals(
            found, scale * slopes, of_equalities, scale * result.inequality_multipliers
        )
        optimum = Optimum(
            found,
            scale * result.value + constant,
            scale * result.bound + constant,
            scale * result.scale,
            marginals,
            multipliers[1:],
            scales * [formulation.part(each, result.v) for each in quantiles],
            result.n_iter,
            result,
        )
        terms = result.group_terms[1:].min(where=multipliers[1:] > 0, initial=1.0)
        return optimum, float(formulation.part(excess, result.v) / max(terms, 1e-300))
