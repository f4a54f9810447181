"""A frontier's point solved on the variables that it is likely to hold, and proved on all."""

import numpy as np

from bpoe.optimize._inputs.region import Region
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

    def __init__(self, risk: Risk, units: Floats, needed: Mask) -> None:
        """Those `needed` always stay. With the last point's, they must make the next feasible."""
        self.risk, self.units, self.needed = risk, units, needed
        self.kept, self.short_risk = np.ones(len(units), bool), risk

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
        self.kept, self.short_risk = kept, self.risk.columns(kept)
