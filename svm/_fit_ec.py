"""Problem (19) over the whole range of C."""

from dataclasses import replace
from functools import partial

import numpy as np

from svm import _dca
from svm._ends import Ends
from svm._fit_enu import nonconvex_enu
from svm._formulation import Tangent, least_bpoe
from svm._training import ROUNDING, Plane, Training


def fit_ec(ends: Ends, C: float, start: Plane | None = None) -> Plane:
    """The plane of least bPOE at the threshold -C, which is its value."""
    plane = ends.convex(C, start) if C >= 0 else _nonconvex(ends, C)
    if plane is None:
        raise ValueError(_out_of_range(ends, C))
    return completed(ends, C, plane)


def completed(ends: Ends, C: float, plane: Plane) -> Plane:
    """Of all the planes as good as this one, the one to return."""
    if plane.value > 0:
        return _centred(ends.training, plane, C)
    if ends.widest is not None:
        return _without_slack(ends.widest, C)
    if ends.touching is not None:
        return plane
    return _without_slack(nonconvex_enu(ends, 0.0, plane.w), C)


def _nonconvex(ends: Ends, C: float) -> Plane | None:
    if ends.overlap.value == 0:
        return ends.overlap
    if plane := _along_touching(ends, C):
        return plane
    step = partial(_step, ends.training, C)
    if plane := _dca.search(ends, step, ends.overlap.value / 2):
        return plane
    if not len(ends.span.normals):
        return None
    limit = nonconvex_enu(ends, ends.training.nu_max)
    if limit.value > -C * (1 + ROUNDING):
        return None
    start = ends.at_threshold(ends.training.centred(limit), C)
    return _dca.descend(ends, step, start.w, start) or start


def _step(training: Training, C: float, tangent: Tangent, start: Plane | None) -> Plane | None:
    plane = least_bpoe(training, C, start, tangent)
    return plane and _evaluated(training, plane, C)


def _evaluated(training: Training, plane: Plane, C: float) -> Plane:
    plane = replace(plane, level=1 + C * training.length(plane.w))
    return replace(plane, value=training.mean_hinge(plane))


def _along_touching(ends: Ends, C: float) -> Plane | None:
    """The fit at C = 0, plus enough of a touching plane that the level falls below every margin."""
    if ends.touching is None:
        return None
    training, base, (w, b) = ends.training, ends.overlap, ends.touching
    worst = training.margins(base.w, base.b).min(initial=np.inf, where=training.rows.weight > 0)
    enough = 1.001 * ((1 - worst) / -C + training.length(base.w)) / training.length(w)
    plane = replace(base, w=base.w + enough * w, b=base.b + enough * b, gap=0.0)
    plane = _evaluated(training, plane, C)
    return plane if plane.value == 0 else None


def _without_slack(widest: Plane, C: float) -> Plane:
    """The unit plane of widest margin, scaled until its nearest rows are just on the kink."""
    margin = -widest.value
    plane = replace(widest, level=margin).scaled(1 / (margin - C))
    return replace(plane, value=0.0, gap=0.0, is_global=True)


def _centred(training: Training, plane: Plane, C: float) -> Plane:
    """Where the length of w or the intercept is not unique, take the middle."""
    moved = training.centred(plane)
    unit = moved.level - C * training.length(plane.w)
    return moved.scaled(1 / unit) if unit > 1e-6 else plane


def _out_of_range(ends: Ends, C: float) -> str:
    if ends.C_max:
        margin = -ends.widest.value if ends.widest else 0.0
        allowed = f"at most C_max = {ends.C_max:.6g}; the convex range starts at {margin:.6g}"
    elif len(ends.span.normals):
        limit = -nonconvex_enu(ends, ends.training.nu_max).value
        allowed = (
            f"negative, as no convex C classifies; the largest C_max found is {limit:.6g} "
            '(class_weight="balanced" may bring back a convex range)'
        )
    else:
        allowed = "within the spread of X, but every row is the same, so C_max = 0"
    return (
        f"C = {C:.6g} gives w = 0, which classifies nothing. On this data C must be {allowed}. "
        "This is not scikit-learn's C: it is a margin, in the units of X."
    )
