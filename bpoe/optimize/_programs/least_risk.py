"""The least risk under limits, or the proof that the problem is infeasible or unbounded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth, qr

from bpoe._core.tolerances import LAST_DIGITS
from bpoe._core.types import Floats
from bpoe._solver.problem import relative_gap
from bpoe._solver.result import SolverError
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.elastic import PRICES, at_rising_prices
from bpoe.optimize._programs.feasibility import listed
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.parts import Form, correlation_axes
from bpoe.optimize._programs.proof import PROMISED_GAP, unproved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import RiskProgram, Start
from bpoe.optimize._programs.riskless import riskless_optimum
from bpoe.optimize._programs.search import BOX, search
from bpoe.optimize._programs.units import at_centres, first_guess, fitted, shrunk
from bpoe.optimize._solution import InfeasibleError, UnboundedError

_NEARLY_MET = 1e-10
_FALLING = 1e-11  # of its terms
_FLAT = 1e-13  # of the largest eigenvalue
_GUILTY = 1e-9  # a multiplier, in the scale of its constraint


class _Unmet(Exception):
    """No x in the box meets the limits."""


@dataclass(frozen=True)
class RiskProblem:
    """Minimise `objective` over the region, with every limit at most 0."""

    objective: Risk
    region: Region
    limits: Sequence[Risk] = ()
    near_zero: float = RiskProgram.near_zero
    any_below: float = -np.inf
    """Once a feasible point has a value below this, the search goes no farther."""

    def solve(self, good_enough: float = -np.inf, start: Start | None = None) -> Optimum:
        """Where there is no optimum or no proof of it, settle for a value below `good_enough`."""
        risks = [risk.under(self.region.budget) for risk in (self.objective, *self.limits)]
        x, units = first_guess(self.region, risks)
        if riskless := riskless_optimum([self.objective, *self.limits], self.region, units):
            return riskless
        is_near = start and (np.abs(start.x) <= BOX * units).all()
        return self.solve_near(start if start and is_near else Start(x), units, good_enough)

    def solve_near(self, start: Start, units: Floats, good_enough: float = -np.inf) -> Optimum:
        """Solve from a start, in boxes that grow from `units`."""
        try:
            return self.solve_from(start, units, good_enough)
        except _Unmet:
            x = self._least_excess(start.x, units, everywhere=True).x
        try:
            return self.solve_from(Start(x), np.maximum(units, np.abs(x)), good_enough, units)
        except _Unmet:
            raise self._unproved(np.inf) from None

    def solve_from(
        self,
        start: Start,
        units: Floats,
        good_enough: float = -np.inf,
        first_units: Floats | None = None,
    ) -> Optimum:
        """The same, where the box of `units` holds a feasible point.

        Near 0, the gap is relative to the objective's scale in `first_units`: by default, `units`.
        """
        falls_for_ever: bool | None = None
        enough = max(good_enough, self.any_below)
        first_units = units if first_units is None else first_units
        x, units = at_centres(self.objective, self.region, start.x, units)
        start = start._replace(x=x)

        def is_enough(optimum: Optimum) -> bool:
            nonlocal falls_for_ever
            if optimum.value < self.any_below:
                return True
            if not optimum.is_held:
                return optimum.value < good_enough
            if falls_for_ever is None:
                falls_for_ever = self._falls_for_ever(units, optimum.x)
            if falls_for_ever and enough == -np.inf:
                raise UnboundedError(
                    "the problem is unbounded: the objective falls without limit as x grows. "
                    "Give it a budget, bounds or constraints that keep x finite."
                )
            return bool(falls_for_ever) and optimum.value < good_enough

        best = search(
            lambda other: self._within(other, start, first_units), units, is_enough, self._refit
        )
        is_settled = best.result.is_feasible and best.value < enough
        if not (best.is_global or is_settled):
            raise self._unproved(best.global_gap)
        return best

    def _unproved(self, gap: float) -> SolverError:
        return unproved(gap, [self.objective, *self.limits], self.region.axes)

    def _refit(self, best: Optimum, units: Floats) -> Floats:
        """Near 0 a gap is relative to the units, so those must not dwarf x."""
        if best.is_global:
            is_tight = relative_gap(best.value, best.bound, 0.0) <= PROMISED_GAP
            return units if is_tight else shrunk(best.x, units)
        return fitted(self.objective.under(self.region.budget), best.x, units)

    def _within(self, units: Floats, start: Start, first_units: Floats) -> Optimum:
        """A wider box does not loosen the gap, whose scale stays that of the first."""
        own = self.objective.under(self.region.budget)
        narrower = 1.0 if units is first_units else own.scale(first_units) / own.scale(units)
        program = RiskProgram(
            self.objective, self.limits, self.region, units, self.near_zero * min(narrower, 1.0)
        )

        def at_price(price: float) -> tuple[Optimum, float]:
            nonlocal program, start
            if price == PRICES[1]:
                least = self._least_excess(start.x, units, everywhere=False)
                program, start = replace(program, ease=max(least.value, 0.0)), Start(least.x)
            return program.solve(start, price)

        return at_rising_prices(at_price, bool(self.limits))

    def _least_excess(self, x: Floats, units: Floats, everywhere: bool) -> Optimum:
        """The x that best meets the limits, in the box of `units` or `everywhere`."""
        nothing, excess, last_units = Risk(np.zeros(len(x))), np.inf, units

        def solve_within(units: Floats) -> Optimum:
            nonlocal excess, last_units
            program = RiskProgram(nothing, self.limits, self.region, units)
            (least, excess), last_units = program.solve(Start(x), floor=-1.0), units
            return least

        def is_enough(least: Optimum) -> bool:
            return excess <= _NEARLY_MET or not everywhere

        least = search(solve_within, units, is_enough)
        rounding = LAST_DIGITS * least.limit_multipliers @ [abs(c.level) for c in self.limits]
        if least.result.is_feasible and excess <= _NEARLY_MET:
            return least
        if least.is_global and least.bound <= rounding:
            return least
        if least.bound > rounding and not least.result.is_boxed:
            raise InfeasibleError(self._conflict(least, last_units))
        raise _Unmet if least.is_held and not everywhere else self._unproved(least.global_gap)

    def _falls_for_ever(self, units: Floats, x: Floats) -> bool | None:
        """Whether the objective falls in a direction that is allowed; None if that is unproved."""
        if np.isfinite(self.region.extent).all():
            return False
        region, risks = self.region.directions(), (self.objective, *self.limits)
        if forms := [form for risk in risks for form in risk.forms]:
            if len(curved := _curved_directions(forms, units)) == len(units):
                return False
            region = region.with_equalities(
                _independent(curved, region.equalities[:, :-1], units), 0.0
            )
        objective, *limits = (risk.far_away() for risk in risks)
        units = np.maximum(units, np.abs(x) / BOX)
        directions = RiskProblem(objective, region, limits, 1.0)
        steepest = directions._within(units, Start(np.zeros(len(units))), units)
        result = steepest.result
        if result.is_feasible and result.value < -_FALLING * result.group_terms[0]:
            return True
        return False if steepest.is_global and steepest.bound >= 0 else None

    def _conflict(self, least: Optimum, units: Floats) -> str:
        """Name the limits, rows and bounds that the least excess rests on."""
        region, (lower, upper, of_rows) = self.region, least.marginals
        guilty = np.flatnonzero(least.result.group_multipliers[1:] > _GUILTY).tolist()
        rows = np.abs(of_rows) * (np.abs(region.matrix) @ units) > _GUILTY
        names = [self.limits[k].name for k in guilty]
        others = region.names(rows, (lower - upper) * units > _GUILTY)
        under = f"under {listed(others)}, " if others else ""
        message = f"the problem is infeasible: {under}no x meets {listed(names)}"
        if len(guilty) > 1:
            return f"{message} together"
        limit = self.limits[guilty[0]].under(region.budget)
        what = "its tail's mean loss" if len(limit.parts) == len(limit.tails) == 1 else "it"
        excess = least.bound * limit.scale_as_limit(units)
        return f"{message}. At best {what} is {excess:.6g} too large."


def _curved_directions(forms: Sequence[Form], units: Floats) -> Floats:
    """Rows that are all 0 on the directions in which every form is flat, and on no others."""
    total = sum(form.matrix / form.spread(units) for form in forms) * np.outer(units, units)
    values, vectors, sizes = correlation_axes(total)
    return vectors.T[values > _FLAT * values[-1]] * (total.diagonal() > 0) * sizes / units


def _independent(rows: Floats, others: Floats, units: Floats) -> Floats:
    """The rows that add to the others' span. Rounding would make one more cut off a direction."""
    scaled, known = rows * units, orth((others * units).T)
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    triangle, order = qr((scaled - scaled @ known @ known.T).T, mode="r", pivoting=True)
    return rows[order[: np.count_nonzero(np.abs(triangle.diagonal()) > _FLAT)]]
