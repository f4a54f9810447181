"""A point that the bounds, budget and linear constraints allow, or the proof that there is none."""

from collections.abc import Sequence

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.certificate import beyond_rounding
from bpoe._solver.data.rows import Rows
from bpoe._solver.formulation import Formulation
from bpoe._solver.primal.interrupt import linprog
from bpoe._solver.result import Result
from bpoe._solver.terms import HARD_CAP, Variable, scores, superquantile
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.proof import proved
from bpoe.optimize._programs.search import BOX, wider
from bpoe.optimize._solution import InfeasibleError


def some_point(region: Region, shape: Floats) -> Floats:
    """A small point of the region, given the variables' relative sizes."""
    x = region.spread_budget(shape)
    if region.contains(x):
        return x
    values, shape = region.matrix @ x, balanced_units(np.abs(region.matrix))
    excess = np.maximum(region.low - values, values - region.high)
    units = shape * max((excess / _sizes(region.matrix * shape)).max(), (np.abs(x) / shape).max())
    units = region.within_extent(units)
    nearest = _nearest(region, x, units)
    if nearest is not None and region.contains(nearest):
        return nearest
    while (least := _least_violation(region, x, units)).is_boxed:
        units = wider(units, least)
    if least.bound > 0:
        raise InfeasibleError(f"the problem is infeasible: no x meets {_conflict(region, least)}")
    return least.v[:-1]


def balanced_units(sizes: Floats) -> Floats:
    """Relative units, in which no variable weighs more in any row than that row's median one."""
    counts = np.count_nonzero(sizes, axis=1)
    medians = np.sort(sizes)[np.arange(len(sizes)), -(counts // 2 + 1)]
    weights = (sizes[counts > 0] / medians[counts > 0, None]).max(axis=0, initial=0.0)
    return 1 / np.where(weights > 0, weights, 1.0)


def _nearest(region: Region, x: Floats, units: Floats) -> Floats | None:
    """The point that HiGHS finds nearest to `x`, which is within the bounds, in the L1 norm."""

    def moves(rows: Floats) -> tuple[Floats, Floats]:
        scaled = rows[:, :-1] * units
        sizes = _sizes(scaled)
        return np.hstack([scaled, -scaled]) / sizes[:, None], -rows @ np.append(x, 1) / sizes

    room = np.concatenate([(region.upper - x) / units, (x - region.lower) / units])
    result = linprog(
        np.ones(len(room)),
        *moves(region.inequalities),
        *moves(region.equalities),
        bounds=np.column_stack([np.zeros(len(room)), room]),
        options={"primal_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        return None
    up, down = np.split(result.x, 2)
    return np.clip(x + (up - down) * units, region.lower, region.upper)


def _least_violation(region: Region, x: Floats, units: Floats) -> Result:
    """Minimise the largest excess of a row over a side: the upper sides first, then the lower."""
    sides = np.append(region.high, -region.low)
    matrix, is_side = np.vstack([region.matrix, -region.matrix]), np.isfinite(sides)
    sizes = np.where(
        matrix.any(axis=1) | ~is_side | (sides == 0), _sizes(matrix * units), abs(sides)
    )
    offset = -np.where(is_side, sides, 0.0) / sizes
    rows = Rows.of(matrix / sizes[:, None], 1.0 * is_side, offset=offset)
    point = Variable(units, x, region.lower, region.upper, region.box(BOX * units))
    excess = Variable(lower=0.0)
    largest = superquantile(scores(rows, shift=1.0), 1 / HARD_CAP, excess)
    return proved(Formulation(point, largest, floor=0.0, scale=1e-3), region.axes)


def _conflict(region: Region, least: Result) -> str:
    """Name the rows and the bounds that the proof rests on."""
    assert least.lagrangian
    shares = least.shares[0].dense().reshape(2, -1).sum(axis=0)
    is_held = beyond_rounding(*least.lagrangian)[:-2] != 0
    names = region.names(shares > 1e-9 * shares.max(), is_held)
    return listed(names) + " together" * (len(names) > 1)


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _sizes(matrix: Floats) -> Floats:
    sizes = np.abs(matrix).max(axis=1)
    return np.where(sizes > 0, sizes, 1.0)
