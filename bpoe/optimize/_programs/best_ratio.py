"""The best ratio of gain to risk, as the least risk for a gain of 1."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bpoe._core.types import Floats
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk, lower_median
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.scaled_program import Quotient, ScaledProgram
from bpoe.optimize._programs.search import BOX
from bpoe.optimize._programs.units import at_centres, first_guess
from bpoe.optimize._programs.unknowns import Unknowns
from bpoe.optimize._solution import InfeasibleError, NotAttainedError, UnboundedError

_CLEAR_GAIN = 0.01  # of its scale
_ROOM = 10.0  # the best gain is within so many units
_NEAR_ZERO = 1e-40  # of the risk's unit
_FLAT = 1e-12  # of the usual curvature
_VANISHING = 1e9  # an x so many times smaller than its units has no curvature left
_NO_GAIN = 1e-13  # of its terms
_NO_RISK = 1e-11  # of its terms
_RISKLESS = (
    "the ratio is unbounded: the risk falls to 0 or below at some x with a positive gain, or the "
    "gain grows at no more risk. If that is cash or a benchmark, measure the losses and the gain "
    "in excess of it, and leave it out."
)


def least_risk_per_gain(risk: Risk, loss: Risk, region: Region, limits: Sequence[Risk]) -> Optimum:
    """The least ``risk / -loss`` among the x whose `loss` is negative."""
    centres = [form.centre for form in risk.forms]
    if any(loss.value(x) < 0 and _allows(region, [risk, *limits], x) for x in centres):
        raise UnboundedError(_RISKLESS)
    risks = [each.under(region.budget) for each in (risk, loss, *limits)]
    x, units = first_guess(region, risks)
    gain, reach, best = -float(loss.linear @ x + loss.level), loss.scale(units), x
    if limits or loss.parts or gain < _CLEAR_GAIN * reach:
        least = _least_loss(RiskProblem(loss, region, limits, any_below=0.0), x, units)
        best, gain = least.x, -least.value
        reach = min(reach, gain * BOX) if least.is_held else gain
    shrinks = bool(risk.forms) and _allows(region, [risk, loss, *limits], 0 * x)
    if shrinks and not (risk.sizes.any() or risk.level or risk.centres.any()):
        raise UnboundedError(
            "the ratio is unbounded: the risk is a square, so it falls faster than the gain as x "
            "nears 0. Give it a budget."
        )
    a_unit = 2 / reach
    most_a = _VANISHING * a_unit if shrinks else np.inf
    x, units = at_centres(risk, region, x, units)
    units = np.maximum(np.append(units, 1.0) * a_unit, np.abs(np.append(best, 1.0)) / gain / _ROOM)
    is_riskless = partial(_is_riskless, [risk, *limits])
    program = ScaledProgram(
        partial(_risk_per_gain, risk, loss, region.budget),
        risks[0],
        limits,
        region,
        Start(np.append(x, 1.0) * a_unit),
        units,
        is_riskless,
    )
    optimum = program.solve(most_a)
    if is_riskless(optimum):
        raise UnboundedError(_RISKLESS)
    if optimum.bound <= 0:
        raise program.unproved(np.inf)
    if not optimum.result.is_boxed and (found := program.unscaled(optimum)):
        return found
    motion = "shrinks to 0" if optimum.result.is_boxed else "grows without limit"
    raise NotAttainedError(
        f"the best ratio is not attained: it comes ever closer to {1 / optimum.value:.9g} as x "
        f"{motion}. Give it a budget, bounds or constraints that prevent that.",
        1 / optimum.value,
    )


def _allows(region: Region, risks: Sequence[Risk], x: Floats) -> bool:
    """Whether x is in the region, with no risk above 0."""
    is_inside = region.contains(x) and (np.clip(x, region.lower, region.upper) == x).all()
    return bool(is_inside) and all(risk.value(x) <= 0 for risk in risks)


def _is_riskless(risks: Sequence[Risk], scaled: Optimum) -> bool:
    """Whether its risk, which comes before the limits, is 0 or less but for rounding."""
    result = scaled.result
    is_small = result.value <= _NO_RISK * min(result.group_terms[0], 0.1)
    return is_small and all(_is_at_most_zero(each, scaled.x) for each in risks)


def _is_at_most_zero(risk: Risk, scaled: Floats) -> bool:
    """At ``(y, a)``, in the caller's own units, but for the rounding of its usual columns."""
    y, a = scaled[:-1], scaled[-1]
    x = y / a if a > 0 else y
    curvature = sum(lower_median(form.curvatures) for form in risk.forms)
    usual = lower_median(risk.sizes) * np.abs(x).max() + abs(risk.level) * (a > 0)
    if a > 0:
        return risk.value(x) <= 10 * _NO_RISK * (usual + curvature * (x @ x))
    curved = sum(form.factor * (x @ form.matrix @ x) for form in risk.forms)
    is_flat = curved <= _FLAT * curvature * (x @ x)
    return bool(is_flat and risk.far_away().value(x) <= 10 * _NO_RISK * usual)


def _least_loss(problem: RiskProblem, x: Floats, units: Floats) -> Optimum:
    """Or, if that is far away, some loss below 0."""
    least, loss = problem.solve_near(Start(x), units), problem.objective
    if least.value >= -_NO_GAIN * (loss.sizes @ np.abs(least.x) + abs(loss.level)):
        raise InfeasibleError(
            "the ratio needs an x with a positive gain, but the best gain that the constraints "
            f"allow is {0.0 - least.value:.6g}. For losses, the gain is -Mean(losses)."
        )
    return least


def _risk_per_gain(risk: Risk, loss: Risk, budget: float | None, at: Unknowns) -> Quotient:
    own = risk.under(budget)
    unit = at.size * max(own.scale(at.units), abs(own.level))
    objective = own.term(at, unit)
    scaling = loss.under(budget).term(at, 1.0) + 1
    return Quotient(objective, unit, scaling, (risk.common / unit, loss.common), _NEAR_ZERO)
