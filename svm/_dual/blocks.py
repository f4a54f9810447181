"""A round through the Gram matrix: choose a working set, and solve the dual on it."""

import numpy as np

from bpoe.optimize._solver.matrix import Floats, Indices
from svm._dual.face import finish
from svm._dual.smo import pair_steps, single_steps
from svm._dual.state import Box, State
from svm._dual.steering import Steering

_FEWEST, _PER_FREE = 600, 1.5  # the rows of a working set
_LARGEST = 1 << 16  # the steps keep a row's number in 16 bits
_PASSES = 60
_SOFTEST = 0.05  # the spring's stiffness, over the rows' variance
_ALWAYS_FINISHED = 150  # free rows
_MEMORY = 0.3


def solve_block(
    state: State, steering: Steering, precision: float, rng: np.random.Generator
) -> None:
    """Until no multiplier of the working set is pulled by more than `precision`."""
    rows = _working_set(state, rng)
    gram, box, pull = state.space.block(rows), state.box[rows], state.pull[rows]
    start, scores, softest = box.a.copy(), state.scores[rows], _SOFTEST * state.space.variance
    level, mass, square = state.level, state.box.mass, state.space.square(state.w)
    is_solved, is_whole = True, len(rows) == state.space.height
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
        is_solved = _sweep(gram, box, pull, stiffness, precision, state.has_intercept)
        if not is_solved or (is_whole and np.count_nonzero(box.free) <= _ALWAYS_FINISHED):
            finish(gram, box, pull, stiffness, state.has_intercept)
        level -= stiffness * (box.sign @ (box.a - before))
    state.level = steering.clipped(level)
    state.move(rows, box.a)


def _sweep(
    gram: Floats, box: Box, pull: Floats, stiffness: float, precision: float, keeps_sum: bool
) -> bool:
    """Take steps for about as long as the finish would take. Returns whether they were enough."""
    size, free = len(pull), np.count_nonzero(box.free)
    steps = int(2 * size + 50 + free**2 * (0.015 * free + 10) / size)
    step = pair_steps if keeps_sum else single_steps
    return step(gram, box.sign, box.low, box.high, box.a, pull, stiffness, precision, steps)


def _working_set(state: State, rng: np.random.Generator) -> Indices:
    """The free rows, a random draw of those that want to move, and then those nearest to it.

    The most eager alone would be alike, and have no partners to move with. So would those that are
    eager only because the last round overshot, so rows that usually are count too.
    """
    box, space, free = state.box, state.space, state.box.free
    largest = min(space.capacity, _LARGEST)
    size = min(int(_FEWEST + _PER_FREE * np.count_nonzero(free)), largest)
    if space.height <= min(1.5 * size, largest):
        return np.arange(space.height)
    state.usual = state.usual + _MEMORY * ((state.scores + state.b) / state.level - state.usual)
    urge = np.maximum(state.urge() / state.level, np.maximum(*box.urges(box.sign - state.usual)))
    chance = np.sqrt(np.maximum(urge, 0.0)) / rng.standard_exponential(space.height)
    priority = np.where(urge > 0, chance, urge)
    if np.count_nonzero(free) < 0.8 * size:
        priority[free] = np.inf
    return np.sort(np.argpartition(priority, -size)[-size:])
