"""A round through the Gram matrix: choose a working set, and solve the dual on it."""

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._solver.dual.active_set import finish
from bpoe._solver.dual.continuation import Steering
from bpoe._solver.dual.outliers import mend
from bpoe._solver.dual.smo import sweep
from bpoe._solver.dual.state import State

_SPARE, _MOST_SPARE = 300, 600  # a working set has so many rows, more on more data, and also
_PER_FREE, _PER_WANTED = 1.5, 1.2  # so many for each free row or, if fewer, each that may move
_WHOLE = 1.5  # all the rows are taken if they are at most so many working sets
_FIT = 0.85  # rows that fill less than this share of a working set are all taken
_LARGEST = 1 << 16  # the steps keep a row's number in 16 bits
_PASSES = 60
_SOFTEST = 0.5  # the spring's stiffness, over the rows' variance
_ALWAYS_FINISHED = 150  # free rows
_MEMORY = 0.3  # the last round's weight in the usual scores
_SLIGHT = 1e-4  # a strain that the last working set can take up


def solve_block(state: State, steering: Steering, precision: float, seed: int) -> None:
    """Until no multiplier of the working set is pulled by more than `precision`."""
    rows = _working_set(state, steering.strain > _SLIGHT, seed)
    gram, box, pull = state.space.block(rows), state.box[rows], state.pull[rows]
    start, scores, softest = box.a.copy(), state.scores[rows], _SOFTEST * state.space.variance
    level, mass, square = state.level, state.box.mass, state.space.square(state.w)
    is_solved, is_whole = True, len(rows) == state.space.height
    units, keeps_sum = state.space.units, state.has_intercept
    if units is not None and mass:  # the outliers may be all that holds the level
        softest = max(softest, _SOFTEST * level / mass / len(rows))
    for count in range(_PASSES):
        if is_solved:
            change = box.a - start
            moved = mass + box.sign @ change, square + change @ (scores + box.sign * level - pull)
            steered, is_steady = steering.steer(level, *moved, softest)
            if is_steady and count:
                break
            pull += (steered - level) * box.sign
            level = steered
        stiffness, before = steering.spring.stiffness, box.a.copy()
        if units is not None:
            is_solved = mend(gram, box, pull, units[rows], stiffness, precision, keeps_sum)
        else:
            is_solved = sweep(gram, box, pull, stiffness, precision, keeps_sum)
            if not is_solved or (is_whole and np.count_nonzero(box.free) <= _ALWAYS_FINISHED):
                finish(gram, box, pull, stiffness, keeps_sum)
        level -= stiffness * (box.sign @ (box.a - before))
    state.level, a = steering.clipped(level), state.box.a.copy()
    a[rows] = box.a
    state.move(a)
    state.place_intercept()


def _working_set(state: State, is_steered: bool, seed: int) -> Indices:
    """The free rows, those that want to move or a draw of them, and then those nearest to it."""
    space = state.space
    if len(space.held) == space.height <= _LARGEST:
        return space.held
    free, urge, largest = state.box.free, state.urge() / state.level, min(space.capacity, _LARGEST)
    wanted = free | (urge > 0)
    count = int(np.count_nonzero(wanted))
    ample = min(_MOST_SPARE, _SPARE + space.height / 20) + _PER_FREE * int(np.count_nonzero(free))
    size = min(int(ample if is_steered else min(ample, _SPARE + _PER_WANTED * count)), largest)
    if space.height <= min(_WHOLE * size, largest):
        return np.arange(space.height)
    state.usual = state.usual + _MEMORY * ((state.scores + state.b) / state.level - state.usual)
    if np.count_nonzero(wanted[space.held]) == count > 0 and not is_steered:
        return space.held
    priority = np.where(wanted, np.inf, urge) if count < _FIT * size else _draw(state, urge, seed)
    if np.count_nonzero(free) < _FIT * size:
        priority[free] = np.inf
    return np.sort(np.argpartition(priority, -size)[-size:])


def _draw(state: State, urge: Floats, seed: int) -> Floats:
    """Priorities that favour the eager rows at random.

    The most eager alone would be alike, and have no partners to move with. So would those that are
    eager only because the last round overshot, so rows that usually are count too.
    """
    urge = np.maximum(urge, state.box.urge(state.box.sign - state.usual))
    luck = np.random.default_rng(seed).standard_exponential(len(urge))
    return np.where(urge > 0, np.sqrt(np.abs(urge)) / luck, urge)
