"""The dual's main loop: improve the multipliers, move the level, check every row, and repeat."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from bpoe._core.matrix import stack
from bpoe._core.types import Floats
from bpoe._solver.data.kernel_space import KernelRows, RepeatedSpace
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.data.rows import Cache
from bpoe._solver.data.space import Space
from bpoe._solver.dual import certificate
from bpoe._solver.dual.box import Box
from bpoe._solver.dual.box_qp import BoxQP, Solution
from bpoe._solver.dual.certificate import Dual, Primal, is_balanced
from bpoe._solver.dual.large_columns import AnchoredSpace, large_columns
from bpoe._solver.dual.objectives import Ball, Objective, Shifted
from bpoe._solver.dual.rounds import Rounds
from bpoe._solver.dual.state import State
from bpoe._solver.problem import relative_gap

_IDLE_ROUNDS = 8  # with nothing but rounding error to mend
_REFINED_ROUNDS = 150
_SHARE = 1e-3  # of its level: a margin below this has an absolute gap
_NOISIEST = 0.05  # of the level: the most that rounding its coefficients may change a plane's score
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


def solve_qp(qp: BoxQP, method: str, tol: float, max_iter: int, cutoff: float) -> Solution:
    """Until the gap is proved, or that no value is below `cutoff`, or for `max_iter` rounds.

    A start from the rows' cache changes only the time: if it ends unproved, it is dropped.
    """
    space, attempts = _space(qp), []
    warm = _warm_start(qp, space) if qp.is_plain else None
    for start in [warm] * bool(warm) + [None]:
        state, objective = (start, qp.objective) if start else _cold_start(qp, space)
        qp.rows.cache.last = state if qp.is_plain else None
        rounds = Rounds(state, objective, tol, method)
        attempts.append(_follow(rounds, qp, cutoff, max_iter))
        if attempts[-1].is_settled:
            break
    space.vouch()
    if not attempts[-1].is_settled and rounds.count < max_iter and _can_refine(state):
        rounds = Rounds(_refined(state), objective, tol, method, rounds.count)
        proof = _follow(rounds, qp, cutoff, min(rounds.count + _REFINED_ROUNDS, max_iter))
        attempts += [proof] if _can_refine(rounds.state) else []  # the level may have sunk since
    gap, w, (value, scale, b, level), (bound, a), _ = min(attempts, key=_Proof.rank)
    point = space.original(w), b, level - objective.base
    return Solution(*point, value, bound, gap, state.box.shares(a), rounds.count).scaled(scale)


def _space(qp: BoxQP) -> Space:
    """The rows, once for each hinge. The space is kept, and with it its Gram matrix."""
    rows, cache, copies = qp.rows, qp.rows.cache, len(qp.problem.hinges)
    if isinstance(rows, KernelRows):
        return rows.space if copies == 1 else RepeatedSpace(rows.space, copies)
    if not (cache.space and cache.space.height == len(qp.sign)):
        matrix, sign = stack([rows.matrix] * copies), np.tile(rows.sign, copies)
        rows = replace(rows, matrix=matrix, weight=qp.caps, sign=sign, cache=Cache(cache.size))
        large = large_columns(rows)
        cache.space = AnchoredSpace(rows, large) if len(large) else LinearSpace(rows)
    return cache.space


def _cold_start(qp: BoxQP, space: Space) -> tuple[State, Objective]:
    """No multipliers; or, where their sum is fixed, as few as make it up."""
    box, objective = Box.empty(qp.sign, qp.caps, qp.total or 0.0), qp.objective
    guess, qp.rows.cache.shares = qp.rows.cache.shares, None
    if not isinstance(objective, Shifted):
        most = box.most(qp.has_intercept)
        level = objective.first_level(most, qp.caps, space.variance, space.looseness)
        state = State.at_rest(space, box, qp.has_intercept, level)
        if space.units is not None and objective.takes_all(box.most(False)):
            state.move(box.low + box.high)  # an outlier would take a hundred rounds to its cap
            state.place_kinks()
            state.level = max(state.level, level)
        return state, objective
    state = State.at_rest(space, box, qp.has_intercept, 0.0)
    state.is_tube = len(qp.problem.hinges) == 2 and not qp.sign.reshape(2, -1).sum(axis=0).any()
    constants = objective.unit * qp.constants
    if guess is not None and len(guess) == len(qp.caps):
        given = replace(box, a=guess * (box.low + box.high))
        a = given.with_mass(given.mass, qp.has_intercept)
        state.move(
            a if not qp.has_intercept or is_balanced(a.sum() - box.total, given.mass) else box.a
        )
    if box.total and not box.mass:
        order = np.random.default_rng(0).permutation(len(qp.caps))
        state.move(box.filled(order[qp.sign[order] * box.total > 0], abs(box.total)))
    state.level = float(np.abs(constants).mean())
    if objective.mass:  # the free level falls by no more than the constants' superquantile
        tail = box.filled(np.argsort(-constants), objective.mass)
        state.level += abs(float(np.abs(tail) @ constants)) / objective.mass
    usual_score = min(space.square(state.w) / (box.mass or 1.0), box.mass * space.variance)
    state.level = state.level or usual_score or space.variance
    state.offset = qp.sign * (constants - state.level)
    state.rescore()
    state.place_intercept()
    return state, replace(objective, base=state.level)


def _warm_start(qp: BoxQP, space: Space) -> State | None:
    """The last solve's state, scaled to suit this objective and to fit within these caps."""
    box, objective, cache = Box.empty(qp.sign, qp.caps), qp.objective, qp.rows.cache
    last = cache.last if cache.shares is None else _resumed(space, box, cache.shares, qp)
    cache.shares = None
    if not (last and (mass := last.box.mass) and last.has_intercept == qp.has_intercept):
        return None
    if (room := 1 / box.shares(last.box.a).max()) <= 0 or (last.box.sign != box.sign).any():
        return None
    if objective.has_fixed_level:  # shrunk, if that brings the multipliers nearer to the optimum
        level = objective.first_level(mass, qp.caps, space.variance, space.looseness)
        state = last.within(box, min(level * mass / (space.square(last.w) or 1e-300), room, 1.0))
        state.level, state.b = level, last.b * level / last.level
        return state
    is_recapped = isinstance(objective, Ball) and (last.box.high != box.high).any()
    state = last.within(box, min(1 / (objective.factor * mass) if is_recapped else 1.0, room))
    state.lower_level()
    return state


def _resumed(space: Space, box: Box, shares: Floats, qp: BoxQP) -> State | None:
    """The state with these shares of the caps, if it lies near the path."""
    given = replace(box, a=shares * (box.low + box.high))
    state = State.at_rest(space, replace(box), qp.has_intercept, 0.0)
    state.move(given.with_mass(given.mass, qp.has_intercept))
    state.place_kinks()
    if not (state.level > 0 and state.survey().off_path < _USEFUL):
        return None
    state.usual = (state.scores + state.b) / state.level
    return state


def _refined(state: State) -> State:
    """The start of iterative refinement, for rounds that have stalled on their own rounding.

    From here on w holds more digits than the multipliers, which are its coefficients rounded.
    """
    space = state.space.refined(state.box.a)
    state = replace(state, space=space, box=replace(state.box), w=space.combine(state.box.a))
    state.rescore()
    state.place_intercept()
    return state


def _can_refine(state: State) -> bool:
    """Only if the plane's scores would survive the rounding of its coefficients."""
    errors = np.broadcast_to(_NOISIEST * state.level + state.clearance, state.space.height)
    return state.space.can_refine(state.box.a, errors)


def _follow(rounds: Rounds, qp: BoxQP, cutoff: float, max_iter: int) -> _Proof:
    """The best proof of the rounds, which end when one settles the problem or they stall."""
    idle, least, best = 0, inf, None
    while rounds.count < max_iter and idle < _IDLE_ROUNDS and not (best and best.is_settled):
        is_idle = not rounds.improve()
        if is_idle or rounds.count == max_iter or _may_end(rounds, cutoff):
            proof = _prove(rounds, qp, cutoff)
            idle += is_idle and not (best and proof.gap < least / 2)
            least = min(least, proof.gap)
            best = min(proof, best or proof, key=_Proof.rank)
    assert best
    return best


def _may_end(rounds: Rounds, cutoff: float) -> bool:
    """Whether a proof, which costs a pass over the rows, has any chance to end the solve."""
    seen, objective = rounds.seen, rounds.objective
    if not objective.has_fixed_level or seen.off_path <= 3 * rounds.tol:
        return True
    if min(seen.least_margins) > 0:
        return True
    return certificate.primal(rounds.state, seen, objective).value >= cutoff


def _prove(rounds: Rounds, qp: BoxQP, cutoff: float) -> _Proof:
    state, seen, objective = rounds.state, rounds.seen, rounds.objective
    if isinstance(objective, Shifted):
        seen = seen._replace(hinge=certificate.shifted_hinge(state, objective, qp.constants))
    primal = certificate.primal(state, seen, objective)
    dual = certificate.dual(state, seen, objective, qp.constants, rounds.tol)
    if cutoff == 0 and dual.bound > -inf and state.space.is_rounding(state.box.a, state.w):
        return _Proof(0.0, state.w, Primal(0.0, 0.0, 0.0, 0.0), dual, True)
    scale = min(qp.problem.scale, _SHARE * primal.scale * primal.level)
    gap = relative_gap(primal.value, max(dual.bound, qp.problem.floor), scale)
    return _Proof(gap, state.w, primal, dual, gap <= rounds.tol or dual.bound >= cutoff)
