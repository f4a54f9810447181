"""Limits that may all be broken by one excess, at a price, so that a solve is always feasible.

A price above the limits' multipliers gives the exact optimum (an exact penalty).
"""

from collections.abc import Callable, Sequence

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Result, SolverError
from bpoe._solver.terms import Term, Variable
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.proof import is_proved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.unknowns import Unknowns

PRICES = (1e2, 1e5, 1e8, 1e11, 1e14, np.inf)
_MET = 1e-12  # an excess over the limits that is rounding


class ElasticLimits:
    """Each limit, over its own scale, is at most an excess that is at least `floor`."""

    def __init__(
        self,
        limits: Sequence[Risk],
        budget: float | None,
        at: Unknowns,
        price: float,
        floor: float = 0.0,
    ) -> None:
        self._excess = Variable(lower=floor, upper=np.inf if price < np.inf else floor)
        self._commons = np.array([limit.common for limit in limits])
        self._scales = np.empty(len(limits))
        self.terms: list[Term] = []
        for k, limit in enumerate(limit.under(budget) for limit in limits):
            self._scales[k] = at.size * limit.scale_as_limit(at.units)
            self.terms.append(limit.term(at, self._scales[k]) - self._excess)
        self.penalty = price * self._excess if limits and price < np.inf else 0.0

    def multipliers(self, result: Result) -> Floats:
        """Those of the limits in their own units, which must be the solver's first."""
        return result.group_multipliers[1 : 1 + len(self.terms)] / self._scales

    def of_budget(self, result: Result) -> float:
        """The part of the budget's multiplier that went into the limits' constants."""
        return float(self.multipliers(result) @ self._commons)

    def excess(self, formulation: Formulation, result: Result) -> float:
        """The most by which a limit is broken, as a share of its own terms."""
        own, excess = slice(len(self.terms)), formulation.part(self._excess, result.v)
        values = np.minimum(np.atleast_1d(result.limits)[own], 0.0) + excess
        terms = np.minimum(result.group_terms[1:][own] - 0.999 * abs(excess), 1.0)
        return float((values / np.maximum(terms, 1e-300)).max(initial=0.0))


def at_rising_prices(solve: Callable[[float], tuple[Optimum, float]], has_limits: bool) -> Optimum:
    """The first proved optimum with no excess, from a function that gives both at a price.

    If there is none, it is the nearest attempt. A bound at any price holds for the limits too.
    """
    n_iter, best, proof = 0, None, None
    for price in PRICES if has_limits else PRICES[:1]:
        if best and best.result.is_feasible and price < np.inf:
            continue  # it was high enough
        try:
            optimum, excess = solve(price)
        except SolverError:
            continue
        n_iter += optimum.n_iter
        if excess > _MET:
            optimum = optimum.as_infeasible()
        if optimum.result.is_feasible and (is_proved(optimum.result) or optimum.is_held):
            return optimum._replace(n_iter=n_iter)
        best = min(optimum, best or optimum, key=lambda o: (not o.result.is_feasible, o.value))
        if not optimum.result.is_boxed and (not proof or optimum.bound > proof.bound):
            proof = optimum
        if proof and (best := best.bounded_by(proof)).is_global:
            break
    if best is None:
        raise SolverError("no optimum could be found in float64. Tighter bounds on x may help.")
    return best._replace(n_iter=n_iter)
