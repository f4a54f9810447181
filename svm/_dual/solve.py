"""The driver: improve the multipliers, steer the level, check every row, and repeat."""

from math import sqrt

import numpy as np

from bpoe.optimize._solver.matrix import is_dense
from bpoe.optimize._solver.problem import relative_gap
from svm._dual import certificate
from svm._dual.blocks import solve_block
from svm._dual.descent import descend
from svm._dual.form import Form
from svm._dual.space import LinearSpace, Space
from svm._dual.state import Box, State
from svm._dual.steering import Steering
from svm._problems.formulation import Formulation
from svm._problems.training import Plane

_IDLE_ROUNDS = 8  # with nothing but rounding error to mend
_NEAR_PATH = 0.05
_SHALLOW, _DEEP = 0.1, 0.01  # a round leaves this share of the largest pull
_DENSE_BLOCK, _SPARSE_BLOCK = 2000, 200  # with fewer rows, the Gram matrix is cheaper than descent


class Solver:
    """Solves one problem after another on the same rows, each from where the last one ended."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.last: State | None = None

    def solve(self, problem: Formulation, form: Form, ceiling: float) -> Plane:
        """Until the gap is proved, or the optimum is proved to be no less than `ceiling`."""
        training, idle, best = problem.training, 0, None
        search = _Search(self._start(problem, form), form, training.tol)
        for n_iter in range(1, training.max_iter + 1):
            is_idle = not search.improve()
            plane, bound = search.check(problem, n_iter)
            idle += is_idle and not (best and plane.gap < best.gap / 2)
            best = plane if best is None or plane.gap <= best.gap or bound >= ceiling else best
            if best.gap <= training.tol or bound >= ceiling or idle == _IDLE_ROUNDS:
                break
        assert best
        return best

    def _start(self, problem: Formulation, form: Form) -> State:
        training, last = problem.training, self.last
        caps, sign = (problem.rows or training.rows).weight, training.rows.sign * 1.0
        box = Box(sign, -caps * (sign < 0), caps * (sign > 0), np.zeros(len(sign)))
        most = box.most(training.fit_intercept)
        level = form.first_level(most, caps.mean(), self.space)
        state = State.at_rest(self.space, box, training.fit_intercept, level)
        if last and last.box.mass and not form.has_fixed_level:
            state = last.within(box, 1 / (form.factor * last.box.mass) if problem.rows else 1.0)
            state.lower_level()
        if not problem.rows:  # whose caps are not the weights
            self.last = state
        return state


class _Search:
    def __init__(self, state: State, form: Form, tol: float) -> None:
        self.state, self.form, self.tol, self.rng = state, form, tol, np.random.default_rng(0)
        self.steering = Steering(form, state.box.most(state.has_intercept), 0.1 * tol)
        self.off_path, self.visited = state.off_path(), 0
        space = state.space
        self.by_descent = isinstance(space, LinearSpace) and space.height > (
            _DENSE_BLOCK if is_dense(space.matrix) else _SPARSE_BLOCK
        )

    def improve(self) -> bool:
        """Run a round. Returns whether there was more than rounding error to mend."""
        state, space, before = self.state, self.state.space, self.state.level
        state.level = self.steering.plan(state, self.off_path)
        error = max(float(state.urge().max()), state.level * self.steering.strain)
        size = state.level + abs(state.b) + space.variance * sqrt(state.box.a @ state.box.a)
        depth = _SHALLOW
        if self.off_path < _NEAR_PATH and state.level == before:
            depth = min(max(self.tol / (self.off_path + 1e-300), _DEEP), 2 * _SHALLOW)
        precision = max(depth * error, 1e-16 * size)
        if self.by_descent:
            self._descend(precision)
        else:
            solve_block(state, self.steering, precision, self.rng)
        last, self.off_path = self.off_path, state.off_path()
        has_moved = (error > 1e-12 * size and last != self.off_path) or abs(
            state.level - before
        ) > 0.01 * before
        return has_moved and state.level > 1e-15 * size

    def check(self, problem: Formulation, n_iter: int) -> tuple[Plane, float]:
        """The state's plane, with its gap and the bound that proves it."""
        state = self.state
        value, scale, b, level = certificate.primal(state, self.form)
        bound, shares = certificate.bound(state, self.form)
        bound = max(bound, problem.floor)
        gap = relative_gap(value, bound, problem.scale) if value < np.inf else np.inf
        return Plane(state.w, b, level, value, gap, shares, n_iter).scaled(scale), bound

    def _descend(self, precision: float) -> None:
        """Descend, and turn to blocks once that has taken as long as they would."""
        state, space = self.state, self.state.space
        assert isinstance(space, LinearSpace)
        self.visited += descend(state, space, self.steering, precision, self.rng)
        free = np.count_nonzero(state.box.free)
        nanoseconds = self.visited * (20 + 2 * space.matrix.size / space.height)
        if free < 0.7 * space.capacity and nanoseconds > 2e7 + 0.1 * free**3:
            self.by_descent = False
            state.move(np.arange(space.height), state.balanced())
