"""A quotient as one convex problem in ``(y, a)``, where ``y = a * x`` (Charnes and Cooper, 1962).

Each constraint on x is one on them, with its constants multiplied by `a`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.problem import relative_gap
from bpoe._solver.result import Result, SolverError
from bpoe._solver.terms import Term, Variable
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.elastic import ElasticLimits, at_rising_prices
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.proof import PROMISED_GAP, attempt, is_proved, unproved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.search import BOX, search
from bpoe.optimize._programs.units import fitted
from bpoe.optimize._programs.unknowns import Unknowns

_LEAST_A = 1e-3
_NO_A = 1e-8  # of the largest variable, each in its unit


class Quotient(NamedTuple):
    """What is minimised, down to 0, and the constraint that fixes the scale of ``(y, a)``."""

    objective: Term
    unit: float
    """The quotient is the objective times this."""
    scaling: Term
    """It is 0 if it is linear, and else at most 0."""
    commons: tuple[float, float]
    """What the two left out of every variable's coefficient, as the budget makes it a constant."""
    near_zero: float = 1e-4
    """The objective below which its gap is absolute."""


@dataclass(frozen=True)
class ScaledProgram:
    """Some x must meet the limits."""

    quotient: Callable[[Unknowns], Quotient]
    risk: Risk
    """The one whose terms the objective is made of."""
    limits: Sequence[Risk]
    region: Region
    start: Start
    units: Floats
    """Those of ``(y, a)``, which is the x of the start and of the optima here."""
    is_zero: Callable[[Optimum], bool] = lambda best: best.value <= 0
    """Whether the quotient is truly 0 at a point, and not just lost in its units' rounding."""

    def solve(self, most_a: float = np.inf) -> Optimum:
        """The optimum; or one that is still held back by its box, once `a` is beyond `most_a`."""

        def is_enough(best: Optimum) -> bool:
            is_far = best.x[-1] > most_a and is_proved(best.result)
            return best.value <= 0 or is_far or self.is_zero(best)

        best = search(self._within, self.units, is_enough, self._refit)
        if best.value <= 0 and not (best.x[-1] or self.is_zero(best)):  # a decision may show it
            other = self._with_positive_a(best, is_enough)
            best = other if other.result.is_feasible and self.is_zero(other) else best
        if not (best.is_global or (best.result.is_feasible and is_enough(best))):
            raise self.unproved(best.global_gap)
        return best

    def unproved(self, gap: float) -> SolverError:
        return unproved(gap, [self.risk, *self.limits], self.region.axes)

    def _refit(self, best: Optimum, units: Floats) -> Floats:
        if best.is_global and (best.value > 0 or self.is_zero(best)):
            return units
        y, a = best.x[:-1], best.x[-1] if best.x[-1] > 0 else units[-1]
        return np.append(fitted(self.risk, y / a, units[:-1] / a), 1.0) * a

    def unscaled(self, optimum: Optimum) -> Optimum | None:
        """The optimum as a decision, or None if x must grow without limit to near its value."""
        region, size = self.region, np.abs(optimum.x / self.units)
        if not size[-1] or (size[-1] <= _NO_A * size.max() and np.isinf(region.extent).any()):
            optimum = self._attained(optimum)
        if not optimum.x[-1]:
            return None
        x = optimum.x[:-1] / optimum.x[-1]
        for bound in (region.lower, region.upper):
            x = np.where(np.abs(x - bound) <= 1e-13 * np.abs(x), bound, x)
        return optimum._replace(x=np.clip(x, region.lower, region.upper))

    def _attained(self, optimum: Optimum) -> Optimum:
        """From an optimum at a = 0, which is no decision, to one as good with a positive `a`."""

        def is_as_good(other: Optimum) -> bool:
            return relative_gap(other.value, optimum.bound, optimum.scale) <= 0.8 * PROMISED_GAP

        other = self._with_positive_a(optimum, is_as_good)
        if other.result.is_feasible and is_as_good(other):
            n_iter = optimum.n_iter + other.n_iter
            return other._replace(bound=optimum.bound, scale=optimum.scale, n_iter=n_iter)
        if not other.is_global and (other.result.is_boxed or other.bound <= optimum.value):
            raise self.unproved(other.result.gap)
        return optimum

    def _with_positive_a(self, near: Optimum, is_enough: Callable[[Optimum], bool]) -> Optimum:
        units = np.maximum(self.units, np.abs(near.x))
        return search(partial(self._within, least_a=_LEAST_A * units[-1]), units, is_enough)

    def _within(self, units: Floats, least_a: float = 0.0) -> Optimum:
        return at_rising_prices(partial(self._at_price, units, least_a), bool(self.limits))

    def _at_price(self, units: Floats, least_a: float, price: float) -> tuple[Optimum, float]:
        region, bounds, at = self.region, self._bounds, self._unknowns(units, least_a)
        quotient, constraints = self.quotient(at), region.constraints(at.x, at.one)
        limits = ElasticLimits(self.limits, region.budget, at, price)
        is_linear = not (quotient.scaling.hinges or quotient.scaling.forms)
        constraints["equalities"] += [quotient.scaling] * is_linear
        constraints["inequalities"].append(bounds[:, :-1] @ at.x + bounds[:, -1] * at.one)
        formulation = Formulation(
            at.x,
            quotient.objective + limits.penalty,
            limits.terms + [quotient.scaling] * (not is_linear),
            **constraints,
            floor=0.0,
            scale=quotient.near_zero,
            needs_vertex=False,
        )
        result = attempt(formulation, self.start.warm)
        of_scaling = (result.equality_multipliers if is_linear else result.group_multipliers)[-1]
        of_budget = np.dot(quotient.commons, [1, of_scaling]) + limits.of_budget(result)
        places = np.arange(len(result.v))  # a quantile may come before a
        own = np.append(formulation.part(at.x, places), formulation.part(at.one, places))
        found, held = result.v[own], None if result.held is None else result.held[own]
        excess = limits.excess(formulation, result) / max(found[-1] / units[-1], _LEAST_A)
        result = replace(result, v=found, held=held)
        optimum = self._optimum(found, result, quotient.unit, of_budget, limits.multipliers(result))
        return optimum, excess

    def _unknowns(self, units: Floats, least_a: float) -> Unknowns:
        region, start = self.region, self.start.x
        box = np.where(region.extent * units[-1] <= BOX * units[:-1], np.inf, BOX * units[:-1])
        lower = np.where(region.needed_lower == 0, 0.0, -np.inf)
        upper = np.where(region.needed_upper == 0, 0.0, np.inf)
        factor = Variable(units[-1], start[-1], least_a, box=BOX * units[-1])
        scaled = Variable(units[:-1], start[:-1], lower, upper, box)
        return Unknowns(scaled, factor, self.start.quantiles)

    def _optimum(
        self, found: Floats, result: Result, unit: float, of_budget: float, of_limits: Floats
    ) -> Optimum:
        region, y, a = self.region, found[:-1], found[-1]
        own = len(region.inequalities)
        of_bounds = result.inequality_multipliers[own:] @ self._bounds[:, :-1]
        of_equalities = result.equality_multipliers[: len(region.equalities)].copy()
        if region.budget is not None:
            of_equalities[0] -= of_budget
        marginals = region.marginals(
            y / (a or 1.0),
            unit * a * (result.slopes[: len(y)] - of_bounds),
            unit * a * of_equalities,
            unit * a * result.inequality_multipliers[:own],
        )
        value, bound, scale = unit * result.value, unit * result.bound, unit * result.scale
        of_limits, none = unit * a * of_limits, np.empty(0)
        return Optimum(
            found, value, bound, scale, marginals, of_limits, none, result.n_iter, result
        )

    @cached_property
    def _bounds(self) -> Floats:
        """The bounds other than 0, as rows for which ``row @ (*y, a) <= 0``."""
        blocks = []
        for side, bounds in ((-1.0, self.region.needed_lower), (1.0, self.region.needed_upper)):
            chosen = np.flatnonzero(np.isfinite(bounds) & (bounds != 0))
            check_square(len(chosen), len(bounds))
            rows = np.zeros((len(chosen), len(bounds) + 1))
            rows[np.arange(len(chosen)), chosen], rows[:, -1] = side, -side * bounds[chosen]
            blocks.append(rows)
        return np.vstack(blocks)
