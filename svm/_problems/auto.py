"""The rule behind the parameter "auto".

C is the radius, in the dual norm, of the disturbances that the fit withstands. The rule takes a
small share of the spread of the quieter columns, and moves it into the useful range if it falls
outside. A kernel has no columns, so there C is that of a soft margin whose own C is scaled to the
rows. The constants were chosen by cross-validation on public data, raw and standardised.
"""

import warnings
from dataclasses import replace

import numpy as np

from bpoe.optimize._solver.problem import relative_gap
from svm._dual import KernelTraining
from svm._problems.ends import Ends
from svm._problems.fit_ec import completed, fit_ec
from svm._problems.fit_penalised import Penalised
from svm._problems.training import ROUNDING, Plane

_DISTURBANCES = 10.0  # on separable classes C passes the hard margin by this many of the first try,
_MARGINS = 0.05, 4.0  # kept between these multiples of that margin,
_SHARE_OF_RANGE = 0.1  # and by no more than this share of the range
_SOFT_C = 3.0  # scikit-learn's C, for rows of weight 1 at a squared distance of 1 from their centre
_LEAST_SLACK = 0.02  # of the objective; with less, C is too near the hard margin to fix the plane
_TRIES = 8


def fit_auto(ends: Ends, start: Plane | None = None) -> tuple[float, Plane] | None:
    """A convex C inside the useful range, and its fit of (19); None if no convex C classifies."""
    if isinstance(ends.training, KernelTraining) and (found := _by_soft_margin(ends)):
        return found
    C = ends.training.disturbance
    plane = ends.convex(C, start)
    if plane and 0 < plane.value < ends.training.nu_max * (1 - ROUNDING):
        return C, completed(ends, C, plane)
    if not ends.C_max:
        return None
    margin, room = ends.margin, ends.room
    if not room:
        C = margin / 2
    elif plane and plane.value == 0:
        beyond = np.clip(_DISTURBANCES * C, _MARGINS[0] * margin, _MARGINS[1] * margin)
        C = margin + min(float(beyond), _SHARE_OF_RANGE * room)
    else:
        C = margin + room / 2
    return C, fit_ec(ends, C)


def _by_soft_margin(ends: Ends) -> tuple[float, Plane] | None:
    """The C at which the usual soft margin solves (19), made softer until some row has slack."""
    training = ends.training
    assert isinstance(training, KernelTraining)
    penalty = training.squared_error / _SOFT_C
    for _ in range(_TRIES):
        soft = Penalised(ends, penalty, power=2).fit()
        if soft is None:
            return None
        length, mass = training.length(soft.w), training.mass(soft)
        C = penalty * length / mass  # at which the same multipliers are feasible in (19)
        if 1 - C * length >= _LEAST_SLACK:
            return _proved(ends, C, soft.scaled(1 / (1 - C * length)), mass)
        penalty *= 2 / soft.shares.max()
    return None


def _proved(ends: Ends, C: float, plane: Plane, bound: float) -> tuple[float, Plane] | None:
    """A plane near the optimum of (19), solved further if `bound` does not prove it."""
    training = ends.training
    value = training.mean_hinge(plane)
    if value > training.nu_max * (1 - training.tol) and not (ends.C_max and ends.room):
        return None
    if (gap := relative_gap(value, bound, 0.0)) <= training.tol:
        return C, replace(plane, value=value, gap=gap)
    solved = ends.convex(C, plane)
    return (C, completed(ends, C, solved)) if solved else None


def auto_nu(ends: Ends) -> tuple[float, Plane | None]:
    """The nu that matches the rule's C, and a plane near its optimum."""
    found = fit_auto(ends)
    return (found[1].value, found[1]) if found else (ends.training.nu_max, None)


def constant_with_warning(ends: Ends) -> Plane:
    """What "auto" comes to where no convex C classifies."""
    warnings.warn(
        "No convex C gives a classifier on this data, so the model predicts one class. "
        'Try class_weight="balanced", a kernel, or ECSVMCV, which also searches C < 0.',
        stacklevel=6,
    )
    return ends.constant
