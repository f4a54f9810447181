"""Problems (19) and (3) in their non-convex range."""

from dataclasses import replace
from functools import partial

import numpy as np

from bpoe.optimize._matrix import Floats
from svm import _dca
from svm._ends import Ends
from svm._formulation import Tangent, least_bpoe, least_superquantile
from svm._training import ROUNDING, Plane, Training

_TRACE = 1e-13


def nonconvex_ec(ends: Ends, C: float, *leads: Floats) -> Plane | None:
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


def nonconvex_enu(ends: Ends, nu: float, *leads: Floats) -> Plane:
    """The best unit normal that DCA finds, for nu up to nu_min."""
    if plane := _enu_touching(ends):
        return plane
    plane = _dca.search(ends, partial(_enu_step, ends, nu), nu, leads)
    if plane is None:
        raise ValueError("X must vary: every row is the same, so no hyperplane tells them apart")
    return replace(plane, is_global=plane.value <= ROUNDING * ends.training.typical_spread)


def _is_at_limit(ends: Ends, nu: float) -> bool:
    return nu >= ends.training.nu_max * (1 - ROUNDING)


def _enu_step(ends: Ends, nu: float, tangent: Tangent, start: Plane | None) -> Plane | None:
    training = ends.training
    if _is_at_limit(ends, nu):
        plane: Plane | None = ends.fit_at_limit(tangent)
    else:
        plane = least_superquantile(training, nu, start, tangent)
    if plane is None:
        return None
    length = training.length(plane.w)
    return replace(plane.scaled(1 / length), value=plane.value / length)


def _enu_touching(ends: Ends) -> Plane | None:
    """Where the classes only touch, the least superquantile is 0, along the touching plane."""
    if ends.touching is None:
        return None
    (w, b), base = ends.touching, ends.overlap
    trace = _TRACE * np.abs(ends.training.margins(w, b)).max()
    shares = np.full(len(base.shares), 0.5) * (base.shares > 0)
    return replace(
        base, w=w + trace * base.w, b=b + trace * base.b, level=0.0, value=0.0, shares=shares
    )
