"""One model, solved as far as it deserves: roughly while it is an estimate, else exactly."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe.optimize._solver import newton
from bpoe.optimize._solver.certificate import is_feasible, lower_bound
from bpoe.optimize._solver.conic import BOLDNESS, conic_guess
from bpoe.optimize._solver.interior import InteriorPoint
from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.polish import polish
from bpoe.optimize._solver.program import Guess, Point, Program, Progress
from bpoe.optimize._solver.vertex import simplex

_ON_FLOOR = 1e-14
_GAPS = (1e-6, 1e-9, 1e-11, 1e-14)  # relative gaps at which to try the finish
_MOVED = 0.02  # a stand-in whose multiplier changes by this share of its cap has moved
_EXACT = 1e-13  # a relative gap that is all but rounding error
_WIDEST = 3.0
_RESTARTS = 2
_FEW_ROWS = 500  # in a simplex finish; thousands on the kink would take it seconds


class Goal(NamedTuple):
    tol: float
    scale: float
    floor: float
    ceiling: float
    rough: float = 0.0
    """A relative gap at which an unproved point is enough."""

    def size(self, value: float) -> float:
        return max(abs(value), self.scale)

    def snapped(self, value: float) -> float:
        """The floor, for an objective that is within rounding of it."""
        return self.floor if value < self.floor + _ON_FLOOR else value


class Start(NamedTuple):
    point: Point
    mu: float
    """Where on the central path to begin: the farther back, the less is known of the optimum."""
    width: float
    """Over how wide a band of residuals to smooth the hinges at first."""


class Step(NamedTuple):
    point: Point
    value: float
    """The model's objective at the point."""
    infeasibility: float = 0.0
    """What the point may gain in the objective by breaking constraints."""
    bound: float = -np.inf
    """A lower bound on the problem itself."""
    settled: bool = False
    """Whether the point is feasible and the model has nothing more to give."""


def loose_start(model: Model, point: Point) -> Start:
    """A start that trusts `point` only for the size of the residuals."""
    program, drawn = model.program, model.drawn
    distance = np.abs(program.residuals(point.v)[:drawn])
    mu = 0.5 * float(program.cap[:drawn] @ (distance + 1)) / drawn
    return Start(point, mu, _WIDEST)


def solve_model(model: Model, starts: list[Start], goal: Goal) -> Step | None:
    """Solve a model from the first of `starts` that works; None if it seems to have no optimum."""
    if model.is_wide:
        return _solve_wide(model, starts[-1].point, goal)
    program, best, unfinished = model.program, None, None
    for guess in _guesses(model, starts, goal):
        if isinstance(guess, Step):
            return guess
        if _moves_stand_ins(model, guess):
            return _rough(program, guess.point)
        guess.on_kink[model.stand_ins], guess.active[model.stand_ins] = False, model.was_active
        for point in _finishes(program, guess):
            best = _better(best, _certified(model, point, goal))
            if _is_proved(best, goal):
                return best
        unfinished = _better(unfinished, _certified(model, guess.point, goal))
        if guess.is_last and _is_proved(_better(best, unfinished), goal):
            break
    return unfinished and _better(best, unfinished)


def _solve_wide(model: Model, start: Point, goal: Goal) -> Step | None:
    best = None
    for point in _wide_points(model.program, start):
        best = _better(best, _certified(model, point, goal))
        if _is_proved(best, goal):
            break
    return best


def _wide_points(program: Program, start: Point) -> Iterator[Point]:
    """Ever better points. HiGHS and Clarabel factorise the whole program sparsely."""
    if not program.is_linear:
        guesses = (conic_guess(program, start.v, boldness) for boldness in BOLDNESS)
        yield from (guess.point for guess in guesses if guess)
    elif vertex := simplex(program, start, np.inf):
        yield vertex
        yield from filter(None, [simplex(program, vertex, 1e-6)])


def _guesses(model: Model, starts: list[Start], goal: Goal) -> Iterator[Guess | Step]:
    """Ever closer guesses to finish, or a step that needs no finish."""
    program = model.program
    is_free = newton.suits(program)
    is_euclidean = program.cone is None or program.cone.order == 2
    if is_free:
        yield from _newton_guesses(model, starts[0], goal)
    for start in starts if is_euclidean else ():
        restart = yield from _interior_guesses(model, start, goal)
    if len(model.stand_ins) and (is_free or is_euclidean):
        return  # a larger sample is a cheaper remedy than those below
    for _ in range(_RESTARTS * is_euclidean):
        restart = yield from _interior_guesses(model, restart, goal)
    near = _roughly(model, starts[-1], goal)
    for boldness in BOLDNESS:
        if guess := conic_guess(program, near, boldness):
            rough = _rough(program, guess.point)
            yield rough if rough.value >= goal.ceiling else guess


def _newton_guesses(model: Model, start: Start, goal: Goal) -> Iterator[Guess | Step]:
    iterate = newton.Newton(model.program, start.point, start.width, model.far_sides())
    last = np.inf
    for progress in iterate.steps():
        relative = progress.gap / goal.size(progress.value)
        yield from _early_ends(model, iterate, progress, goal)
        is_slow = last / 10 < relative <= min(goal.tol / 1000, _GAPS[1])
        if relative <= _EXACT or is_slow or last <= relative <= _GAPS[1]:
            yield iterate.guess()._replace(is_first=True, is_last=False)
            iterate.settle()
            yield iterate.guess()
            return
        last = relative


def _early_ends(
    model: Model, iterate: InteriorPoint | newton.Newton, progress: Progress, goal: Goal
) -> Iterator[Step]:
    """The iterate itself, where it is on the floor or a closer one would be of no use."""
    value, relative = progress.value, abs(progress.gap) / goal.size(progress.value)
    if value <= goal.floor:
        step = _certified(model, iterate.point, goal)
        if step.settled:
            yield step
    # Past this gap, an estimate would only fit the noise of its sample more closely.
    is_enough = relative < (1e-9 if value >= goal.ceiling else goal.rough)
    is_enough |= value - 2 * abs(progress.gap) > goal.ceiling and relative < 1e-3
    if max(progress.gap, _EXACT * abs(value)) < progress.crossed or is_enough:
        yield Step(iterate.point, value, 2 * progress.infeasibility)


def _interior_guesses(
    model: Model, start: Start, goal: Goal
) -> Generator[Guess | Step, None, Start]:
    """Follow the central path. Returns where to join it again, should no guess be good enough."""
    program, gaps = model.program, list(_GAPS)
    iterate = InteriorPoint(program, start.point, start.mu, model.far_sides())
    for progress in iterate.steps():
        value, relative = progress.value, progress.gap / goal.size(progress.value)
        yield from _early_ends(model, iterate, progress, goal)
        if relative <= gaps[0]:
            guess = iterate.guess()._replace(
                is_first=len(gaps) == len(_GAPS), is_last=relative <= gaps[-1]
            )
            # More rows on the kink than variables is either degeneracy or too early a guess.
            is_early = relative > _GAPS[1] and guess.on_kink.sum() > len(guess.point.v)
            if guess.is_last or not (is_early or value >= goal.ceiling):
                gaps = [gap for gap in gaps if gap < relative]
                yield guess
            if not gaps:
                break
    if gaps and (len(gaps) < len(_GAPS) or not len(model.stand_ins)):
        yield iterate.guess()
    return loose_start(model, iterate.point)


def _roughly(model: Model, start: Start, goal: Goal) -> Floats:
    """Variables of about the optimum's size, from a few steps under the Euclidean norm."""
    program = model.program
    euclidean = replace(program, cone=program.cone and program.cone._replace(order=2))
    iterate = InteriorPoint(euclidean, start.point, start.mu, model.far_sides())
    for progress in iterate.steps():
        if progress.gap <= 1e-6 * goal.size(progress.value) or progress.value <= goal.floor:
            return iterate.point.v
    return start.point.v


def _moves_stand_ins(model: Model, guess: Guess) -> bool:
    rows = model.stand_ins
    if not len(rows):
        return False
    matters = np.append(True, guess.binding[1:])[model.program.group[rows]]
    shares = guess.point.beta[rows] / model.program.multiplier_caps(guess.point.lam)[rows]
    moved = np.abs(shares - model.was_active) > (0.0 if guess.is_exact else _MOVED)
    return bool((matters & moved).any())


def _rough(program: Program, point: Point) -> Step:
    return Step(point, float(program.groups(point.v, program.residuals(point.v))[0]))


def _finishes(program: Program, guess: Guess) -> Iterator[Point]:
    """Candidates for the exact optimum, the likeliest first."""
    point, size = guess.point, 1 + np.abs(guess.point.v).max()
    radius, most = 3 * guess.error + 1e-9 * size, max(8 * len(point.v), _FEW_ROWS)
    if guess.is_exact:
        yield point
        if guess.is_first:
            return
    if guess.is_first:
        most = min(most, int(1.5 * guess.on_kink[: len(program.cap)].sum()) + 8)
    if program.is_linear and (vertex := simplex(program, point, radius, most, guess.on_kink)):
        yield vertex
    polished = polish(program, guess)
    if polished and np.abs(polished.v).max() < 10 * size:
        yield polished
    if program.is_linear and guess.is_last and (vertex := simplex(program, point, radius)):
        yield vertex


def _certified(model: Model, point: Point, goal: Goal) -> Step:
    """Put the multipliers where the whole problem allows them, and see what they prove."""
    program, rows = model.program, model.stand_ins
    caps = program.multiplier_caps(point.lam)
    beta = np.minimum(np.maximum(point.beta, 0.0), caps)
    beta[rows] = caps[rows] * model.was_active
    point = point._replace(beta=beta)
    residuals = program.residuals(point.v)
    groups = program.groups(point.v, residuals)
    feasible = is_feasible(program, point.v, residuals, groups)
    bound = max(goal.floor, lower_bound(program, point))
    return Step(point, goal.snapped(float(groups[0])), bound=bound, settled=feasible)


def _is_proved(step: Step, goal: Goal) -> bool:
    return step.settled and step.value - step.bound <= goal.tol * goal.size(step.value)


def _better(old: Step | None, new: Step) -> Step:
    """The better variables of two steps, with the better multipliers."""
    if old is None:
        return new
    primal = min(old, new, key=lambda step: (not step.settled, step.value))
    dual = max(old, new, key=lambda step: step.bound)
    return primal._replace(point=dual.point._replace(v=primal.point.v), bound=dual.bound)
