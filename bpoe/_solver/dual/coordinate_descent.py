"""Dual coordinate descent with shrinking (Hsieh et al., 2008), which forms no Gram matrix.

A step sets ``a[i] = clip(a[i] + (p[i] - x[i] @ w - b) / (x[i] @ x[i]))`` and adds the change times
x[i] to w. The equality that b brings is held by a penalty term, whose multiplier is b.
"""

import numpy as np

from bpoe._core.matrix import storage
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.dual import coordinate_descent_loops as loops
from bpoe._solver.dual.continuation import Continuation, PenaltyTerm
from bpoe._solver.dual.state import State

_SWEEPS, _PASSES = 300, 10  # a round ends after so many sweeps, or visits for each row
_IDLE = 0.5  # a row is set aside if this share of a typical gradient holds it to its bound
_LEVEL_STIFFNESS, _INTERCEPT_STIFFNESS = 5.0, 40.0  # over the stiffness of the active rows together


def descend(
    state: State,
    space: LinearSpace,
    continuation: Continuation,
    precision: float,
    rng: np.random.Generator,
) -> int:
    """Until no violation exceeds `precision`. Returns the rows visited."""
    box, violation, (values, squares) = state.box, state.violation(), space.rounded
    worst = idle = abs(float(violation.max()))
    if space.units is not None:  # float32 cannot follow an outlier's score
        violation[space.units > 1] = -np.inf
    active, change = np.flatnonzero(violation >= -worst), np.zeros(space.width, np.float32)
    table = np.column_stack([box.sign, box.low, box.high, box.a, state.scores, squares, violation])
    totals = np.array(
        [state.b, state.level, box.a.sum() - box.total, box.mass, space.square(state.w)]
    )
    arrays = values, *storage(space.matrix)[1:], table, change
    units = state.level, space.variance / state.level
    balance, softest, visited = PenaltyTerm(), space.variance / max(len(active), 1), 0
    for seed in rng.integers(1 << 62, size=_SWEEPS).tolist():
        b, level, excess, mass, square = totals.tolist()
        square += 2 * b * excess  # as it would be with the multipliers in balance
        level, is_steady = continuation.adjust(level, mass, square, _LEVEL_STIFFNESS * softest)
        if (visited and worst <= precision and is_steady) or visited > _PASSES * space.height:
            break
        if state.has_intercept:
            b += balance.force(excess, _INTERCEPT_STIFFNESS * softest, 10 * level)
        totals[loops.B], totals[loops.LEVEL] = b, level
        stiffnesses = balance.stiffness, continuation.penalty.stiffness
        kept, visits, worst, typical = loops.sweep(
            *arrays, active, totals, units, stiffnesses, idle, seed
        )
        active, visited, idle = active[:kept], visited + visits, _IDLE * typical or np.inf
    state.b, state.level = totals[loops.B].item(), continuation.clipped(totals[loops.LEVEL].item())
    state.move(table[:, loops.A].copy())
    return visited
