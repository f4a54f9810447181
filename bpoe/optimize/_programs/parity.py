"""Risk parity: the least ``superquantile(y) - shares @ log(y)``, by Newton steps on the logarithms.

Each step is one solve. Its tail's multipliers give slopes g with ``superquantile(y) >= g @ y``
everywhere, and by the inequality of the means ``g @ y >= prod((g * y / shares) ** shares)``.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats
from bpoe._inputs.axes import Axes
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Result, Warm
from bpoe._solver.terms import Term, Variable
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.least_risk import RiskProblem
from bpoe.optimize._programs.proof import PROMISED_GAP, proved, unproved
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.unknowns import Unknowns
from bpoe.optimize._solution import UnboundedError

_MOST_STEPS = 100
_USUAL_STEPS = 6  # after so many, the problem may have no solution
_ROUGH_STEPS = 8
_LEAST_KEPT = 0.05  # of each entry, in one step
_SETTLED = 1e-4  # a relative step; the error that it leaves is its square
_HALVINGS = 30


class Parity(NamedTuple):
    x: Floats
    bound: float
    """On the risk of any x with as large a weighted geometric mean."""
    n_iter: int


def equal_contributions(risk: Risk, shares: Floats, simplex: Region) -> Parity:
    """`risk` is a superquantile with no offset, and `shares` are positive and sum to 1."""
    is_checked, n_iter, best, reach = False, 0, np.inf, 0.05
    y, result = _first_guess(risk, shares), None
    for step in range(_MOST_STEPS):
        if not is_checked and (y is None or step == _USUAL_STEPS):
            _check_positive(risk, simplex)
            is_checked = True
        if y is None:
            y = np.ones(len(shares)) / risk.value(np.ones(len(shares)))
        result = _newton_step(risk, shares, y, simplex.axes, Warm(reach, result))
        new, slopes, n_iter = result.v[: len(y)], _slopes(risk, result), n_iter + result.n_iter
        moved, value = float(np.abs(new / y - 1).max()), risk.value(new)
        if value > 0 and slopes.min() > 0:
            bound = float(np.exp(shares @ np.log(slopes * new / shares)))
            is_stalled, best = 1 - bound / value >= best, min(best, 1 - bound / value)
            if 1 - bound / value <= PROMISED_GAP / 2 and (moved <= _SETTLED or is_stalled):
                return Parity(new / new.sum(), bound / new.sum(), n_iter)
        y, reach = _descended(risk, shares, y, new) if value > 0 else None, max(moved**2, 1e-4)
    raise unproved(best, [risk], simplex.axes)


def _first_guess(risk: Risk, shares: Floats) -> Floats | None:
    """Damped steps towards ``shares / slopes``, at a risk of 1. None if a risk is not above 0."""
    if not risk.sizes.all():
        return None
    y = shares / risk.sizes
    for tail in risk.tails * _ROUGH_STEPS:
        slopes = risk.linear + tail.rough_slopes(y)
        if (value := slopes @ y) <= 0:
            return None
        y = y / np.sqrt(np.clip(slopes * y / (value * shares), 0.25, 4.0))
    return y / value if (value := risk.value(y)) > 0 else None


def _newton_step(risk: Risk, shares: Floats, y: Floats, axes: Axes, warm: Warm) -> Result:
    """The least risk less the logarithms' quadratic model about y."""
    new = Variable(y, y, _LEAST_KEPT * y)
    at = Unknowns(new, 1.0, [tail.quantile(y) for tail in risk.tails])
    model = (-2 * shares / y) @ new + Term(squares={new: shares / y**2 / 2}) + 1.5
    formulation = Formulation(new, risk.term(at, 1.0) + model, scale=1.0, needs_vertex=False)
    return proved(formulation, axes, warm)


def _slopes(risk: Risk, result: Result) -> Floats:
    pairs = zip(risk.tails, result.shares, strict=False)
    return sum((tail.mean_row(shares.dense()) for tail, shares in pairs), risk.linear)


def _descended(risk: Risk, shares: Floats, y: Floats, new: Floats) -> Floats:
    """A point towards `new` that is no worse than y, at a risk of 1 like y."""
    for _ in range(_HALVINGS):
        scaled = new / risk.value(new)
        if shares @ np.log(scaled / y) >= -ENTRY_ROUNDING:
            break
        new = (new + y) / 2
    return scaled


def _check_positive(risk: Risk, simplex: Region) -> None:
    least = RiskProblem(risk, simplex).solve()
    if least.value <= ENTRY_ROUNDING * (risk.sizes @ least.x):
        raise UnboundedError(
            "risk parity has no solution: a long-only portfolio has a superquantile of "
            f"{least.value:.3g}, so there is no positive risk to share. It holds most of "
            f"{simplex.describe(int(least.x.argmax()))}; leave out cash and perfect hedges, or "
            "raise alpha."
        )
