"""Which method guesses at a model's optimum, and how far it is followed."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from bpoe._capacity import check_square
from bpoe.optimize._solver.guess import newton
from bpoe.optimize._solver.guess.conic import BOLDNESS, conic_guess
from bpoe.optimize._solver.guess.interior import InteriorPoint
from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.program import Guess, Progress
from bpoe.optimize._solver.step import (
    Goal,
    Start,
    Step,
    certified,
    loose_start,
    rough,
)

_GAPS = (1e-6, 1e-9, 1e-11, 1e-14)  # relative gaps at which to try the finish
_EXACT = 1e-13  # a relative gap that is all but rounding error
_RESTARTS = 2


def guesses(model: Model, starts: list[Start], goal: Goal) -> Iterator[Guess | Step]:
    """Ever closer guesses to finish, or a step that needs no finish."""
    program = model.program
    check_square(program.matrix.shape[1])
    is_free = newton.suits(program)
    if is_free:
        yield from _newton_guesses(model, starts[0], goal)
    if program.cone is None or program.cone.order == 2:
        for start in starts:
            restart = yield from _interior_guesses(model, start, goal)
        if len(model.stand_ins):
            return  # a larger sample is a cheaper remedy than those below
        for _ in range(_RESTARTS):
            restart = yield from _interior_guesses(model, restart, goal)
    elif is_free and len(model.stand_ins):
        return  # and than Clarabel
    near = _roughly(model, starts[-1], goal)
    for boldness in BOLDNESS:
        if guess := conic_guess(program, near, boldness):
            step = rough(program, guess.point)
            yield step if step.value >= goal.ceiling else guess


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


def _early_ends(
    model: Model, iterate: InteriorPoint | newton.Newton, progress: Progress, goal: Goal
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


def _roughly(model: Model, start: Start, goal: Goal) -> Floats:
    """Variables of about the optimum's size, from a few steps under the Euclidean norm."""
    program = model.program
    euclidean = replace(program, cone=program.cone and program.cone._replace(order=2))
    iterate = InteriorPoint(euclidean, start.point, start.mu, model.far_sides())
    for progress in iterate.steps():
        if progress.gap <= 1e-6 * goal.size(progress.value) or progress.value <= goal.floor:
            return iterate.point.v
    return start.point.v
