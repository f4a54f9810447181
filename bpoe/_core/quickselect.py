"""Weighted quickselect: a sample's cut in linear time, without a branch on the data."""

import numpy as np

from bpoe._core.compiling import jit, jitable
from bpoe._core.cuts import SUPERQUANTILE, TOP, Breakpoint, Goal, reached, step_down, tail_mass
from bpoe._core.intrinsics import SCRATCH, ranked, scratch
from bpoe._core.sums import keep_between, sums_from
from bpoe._core.types import Floats

CANDIDATES = SCRATCH  # a pivot is chosen among this many points


@jitable
def _scattered(draw: int, size: int) -> np.uint64:
    """A position that no ordinary pattern in the data follows."""
    mixed = np.uint64(draw + size) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32)


@jitable
def _pivot(values: Floats, size: int, share: float) -> float:
    """A value just beyond the top `share` of the points, so that the smaller side is kept."""
    candidates = scratch()
    if size <= CANDIDATES:
        for i in range(CANDIDATES):
            candidates[i] = values[i] if i < size else -np.inf
        rank = min(share * size - 1e-9, size - 1)
    else:
        for i in range(CANDIDATES):
            candidates[i] = values[_scattered(i, size)]
        margin = 1.5 if share < 0.4 else -1.5 if share > 0.6 else 0.0
        rank = min(share * CANDIDATES + margin, CANDIDATES - 1)
    return ranked(candidates, int(rank))


@jit
def select(
    values: Floats,
    work: Floats,
    weights: Floats | None,
    goal: Goal,
    above: Breakpoint,
    floor: Breakpoint,
) -> tuple[Breakpoint, Breakpoint]:
    """The breakpoint above the cut and the cut, among points that lie between two breakpoints.

    `work` has room for the points, and may be `values`. It and `weights` are overwritten. A `floor`
    with no mass means that nothing lies below the points.
    """
    size, cut, wanted = len(values), floor, tail_mass(goal, floor if floor.mass > 0 else above)
    while size > 0:
        between = size if weights is None else (cut.mass or goal.total) - above.mass
        share = (wanted - above.mass) / between
        pivot = _pivot(values, size, min(share, 1.0) if 0 <= share < np.inf else 0.5)
        mass, excess = sums_from(values, weights, size, pivot)
        at = step_down(above, pivot, mass, excess)
        is_reached = reached(goal, at)
        above, cut = (above, at) if is_reached else (at, cut)
        wanted = min(wanted, tail_mass(goal, at))
        low, high = (pivot, np.nan) if is_reached else (np.nan, pivot)
        size = keep_between(values, weights, 0, size, low, high, work, weights, 0)
        values = work
        if weights is None and is_reached and pivot > -np.inf:
            over = Breakpoint(pivot, above.mass + size, at.excess)  # the cut without its own points
            if not reached(goal, over):
                return over, cut
    return above, cut if cut.mass > 0 else above


@jitable
def tail_start(losses: Floats, weights: Floats, mass: float, total: float) -> tuple[float, float]:
    """The least loss in the worst `mass` of a `total` weight, and the share of it that is in there.

    Both arrays are overwritten. Call it from `jit` code: `jit_sums` would reorder its exact sums.
    """
    goal = Goal(SUPERQUANTILE, 1 - mass / total, total)
    above, cut = select(losses, losses, weights, goal, TOP, TOP)
    tied = cut.mass - above.mass
    return cut.value, min((mass - above.mass) / tied, 1.0) if tied > 0 else 1.0
