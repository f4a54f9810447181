"""The rule behind the parameter "auto".

C is the radius, in the dual norm, of the disturbances that the fit withstands. The rule takes a
small share of the spread of the quieter columns, and moves it into the useful range if it falls
outside. The constants were chosen by cross-validation on public data, raw and standardised.
"""

import warnings

import numpy as np

from svm._problems.ends import Ends
from svm._problems.fit_ec import completed, fit_ec
from svm._problems.training import ROUNDING, Plane

_DISTURBANCES = 10.0  # on separable classes C passes the hard margin by this many of the first try,
_MARGINS = 0.05, 4.0  # kept between these multiples of that margin,
_SHARE_OF_RANGE = 0.1  # and by no more than this share of the range


def fit_auto(ends: Ends, start: Plane | None = None) -> tuple[float, Plane] | None:
    """A convex C inside the useful range, and its fit of (19); None if no convex C classifies."""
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
