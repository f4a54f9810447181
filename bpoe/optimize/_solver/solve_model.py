"""One model, solved as far as it deserves: roughly while it is an estimate, else exactly."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from bpoe.optimize._solver.finish.finishes import finishes
from bpoe.optimize._solver.finish.vertex import simplex
from bpoe.optimize._solver.guess.conic import BOLDNESS, conic_guess
from bpoe.optimize._solver.guess.guesses import guesses, stable_guesses
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.program import Guess, Point, Program
from bpoe.optimize._solver.step import Goal, Start, Step, better, certified, is_proved, rough

_MOST_DENSE = 2000  # variables, for the stable method on a wide problem
_MOVED = 0.02  # a stand-in whose multiplier changes by this share of its cap has moved


def solve_model(model: Model, starts: list[Start], goal: Goal, is_careful: bool) -> Step | None:
    """Solve a model from the first of `starts` that works; None if it seems to have no optimum.

    If `is_careful`, the slow method that no scaling upsets follows the quick ones.
    """
    if model.frame.is_wide:
        return _solve_wide(model, starts[-1].point, goal)
    program, best, unfinished = model.program, None, None
    for guess in guesses(model, starts, goal, is_careful):
        if isinstance(guess, Step):
            return guess
        if _moves_stand_ins(model, guess):
            return rough(program, guess.point)
        guess.on_kink[model.stand_ins], guess.active[model.stand_ins] = False, model.was_active
        for point in finishes(program, guess):
            best = better(best, certified(model, point, goal))
            if is_proved(best, goal):
                return best
        as_it_is = best if guess.is_exact else certified(model, guess.point, goal)
        unfinished = as_it_is and better(unfinished, as_it_is)
        if guess.is_last and unfinished and is_proved(better(best, unfinished), goal):
            break
    return unfinished and better(best, unfinished)


def _moves_stand_ins(model: Model, guess: Guess) -> bool:
    rows = model.stand_ins
    if not len(rows):
        return False
    matters = np.append(True, guess.binding[1:])[model.program.group[rows]]
    shares = guess.point.beta[rows] / model.program.multiplier_caps(guess.point.lam)[rows]
    moved = np.abs(shares - model.was_active) > (0.0 if guess.is_exact else _MOVED)
    return bool((matters & moved).any())


def _solve_wide(model: Model, start: Point, goal: Goal) -> Step | None:
    best = None
    points = _wide_points(model.program, start)
    if len(start.v) <= _MOST_DENSE:
        points = chain(points, (guess.point for guess in stable_guesses(model, start, goal)))
    for point in points:
        best = better(best, certified(model, point, goal))
        if is_proved(best, goal):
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
