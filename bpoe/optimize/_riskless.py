"""An optimum whose loss is the same in every scenario, such as holding only cash, or nothing.

Every row is then on the kink, where no sample of the rows can prove anything. But which multipliers
are valid does not depend on the offset. So they come from a problem with a random offset, over the
directions that lead from the candidate into the region. It is bounded exactly if the candidate is
optimal.
"""

from dataclasses import replace

import numpy as np

from bpoe.optimize._matrix import Floats, Mask
from bpoe.optimize._region import Region
from bpoe.optimize._risk import Risk
from bpoe.optimize._risk_program import RiskProgram, Start
from bpoe.optimize._solution import InfeasibleError
from bpoe.optimize._units import Optimum, is_inside

_FEW_ROWS = 500  # so few on the kink are no trouble


def riskless_optimum(risk: Risk, region: Region, units: Floats) -> Optimum | None:
    """The best x that uses only constant columns, if that is the best of all."""
    rows = risk.rows
    if rows is None or risk.offset_size or rows.shape[0] <= _FEW_ROWS:
        return None
    best = _best_riskless(risk, region, units, rows.spread == 0)
    if best is None:
        return None
    size = 0.1 * risk.scale(units)
    noise = np.random.default_rng(0).normal(scale=size, size=rows.shape[0])
    shaken = replace(risk, rows=replace(rows, offset=noise), offset_size=size)
    program = RiskProgram.of(shaken, (), region.directions(at=best.x), units)
    proof, _ = program.solve(Start(np.zeros(len(units))))
    if not is_inside(proof.x, units):
        return None
    return best._replace(
        scale=proof.scale,
        marginals=proof.marginals,
        quantiles=np.zeros(1),
        n_iter=best.n_iter + proof.n_iter,
    )


def _best_riskless(risk: Risk, region: Region, units: Floats, is_constant: Mask) -> Optimum | None:
    lower = np.where(is_constant, region.lower, np.maximum(region.lower, 0.0))
    upper = np.where(is_constant, region.upper, np.minimum(region.upper, 0.0))
    if (lower > upper).any() or (region.budget and not is_constant.any()):
        return None
    part = replace(region, lower=lower, upper=upper)
    try:
        x = part.some_point(units)
    except InfeasibleError:
        return None
    units = np.maximum(units, np.abs(x))
    best, _ = RiskProgram.of(Risk(risk.linear, risk.level), (), part, units).solve(Start(x))
    return best if is_inside(best.x, units) else None
