"""An optimum whose loss is the same in every scenario, such as holding only cash, or nothing.

Every row is then on the kink, where no sample of the rows can prove anything. But which multipliers
are valid does not depend on the offset. So they come from a problem with a random offset, over the
directions that lead from the candidate into the region. It is bounded exactly if the candidate is
optimal.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats, Mask
from bpoe._solver.data.pieces import PieceRows
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.feasibility import some_point
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import RiskProgram, Start
from bpoe.optimize._solution import InfeasibleError

_FEW_ROWS = 500  # so few on the kink are no trouble
_LAST_DIGIT = 2e-16
_PRICE = 1e4
_NOISE = 0.1
_TINY = 1e-300


def riskless_optimum(risks: Sequence[Risk], region: Region, units: Floats) -> Optimum | None:
    """The best x that uses only constant columns, if that is the best of all.

    The first risk is the objective, and the others are limits.
    """
    tails = [tail for risk in risks for tail in risk.tails]
    tables = [tail.rows for tail in tails]
    is_long = any(rows.shape[0] > _FEW_ROWS for rows in tables)
    if not is_long or any(tail.offset_size or isinstance(tail.rows, PieceRows) for tail in tails):
        return None
    is_constant = np.all([rows.spread <= _LAST_DIGIT * np.abs(rows.centre) for rows in tables], 0)
    best = _best_riskless(risks, region, units, np.asarray(is_constant))
    if best is None:
        return None
    at, rounding = np.append(best.x, 1.0), ENTRY_ROUNDING * float(np.abs(best.x).max())
    risks = [risk.near(best.x, rounding or _TINY) for risk in risks]
    limits = np.array([np.append(risk.linear, risk.level) for risk in risks])[1:]
    is_binding = -limits @ at <= ENTRY_ROUNDING * np.abs(limits) @ np.abs(at)
    shaken = [_shaken(risk, units) for risk in compress(risks, [True, *is_binding])]
    proof = _inside(shaken, region.directions(at=best.x), units, np.zeros(len(units)))
    if proof is None:
        return None
    limit_multipliers = np.zeros(len(is_binding))
    limit_multipliers[is_binding] = proof.limit_multipliers
    return best._replace(
        scale=proof.scale,
        marginals=proof.marginals,
        limit_multipliers=limit_multipliers,
        quantiles=np.zeros(len(tails)),
        n_iter=best.n_iter + proof.n_iter,
    )


def _best_riskless(
    risks: Sequence[Risk], region: Region, units: Floats, is_constant: Mask
) -> Optimum | None:
    lower = np.where(is_constant, region.lower, np.maximum(region.lower, 0.0))
    upper = np.where(is_constant, region.upper, np.minimum(region.upper, 0.0))
    if (lower > upper).any() or (region.budget and not is_constant.any()):
        return None
    part = replace(region, lower=lower, upper=upper)
    try:
        x = some_point(part, units)
    except InfeasibleError:
        return None
    return _inside(
        [replace(risk, tails=()) for risk in risks], part, np.maximum(units, np.abs(x)), x
    )


def _shaken(risk: Risk, units: Floats) -> Risk:
    """The risk with a random offset in place of its constants, under which x = 0 has room."""
    size = _NOISE * risk.scale(units)
    generator, tails = np.random.default_rng(0), []
    for tail in risk.tails:
        own = size / tail.factor
        rows = replace(tail.rows, offset=generator.uniform(-own, own, tail.rows.shape[0]))
        tails.append(replace(tail, rows=rows, offset_size=own))
    return replace(risk.far_away(), level=-size * (1 + len(tails)), tails=tuple(tails))


def _inside(risks: Sequence[Risk], region: Region, units: Floats, x: Floats) -> Optimum | None:
    """The optimum, if it meets the limits and the box does not hold it back."""
    optimum, excess = RiskProgram(risks[0], risks[1:], region, units).solve(Start(x), _PRICE)
    return optimum if excess <= ENTRY_ROUNDING and optimum.is_global else None
