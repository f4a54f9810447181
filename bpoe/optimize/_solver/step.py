"""What a round aims at, where it starts, and what the point that it reaches proves."""

from typing import NamedTuple

import numpy as np

from bpoe.optimize._solver.certificate import is_feasible, lower_bound
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.program import Point, Program

_ON_FLOOR = 1e-14
_WIDEST = 3.0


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


def rough(program: Program, point: Point) -> Step:
    return Step(point, float(program.groups(point.v, program.residuals(point.v))[0]))


def certified(model: Model, point: Point, goal: Goal) -> Step:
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


def is_proved(step: Step, goal: Goal) -> bool:
    return step.settled and step.value - step.bound <= goal.tol * goal.size(step.value)


def better(old: Step | None, new: Step) -> Step:
    """The better variables of two steps, with the better multipliers."""
    if old is None:
        return new
    primal = min(old, new, key=lambda step: (not step.settled, step.value))
    dual = max(old, new, key=lambda step: step.bound)
    return primal._replace(point=dual.point._replace(v=primal.point.v), bound=dual.bound)
