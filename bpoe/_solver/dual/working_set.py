"""Decomposition (Osuna, Freund and Girosi, 1997): a round solves the dual on a working set.

The other multipliers stay as they are, so only that block of the Gram matrix is formed.
"""

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._solver.dual.active_set import solve_active_set
from bpoe._solver.dual.continuation import Continuation
from bpoe._solver.dual.outliers import mend
from bpoe._solver.dual.smo import sweep
from bpoe._solver.dual.state import State

_SPARE, _MOST_SPARE = 300, 600  # a working set has so many rows, more on more data, and also
_PER_FREE, _PER_WANTED = 1.5, 1.2  # so many for each free row or, if fewer, each that may move
_WHOLE = 1.5  # all the rows are taken if they are at most so many working sets
_FIT = 0.85  # rows that fill less than this share of a working set are all taken
_LARGEST = 1 << 16  # the steps keep a row's number in 16 bits
_PASSES, _IDLE_PASSES = 60, 3
_NO_GAIN = 1e-14  # of the objective, in a pass that an outlier's rounding keeps from its precision
_SOFTEST = 0.5  # the penalty term's stiffness, over the rows' variance
_FEW_FREE = 150  # free rows
_MEMORY = 0.3  # the last round's weight in the usual scores
_SLIGHT = 1e-4  # a strain that the last working set can take up


def solve_working_set(
    state: State, continuation: Continuation, precision: float, seed: int
) -> None:
    """Until no violation in the working set exceeds `precision`."""
    rows = _working_set(state, continuation.strain > _SLIGHT, seed)
    gram, box, gradient = state.space.block(rows), state.box[rows], state.gradient[rows]
    if state.space.is_refined:  # the steps start from 0, where no digit of theirs is lost
        box = box.about_itself()
    start, scores, softest = box.a.copy(), state.scores[rows], _SOFTEST * state.space.variance
    level, mass, square = state.level, state.box.mass, state.space.square(state.w)
    is_solved, is_whole, idle = True, len(rows) == state.space.height, 0
    units, keeps_sum = state.space.units, state.has_intercept
    if units is not None and mass:  # the outliers may be all that holds the level
        softest = max(softest, _SOFTEST * level / mass / len(rows))
    if wanted := continuation.wanted_mass:  # the offsets may dwarf the inner products
        softest = max(softest, _SOFTEST * level / wanted / len(rows))
    for count in range(_PASSES):
        if is_solved:
            change = box.a - start
            moved = (
                mass + box.sign @ change,
                square + change @ (scores + box.sign * level - gradient),
            )
            adjusted, is_steady = continuation.adjust(level, *moved, softest)
            if is_steady and count:
                break
            gradient += (adjusted - level) * box.sign
            level = adjusted
        stiffness, before = continuation.penalty.stiffness, box.a.copy()
        if units is not None:
            is_solved = mend(gram, box, gradient, units[rows], stiffness, precision, keeps_sum)
            moves = np.abs((box.a - before) * (gradient - state.b)).sum()
            idle += not is_solved and moves <= _NO_GAIN * level * mass
        else:
            is_solved = sweep(gram, box, gradient, stiffness, precision, keeps_sum)
            if not is_solved or (is_whole and np.count_nonzero(box.free) <= _FEW_FREE):
                solve_active_set(gram, box, gradient, stiffness, keeps_sum)
        level -= stiffness * (box.sign @ (box.a - before))
        if idle == _IDLE_PASSES:
            break
    state.level = continuation.clipped(level)
    if state.space.is_refined:
        state.add(rows, box)
    else:
        a = state.box.a.copy()
        a[rows] = box.a
        state.move(a)
    state.place_intercept()


def _working_set(state: State, is_moving: bool, seed: int) -> Indices:
    """The free rows, those that want to move or a draw of them, and then those nearest to it."""
    space = state.space
    if len(space.held) == space.height <= _LARGEST:
        return space.held
    free, violation, largest = (
        state.box.free,
        state.violation() / state.level,
        min(space.capacity, _LARGEST),
    )
    wanted = free | (violation > 0)
    count = int(np.count_nonzero(wanted))
    ample = min(_MOST_SPARE, _SPARE + space.height / 20) + _PER_FREE * int(np.count_nonzero(free))
    size = min(int(ample if is_moving else min(ample, _SPARE + _PER_WANTED * count)), largest)
    if space.height <= min(_WHOLE * size, largest):
        return np.arange(space.height)
    state.usual = state.usual + _MEMORY * ((state.scores + state.b) / state.level - state.usual)
    if np.count_nonzero(wanted[space.held]) == count > 0 and not is_moving:
        return space.held
    priority = (
        np.where(wanted, np.inf, violation)
        if count < _FIT * size
        else _draw(state, violation, seed)
    )
    if np.count_nonzero(free) < _FIT * size:
        priority[free] = np.inf
    return np.sort(np.argpartition(priority, -size)[-size:])


def _draw(state: State, violation: Floats, seed: int) -> Floats:
    """Priorities that favour the violating rows at random.

    The worst alone would be alike, and have no partners to move with. So would those that violate
    only because the last round overshot, so rows that usually do count too.
    """
    violation = np.maximum(violation, state.box.violation(state.box.sign - state.usual))
    luck = np.random.default_rng(seed).standard_exponential(len(violation))
    return np.where(violation > 0, np.sqrt(np.abs(violation)) / luck, violation)
