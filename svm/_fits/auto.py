"""The rule behind the parameter "auto".

C is the radius, in the dual norm, of the disturbances that the fit withstands. The rule takes a
small share of the spread of the quieter columns. Near the hard margin few rows have slack and w
grows without bound, so there C rises to that of a soft margin whose own C is scaled to the rows.
A kernel has no columns, and always takes that soft margin's. The constants were chosen by
cross-validation on public data, raw and standardised.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe._core import NEGLIGIBLE, Floats
from bpoe._inputs import is_lazy
from bpoe._solver import KernelRows, bulk, relative_gap
from svm._fits.ec import completed, fit_ec
from svm._fits.penalised import Penalised
from svm._fits.small import small_plane
from svm._problems.ends import ConvexRange
from svm._problems.formulation import least_bpoe
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.verdicts import least_feasible_C

_SHARE_OF_SPREAD = 0.03
_QUIET_QUANTILE = 0.25
_OUTLYING = 20.0  # a deviation of more than so many median distances is owed to outliers,
_TIED = 1e-14  # unless that median is the rounding between tied values
_SOFT_C = 1.0  # scikit-learn's C, for rows of weight 1 whose quiet columns have a spread of 1
_KERNEL_C = 3.0  # the same, for rows at a squared distance of 1 from their centre
_HIGHEST_LEVEL = 50.0  # of 1 + C * norm(w); above it, C is too near the hard margin to fix w
_USUAL_MARGIN = 0.7  # times the standard error of the rows' mean in the kernel's space
_TRIES = 12
_NUDGE = 1e-6  # the share by which C may rise so that given multipliers are feasible
_LEAST_GAIN = 0.35  # over the mean hinge of w = 0, as a share of it, where a class is very rare


class Choice(NamedTuple):
    """A convex C inside the useful range, and the EC-SVM's optimum there."""

    C: float
    plane: Hyperplane


def fit_auto(ends: ConvexRange, start: Hyperplane | None = None) -> Choice | None:
    """The rule's choice, moved into the range; None if no convex C classifies."""
    return wanted(ends, start) or held_back(ends)


def wanted(ends: ConvexRange, start: Hyperplane | None = None) -> Choice | None:
    """The rule's choice, or None if it asks for a C at or beyond the end of the range."""
    training = ends.training
    if isinstance(training.rows, KernelRows):
        return _by_soft_margin(ends, _squared_error(training.rows) / _KERNEL_C, None)
    return _by_disturbance(ends, start)


def held_back(ends: ConvexRange) -> Choice | None:
    """The middle of the convex range, or half the margin if that range is one point."""
    if not ends.C_max:
        return None
    C = ends.margin + ends.room / 2 if ends.room else ends.margin / 2
    return Choice(C, fit_ec(ends, C))


def is_swamped(ends: ConvexRange, found: Choice | None) -> bool:
    """Whether the heavier class leaves the `wanted` plane so near w = 0 that it ranks badly."""
    nu_max = ends.training.nu_max
    if found is None or _is_faint(ends.training, found):
        return _is_uneven(ends.training) and ends.separator is None
    gain = 1 - found.plane.value / found.plane.level / nu_max
    return gain < _LEAST_GAIN * (1 - nu_max)


def _is_faint(training: TrainingData, found: Choice) -> bool:
    return found.plane.value > 0.99 * training.nu_max


def _is_uneven(training: TrainingData) -> bool:
    return training.nu_max < 1 - NEGLIGIBLE


def disturbance(training: TrainingData) -> float:
    """The least C that the rule takes. No loud column or outlying cell moves it far."""
    if isinstance(training.rows, KernelRows):
        return _USUAL_MARGIN * float(np.sqrt(_squared_error(training.rows)))
    return least_disturbance(_spreads(training), training.norm)


def _squared_error(rows: KernelRows) -> float:
    """Of the mean of the distinct rows, but for outliers."""
    return rows.space.typical_square / len(rows.space.distinct)


def _spreads(training: TrainingData) -> Floats:
    """The columns' deviations. One that is owed to outliers falls to that of the column's bulk."""
    rows, deviations = training.rows, training.deviations
    if is_lazy(rows.matrix):
        usual = rows.size / _OUTLYING
    else:
        usual = bulk(rows.matrix, rows.weight, training.fit_intercept)[1]
    outlying = (deviations > _OUTLYING * usual) & (usual > _TIED * deviations)
    usual, spreads = usual[outlying], deviations.copy()
    spreads[outlying] = np.maximum((_OUTLYING * usual) ** 2 / deviations[outlying], 1.5 * usual)
    return spreads


def least_disturbance(spreads: Floats, norm: float) -> float:
    """A small share of the spread of the quieter columns."""
    spreads = np.sort(spreads[spreads > 0])
    if not len(spreads):
        return 1.0
    quiet = float(spreads[int(_QUIET_QUANTILE * (len(spreads) - 1))])
    return _SHARE_OF_SPREAD * quiet * len(spreads) ** (0.5 - 1 / norm)


def _by_disturbance(ends: ConvexRange, start: Hyperplane | None) -> Choice | None:
    training = ends.training
    C = disturbance(training)
    least = (C / _SHARE_OF_SPREAD) ** 2 / (_SOFT_C * np.count_nonzero(training.rows.weight))
    soft = small_plane(training, least)  # C rises with the penalty, so this may spare the fit at C
    if soft and least * training.length(soft.w) > C * training.mass(soft):
        found = _by_soft_margin(ends, least, soft, is_solved=True)
        if found and not _is_faint(training, found):
            return found
    if _is_uneven(training):  # `convex` would prove a w = 0, which costs a hundred fits
        plane = least_bpoe(training, C, training.at_margin(start, C))
        ends.separator = plane if plane and not plane.value else None
    else:
        plane = ends.convex(C, start)
    if not plane or plane.value >= training.nu_max * (1 - NEGLIGIBLE):
        return None
    penalty = C * plane.value * plane.level / training.length(plane.w)  # of the same hyperplane
    if penalty < least or plane.level > _HIGHEST_LEVEL:
        found = _by_soft_margin(ends, max(penalty, least), plane)
        if found or not plane.value:
            return found
    return Choice(C, completed(ends, C, plane))


def _by_soft_margin(
    ends: ConvexRange, penalty: float, soft: Hyperplane | None, *, is_solved: bool = False
) -> Choice | None:
    """The C at which a soft margin is the EC-SVM, made softer until its level is low enough."""
    training = ends.training
    for attempt in range(_TRIES):
        if attempt or not is_solved:
            soft = small_plane(training, penalty) or Penalised(ends, penalty, power=2).fit(soft)
        if soft is None:
            return None
        length, mass = training.length(soft.w), training.mass(soft)
        C = penalty * length / mass  # at which the same multipliers are feasible in the EC-SVM
        slack = 1 - C * length  # its share of the tail's mean hinge, and one over the level
        if slack * _HIGHEST_LEVEL >= 1:
            return _proved(ends, C, soft)
        if mass >= training.nu_max * (1 - NEGLIGIBLE) and not ends.room:
            return None
        penalty *= (2.5 - slack * _HIGHEST_LEVEL) / soft.shares.max()
    return None


def _proved(ends: ConvexRange, C: float, soft: Hyperplane) -> Choice | None:
    """A soft margin as the EC-SVM at about C, solved further if its multipliers do not prove it.

    None at the end of the range, where the intercept is not unique.
    """
    training, bound = ends.training, 0.0
    if soft.gap <= training.tol:
        # A kernel's w holds the multipliers themselves.
        least = C if training.is_kernel else least_feasible_C(training, soft.shares)
        if least <= C * (1 + _NUDGE):
            C, bound = max(C, least), training.mass(soft)
    plane = soft.scaled(1 / (1 - C * training.length(soft.w)))
    value = training.mean_hinge(plane)
    if value > training.nu_max * (1 - max(training.tol, 1e-6)):
        return None
    if (gap := relative_gap(value, bound, 0.0)) <= training.tol:
        return Choice(C, replace(plane, value=value, gap=gap))
    solved = ends.convex(C, plane)
    return Choice(C, completed(ends, C, solved)) if solved else None
