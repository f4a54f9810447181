"""One model, solved as far as it deserves: roughly while it is an estimate, else exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bpoe.optimize._certificate import is_feasible, lower_bound
from bpoe.optimize._conic import conic_guess
from bpoe.optimize._interior import InteriorPoint
from bpoe.optimize._matrix import Floats
from bpoe.optimize._model import Model
from bpoe.optimize._polish import polish
from bpoe.optimize._program import Guess, Point, Program
from bpoe.optimize._vertex import simplex

_NOISE = 0.1  # an estimate is solved to this share of what its stand-ins contribute
_GAPS = (1e-8, 1e-11, 1e-14)  # relative gaps at which to try the finish


class Goal(NamedTuple):
    tol: float
    scale: float
    floor: float
    ceiling: float

    def size(self, value: float) -> float:
        return max(abs(value), self.scale)


class Step(NamedTuple):
    point: Point
    value: float
    """The model's objective at the point."""
    infeasibility: float = 0.0
    """What the point gains in the objective by breaking constraints."""
    bound: float = -np.inf
    """A lower bound on the problem itself."""
    settled: bool = False
    """Whether the point is feasible and the model has nothing more to give."""


def solve_model(model: Model, v: Floats, lam: Floats, mu: float, goal: Goal) -> Step | None:
    """Solve a model from the variables `v` and group multipliers `lam`; None if it has no optimum."""
    program, best, last = model.program, None, None
    for guess in _guesses(model, v, lam, mu, goal):
        if isinstance(guess, Step):
            return guess
        if _moves_stand_ins(model, guess):
            return _rough(program, guess.point)
        for point in _finishes(program, guess):
            best = _better(best, _certified(model, point, goal))
            if best.settled and best.value - best.bound <= goal.tol * goal.size(best.value):
                return best
        last = _better(last, _certified(model, guess.point, goal))
    return last and _better(best, last)


def _guesses(
    model: Model, v: Floats, lam: Floats, mu: float, goal: Goal
) -> Iterator[Guess | Step]:
    """Ever closer guesses to finish, or a step that needs no finish."""
    program = model.program
    if program.cone is None or program.cone.order == 2:
        iterate, gaps = InteriorPoint(program, v, lam, mu), list(_GAPS)
        for gap in iterate.steps():
            value = float(program.groups(iterate.v, iterate.residual)[0])
            close = gap <= gaps[0] * goal.size(value)
            if (
                (close and value >= goal.ceiling)
                or gap <= _NOISE * _stand_in_part(model, iterate)
                or _is_on_floor(model, iterate, value, goal)
            ):
                settled = value <= goal.floor and not len(model.stand_ins)
                yield Step(iterate.point, value, 2 * iterate.infeasibility, settled=settled)
            if close:
                yield iterate.guess()
                del gaps[0]
                if not gaps:
                    break
        else:
            if len(model.stand_ins) and len(gaps) == len(_GAPS):
                return
            yield iterate.guess()
        if len(model.stand_ins):
            return
    if guess := conic_guess(program):
        rough = _rough(program, guess.point)
        yield rough if rough.value >= goal.ceiling else guess


def _is_on_floor(model: Model, iterate: InteriorPoint, value: float, goal: Goal) -> bool:
    program, v, residuals = model.program, iterate.v, iterate.residual
    return value <= goal.floor and is_feasible(program, v, residuals, program.groups(v, residuals))


def _stand_in_part(model: Model, iterate: InteriorPoint) -> float:
    """How much of the model's Lagrangian is owed to stand-ins that changed sides."""
    rows = model.stand_ins
    if not len(rows):
        return 0.0
    crossing = np.maximum(np.where(model.was_active, -1, 1) * iterate.residual[rows], 0.0)
    return float(crossing @ (iterate.y[rows] + iterate.y[iterate.rows + rows]))


def _moves_stand_ins(model: Model, guess: Guess) -> bool:
    rows = model.stand_ins
    matters = np.append(True, guess.binding[1:])[model.program.group[rows]]
    return bool((matters & (guess.on_kink[rows] | (guess.active[rows] != model.was_active))).any())


def _rough(program: Program, point: Point) -> Step:
    return Step(point, float(program.groups(point.v, program.residuals(point.v))[0]))


def _finishes(program: Program, guess: Guess) -> Iterator[Point]:
    """Candidates for the exact optimum, the likeliest first."""
    if program.is_linear:
        radius = 10 * guess.error + 1e-9 * (1 + np.abs(guess.point.v).max())
        if vertex := simplex(program, guess.point, radius):
            yield vertex
    if polished := polish(program, guess):
        yield polished


def _certified(model: Model, point: Point, goal: Goal) -> Step:
    """Put the multipliers where the whole problem allows them, and see what they prove."""
    program, rows = model.program, model.stand_ins
    caps = program.multiplier_caps(point.lam)
    beta = np.clip(point.beta, 0.0, caps)
    beta[rows] = caps[rows] * model.was_active
    point = point._replace(beta=beta)
    residuals = program.residuals(point.v)
    groups = program.groups(point.v, residuals)
    feasible = is_feasible(program, point.v, residuals, groups)
    bound = max(lower_bound(program, point), goal.floor)
    return Step(point, float(groups[0]), bound=bound, settled=feasible)


def _better(old: Step | None, new: Step) -> Step:
    """The better variables of two steps, with the better multipliers."""
    if old is None:
        return new
    primal = min(old, new, key=lambda step: (not step.settled, step.value))
    dual = max(old, new, key=lambda step: step.bound)
    return primal._replace(point=dual.point._replace(v=primal.point.v), bound=dual.bound)
