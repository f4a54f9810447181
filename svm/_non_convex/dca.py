"""The difference-of-convex algorithm (DCA).

A step replaces the norm by its tangent at the last normal. That leaves a linear program, whose
optimum is no worse than the last plane.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from bpoe._core import Floats, norm_gradient
from svm._non_convex.objectives import NonConvexProblem
from svm._problems.training import Hyperplane

_STALLED = 1e-11  # a smaller relative gain is rounding
_NOISE = 1e-13  # and so is the sign of a smaller coefficient of a unit normal


def steps(
    problem: NonConvexProblem, w: Floats, start: Hyperplane | None = None
) -> Iterator[Hyperplane]:
    """The planes that DCA passes from the normal `w`, until the objective stops falling.

    `start` is a plane with that normal, from which the first linear program starts warm. On a run
    of gains the tangent is taken ahead of the last normal, and that step is kept only if it gains.
    """
    training, last = problem.span.training, None
    move, run = np.zeros(len(w)), 0
    w = w / training.length(w)
    while True:
        is_ahead = run > 1
        ahead = w + is_ahead * run / (run + 2) * move
        slope = norm_gradient(ahead * (np.abs(ahead) > _NOISE), training.norm)
        plane = problem.step(slope, last or start)
        has_gained = plane is not None and (last is None or is_better(plane, last))
        if is_ahead and not has_gained:
            run = 0
            continue
        if plane is None:
            return
        yield plane
        reached = plane.w / training.length(plane.w)
        if not has_gained or slope @ reached >= 1 - 1e-14 or problem.is_least(plane):
            return
        last, w, move, run = plane, reached, reached - w, run + 1


def descend(
    problem: NonConvexProblem, w: Floats, start: Hyperplane | None = None
) -> Hyperplane | None:
    """Where `steps` ends; None if its first step finds nothing that classifies."""
    last = None
    limited = islice(steps(problem, w, start), problem.span.training.max_iter)
    for n_iter, plane in enumerate(limited, 1):
        last = replace(plane, n_iter=n_iter, is_global=problem.is_least(plane))
    return last


def best_descent(problem: NonConvexProblem, unit_planes: Iterable[Hyperplane]) -> Hyperplane | None:
    """The best end of the descents from some planes of unit norm. The earliest wins a tie."""
    best = None
    for unit_plane in unit_planes:
        plane = descend(problem, unit_plane.w, problem.adopt(unit_plane))
        if plane and (best is None or is_better(plane, best)):
            best = plane
        if best and best.is_global:
            break
    return best


def is_better(plane: Hyperplane, other: Hyperplane) -> bool:
    return plane.value < other.value * (1 - _STALLED)
