"""A superquantile, a mean or a cost: what is minimised, or kept below a limit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.terms import HARD_CAP, Term, Variable, scores, superquantile
from bpoe.optimize._inputs.scenarios import Scenarios

_LEAST_SCALE = 1e-5  # of the linear part


@dataclass(frozen=True)
class Risk:
    """``linear @ x + level``, plus the mean of the largest losses that together weigh `mass`.

    The losses are those of the centred `rows`. Without rows there is only the linear part.
    """

    linear: Floats
    level: float = 0.0
    rows: Rows | None = None
    mass: float = 1.0
    offset_size: float = 0.0
    """The offset's typical size. If it is 0, the offset is left out."""

    @classmethod
    def superquantile(cls, scenarios: Scenarios, probability: float) -> Self:
        """The mean loss in the worst `probability` of the scenarios: the maximum, if that is 0."""
        if probability == 1:
            return cls(scenarios.means, scenarios.level)
        rows, mass = scenarios.rows, probability * scenarios.total
        if rows.weight.max() > HARD_CAP * mass:
            with np.errstate(divide="ignore", over="ignore"):
                caps = np.minimum(rows.weight / np.where(rows.weight > 0, mass, 1.0), HARD_CAP)
            rows, mass = rows.reweighted(caps), 1.0
        return cls(rows.centre, scenarios.level, rows, mass, scenarios.offset_size)

    def term(self, x: Variable, quantile: Variable, scale: float) -> Term:
        """The risk over `scale`."""
        term = (self.linear @ x + self.level) / scale
        if self.rows is None:
            return term
        losses = scores(self.rows, shift=float(bool(self.offset_size))) / scale
        return term + superquantile(losses, self.mass, quantile)

    @cached_property
    def sizes(self) -> Floats:
        """How much each variable moves it."""
        return np.abs(self.linear) + (0.0 if self.rows is None else self.rows.size)

    def less(self, amount: float) -> Self:
        return replace(self, level=self.level - amount)

    def far_away(self) -> Self:
        """The rate at which it grows in the direction x, where constants no longer count."""
        return replace(self, level=0.0, offset_size=0.0)

    @cached_property
    def common(self) -> float:
        """What the entries of `linear` share, if that dwarfs their differences; else 0.

        Under a budget it is a constant. Taking it out of numbers so close is exact.
        """
        low, high = float(self.linear.min()), float(self.linear.max())
        return low if high - low < 0.01 * abs(low) else 0.0

    def under(self, budget: float | None) -> Self:
        """The same risk wherever x sums to `budget`, with the `common` part moved to the level."""
        if budget is None or not self.common:
            return self
        level = self.level + self.common * budget
        return replace(self, linear=self.linear - self.common, level=level)

    def scale(self, units: Floats) -> float:
        """How much it varies, over the scenarios or else over x, when x is of size `units`."""
        linear = float((np.abs(self.linear) * units).max())
        spread = 0.0 if self.rows is None else float((self.rows.size * units).max())
        spread = max(spread, self.offset_size)
        return max(spread, _LEAST_SCALE * linear) if spread else linear or abs(self.level) or 1.0
