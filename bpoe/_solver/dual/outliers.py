"""A block in which some rows are far longer than the rest.

Their gradients would drown the others' in any comparison, so SMO leaves them out. The active-set
method, which no scaling of a row affects, then moves them together with the free rows.
"""

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._solver.dual.active_set import solve_active_set
from bpoe._solver.dual.box import Box
from bpoe._solver.dual.smo import sweep
from bpoe._solver.dual.state import State, intercept

_RELEASED = 50  # the most rows that one step of Newton's method frees from their bounds


def mend(
    gram: Floats,
    box: Box,
    gradient: Floats,
    units: Floats,
    stiffness: float,
    precision: float,
    keeps_sum: bool,
) -> bool:
    """Like `sweep`, with each row's gradient measured in its own unit."""
    tame = np.flatnonzero(units == 1)
    if len(tame) > 1:
        part = box[tame]
        sweep(gram[np.ix_(tame, tame)], part, gradient[tame], stiffness, precision, keeps_sum)
        change = np.bincount(tame, part.a - box.a[tame], len(gradient))
        gradient -= gram @ change + stiffness * (box.sign @ change) * box.sign
        box.a[tame] = part.a
    solve_active_set(gram, box, gradient, stiffness, keeps_sum)
    for most in (_RELEASED, 1):  # many together may block one another
        violation, moving = _violation(box, gradient, units, keeps_sum), box.free
        if violation.max() <= precision:
            return True
        if keeps_sum and not moving.any():  # the row that can best move against the worst
            way = 1 if (box.a == box.low)[violation.argmax()] else -1
            can_yield = (units == 1) & (box.a != (box.low if way > 0 else box.high))
            moving[np.where(can_yield, way * gradient, np.inf).argmin()] = True
        worst = np.argsort(np.where(moving, 0.0, -violation))[:most]
        moving[worst[violation[worst] > 0]] = True
        solve_active_set(gram, box, gradient, stiffness, keeps_sum, moving)
    return False


def step_outliers(state: State, rows: Indices) -> None:
    """Solve the dual on a few outliers alone. They move too little to upset the balance."""
    box, a = state.box[rows], state.box.a.copy()
    moving = box.free | (state.violation()[rows] > 0)
    solve_active_set(
        state.space.gram(rows), box, state.gradient[rows] - state.b, 0.0, False, moving
    )
    a[rows] = box.a
    state.move(a)


def _violation(box: Box, gradient: Floats, units: Floats, keeps_sum: bool) -> Floats:
    return box.violation(gradient - (intercept(box, gradient, units) if keeps_sum else 0.0)) / units
