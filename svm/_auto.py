"""The rule behind the parameter "auto".

C is the radius, in the dual norm, of the disturbances that the fit withstands. The rule takes a
small share of the spread of the quieter columns, and moves it into the useful range if it falls
outside. The constants were chosen by cross-validation on public data, raw and standardised.
"""

import numpy as np

from svm._ends import Ends
from svm._fit_ec import completed, fit_ec
from svm._training import ROUNDING, Plane, Training

_SHARE_OF_SPREAD = 0.03
_QUIET_QUANTILE = 0.25
_MARGINS = 5.0  # on separable classes C is this many hard margins,
_SHARE_OF_RANGE = 0.1  # but no farther than this along the range


def fit_auto(ends: Ends) -> tuple[float, Plane] | None:
    """A convex C inside the useful range, and its fit of (19); None if no convex C classifies."""
    C = _disturbance(ends.training)
    plane = ends.convex(C)
    if plane and 0 < plane.value < ends.training.nu_max * (1 - ROUNDING):
        return C, completed(ends, C, plane)
    if not ends.C_max:
        return None
    margin = -ends.widest.value if ends.widest else 0.0
    room = ends.C_max - margin
    if room <= 1e-6 * margin:
        C = margin / 2
    elif plane and plane.value == 0:
        C = min(_MARGINS * margin, margin + _SHARE_OF_RANGE * room)
    else:
        C = margin + room / 2
    return C, fit_ec(ends, C)


def _disturbance(training: Training) -> float:
    deviations = training.deviations[training.deviations > 0]
    if not len(deviations):
        return 1.0
    like_euclidean = len(deviations) ** (0.5 - 1 / training.norm)
    return _SHARE_OF_SPREAD * float(np.quantile(deviations, _QUIET_QUANTILE)) * like_euclidean
