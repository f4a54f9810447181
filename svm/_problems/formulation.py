"""The classifiers' convex problems, each as its formula. N is the rows' total weight."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bpoe._solver import HARD_CAP, Term, hinge, relative_gap, scores, superquantile
from svm._problems.kernel_overlap import overlaps_in_kernel
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Tangent, Unknowns, size_of
from svm._problems.verdicts import undecided

FAINT = 1e-7
"""A plane that gains less than this share of the objective does not beat ``w = 0``."""

_NEAR_ZERO = 1e-4  # a margin, in typical spreads, below which its gap is absolute
_SHARE_OF_SCORES = 1e-3  # and the most that it is relative to, in the usual size of a score
_CANCELLED = 1e-16
_RADII = 5
_RUNG = 1e5  # each ball of a search, over the last


def least_bpoe(
    training: TrainingData,
    C: float,
    start: Hyperplane | None = None,
    tangent: Tangent | None = None,
    *,
    decides: bool = False,
) -> Hyperplane | None:
    """The least mean of ``max(1 + C * norm(w) - margin, 0)``; None if nothing beat ``w = 0``.

    From a start that does beat it, there is always a plane. None is a proof only if it `decides`.
    """
    plane = Unknowns(training, start, max(C, 0.0), tangent)
    level = 1 + C * plane.norm if C else 1.0
    bpoe = hinge(level - plane.margins()) / training.total
    return _below_constant(
        lambda cutoff: plane.minimize(bpoe, level, cutoff, floor=0.0), training, start, decides
    )


def penalised(
    training: TrainingData,
    penalty: float,
    power: int,
    start: Hyperplane | None = None,
    cutoff: float = np.inf,
) -> Hyperplane:
    """The least ``penalty * norm(w)**power / power`` plus the mean hinge, for a power of 1 or 2."""
    plane = Unknowns(training, start, penalty ** (1 / power))
    size = plane.size(power)
    return plane.minimize(penalty * size + hinge(1 - plane.margins()) / training.total, 1.0, cutoff)


def least_penalised(
    training: TrainingData,
    penalty: float,
    power: int,
    start: Hyperplane | None = None,
    *,
    decides: bool = False,
) -> Hyperplane | None:
    """`penalised`, or None as in `least_bpoe`."""
    solve = partial(penalised, training, penalty, power, start)
    return _below_constant(solve, training, start, decides)


def _below_constant(
    solve: Callable[[float], Hyperplane],
    training: TrainingData,
    start: Hyperplane | None,
    decides: bool,
) -> Hyperplane | None:
    cutoff = np.inf if start and start.value < training.nu_max else training.nu_max * (1 - FAINT)
    plane = solve(np.inf if decides else cutoff)
    if plane.value < cutoff:
        return plane
    if decides and not (plane.gap <= training.tol or plane.bound >= cutoff):
        raise undecided(training, "any hyperplane beats w = 0")
    return None


def least_superquantile(
    training: TrainingData,
    nu: float,
    start: Hyperplane | None = None,
    tangent: Tangent | None = None,
) -> Hyperplane | None:
    """`tail_plane`, or None if nothing beat ``w = 0``, which takes a search with no start."""
    plane = tail_plane(training, nu, start, tangent)
    return plane if start or tangent or plane.value < 0 else None


def tail_plane(
    training: TrainingData,
    nu: float,
    start: Hyperplane | None = None,
    tangent: Tangent | None = None,
) -> Hyperplane:
    """The least superquantile of minus the margins at level ``1 - nu``, for ``norm(w) <= 1``.

    With no start, the search may give up and return ``w = 0``. At nu = 0 this is minus the widest
    margin, and the shares are those of multipliers that sum to N.
    """
    rows, mass = training.rows, nu * training.total
    counted = rows.weight > 0
    is_hard = mass <= rows.weight.min(initial=np.inf, where=counted) / HARD_CAP
    tail, mass = (rows.reweighted(counted * 1.0), 1 / HARD_CAP) if is_hard else (rows, mass)

    def objective(plane: Unknowns) -> Term:
        return superquantile(-plane.margins(tail), mass, -plane.rho)

    cutoff = np.inf if start or tangent else -training.faint
    plane = _on_unit_ball(objective, training, start, tangent, cutoff)
    if is_hard:
        multipliers = HARD_CAP * (nu or 1.0) * training.total * plane.shares
        shares = np.divide(multipliers, rows.weight, out=np.zeros(len(counted)), where=counted)
        plane = replace(plane, shares=shares)
    if training.is_kernel and plane.value >= cutoff and plane.gap:  # no later problem could decide
        if not overlaps_in_kernel(training, plane.shares, nu):
            raise undecided(training, "any hyperplane in the kernel's space has a margin")
        plane = replace(plane, gap=0.0, bound=0.0)
    return plane


def least_superquantile_at_limit(
    training: TrainingData, start: Hyperplane | None = None, tangent: Tangent | None = None
) -> Hyperplane:
    """`tail_plane` at nu_max, for classes of unequal weight and with an intercept.

    Every minority row is then in the tail, so that class enters only through its mean.
    """
    rows, majority = training.rows, training.majority
    minority, others = int(majority < 0), rows.reweighted(rows.weight * (rows.sign == majority))
    mass = rows.totals[minority]

    def objective(plane: Unknowns) -> Term:
        mean = (majority * rows.sums[minority] / mass) @ plane.w
        return (mean + superquantile(-scores(others), mass, -plane.rho)) / 2

    plane = _on_unit_ball(objective, training, start and replace(start, warm=None), tangent, np.inf)
    return replace(plane, shares=np.where(rows.sign == majority, plane.shares, 1.0))


def _on_unit_ball(
    objective: Callable[[Unknowns], Term],
    training: TrainingData,
    start: Hyperplane | None,
    tangent: Tangent | None,
    cutoff: float,
) -> Hyperplane:
    """Solve on a ball whose scores are of order one, and scale the result to the unit ball.

    The radius depends on which columns the optimum uses, so an unproved solve may correct it.
    """
    radius = usual = 1 / training.typical_spread
    best, on_ball = None, partial(_on_ball, objective, training, tangent)
    if start and not tangent:
        radius = _suited(usual, training.length(start.w) / training.usual_score(start))
        if not training.is_kernel and (best := _on_smaller_ball(on_ball, training, radius)):
            if best.gap <= training.tol:
                return best
            start = replace(best, warm=None)
            radius = training.length(best.w) / training.usual_score(best)
    for _ in range(_RADII):
        plane = on_ball(radius, start, cutoff)
        best = min(plane, best or plane, key=lambda each: (each.gap > training.tol, each.value))
        if best.gap <= training.tol or tangent:
            break
        if plane.value > 0 and radius > 100 * usual:
            radius, start = np.sqrt(radius * usual), None  # the start's norm was far too large
            continue
        if not (plane.value < 0 and (score := training.usual_score(plane))):
            break
        if (suited := _suited(radius, training.length(plane.w) / score)) == radius:
            break
        radius, start, cutoff = suited, replace(plane, warm=None), np.inf
    assert best
    return best


def _on_ball(
    objective: Callable[[Unknowns], Term],
    training: TrainingData,
    tangent: Tangent | None,
    radius: float,
    start: Hyperplane | None,
    cutoff: float,
) -> Hyperplane:
    """One solve, scaled to the unit ball; ``w = 0`` if it finds no value below `cutoff`."""
    start = start and start.scaled(radius / size_of(start.w, training, tangent))
    ball = Unknowns(training, start, 0.0 if tangent else 1 / radius, tangent, radius)
    plane = ball.minimize(objective(ball), ball.rho, cutoff, scale=_NEAR_ZERO)
    if plane.value >= cutoff:
        plane = replace(plane.scaled(0.0), value=0.0)
    noise = _CANCELLED * abs(plane.level)  # the value is the hinges' sum less the level
    is_plain = plane.gap <= training.tol and abs(plane.value) >= max(_NEAR_ZERO, 1e10 * noise)
    if plane.value < 0 and not (is_plain or tangent):
        score = training.usual_score(plane)
        gap = margin_gap(plane.value, min(plane.bound, plane.value - noise), score)
        plane = replace(plane, gap=max(gap, plane.gap))
    return replace(plane.scaled(1 / radius), value=plane.value / radius, bound=plane.bound / radius)


def _on_smaller_ball(
    on_ball: Callable[[float, None, float], Hyperplane], training: TrainingData, most: float
) -> Hyperplane | None:
    """The solve on the first of some rising radii, below `most`, that has a margin.

    A start that ignored the norm may lean on columns far fainter than the optimum needs. A ball
    that is too small is given up at once, while one that is too large fails, and slowly.
    """
    radius = 1 / training.typical_spread
    while (radius := _RUNG * radius) < most:
        if (plane := on_ball(radius, None, -training.faint)).value < 0:
            return plane
        if -np.inf < plane.bound * radius < -_NEAR_ZERO:  # it failed, and not for want of room
            break
    return None


def margin_gap(value: float, bound: float, score: float) -> float:
    """Relative to the value or, near 0, to a small share of the usual size of a score."""
    return relative_gap(value, bound, _SHARE_OF_SCORES * score)


def _suited(radius: float, ideal: float) -> float:
    """The radius, unless it is far from the ideal."""
    return radius if 0.1 < radius / ideal < 100 else ideal
