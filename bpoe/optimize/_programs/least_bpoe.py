"""The least bPOE, which is the least over a >= 0 of ``E[a * (loss - z) + 1]+``."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bpoe._core.tolerances import LAST_DIGITS
from bpoe._solver.data.pieces import PieceRows
from bpoe._solver.result import SolverError
from bpoe._solver.terms import Variable, hinge, scores
from bpoe.optimize._inputs.region import Marginals, Region
from bpoe.optimize._inputs.scenarios import Scenarios
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.scaled_program import Quotient, ScaledProgram
from bpoe.optimize._programs.units import first_guess
from bpoe.optimize._programs.unknowns import Unknowns
from bpoe.optimize._solution import NotAttainedError

_TYPICAL = 0.05  # the bPOE at which the solver's objective is 1
_SHARPNESS = 5.0  # a, typically, times the scale of the losses
_NEGLIGIBLE = 1e-9  # a bPOE, or a distance from 1


def least_bpoe(
    scenarios: Scenarios, threshold: float, region: Region, limits: Sequence[Risk]
) -> Optimum:
    """The least bPOE; where that is 1 the least mean loss, and where it is 0 the least worst."""
    try:
        return _least_bpoe(scenarios, threshold, region, limits)
    except SolverError:
        if limits or isinstance(scenarios.rows, PieceRows) or np.isinf(region.lower).all():
            raise
    # A column far from 0 may sit on a bound, and cancel the threshold. Moves from there do not.
    origin = RiskProblem(Risk.superquantile(scenarios, _TYPICAL), region).solve().x
    moves = scenarios.around(origin), scenarios.room(threshold, origin), region.around(origin)
    best = _least_bpoe(*moves, [])
    return best._replace(x=np.clip(origin + best.x, region.lower, region.upper))


def _least_bpoe(
    scenarios: Scenarios, threshold: float, region: Region, limits: Sequence[Risk]
) -> Optimum:
    mean, worst = (
        RiskProblem(Risk.superquantile(scenarios, probability), region, limits)
        for probability in (1.0, 0.0)
    )
    risks = [risk.under(region.budget) for risk in (worst.objective.less(threshold), *limits)]
    x, units = first_guess(region, risks)
    if limits or scenarios.mean_loss(x) >= threshold:
        least_mean = replace(mean, any_below=threshold).solve()
        terms = np.abs(scenarios.means) @ np.abs(least_mean.x) + abs(scenarios.level)
        if least_mean.is_global and least_mean.bound >= threshold - 1e-14 * terms:
            return _flat(least_mean, 1.0, 0)
    a_unit = _SHARPNESS / risks[0].scale(units)
    quotient = partial(_bpoe, scenarios, threshold, region.budget)
    start, units = Start(np.append(x, 1.0) * a_unit), np.append(units, 1.0) * a_unit
    program = ScaledProgram(quotient, risks[0], limits, region, start, units)
    try:
        optimum = program.solve()
    except SolverError:
        if safe := _without_failure(worst, threshold, 0):
            return safe
        raise
    if optimum.value <= _NEGLIGIBLE and (
        safe := _without_failure(worst, threshold, optimum.n_iter)
    ):
        rounding = LAST_DIGITS * (worst.objective.sizes @ np.abs(safe.x))
        if worst.objective.value(safe.x) + rounding < threshold or optimum.value:
            return safe
    if found := program.unscaled(optimum):
        return found
    infimum = min(scenarios.mass * optimum.value, 1.0)
    raise NotAttainedError(
        f"the least bPOE is not attained: it comes ever closer to {infimum:.9g} as x "
        "grows without limit. Give it a budget, bounds or constraints that keep x finite.",
        infimum,
    )


def _bpoe(scenarios: Scenarios, threshold: float, budget: float | None, at: Unknowns) -> Quotient:
    """The solver has one more variable: the residuals' common part."""
    centre, common = Risk(scenarios.rows.centre), Variable()
    shared = 0.0 if budget is None else centre.common
    constant = scenarios.level + (shared * (budget or 0.0) - threshold)
    scaling = (centre.linear - shared) @ at.x + constant * at.one + 1 - common
    bpoe = hinge(scores(scenarios.rows, shift=at.one) + common) / scenarios.total
    return Quotient(bpoe / _TYPICAL, _TYPICAL, scaling, (0.0, shared))


def _without_failure(worst: RiskProblem, threshold: float, n_iter: int) -> Optimum | None:
    """The least worst loss, if that is below the threshold."""
    least = worst.solve(good_enough=threshold)
    return _flat(least, 0.0, n_iter) if least.value < threshold else None


def _flat(optimum: Optimum, value: float, n_iter: int) -> Optimum:
    """A tie-breaking problem's optimum, where bPOE is `value` however the constraints move."""
    return optimum._replace(
        value=value,
        bound=value,
        scale=_NEGLIGIBLE,
        marginals=Marginals(*map(np.zeros_like, optimum.marginals)),
        limit_multipliers=np.zeros_like(optimum.limit_multipliers),
        n_iter=optimum.n_iter + n_iter,
    )
