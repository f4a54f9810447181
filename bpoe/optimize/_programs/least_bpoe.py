"""The least bPOE, as one linear program.

bPOE is the least over a >= 0 of ``E[a * (loss - z) + 1]+``. With ``y = a * x`` that is convex in
``(y, a)``, and each linear constraint on x is one on them, with its constant multiplied by `a`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._core.types import Floats
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import SolverError
from bpoe._solver.terms import Variable, hinge, scores
from bpoe.optimize._inputs.region import Marginals, Region
from bpoe.optimize._inputs.scenarios import Scenarios
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.proof import BOX, PROMISED_GAP, proved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.units import Optimum, first_guess, widen
from bpoe.optimize._solution import NotAttainedError

_TYPICAL = 0.05  # the bPOE at which the solver's objective is 1
_SHARPNESS = 5.0  # a, typically, times the scale of the losses
_NEGLIGIBLE = 1e-9  # a bPOE, or a distance from 1
_LEAST_A = 1e-3


def least_bpoe(scenarios: Scenarios, threshold: float, region: Region) -> Optimum:
    """The least bPOE; where that is 1 the least mean loss, and where it is 0 the least worst."""
    mean, worst = (Risk.superquantile(scenarios, probability) for probability in (1.0, 0.0))
    x, units = first_guess(region, [worst.less(threshold).under(region.budget)])
    if scenarios.mean_loss(x) >= threshold:
        least_mean = RiskProblem(mean, region).solve(good_enough=threshold)
        terms = np.abs(scenarios.means) @ np.abs(least_mean.x) + abs(scenarios.level)
        if not least_mean.result.is_boxed and least_mean.bound >= threshold - 1e-14 * terms:
            return _flat(least_mean, 1.0, 0)
    a_unit = _SHARPNESS / worst.under(region.budget).scale(units)
    program = _Scaled(scenarios, threshold, region, np.append(x, 1.0) * a_unit)
    scaled_units = np.append(units, 1.0) * a_unit
    try:
        optimum = widen(program.solve, scaled_units, lambda optimum: optimum.value <= 0)
    except SolverError:
        if safe := _without_failure(worst, threshold, region, 0):
            return safe
        raise
    if optimum.value <= _NEGLIGIBLE and (
        safe := _without_failure(worst, threshold, region, optimum.n_iter)
    ):
        return safe
    size = np.abs(optimum.x / scaled_units)
    if not size[-1] or (size[-1] <= 1e-8 * size.max() and np.isinf(region.extent).any()):
        optimum = program.attained(optimum, np.maximum(scaled_units, np.abs(optimum.x)))
    return _unscaled(optimum, region)


def _without_failure(worst: Risk, threshold: float, region: Region, n_iter: int) -> Optimum | None:
    """The least worst loss, if that is below the threshold."""
    least = RiskProblem(worst, region).solve(good_enough=threshold)
    return _flat(least, 0.0, n_iter) if least.value < threshold else None


def _flat(optimum: Optimum, value: float, n_iter: int) -> Optimum:
    """A tie-breaking problem's optimum, where bPOE is `value` however the constraints move."""
    return optimum._replace(
        value=value,
        bound=value,
        scale=_NEGLIGIBLE,
        marginals=Marginals(*map(np.zeros_like, optimum.marginals)),
        n_iter=optimum.n_iter + n_iter,
    )


def _unscaled(optimum: Optimum, region: Region) -> Optimum:
    x = optimum.x[:-1] / optimum.x[-1]
    for bound in (region.lower, region.upper):
        x = np.where(np.abs(x - bound) <= 1e-13 * np.abs(x), bound, x)
    return optimum._replace(x=np.clip(x, region.lower, region.upper))


@dataclass(frozen=True)
class _Scaled:
    """The problem in ``(y, a)``. The solver has one more variable: the residuals' common part."""

    scenarios: Scenarios
    threshold: float
    region: Region
    start: Floats

    def solve(self, units: Floats, least_a: float = 0.0) -> Optimum:
        """The optimum within the box of `units`, with ``(y, a)`` for its x."""
        scenarios, region, start, bounds = self.scenarios, self.region, self.start, self._bounds
        box = np.where(region.extent * units[-1] <= BOX * units[:-1], np.inf, BOX * units[:-1])
        lower = np.where(region.lower == 0, 0.0, -np.inf)
        upper = np.where(region.needed_upper == 0, 0.0, np.inf)
        scaled = Variable(units[:-1], start[:-1], lower, upper, box)
        factor = Variable(units[-1], start[-1], least_a, box=BOX * units[-1])
        common, constraints = Variable(), region.constraints(scaled, factor)
        constant = scenarios.level + (self._level * (region.budget or 0.0) - self.threshold)
        centre = (scenarios.rows.centre - self._level) @ scaled + constant * factor
        constraints["equalities"].append(centre + 1 - common)
        constraints["inequalities"].append(bounds[:, :-1] @ scaled + bounds[:, -1] * factor)
        bpoe = hinge(scores(scenarios.rows, shift=factor) + common) / scenarios.total
        formulation = Formulation(
            scaled, bpoe / _TYPICAL, **constraints, floor=0.0, scale=1e-4, needs_vertex=False
        )
        result = proved(formulation, region.axes)
        y, a, own = result.v[:-2], result.v[-2], len(region.inequalities)
        of_bounds = result.inequality_multipliers[own:] @ bounds[:, :-1]
        of_equalities = result.equality_multipliers[:-1].copy()
        of_equalities[:1] -= self._level * result.equality_multipliers[-1]
        marginals = region.marginals(
            y / (a or 1.0),
            _TYPICAL * a * (result.slopes[: len(y)] - of_bounds),
            _TYPICAL * a * of_equalities,
            _TYPICAL * a * result.inequality_multipliers[:own],
        )
        value, bound, none = _TYPICAL * result.value, _TYPICAL * result.bound, np.empty(0)
        scale = _TYPICAL * result.scale
        return Optimum(
            result.v[:-1], value, bound, scale, marginals, none, none, result.n_iter, result
        )

    def attained(self, optimum: Optimum, units: Floats) -> Optimum:
        """From an optimum at a = 0, which is no decision, to one as good with a positive `a`."""
        least_a = _LEAST_A * units[-1]
        other = widen(lambda units: self.solve(units, least_a), units, lambda _: False)
        allowed = 0.8 * PROMISED_GAP * max(other.value, other.scale)
        if other.value - optimum.bound <= allowed:
            return other._replace(bound=optimum.bound, n_iter=optimum.n_iter + other.n_iter)
        if optimum.x[-1] > 0:
            return optimum
        raise NotAttainedError(
            f"the least bPOE is not attained: it comes ever closer to {optimum.value:.9g} as x "
            "grows without limit. Give it a budget, bounds or constraints that keep x finite.",
            optimum.value,
        )

    @cached_property
    def _level(self) -> float:
        """What the columns' centres share: under a budget, a constant that cancels exactly."""
        return 0.0 if self.region.budget is None else Risk(self.scenarios.rows.centre).common

    @cached_property
    def _bounds(self) -> Floats:
        """The bounds other than 0, as rows for which ``row @ (*y, a) <= 0``."""
        blocks = []
        for side, bounds in ((-1.0, self.region.lower), (1.0, self.region.needed_upper)):
            chosen = np.flatnonzero(np.isfinite(bounds) & (bounds != 0))
            check_square(len(chosen), len(bounds))
            rows = np.zeros((len(chosen), len(bounds) + 1))
            rows[np.arange(len(chosen)), chosen], rows[:, -1] = side, -side * bounds[chosen]
            blocks.append(rows)
        return np.vstack(blocks)
