"""One risk minimised under limits on others, in the solver's form, within one box.

The variables are x, a quantile for each risk that has scenarios, and under limits one excess by
which all of them may be broken, at a price. So the solver's problem is always feasible.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.result import Warm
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
        problem, width, scales = self._problem(price, floor), len(self.units), self.scales
        tails = slice(width, width + len(self._tailed))
        v = np.zeros(len(problem.units))
        v[:width], v[tails] = start.x, start.quantiles / scales[self._tailed]
        result = proved(problem, v, self.region.describe, start.warm)
        x, scale = result.v[:width], float(scales[0])
        multipliers = scale * result.group_multipliers / scales
        of_equalities = scale * result.equality_multipliers
        if self.region.budget is not None:
            of_equalities[0] -= multipliers @ [r.common for r in (self.objective, *self.limits)]
        marginals = self.region.marginals(
            x, scale * result.slopes[:width], of_equalities, scale * result.inequality_multipliers
        )
        optimum = Optimum(
            x,
            scale * result.value + self._constant,
            scale * result.bound + self._constant,
            scale * result.scale,
            marginals,
            multipliers[1:],
            result.v[tails] * scales[self._tailed],
            result.n_iter,
            result,
        )
        terms = result.group_terms[1:].min(where=multipliers[1:] > 0, initial=1.0)
        return optimum, float(result.v[-1] / max(terms, 1e-300)) if self.limits else 0.0

    @cached_property
    def _constant(self) -> float:
        """The objective's level under a budget, which is left out lest it swamp the rest."""
        shifted = self.objective.under(self.region.budget)
        return 0.0 if shifted is self.objective else shifted.level

    @cached_property
    def _tailed(self) -> list[int]:
        """The groups that have scenarios."""
        risks = self.objective, *self.limits
        return [group for group, risk in enumerate(risks) if risk.rows is not None]

    def _problem(self, price: float, floor: float) -> Problem:
        width, extras = len(self.units), len(self._tailed) + bool(self.limits)
        linear = np.zeros((len(self.scales), width + extras + 1))
        hinges: list[Hinge] = []
        for group, risk in enumerate([self.objective, *self.limits]):
            gain, risk = 1 / self.scales[group], risk.under(self.region.budget)
            linear[group, :width] = gain * risk.linear
            linear[group, -1] = gain * (risk.level - self._constant * (not group))
            if risk.rows is not None:
                mix = np.zeros((3, extras + 1))
                mix[1, -1], mix[2, len(hinges)] = gain * bool(risk.offset_size), -1.0
                linear[group, width + len(hinges)] = 1.0
                hinges.append(Hinge(risk.rows, mix, risk.factor, gain, group))
        free = np.full(extras, np.inf)
        lower, upper = (
            np.append(self.region.lower, -free),
            np.append(self.region.needed_upper, free),
        )
        if self.limits:
            linear[1:, -2], lower[-1] = -1.0, floor
            linear[1:, -1] -= self.ease
            linear[0, -2], upper[-1] = (price, np.inf) if price < np.inf else (0.0, floor)
        return Problem(
            hinges or [_idle_hinge(width, extras)],
            linear,
            np.append(self.units, np.ones(extras)),
            lower=lower,
            upper=upper,
            inequalities=_padded(self.region.inequalities, extras),
            equalities=_padded(self.region.equalities, extras),
            scale=self.near_zero,
            idle_scale=self.near_zero,
            box=np.append(self.region.box(BOX * self.units), free),
        )


def _idle_hinge(width: int, extras: int) -> Hinge:
    """One row that is never active, as the solver needs a hinge even in a linear problem."""
    mix = np.zeros((3, extras + 1))
    mix[2, -1] = -1.0
    return Hinge(Rows.of(np.zeros((1, width)), np.ones(1)), mix, 1.0)


def _padded(rows: Floats, extras: int) -> Floats:
    """Rows in x and a constant, with zeros for the other variables."""
    return np.hstack([rows[:, :-1], np.zeros((len(rows), extras)), rows[:, -1:]])
