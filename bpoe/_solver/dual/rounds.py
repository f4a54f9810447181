"""How each round improves the multipliers: by which method, at what level, and how far."""

from math import log

import numpy as np

from bpoe._core.cached import cached_property
from bpoe._core.matrix import is_dense
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.dual.continuation import Continuation
from bpoe._solver.dual.coordinate_descent import descend
from bpoe._solver.dual.objectives import Objective
from bpoe._solver.dual.outliers import step_outliers
from bpoe._solver.dual.state import State
from bpoe._solver.dual.working_set import solve_working_set

_NEAR_PATH, _NEAR_END = 0.05, 1e-3
_SHALLOW, _DEEP = 0.1, 0.01  # a round leaves this share of the largest violation
_STILL = 1e-9  # a gap that moves by less than this share has stalled
_FEW_OUTLIERS = 50
_REFINED = 1e-8  # the share of the scores' rounding error that refinement leaves
_DENSE_BLOCK, _SPARSE_BLOCK = 500, 200  # with fewer rows, the Gram matrix is cheaper than descent


class Rounds:
    def __init__(
        self, state: State, objective: Objective, tol: float, method: str, count: int = 0
    ) -> None:
        self.state, self.objective, self.tol = state, objective, tol
        self.continuation = Continuation(objective, state.box.most(state.has_intercept), 0.1 * tol)
        self.seen, self.count = state.survey(), count
        self.spent, self.is_steady = 0.0, True
        space, self.may_switch = state.space, method == "dual"
        self.by_descent = method == "coordinate descent" or (
            self.may_switch
            and isinstance(space, LinearSpace)
            and (space.units is None or np.count_nonzero(space.units > 1) <= _FEW_OUTLIERS)
            and space.height > (_DENSE_BLOCK if is_dense(space.matrix) else _SPARSE_BLOCK)
        )

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def improve(self) -> bool:
        """Run a round. Returns whether there was more than rounding error to mend."""
        state, seen, before = self.state, self.seen, self.state.level
        state.level = self.continuation.plan(state, seen)
        if state.weigh_anchor():
            seen = state.survey()
        self.is_steady = state.level == before
        violation = seen.violation if self.is_steady else state.survey().violation
        strain = min(self.continuation.strain, self.continuation.roughest)
        error = max(violation, state.level * strain)
        terms = state.space.variance * seen.length * (_REFINED if state.space.is_refined else 1.0)
        size = state.level + abs(state.b) + terms
        precision = max(self._depth() * error, 1e-16 * size)
        if self.by_descent:
            self._descend(precision)
        else:
            solve_working_set(state, self.continuation, precision, self.count)
            self.seen = state.survey()
        if self.continuation.rescale(state, self.seen):
            self.seen = state.survey()
        self.count, off_path = self.count + 1, seen.off_path
        has_mended = error > 1e-12 * size and abs(self.seen.off_path - off_path) > _STILL * off_path
        has_jumped = abs(state.level - before) > 0.01 * before
        return (has_mended or has_jumped) and state.level > 1e-15 * size

    def _depth(self) -> float:
        """The share of the largest violation that the round may leave."""
        off_path, space = self.seen.off_path, self.state.space
        if self.objective.has_fixed_level and len(space.held) == space.height:
            return _DEEP
        if self.is_steady and off_path < _NEAR_PATH:
            return min(max(self.tol / (off_path + 1e-300), _DEEP), 2 * _SHALLOW)
        return _SHALLOW

    def _descend(self, precision: float) -> None:
        """Descend, and turn to working sets if they promise to finish sooner."""
        state, space, before = self.state, self.state.space, self.seen.off_path
        assert isinstance(space, LinearSpace)
        visits = descend(state, space, self.continuation, precision, self.rng)
        if space.units is not None:
            step_outliers(state, np.flatnonzero(space.units > 1))
        self.seen = seen = state.survey()
        descent, blocks = _work(space, visits, seen.free)
        self.spent += descent
        rounds, is_placed = 0.0, self.objective.has_fixed_level or self.continuation.is_held
        if self.tol < seen.off_path < _NEAR_END and is_placed:
            rounds = log(seen.off_path / self.tol) / log(max(before / seen.off_path, 1.1))
        is_slow = min(rounds * descent, 2 * self.spent) > blocks or self.spent > 4 * blocks
        fits = seen.free < 0.8 * space.capacity or space.capacity == space.height
        if self.may_switch and is_slow and fits:
            self.by_descent, state.usual = False, (state.scores + state.b) / state.level
            state.move(state.box.with_mass(seen.mass, state.has_intercept))
            self.seen = state.survey()


def _work(space: LinearSpace, visits: int, free: int) -> tuple[float, float]:
    """That of a round of descent, and of finishing by working sets. Only their ratio counts."""
    stored, side = space.matrix.size / space.height, 1.2 * free + 200
    if is_dense(space.matrix):
        visit, product = 20 + 0.15 * stored, 2 + stored / 50
    else:
        visit, product = 20 + 1.5 * stored, 3 + stored / 10
    check = 1e5 + 2 * space.height * visit
    return check + visits * visit, 2 * check + side**2 * product + free**3 / 30
