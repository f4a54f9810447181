"""The best ratio of gain to risk, as the least risk for a gain of 1."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start
from bpoe.optimize._programs.scaled_program import Quotient, ScaledProgram
from bpoe.optimize._programs.units import Optimum, first_guess
from bpoe.optimize._programs.unknowns import Unknowns
from bpoe.optimize._solution import InfeasibleError, NotAttainedError, UnboundedError

_CLEAR_GAIN = 0.01  # of its scale
_NO_GAIN = 1e-13  # of its terms
_NO_RISK = 1e-8  # of the value below which a gap is absolute


def least_risk_per_gain(risk: Risk, loss: Risk, region: Region, limits: Sequence[Risk]) -> Optimum:
    """The least ``risk / -loss`` among the x whose `loss` is negative."""
    risks = [each.under(region.budget) for each in (risk, loss, *limits)]
    x, units = first_guess(region, risks)
    gain, reach = -float(loss.linear @ x + loss.level), loss.scale(units)
    if limits or loss.parts or gain < _CLEAR_GAIN * reach:
        gain = _best_gain(RiskProblem(loss, region, limits))
        reach = min(reach, gain)
    a_unit = 2 / max(reach, gain)
    quotient = partial(_risk_per_gain, risk, loss, region.budget, a_unit * risks[0].scale(units))
    start, units = Start(np.append(x, 1.0) * a_unit), np.append(units, 1.0) * a_unit
    program = ScaledProgram(quotient, limits, region, start, units)
    optimum = program.solve()
    if optimum.value <= _NO_RISK * optimum.scale:
        raise UnboundedError(
            "the ratio is unbounded: the risk falls to 0 or below at some x with a positive gain. "
            "If that is cash, measure the losses and the gain in excess of it and leave it out."
        )
    if found := program.unscaled(optimum):
        return found
    raise NotAttainedError(
        f"the best ratio is not attained: it comes ever closer to {1 / optimum.value:.9g} as x "
        "grows without limit. Give it a budget, bounds or constraints that keep x finite.",
        1 / optimum.value,
    )


def _best_gain(problem: RiskProblem) -> float:
    """Or, if it has no limit, some positive gain."""
    least, loss = problem.solve(good_enough=0.0), problem.objective
    if least.value >= -_NO_GAIN * (loss.sizes @ np.abs(least.x) + abs(loss.level)):
        raise InfeasibleError(
            "the ratio needs an x with a positive gain, but the best gain that the constraints "
            f"allow is {0.0 - least.value:.6g}. For losses, the gain is -Mean(losses)."
        )
    return -least.value


def _risk_per_gain(
    risk: Risk, loss: Risk, budget: float | None, unit: float, at: Unknowns
) -> Quotient:
    objective = risk.under(budget).term(at, unit)
    scaling = loss.under(budget).term(at, 1.0) + 1
    return Quotient(objective, unit, scaling, (risk.common / unit, loss.common))
