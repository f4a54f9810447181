"""The driver: improve the multipliers, steer the level, check every row, and repeat."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import relative_gap
from svm._dual import certificate
from svm._dual.certificate import Dual, Primal
from svm._dual.form import Form
from svm._dual.large_columns import AnchoredSpace, large_columns
from svm._dual.linear_space import LinearSpace
from svm._dual.rounds import Rounds
from svm._dual.space import Space
from svm._dual.state import Box, State
from svm._problems.formulation import Formulation
from svm._problems.training import Plane

_IDLE_ROUNDS = 8  # with nothing but rounding error to mend
_SHARE = 1e-3  # of its level: a margin below this has an absolute gap
_USEFUL = 0.5  # multipliers with a larger gap are no better a start than none


class _Proof(NamedTuple):
    gap: float
    w: Floats
    primal: Primal
    dual: Dual
    is_settled: bool

    def rank(self) -> tuple[bool, float, float]:
        """Lower is better. Of proofs that prove nothing, the better has the lower objective."""
        return not self.is_settled, min(self.gap, 1.0), self.primal.value


def linear_solver(rows: Rows, cache_size: float) -> "Solver":
    if len(large := large_columns(rows)):
        return Solver(AnchoredSpace(rows, large, cache_size))
    return Solver(LinearSpace(rows, cache_size))


class Solver:
    """Solves one problem after another on the same rows, each from where the last one ended."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.last: State | None = None

    def solve(self, problem: Formulation, form: Form, ceiling: float, most: int) -> Plane:
        """Until the gap is proved, or that no plane is below `ceiling`, or for `most` rounds.

        A start from the last solve changes only the time: if it ends unproved, it is dropped.
        """
        is_warm, rounds = self.last is not None, self._start(problem, form)
        best = _follow(rounds, problem, ceiling, most)
        if is_warm and not best.is_settled:
            self.last = None
            rounds = self._start(problem, form)
            best = min(best, _follow(rounds, problem, ceiling, most), key=_Proof.rank)
        self.space.vouch()
        (value, scale, b, level), shares = best.primal, rounds.state.box.shares(best.dual.a)
        w = self.space.original(best.w)
        plane = Plane(w, b, level, value, best.gap, shares, rounds.count, bound=best.dual.bound)
        return plane.scaled(scale)

    def resume(self, box: Box, has_intercept: bool) -> None:
        """Start the next solve from these multipliers, if they lie near the path."""
        state = State.at_rest(self.space, replace(box, a=0 * box.a), has_intercept, 0.0)
        state.move(box.with_mass(box.mass, has_intercept))
        state.place_kinks()
        if state.level > 0 and state.survey().off_path < _USEFUL:
            state.usual, self.last = (state.scores + state.b) / state.level, state

    def _start(self, problem: Formulation, form: Form) -> Rounds:
        training, last = problem.training, self.last
        caps = (problem.rows or training.rows).weight
        box = Box.empty(training.rows.sign * 1.0, caps)
        level = form.first_level(box.most(training.fit_intercept), caps, self.space)
        if not (last and (mass := last.box.mass)):
            state = State.at_rest(self.space, box, training.fit_intercept, level)
        elif form.has_fixed_level:  # shrunk, if that brings the multipliers nearer to the optimum
            state = last.within(box, min(level * mass / (self.space.square(last.w) or 1e-300), 1.0))
            state.level, state.b = level, last.b * level / last.level
        else:
            state = last.within(box, 1 / (form.factor * mass) if problem.rows else 1.0)
            state.lower_level()
        if not problem.rows:  # whose caps are not the weights
            self.last = state
        return Rounds(state, form, training.tol)


def _follow(rounds: Rounds, problem: Formulation, ceiling: float, most: int) -> _Proof:
    """The best proof of the rounds, which end when one settles the problem or they stall."""
    idle, best = 0, None
    while rounds.count < most and idle < _IDLE_ROUNDS and not (best and best.is_settled):
        is_idle = not rounds.improve()
        if is_idle or rounds.count == most or _may_end(rounds, ceiling):
            proof = _prove(rounds, problem, ceiling)
            idle += is_idle and not (best and proof.gap < best.gap / 2)
            best = min(proof, best or proof, key=_Proof.rank)
    assert best
    return best


def _may_end(rounds: Rounds, ceiling: float) -> bool:
    """Whether a proof, which costs a pass over the rows, has any chance to end the solve."""
    seen, form = rounds.seen, rounds.form
    if not form.has_fixed_level or seen.off_path <= 3 * rounds.tol or min(seen.least_margins) > 0:
        return True
    return certificate.primal(rounds.state, seen, form).value >= ceiling


def _prove(rounds: Rounds, problem: Formulation, ceiling: float) -> _Proof:
    state, seen, form = rounds.state, rounds.seen, rounds.form
    primal = certificate.primal(state, seen, form)
    dual = certificate.dual(state, seen, form, rounds.tol)
    if ceiling == 0 and dual.bound > -inf and state.space.is_rounding(state.box.a, state.w):
        return _Proof(0.0, state.w, Primal(0.0, 0.0, 0.0, 0.0), dual, True)
    bound = max(dual.bound, problem.floor)
    gap = relative_gap(
        primal.value, bound, min(problem.scale, _SHARE * primal.scale * primal.level)
    )
    return _Proof(gap, state.w, primal, dual, gap <= rounds.tol or dual.bound >= ceiling)
