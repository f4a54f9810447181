"""A round through w: coordinate descent on rows whose inner products are never formed."""

import numpy as np

from bpoe._core.matrix import storage
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.dual import coordinate_descent_loops as sweeps
from bpoe._solver.dual.continuation import Spring, Steering
from bpoe._solver.dual.state import State

_SWEEPS, _PASSES = 300, 10  # a round ends after so many sweeps, or visits for each row
_IDLE = 0.5  # a row is set aside if this share of a typical pull holds it to its bound
_LEVEL_SPRING, _INTERCEPT_SPRING = 5.0, 40.0  # over the stiffness of the active rows together


def descend(
    state: State, space: LinearSpace, steering: Steering, precision: float, rng: np.random.Generator
) -> int:
    """Until no multiplier is pulled by more than `precision`. Returns the rows visited."""
    box, urge, (values, squares) = state.box, state.urge(), space.rounded
    worst = idle = abs(float(urge.max()))
    if space.units is not None:  # float32 cannot follow an outlier's score
        urge[space.units > 1] = -np.inf
    active, change = np.flatnonzero(urge >= -worst), np.zeros(space.width, np.float32)
    table = np.column_stack([box.sign, box.low, box.high, box.a, state.scores, squares, urge])
    totals = np.array(
        [state.b, state.level, box.a.sum() - box.total, box.mass, space.square(state.w)]
    )
    arrays = values, *storage(space.matrix)[1:], table, change
    units = state.level, space.variance / state.level
    balance, softest, visited = Spring(), space.variance / max(len(active), 1), 0
    for seed in rng.integers(1 << 62, size=_SWEEPS).tolist():
        b, level, excess, mass, square = totals.tolist()
        square += 2 * b * excess  # as it would be with the multipliers in balance
        level, is_steady = steering.steer(level, mass, square, _LEVEL_SPRING * softest)
        if (visited and worst <= precision and is_steady) or visited > _PASSES * space.height:
            break
        if state.has_intercept:
            b += balance.pull(excess, _INTERCEPT_SPRING * softest, 10 * level)
        totals[sweeps.B], totals[sweeps.LEVEL] = b, level
        springs = balance.stiffness, steering.spring.stiffness
        kept, visits, worst, typical = sweeps.sweep(
            *arrays, active, totals, units, springs, idle, seed
        )
        active, visited, idle = active[:kept], visited + visits, _IDLE * typical or np.inf
    state.b, state.level = totals[sweeps.B].item(), steering.clipped(totals[sweeps.LEVEL].item())
    state.move(table[:, sweeps.A].copy())
    return visited
