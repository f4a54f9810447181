"""A frontier's point solved on the variables that it is likely to hold, and proved on all."""

from dataclasses import replace

import numpy as np

from bpoe.optimize._inputs.region import Region
from bpoe.optimize._inputs.scenarios import Scenarios
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.units import Optimum
from bpoe.optimize._solver.matrix import Floats, Mask

_LOOKAHEAD = 4  # points
_WORTH_A_COPY = 0.7
_ROUNDING = 1e-12


class Shortlist:
    """The variables left out are at their lower bound of 0."""

    def __init__(
        self, scenarios: Scenarios, probability: float, units: Floats, needed: Mask
    ) -> None:
        """Those `needed` always stay. With the last point's, they must make the next feasible."""
        self.scenarios, self.probability = scenarios, probability
        self.risk, self.units, self.needed = (
            Risk.superquantile(scenarios, probability),
            units,
            needed,
        )
        self.kept, self.short, self.short_risk = np.ones(len(units), bool), scenarios, self.risk

    def losses(self, x: Floats) -> Floats:
        """The losses of the last optimum, which holds only variables that are kept."""
        return self.short.losses(x[self.kept])

    def revise(self, before: Optimum, last: Optimum) -> None:
        """Leave out the variables whose multipliers will stay positive, if they are many."""
        now, change = last.marginals.lower, last.marginals.lower - before.marginals.lower
        wanted = self.needed | (last.x != 0) | (np.minimum(now, now + _LOOKAHEAD * change) <= 0)
        if (
            wanted.sum() < _WORTH_A_COPY * self.kept.sum()
            or (~self.kept & (now + change < 0)).any()
        ):
            self._keep(wanted)

    def solve(self, region: Region, start: Start) -> Optimum:
        kept = self.kept
        problem = RiskProblem(self.short_risk, region.columns(kept))
        found = problem.solve_from(start._replace(x=start.x[kept]), self.units[kept])
        if kept.all():
            return found
        x, upper = np.zeros((2, len(kept)))
        lower = self.risk.slopes(found.result.shares[0]) - found.marginals.rows @ region.matrix
        is_missed = ~kept & (lower * self.units < -_ROUNDING * self.risk.scale(self.units))
        lower = np.maximum(lower, 0.0)
        x[kept], lower[kept], upper[kept] = found.x, found.marginals.lower, found.marginals.upper
        if is_missed.any():
            self._keep(kept | is_missed)
            return self.solve(region, start._replace(x=x, quantiles=found.quantiles))
        return found._replace(x=x, marginals=found.marginals._replace(lower=lower, upper=upper))

    def _keep(self, kept: Mask) -> None:
        rows = self.scenarios.rows.columns(np.flatnonzero(kept))
        self.kept, self.short = kept, replace(self.scenarios, rows=rows)
        self.short_risk = Risk.superquantile(self.short, self.probability)
