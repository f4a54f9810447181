"""The solver's variables, in which a risk is stated."""

from collections.abc import Iterable

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.terms import Variable


class Unknowns:
    """A decision, and the quantile of each tail that has been stated in it.

    With a variable `a` for `one`, the vector is the decision times `a`. Every constant is
    multiplied by `a` too, so that a risk becomes `a` times itself, and is still convex.
    """

    def __init__(
        self, x: Variable, one: Variable | float = 1.0, first_quantiles: Iterable[float] = ()
    ) -> None:
        self.x, self.one = x, one
        self.divisor = one if isinstance(one, Variable) else None
        self.size: float = self.divisor.range.unit if self.divisor else 1.0
        """That of `one`."""
        self.units: Floats = np.divide(x.range.unit, self.size)
        """Those of the decision itself."""
        self._quantiles: list[tuple[float, Variable]] = []
        self._starts = iter(first_quantiles)

    def new_quantile(self, unit: float, lower: float) -> Variable:
        """One that is measured in `unit`."""
        start = max(next(self._starts, 0.0) / unit, lower)
        self._quantiles.append((unit, Variable(start=start, lower=lower)))
        return self._quantiles[-1][1]

    def quantiles(self, formulation: Formulation, v: Floats) -> Floats:
        """Their values among the solver's variables, in the caller's units."""
        return np.array([unit * formulation.part(each, v) for unit, each in self._quantiles])
