"""The EC-SVM and the extended nu-SVM in their non-convex range."""

from dataclasses import replace

import numpy as np

from bpoe._core import NEGLIGIBLE, Floats
from svm._non_convex.dca import best_descent, descend
from svm._non_convex.objectives import LeastBpoe, LeastSuperquantile
from svm._non_convex.proof import check_search, proved
from svm._non_convex.screen import Screen
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane

_TRACE = 1e-13  # of the fit at C = 0: too little to move the objective, enough to classify


def nonconvex_ec(ends: ConvexRange, C: float, *leads: Floats) -> Hyperplane | None:
    """The plane of least bPOE found at a negative C, or None if none beats ``w = 0``.

    The `leads` are normals that are worth a start.
    """
    check_search(ends.training)
    height, width = ends.training.rows.shape
    if width >= height and ends.separates():  # likely, and cheaper to show than by the fit at C = 0
        return replace(ends.hard_margin, value=0.0)
    if ends.overlap.value == 0:
        return ends.overlap
    if not ends.span.rank:
        return None
    problem = LeastBpoe(ends.span, C)
    if plane := _ec_along_touching(ends, problem):
        return plane
    plane = _search_ec(ends, problem, *leads)
    if plane and problem.is_at_jump(plane):
        plane = _search_ec(ends, LeastBpoe(ends.span, C * (1 - 3 * NEGLIGIBLE)), plane.w)
        return plane and problem.evaluated(plane)
    return plane


def nonconvex_enu(ends: ConvexRange, nu: float, *leads: Floats) -> Hyperplane:
    """The unit normal of least superquantile found, for nu up to nu_min."""
    check_search(ends.training)
    if not ends.span.rank:
        raise ValueError("X must vary: every row is the same, so no hyperplane tells them apart")
    if ends.touching:
        return _enu_along_touching(ends, ends.touching)
    problem = LeastSuperquantile(ends.span, nu)
    plane = best_descent(problem, Screen(ends.span, nu).starts([*leads, ends.overlap.w]))
    assert plane, "every step of this problem has an optimum"
    return proved(problem, plane)


def _search_ec(ends: ConvexRange, problem: LeastBpoe, *leads: Floats) -> Hyperplane | None:
    starts = Screen(ends.span, ends.overlap.value, -problem.C).starts([*leads, ends.overlap.w])
    plane = best_descent(problem, starts) or _from_nu_max(ends, problem)
    return plane and proved(problem, plane)


def _from_nu_max(ends: ConvexRange, problem: LeastBpoe) -> Hyperplane | None:
    """Near the largest C that classifies, the nu-SVM at nu_max decides if any plane does."""
    training, C = ends.training, problem.C
    limit = nonconvex_enu(ends, training.nu_max)
    if limit.value > -C * (1 + NEGLIGIBLE):
        return None
    start = ends.at_threshold(training.centred(limit), C)
    return descend(problem, start.w, start) or start


def _ec_along_touching(ends: ConvexRange, problem: LeastBpoe) -> Hyperplane | None:
    """The fit at C = 0, plus enough of a touching plane that the level falls below every margin."""
    if ends.touching is None:
        return None
    training, base, touching = ends.training, ends.span.projected(ends.overlap), ends.touching
    worst = training.margins(base.w, base.b).min(initial=np.inf, where=training.rows.weight > 0)
    length = (1 - worst) / -problem.C + training.length(base.w)
    plane = problem.evaluated(_sum(base, 1.001 * length / training.length(touching.w), touching))
    return replace(plane, gap=0.0) if plane.value == 0 else None


def _enu_along_touching(ends: ConvexRange, touching: Hyperplane) -> Hyperplane:
    """Where the classes only touch, the least superquantile is 0, along the touching plane."""
    trace = _TRACE * np.abs(ends.training.margins(touching.w, touching.b)).max()
    plane = _sum(touching, trace, ends.span.projected(ends.overlap))
    return replace(plane, shares=0.5 * (ends.overlap.shares > 0))


def _sum(plane: Hyperplane, factor: float, other: Hyperplane) -> Hyperplane:
    return replace(plane, w=plane.w + factor * other.w, b=plane.b + factor * other.b)
