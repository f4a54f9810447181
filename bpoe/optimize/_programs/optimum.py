"""What a solve of the optimisers found, and how much of it is proved."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.problem import relative_gap
from bpoe._solver.result import Result
from bpoe.optimize._inputs.region import Marginals
from bpoe.optimize._programs.proof import is_proved


class Optimum(NamedTuple):
    """In the caller's units. Unless it `is_global`, it is only the best point so far."""

    x: Floats
    value: float
    bound: float
    scale: float
    """A value nearer to 0 than this has its gap measured against this."""
    marginals: Marginals
    limit_multipliers: Floats
    quantiles: Floats
    """Where each centred tail of the objective, and then of the limits, starts."""
    n_iter: int
    result: Result
    """The solver's own, to start a similar problem from."""

    @property
    def is_held(self) -> bool:
        """Whether its box holds it back."""
        return self.result.held is not None

    @property
    def is_global(self) -> bool:
        """Whether it is proved to be the optimum, beyond its box too."""
        return is_proved(self.result) and not self.result.is_boxed

    @property
    def global_gap(self) -> float:
        """A gap says nothing of the optimum while the box holds it back."""
        return np.inf if self.is_held else self.result.gap

    def as_infeasible(self) -> "Optimum":
        return self._replace(result=replace(self.result, gap=np.inf, is_feasible=False))

    def bounded_by(self, other: "Optimum") -> "Optimum":
        """With the bound and the multipliers of a relaxed problem in the same units."""
        own, bound = self.result, other.result.bound
        if not own.is_feasible or self.is_held:
            return self
        result = replace(own, bound=bound, gap=relative_gap(own.value, bound, own.scale))
        return other._replace(x=self.x, value=self.value, scale=self.scale, result=result)

    def with_slope(self, slope: float) -> "Optimum":
        """With the multipliers of a function of the objective, whose derivative is `slope`."""
        marginals = Marginals(*(slope * each + 0.0 for each in self.marginals))
        return self._replace(marginals=marginals, limit_multipliers=slope * self.limit_multipliers)
