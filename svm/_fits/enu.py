"""The extended nu-SVM over the whole range of nu."""

from dataclasses import replace

import numpy as np

from bpoe._core import NEGLIGIBLE
from svm._non_convex.fits import nonconvex_enu
from svm._problems.ends import ConvexRange
from svm._problems.formulation import least_superquantile, margin_gap, tail_plane
from svm._problems.training import Hyperplane, TrainingData, leads

_SUMMED = 1e-15  # of the level: the error in a mean hinge


def fit_enu(ends: ConvexRange, nu: float, start: Hyperplane | None = None) -> Hyperplane:
    """The unit normal of least superquantile at level ``1 - nu``, which is the plane's value."""
    plane = convex_enu(ends, nu, start) or nonconvex_enu(ends, nu, *leads(start))
    return normalised(ends.training, plane, nu)


def equivalent_enu(
    ends: ConvexRange, nu: float, C: float, found: Hyperplane
) -> tuple[float, Hyperplane]:
    """The fit at the nu of `found`, the EC-SVM's optimum at a positive C. Also the nu that it used.

    Where float64 cannot tell that nu from nu_min, the same plane stands, at the mass of its
    multipliers. They bound the superquantile there by -C.
    """
    training, length = ends.training, ends.training.length(found.w)
    if nu < training.nu_max * (1 - NEGLIGIBLE):
        plane = tail_plane(training, nu, found) if nu else ends.widest
    else:
        plane = ends.limit
    if plane and plane.value < 0 and plane.gap <= training.tol:
        return nu, plane
    unit = replace(found.scaled(1 / length), value=-C, gap=np.inf, bound=-C)
    lost = found.gap + _SUMMED * found.level
    if nu == found.value and lost < (1 - lost) * C * length:
        value = lost / (1 - lost) / length - C
        unit = replace(unit, value=value, gap=margin_gap(value, -C, training.usual_score(unit)))
    if plane and plane.value < 0 and plane.gap <= unit.gap:
        return nu, plane
    return nu * (1 - found.gap) if unit.gap < np.inf else nu, unit


def normalised(training: TrainingData, plane: Hyperplane, nu: float) -> Hyperplane:
    """The fit with a norm of exactly 1, and its kinks in the middle of their intervals."""
    plane = plane.scaled(1 / training.length(plane.w))
    return training.centred(plane) if nu else plane


def convex_enu(ends: ConvexRange, nu: float, start: Hyperplane | None = None) -> Hyperplane | None:
    """The fit over the unit ball, or None if nu is at most nu_min, where that has w = 0."""
    training = ends.training
    if nu >= training.nu_max * (1 - NEGLIGIBLE):
        if ends.C_max:
            return ends.limit
        ends.check_overlap(training.nu_max)
        return None
    if nu == 0:
        return ends.widest
    if start and training.mean_hinge(start) >= nu * start.level * (1 - 1e-6):
        start = None  # it does not beat w = 0, so it does not show that nu is above nu_min
    plane = least_superquantile(training, nu, start)
    if plane:
        return plane
    ends.check_overlap(nu)
    return None if ends.overlaps_at(nu) else least_superquantile(training, nu, ends.overlap)
