"""A block in which some rows are far longer than the rest.

Their pulls would drown the others' in any comparison, so steps on pairs leave them out. Newton's
method, which no scaling of a row affects, then moves them together with the free rows.
"""

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._solver.dual.active_set import finish
from bpoe._solver.dual.smo import sweep
from bpoe._solver.dual.state import Box, State, intercept

_RELEASED = 50  # the most rows that one step of Newton's method frees from their bounds


def mend(
    gram: Floats,
    box: Box,
    pull: Floats,
    units: Floats,
    stiffness: float,
    precision: float,
    keeps_sum: bool,
) -> bool:
    """Like `sweep`, with each row's pull measured in its own unit."""
    tame = np.flatnonzero(units == 1)
    if len(tame) > 1:
        part = box[tame]
        sweep(gram[np.ix_(tame, tame)], part, pull[tame], stiffness, precision, keeps_sum)
        change = np.bincount(tame, part.a - box.a[tame], len(pull))
        pull -= gram @ change + stiffness * (box.sign @ change) * box.sign
        box.a[tame] = part.a
    finish(gram, box, pull, stiffness, keeps_sum)
    for most in (_RELEASED, 1):  # many together may block one another
        urge, moving = _urge(box, pull, units, keeps_sum), box.free
        if urge.max() <= precision:
            return True
        if keeps_sum and not moving.any():  # a row on its kink, to move against
            moving[np.where(units == 1, urge, -np.inf).argmax()] = True
        eager = np.argsort(np.where(moving, 0.0, -urge))[:most]
        moving[eager[urge[eager] > 0]] = True
        finish(gram, box, pull, stiffness, keeps_sum, moving)
    return False


def step_outliers(state: State, rows: Indices) -> None:
    """Solve the dual on a few outliers alone. They move too little to upset the balance."""
    box, a = state.box[rows], state.box.a.copy()
    moving = box.free | (state.urge()[rows] > 0)
    finish(state.space.gram(rows), box, state.pull[rows] - state.b, 0.0, False, moving)
    a[rows] = box.a
    state.move(a)


def _urge(box: Box, pull: Floats, units: Floats, keeps_sum: bool) -> Floats:
    return box.urge(pull - (intercept(box, pull, units) if keeps_sum else 0.0)) / units
