"""One risk minimised under elastic limits on others, within one box."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Warm
from bpoe._solver.terms import Variable
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.elastic import ElasticLimits
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.proof import attempt
from bpoe.optimize._programs.risk import Risk, lower_median
from bpoe.optimize._programs.search import BOX
from bpoe.optimize._programs.unknowns import Unknowns


class Start(NamedTuple):
    x: Floats
    quantiles: Iterable[float] = ()
    warm: Warm | None = None


@dataclass(frozen=True)
class RiskProgram:
    objective: Risk
    limits: Sequence[Risk]
    """Each must be at most 0."""
    region: Region
    units: Floats
    near_zero: float = 1e-3
    """The share of the objective's scale below which its gap is absolute."""
    ease: float = 0.0
    """What each limit may exceed 0 by, in its scale."""

    def solve(self, start: Start, price: float = 1.0, floor: float = 0.0) -> tuple[Optimum, float]:
        """The optimum, and its excess over the limits as a share of their terms.

        The excess, in the limits' scales, costs `price` and is at least `floor`.
        """
        region, box = self.region, self.region.box(BOX * self.units)
        x = Variable(self.units, start.x, region.needed_lower, region.needed_upper, box)
        at, risk = Unknowns(x, 1.0, start.quantiles), self.objective.under(region.budget)
        scale = risk.scale(self.units)
        constant = 0.0 if risk is self.objective else risk.level  # it would swamp the rest
        objective = (risk.less(constant) if constant else risk).term(at, scale)
        limits = ElasticLimits(self.limits, region.budget, at, price, floor)
        formulation = Formulation(
            x,
            objective + limits.penalty,
            [limit - self.ease for limit in limits.terms],
            **region.constraints(x),
            scale=self.near_zero,
            idle_scale=self.near_zero,
            usual_scale=lower_median(risk.sizes * self.units) / scale or np.inf,
            needs_vertex=False,
        )
        result = attempt(formulation, start.warm)
        found = np.minimum(formulation.part(x, result.v), region.upper)  # some are only implied
        slopes = formulation.part(x, result.slopes)
        of_equalities = scale * result.equality_multipliers
        if region.budget is not None:
            of_equalities[0] -= self.objective.common + scale * limits.of_budget(result)
        marginals = region.marginals(
            found, scale * slopes, of_equalities, scale * result.inequality_multipliers
        )
        optimum = Optimum(
            found,
            scale * result.value + constant,
            scale * result.bound + constant,
            scale * result.scale,
            marginals,
            scale * limits.multipliers(result),
            at.quantiles(formulation, result.v),
            result.n_iter,
            result,
        )
        return optimum, limits.excess(formulation, result)
