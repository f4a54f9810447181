"""The least risk under limits, or the proof that the problem is infeasible or unbounded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.result import SolverError
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.proof import BOX
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import RiskProgram, Start
from bpoe.optimize._programs.riskless import riskless_optimum
from bpoe.optimize._programs.units import Optimum, first_guess, widen
from bpoe.optimize._solution import InfeasibleError, UnboundedError

_PRICES = (1e2, 1e5, 1e8, np.inf)  # of breaking the limits; one above their multipliers is exact
_MET = 1e-12  # an excess over the limits that is rounding
_NEARLY_MET = 1e-10
_FALLING = 1e-11  # of its terms
_LAST_DIGITS = 1e-15


class _Unmet(Exception):
    """No x in the box meets the limits."""


@dataclass(frozen=True)
class RiskProblem:
    """Minimise `objective` over the region, with every limit at most 0."""

    objective: Risk
    region: Region
    limits: Sequence[Risk] = ()
    near_zero: float = RiskProgram.near_zero

    def solve(self, good_enough: float = -np.inf) -> Optimum:
        """If the objective is unbounded, settle for a value below `good_enough` or else raise."""
        risks = [risk.under(self.region.budget) for risk in (self.objective, *self.limits)]
        x, units = first_guess(self.region, risks)
        if riskless := riskless_optimum([self.objective, *self.limits], self.region, units):
            return riskless
        try:
            return self.solve_from(Start(x), units, good_enough)
        except _Unmet:
            x = self._least_excess(x, units, everywhere=True).x
            return self.solve_from(Start(x), np.maximum(units, np.abs(x)), good_enough)

    def solve_from(self, start: Start, units: Floats, good_enough: float = -np.inf) -> Optimum:
        """Solve from a start, for a problem with a feasible point in the box of `units`."""
        falls_for_ever = False

        def is_enough(optimum: Optimum) -> bool:
            nonlocal falls_for_ever
            falls_for_ever = falls_for_ever or self._falls_for_ever(units, optimum.x)
            if falls_for_ever and good_enough == -np.inf:
                raise UnboundedError(
                    "the problem is unbounded: the objective falls without limit as x grows. "
                    "Give it a budget, bounds or constraints that keep x finite."
                )
            return falls_for_ever and optimum.value < good_enough

        return widen(lambda wider: self._within(wider, start, units), units, is_enough)

    def _within(self, units: Floats, start: Start, first_units: Floats) -> Optimum:
        """A wider box does not loosen the gap, whose scale stays that of the first."""
        program = RiskProgram.of(self.objective, self.limits, self.region, units)
        first = self.objective.under(self.region.budget).scale(first_units)
        program = replace(program, near_zero=self.near_zero * first / program.scales[0])
        n_iter, failure = 0, SolverError("the limits leave too little room to find the optimum")
        for price in _PRICES if self.limits else _PRICES[:1]:
            if price == _PRICES[1]:
                least = self._least_excess(start.x, units, everywhere=False)
                program, start = replace(program, ease=max(least.value, 0.0)), Start(least.x)
            try:
                optimum, excess = program.solve(start, price)
            except SolverError as error:
                failure = error
                continue
            n_iter += optimum.n_iter
            if excess <= _MET:
                return optimum._replace(n_iter=n_iter)
        raise failure

    def _least_excess(self, x: Floats, units: Floats, everywhere: bool) -> Optimum:
        """The x that best meets the limits, in the box of `units` or `everywhere`."""
        nothing = Risk(np.zeros(len(x)))
        excess, scales = np.inf, np.empty(0)

        def solve_within(units: Floats) -> Optimum:
            nonlocal excess, scales
            program = RiskProgram.of(nothing, self.limits, self.region, units)
            (least, excess), scales = program.solve(Start(x), floor=-1.0), program.scales[1:]
            return least

        least = widen(solve_within, units, lambda least: not everywhere or least.value <= 0)
        levels = [abs(limit.level) for limit in self.limits]
        if excess <= _NEARLY_MET or least.bound <= _LAST_DIGITS * least.limit_multipliers @ levels:
            return least
        if least.result.is_boxed:
            raise _Unmet
        raise InfeasibleError(_conflict(least, scales))

    def _falls_for_ever(self, units: Floats, x: Floats) -> bool:
        """Whether the objective falls in some direction that the region and the limits allow."""
        if np.isfinite(self.region.extent).all():
            return False
        limits = [limit.far_away() for limit in self.limits]
        directions = RiskProblem(self.objective.far_away(), self.region.directions(), limits, 1.0)
        units = np.maximum(units, np.abs(x) / BOX)
        steepest = directions._within(units, Start(np.zeros(len(units))), units)
        return bool(steepest.result.value < -_FALLING * steepest.result.group_terms[0])


def _conflict(least: Optimum, scales: Floats) -> str:
    """Name the limits that the least excess rests on."""
    guilty = np.flatnonzero(least.limit_multipliers * scales > 1e-9)
    if len(guilty) == 1:
        miss = least.value * scales[guilty[0]]
        return (
            f"the problem is infeasible: no x that the bounds, budget and constraints allow meets "
            f"limits[{guilty[0]}]. At best its tail's mean loss is {miss:.6g} too large."
        )
    return (
        "the problem is infeasible: no x that the bounds, budget and constraints allow meets "
        f"{' and '.join(f'limits[{k}]' for k in guilty)} together"
    )
