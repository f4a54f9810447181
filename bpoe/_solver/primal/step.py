"""What a round aims at, where it starts, and what the point that it reaches proves."""

from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.certificate import FEASIBLE, Lagrangian, lower_bound, minima, plain_bound
from bpoe._solver.primal.mending import with_turned_tangent, without_traces
from bpoe._solver.primal.sampled import SampledProblem
from bpoe._solver.primal.subproblem import Subproblem, affine
from bpoe._solver.problem import relative_gap
from bpoe._solver.result import Point

_ON_FLOOR = 1e-14
_CLEAR = 1e-4  # of its terms: a slope that is more than an error in the multipliers
_WIDEST = 3.0
_NEAR_ZERO = 1e-3  # a value below this share of its terms has its gap measured against that
_ON_THE_WAY = 1e-4  # the same, for a value that the box holds back

INNER_METHODS = "augmented lagrangian", "interior point", "qr interior point", "sparse"


class Settings(NamedTuple):
    tol: float
    scale: float
    floor: float
    cutoff: float
    rough: float = 0.0
    """A relative gap at which an unproved point is enough."""
    inner: str | None = None
    """The only one of `INNER_METHODS` to use."""

    def allows(self, method: str, by_default: bool = True) -> bool:
        return method == self.inner if self.inner else by_default

    def size(self, value: float) -> float:
        return max(abs(value), self.scale)

    def snapped(self, value: float, terms: float) -> float:
        """The floor, for an objective that is within rounding of it."""
        return self.floor if value <= self.floor + _ON_FLOOR * min(terms, 1.0) else value


class InnerStart(NamedTuple):
    point: Point
    mu: float
    """Where on the central path to begin: the farther back, the less is known of the optimum."""
    width: float
    """Over how wide a band of residuals to smooth the hinges at first."""


class Step(NamedTuple):
    point: Point
    value: float
    """The subproblem's objective at the point."""
    infeasibility: float = 0.0
    """What the point may gain in the objective by breaking constraints."""
    bound: float = -np.inf
    """A lower bound on the problem itself."""
    settled: bool = False
    """Whether the point is feasible and the subproblem has nothing more to give."""
    scale: float = 0.0
    """What the gap is relative to, if the value is nearer to 0."""
    lagrangian: Lagrangian | None = None
    group_terms: Floats | float = 0.0
    is_boxed: bool = False
    """Whether the bound holds only in the problem's box."""


def loose_start(sampled: SampledProblem, point: Point) -> InnerStart:
    """A start that trusts `point` only for the size of the residuals."""
    subproblem, drawn = sampled.subproblem, sampled.drawn
    distance = np.abs(subproblem.residuals(point.v)[:drawn])
    mu = 0.5 * float(subproblem.cap[:drawn] @ (distance + 1)) / drawn
    return InnerStart(point, mu, _WIDEST)


def rough(subproblem: Subproblem, point: Point) -> Step:
    return Step(point, float(subproblem.groups(point.v, subproblem.residuals(point.v))[0]))


def certified(sampled: SampledProblem, point: Point, settings: Settings) -> Step:
    """What a point's multipliers prove: as they are or, failing that, mended."""
    step = _certified(sampled, point, settings)
    if not step.settled or (is_proved(step, settings) and not step.is_boxed):
        return step
    assert step.lagrangian
    for mend in (without_traces, with_turned_tangent):
        mended = mend(sampled, step.point, step.lagrangian)
        if mended and is_proved(other := _certified(sampled, mended, settings), settings):
            step = other
            if not step.is_boxed:
                break
            assert step.lagrangian
    return step


def _certified(sampled: SampledProblem, point: Point, settings: Settings) -> Step:
    """Put the multipliers where the whole problem allows them, and see what they prove."""
    subproblem, scaling, rows = sampled.subproblem, sampled.scaling, sampled.weighted_rows
    lam = np.maximum(point.lam, 0.0)
    caps = subproblem.multiplier_caps(lam)
    beta = np.minimum(np.maximum(point.beta, 0.0), caps)
    beta[rows] = caps[rows] * sampled.was_active
    point = point._replace(beta=beta, lam=lam)
    lagrangian, largest = sampled.lagrangian(point), float(np.abs(point.v).max())
    best, last = None, None
    for noise in (FEASIBLE * max(largest, 1.0), FEASIBLE * largest, 0.0):
        v = scaling.tidied(point.v, noise)
        if last is None or (v != last).any():
            step, last = _judged(sampled, point._replace(v=v), lagrangian, settings), v
            best = step if is_proved(step, settings) else better(best, step)
            if is_proved(best, settings):
                break
    assert best
    touched = point.deviations or subproblem.deviations(point.v)
    return best._replace(point=best.point._replace(deviations=touched))


def _judged(
    sampled: SampledProblem, point: Point, lagrangian: Lagrangian, settings: Settings
) -> Step:
    subproblem, problem, v = sampled.subproblem, sampled.scaling.problem, point.v
    residuals, row_terms = subproblem.residuals(v), subproblem.row_terms(v)
    groups = subproblem.groups(v, residuals)
    terms = subproblem.group_terms(v, row_terms * (residuals > -FEASIBLE * row_terms))
    hard = slice(len(subproblem.cap), None)
    excess = np.append(residuals[hard], np.abs(affine(subproblem.equalities, v)))
    allowed = np.append(row_terms[hard], affine(np.abs(subproblem.equalities), np.abs(v)))
    is_feasible = (excess <= FEASIBLE * allowed).all()
    is_feasible &= (groups <= FEASIBLE * terms)[1 : len(problem.linear)].all()
    own = v * problem.units
    cancelled = float(np.abs(lagrangian.terms) @ np.append(np.abs(own), 1.0))
    curved = sum(form.terms(v)[1] for form in subproblem.forms if not form.group)
    cancelled = min(_NEAR_ZERO * cancelled, max(_NEAR_ZERO * terms[0], problem.usual_scale))
    cancelled = max(cancelled, _NEAR_ZERO * curved)
    idle = min(problem.idle_scale, problem.usual_scale)
    step = Step(
        point,
        settings.snapped(float(groups[0]), terms[0]),
        bound=max(settings.floor, lower_bound(problem, lagrangian, own)),
        settled=bool(is_feasible),
        scale=min(cancelled, problem.scale) if terms[0] or curved else idle,
        lagrangian=lagrangian,
        group_terms=terms,
    )
    if terms[0] and is_proved(step, settings):
        return step
    if is_proved(plain := step._replace(bound=plain_bound(problem, own)), settings):
        return max(plain, step, key=lambda each: each.bound)
    if problem.box is None or is_proved(step, settings):
        return step
    is_on_box = problem.is_on_box(own).any()
    if step.bound == settings.floor and not is_on_box:
        slope, sizes = lagrangian
        is_endless = minima(problem, lagrangian) == -np.inf
        if not terms[0] or (np.abs(slope) < _CLEAR * sizes)[:-1][is_endless].any():
            return step  # the slopes are only inexact
    boxed = step._replace(bound=lower_bound(problem, lagrangian, own, boxed=True), is_boxed=True)
    if is_on_box and step.value > settings.floor:  # it only leads to the next box
        boxed = boxed._replace(scale=max(step.scale, _ON_THE_WAY * terms[0]))
    return boxed if is_proved(boxed, settings) else step


def is_proved(step: Step, settings: Settings) -> bool:
    return step.settled and relative_gap(step.value, step.bound, step.scale) <= settings.tol


def better(old: Step | None, new: Step) -> Step:
    """The better variables of two steps, with the better multipliers."""
    if old is None:
        return new
    primal = min(old, new, key=lambda step: (not step.settled, step.value))
    dual = max(old, new, key=lambda step: step.bound)
    point = dual.point._replace(v=primal.point.v)
    proof = {name: getattr(dual, name) for name in ("bound", "lagrangian", "is_boxed")}
    return primal._replace(point=point, **proof)
