"""The rule behind the parameter "auto"."""

import numpy as np

from svm._ends import Ends
from svm._fit_ec import completed, fit_ec
from svm._training import ROUNDING, Plane, Training

SHARE, QUANT, IN_LO, IN_HI = 0.03, 0.25, 0.1, 0.5


def fit_auto(ends: Ends) -> tuple[float, Plane] | None:
    """A convex C inside the useful range, and its fit of (19); None if no convex C classifies."""
    C = _measurement_error(ends.training)
    plane = ends.convex(C)
    if plane is None or plane.value >= ends.training.nu_max * (1 - ROUNDING):
        if not ends.C_max:
            return None
        C = _inside(ends, IN_HI)
    elif plane.value == 0:
        C = _inside(ends, IN_LO)
    else:
        return C, completed(ends, C, plane)
    return C, fit_ec(ends, C)


def _inside(ends: Ends, share: float) -> float:
    """So far along the convex range; half the margin if that range is one point."""
    low = -ends.widest.value if ends.widest else 0.0
    return low / 2 if ends.C_max - low <= 1e-6 * low else low + share * (ends.C_max - low)


def _measurement_error(training: Training) -> float:
    """A small share of the spread of the quieter columns.

    C is the radius, in the dual norm, of the disturbances that the fit withstands.
    """
    deviations = training.deviations[training.deviations > 0]
    if not len(deviations):
        return 1.0
    equal_reach = len(deviations) ** (0.5 - 1 / training.norm)
    return SHARE * float(np.quantile(deviations, QUANT)) * equal_reach
