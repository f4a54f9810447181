"""Problem (3) over the whole range of nu."""

from dataclasses import replace
from functools import partial

import numpy as np

from bpoe.optimize._matrix import Floats
from svm import _dca
from svm._ends import Ends
from svm._formulation import Tangent, least_superquantile
from svm._training import ROUNDING, Plane

_TRACE = 1e-13  # of the fit at C = 0: too little to move the objective, enough to classify


def fit_enu(ends: Ends, nu: float) -> Plane:
    """The unit normal of least superquantile at level ``1 - nu``, which is the plane's value."""
    training = ends.training
    plane = convex_enu(ends, nu)
    if plane is None:
        plane = _along_touching(ends) or nonconvex_enu(ends, nu)
    plane = plane.scaled(1 / training.length(plane.w))
    return training.centred(plane) if nu else plane


def convex_enu(ends: Ends, nu: float) -> Plane | None:
    """The fit over the unit ball, or None if nu is at most nu_min, where that has w = 0."""
    training = ends.training
    if _is_at_limit(ends, nu):
        return ends.limit if ends.C_max else None
    if nu == 0:
        return ends.widest
    plane = least_superquantile(training, nu)
    if plane is None and nu > ends.overlap.value * (1 + ROUNDING):
        plane = least_superquantile(training, nu, ends.overlap)
    return plane


def nonconvex_enu(ends: Ends, nu: float, *leads: Floats) -> Plane:
    """The best unit normal that DCA finds, for nu up to nu_min."""
    plane = _dca.search(ends, partial(_step, ends, nu), nu, leads)
    if plane is None:
        raise ValueError("X must vary: every row is the same, so no hyperplane tells them apart")
    return replace(plane, is_global=plane.value <= ROUNDING * ends.training.typical_spread)


def _is_at_limit(ends: Ends, nu: float) -> bool:
    return nu >= ends.training.nu_max * (1 - ROUNDING)


def _step(ends: Ends, nu: float, tangent: Tangent, start: Plane | None) -> Plane | None:
    training = ends.training
    if _is_at_limit(ends, nu):
        plane: Plane | None = ends.fit_at_limit(tangent)
    else:
        plane = least_superquantile(training, nu, start, tangent)
    if plane is None:
        return None
    length = training.length(plane.w)
    return replace(plane.scaled(1 / length), value=plane.value / length)


def _along_touching(ends: Ends) -> Plane | None:
    """Where the classes only touch, the least superquantile is 0, along the touching plane."""
    if ends.touching is None:
        return None
    (w, b), base = ends.touching, ends.overlap
    trace = _TRACE * np.abs(ends.training.margins(w, b)).max()
    shares = np.full(len(base.shares), 0.5) * (base.shares > 0)
    return replace(
        base, w=w + trace * base.w, b=b + trace * base.b, level=0.0, value=0.0, shares=shares
    )
