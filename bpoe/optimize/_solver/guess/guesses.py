"""Which method guesses at a model's optimum, and how far it is followed."""

from collections.abc import Iterator

import numpy as np

from bpoe._capacity import check_square
from bpoe.optimize._solver.guess import newton
from bpoe.optimize._solver.guess.interior import InteriorPoint
from bpoe.optimize._solver.guess.stable import StableInteriorPoint
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.program import Guess, Point, Progress
from bpoe.optimize._solver.step import (
    Goal,
    Start,
    Step,
    certified,
)

_GAPS = (1e-6, 1e-9, 1e-11, 1e-14)  # relative gaps at which to try the finish
_EXACT = 1e-13  # a relative gap that is all but rounding error
_BOOSTS = (1.0, 1e7, 1e14)  # of the first multipliers
_SETTLED = 1e-4  # with a larger relative gap, an iterate still shows its generous start
_TRIES = 12  # steps at the end of the central path


def guesses(
    model: Model, starts: list[Start], goal: Goal, is_careful: bool
) -> Iterator[Guess | Step]:
    """Ever closer guesses to finish, or a step that needs no finish."""
    program = model.program
    check_square(program.matrix.shape[1])
    if newton.suits(program):
        yield from _newton_guesses(model, starts[0], goal)
    if program.cone is None:
        for start in starts:
            yield from _interior_guesses(model, start, goal)
    if is_careful or not len(model.stand_ins):
        yield from stable_guesses(model, starts[-1].point, goal)


def stable_guesses(model: Model, start: Point, goal: Goal) -> Iterator[Guess | Step]:
    """A run that stalls has started too small, so the next starts larger."""
    for boost in _BOOSTS:
        iterate, tries = StableInteriorPoint(model.program, start, model.far_sides(), boost), 0
        for progress in iterate.steps():
            if progress.gap < _SETTLED * goal.size(progress.value) or progress.value <= goal.floor:
                yield from _early_ends(model, iterate, progress, goal)
            is_at_end = progress.complementarity <= 1e-14 * iterate.size
            if is_at_end or progress.complementarity <= 1e-11 * goal.size(progress.value):
                yield _as_it_is(iterate.ahead)
            if (tries := tries + is_at_end) > 1:
                yield _as_it_is(iterate.point)
            if tries == _TRIES:
                return
        start = iterate.point
        if not np.isfinite(np.concatenate(start)).all():
            return
        yield _as_it_is(start)


def _as_it_is(point: Point) -> Guess:
    """A guess that no finish would improve."""
    none = np.zeros(len(point.beta), bool)
    return Guess(point, none, none, point.lam > 0, 0.0, is_first=True, is_last=False, is_exact=True)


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


def _interior_guesses(model: Model, start: Start, goal: Goal) -> Iterator[Guess | Step]:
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


def _early_ends(
    model: Model,
    iterate: InteriorPoint | newton.Newton | StableInteriorPoint,
    progress: Progress,
    goal: Goal,
) -> Iterator[Step]:
    """The iterate itself, where it is on the floor or a closer one would be of no use."""
    value, relative = progress.value, abs(progress.gap) / goal.size(progress.value)
    if value <= goal.floor:
        step = certified(model, iterate.point, goal)
        if step.settled:
            yield step
    # Past this gap, an estimate would only fit the noise of its sample more closely.
    is_enough = relative < (1e-9 if value >= goal.ceiling else goal.rough)
    is_enough |= value - 2 * abs(progress.gap) > goal.ceiling and relative < 1e-3
    if max(progress.gap, _EXACT * abs(value)) < progress.crossed or is_enough:
        yield Step(iterate.point, value, 2 * progress.infeasibility)
