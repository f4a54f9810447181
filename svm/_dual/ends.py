"""The ends of the convex range as the dual finds them, and which rows are given to it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._core.types import Floats, Matrix
from bpoe._solver.data.rows import Rows
from svm._dual.ellipsoids import EllipsoidTraining
from svm._dual.kernel import Kernel
from svm._dual.kernel_space import KernelSpace
from svm._dual.solve import Solver, linear_solver
from svm._dual.training import DualTraining, KernelTraining, MiddlingTraining, MonomialTraining
from svm._problems.ends import Ends
from svm._problems.formulation import Tangent, tail_plane
from svm._problems.span import Span
from svm._problems.training import ROUNDING, Plane, Training
from svm._problems.verdicts import cancelling_mass

_OVERLAP = "the classes overlap in the kernel's space, and the parameter is outside that range"
_FEW_ROWS = 500
_FEWEST_COLUMNS, _MIDDLING, _WIDE_SPARSE, _WIDE = 50, 150, 600, 1500  # columns
_WIDE_CURVED = 400, 1000  # columns under other norms: on a few rows, and on many


class DualEnds(Ends):
    """The dual needs no special problem at nu_max, and no linear program to find a margin."""

    def fit_at_limit(self, tangent: Tangent | None = None, start: Plane | None = None) -> Plane:
        has_columns = bool(self.training.rows.shape[1])
        if tangent or (has_columns and self.training.nu_max >= 1 - ROUNDING):
            return super().fit_at_limit(tangent)
        training = replace(self.training, tol=min(self.training.tol, ROUNDING))
        plane = tail_plane(training, training.nu_max, start)
        if has_columns and plane.gap > self.training.tol and plane.n_iter < training.max_iter:
            return super().fit_at_limit(start=start)  # an outlier has taken the level far out
        return plane if plane.shares.any() else replace(plane, shares=self._even_shares())

    @cached_property
    def widest(self) -> Plane | None:
        if self.separator is None:
            plane = tail_plane(self.training, 0.0)
            if plane.value < 0:
                return plane
            if self._shows_overlap(plane):
                return None
        return _no_narrower(self, super().widest)

    def _shows_overlap(self, plane: Plane) -> bool:
        """Whether a search for a margin that came to ``w = 0`` proves that there is none."""
        return cancelling_mass(self.training, plane.shares) > 0

    def _even_shares(self) -> Floats:
        rows = self.training.rows
        shares = rows.totals.min() / rows.totals if self.training.fit_intercept else np.ones(2)
        return shares[(rows.sign > 0).astype(np.intp)]


class MiddlingEnds(Ends):
    """The primal's ends, beside fits that may come from the dual."""

    @cached_property
    def widest(self) -> Plane | None:
        return _no_narrower(self, super().widest)


class ConvexEnds(Ends):
    """Only the convex range is open to a kernel."""

    @cached_property
    def span(self) -> Span:
        raise _beyond_kernels(_OVERLAP, self.caveat)

    def allow_nonconvex(self) -> None:
        raise _beyond_kernels("C is negative")


class KernelEnds(ConvexEnds, DualEnds):
    """The solver proves ``w = 0``, or raises."""

    @cached_property
    def limit(self) -> Plane:
        return self.fit_at_limit()

    def _shows_overlap(self, plane: Plane) -> bool:
        return True

    @property
    def caveat(self) -> str:
        return f" That is to within the rounding of the kernel's values.{self.training.blame}"

    @cached_property
    def overlap(self) -> Plane:
        if not self.widest:
            raise _beyond_kernels(_OVERLAP, self.caveat)
        return replace(self.hard_margin, value=0.0)

    @property
    def margin(self) -> float:
        """0 stands for a margin that was not needed and, on many rows, would be dear to find."""
        is_known = "widest" in vars(self) or self.separator
        return super().margin if is_known or self.training.rows.shape[0] < _FEW_ROWS else 0.0

    def convex(self, C: float, start: Plane | None = None) -> Plane | None:
        return super().convex(C, start) if C else self.overlap


def _no_narrower(ends: Ends, found: Plane | None) -> Plane | None:
    """The widest plane, which whatever its gap must clear the C of a fit that had no slack."""
    training, known = ends.training, ends.separator
    if found and known and known.value == 0:
        known = known.scaled(1 / training.length(known.w))
        if known.level > -found.value and known.shares.any():
            shares = known.shares / training.mass(known)
            return replace(known, value=-known.level, gap=found.gap, shares=shares)
    return found


def _beyond_kernels(reason: str, caveat: str = "") -> ValueError:
    return ValueError(
        f"With a kernel, norm must be 2 and the problem convex (C > 0, nu > nu_min), but {reason}."
        f"{caveat} For every norm and the non-convex range, fit a linear model to the kernel's "
        "eigenmap:\n"
        '    features = KernelEigenmap(200, kernel="rbf")\n'
        "    model = make_pipeline(features, ECSVM(C, norm=norm)).fit(X, y)"
    )


def linear_ends(rows: Rows, cache_size: float, **options: Any) -> Ends:
    """The dual for curved norms on wide rows, the primal on narrow ones, and either between."""
    height, width = rows.shape
    if options["norm"] not in (1, 2, np.inf) and width > np.clip(2 * height, *_WIDE_CURVED):
        return DualEnds(EllipsoidTraining(rows, cache_size=cache_size, **options))
    is_wide = width >= min(_WIDE, max(height / 2, _FEWEST_COLUMNS))
    is_sparse_wide = width >= _WIDE_SPARSE and not rows.is_dense
    is_middling = is_sparse_wide or (width >= _MIDDLING and height <= width**2)
    if options["norm"] != 2 or not (is_wide or is_middling):
        return Ends(Training(rows, **options))
    solver = linear_solver(rows, cache_size)
    if is_wide:
        return DualEnds(DualTraining(rows, solver=solver, **options))
    training = MiddlingTraining(rows, solver=solver, takes_tails=is_sparse_wide, **options)
    return DualEnds(training) if is_sparse_wide else MiddlingEnds(training)


def kernel_ends(
    kernel: Kernel,
    X: Matrix,
    sign: NDArray[np.int8],
    weight: Floats,
    cache_size: float,
    **options: Any,
) -> Ends:
    if options["norm"] != 2:
        raise _beyond_kernels(f"norm is {options['norm']:g}")
    if kernel.origin is not None:
        centred = options["fit_intercept"]
        rows = Rows.of(kernel.features(X, centred), weight, sign=sign, centred=centred)
        return ConvexEnds(MonomialTraining(rows, X=X, **options))
    none = np.zeros(0)
    rows = Rows(np.zeros((len(sign), 0)), weight, sign, none, none, none, none, none)
    space = KernelSpace(kernel, X, weight, options["fit_intercept"], cache_size)
    return KernelEnds(KernelTraining(rows, solver=Solver(space), space=space, **options))
