"""The span of the rows, from a matrix with a row and a column for each feature."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from bpoe._core import Floats, Mask
from bpoe._solver import linprog
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Tangent

LinearProgram: TypeAlias = Callable[[TrainingData, Hyperplane | None, Tangent], Hyperplane | None]
"""Solves a problem with a tangent in place of the norm, from a plane if one is given."""

_FLAT = 1e-12  # a smaller share of the variance is rounding
_TOUCHING = 1e-9
_FAR = 1 - 1e-6  # a column's mean, over its root mean square


class Span:
    """The span of the centred rows; without an intercept, of the rows as they are."""

    def __init__(self, training: TrainingData) -> None:
        self.training = training
        self.units, self.mean, variances, axes, least = _principal_axes(training)
        varies = variances > least
        self.rank = int(varies.sum())
        self.whitening = axes[:, varies] / np.sqrt(variances[varies])
        """Columns, in standardised coordinates, whose scores are uncorrelated and of variance 1."""
        flat = np.where(np.abs(axes[:, ~varies]) > _FLAT, axes[:, ~varies], 0.0)
        self.null = np.linalg.qr(flat * self.units[:, None])[0].T
        """Orthonormal rows along which the data does not vary."""
        self.basis = self.project(self.whitening.T * self.units)
        self.inverse = self.whitening * variances[varies] / self.units[:, None]

    @property
    def is_whole(self) -> bool:
        """Whether the rows lie in it but for rounding, as nearly collinear ones do not."""
        rows = self.training.rows
        for normal in self.null:
            scores = rows.project(normal)[rows.weight > 0]
            scores -= scores[0] * self.training.fit_intercept
            if np.abs(scores).max() > _TOUCHING * (np.abs(normal) @ rows.spread):
                return False
        return True

    def project(self, w: Floats) -> Floats:
        """The part of a normal that lies in the span."""
        return w - (w @ self.null.T) @ self.null

    def normal(self, point: Floats) -> Floats:
        return point @ self.basis

    def point(self, w: Floats) -> Floats:
        return w @ self.inverse

    def whitened(self, slope: Floats) -> Floats:
        """A linear function of normals as one of points."""
        return slope @ self.basis.T

    def solve(
        self, program: LinearProgram, slope: Floats, start: Hyperplane | None
    ) -> Hyperplane | None:
        """Solve over the normals in the span, with ``slope @ w`` in place of the norm."""
        return program(self.training, start, Tangent(slope, self.null))

    def projected(self, plane: Hyperplane) -> Hyperplane:
        """The plane in the span that gives every row the same score."""
        w = self.project(plane.w)
        return replace(plane, w=w, b=plane.b + float((plane.w - w) @ (self.mean / self.units)))

    def touching_plane(self, overlap: Hyperplane) -> Hyperplane | None:
        """A plane with no row on its wrong side, on classes that it cannot separate.

        `overlap` is the fit at C = 0. Its rows with a multiplier have a signed, weighted sum of 0,
        so such a plane passes through them all, which leaves it few directions, or none.
        """
        training, counted = self.training, self.training.rows.weight > 0
        support = counted & (overlap.shares > 0)
        free, others = self._planes_through(support), counted & ~support
        if not len(free):
            return None
        margins = (training.margins(v[:-1] * self.units, v[-1])[others] for v in free)
        moved = sparse.vstack(
            [sparse.csr_array((m * (np.abs(m) > _TOUCHING))[None]) for m in margins]
        ).T.tocsr()
        moved = moved[np.diff(moved.indptr) > 0]
        if not moved.nnz:
            return None
        result = linprog(-moved.sum(axis=0), -moved, np.zeros(moved.shape[0]), bounds=(-1, 1))
        if result.status != 0 or result.fun > -1e-3:
            return None
        v = result.x @ free
        plane = replace(overlap, w=v[:-1] * self.units, b=float(v[-1]), level=0.0, value=0.0)
        plane = self.projected(plane)
        # Beside an outlier, the rest of a column passes for 0 in the units of its spread.
        worst = training.margins(plane.w, plane.b)[counted].min() / training.length(plane.w)
        quietest = training.rows.size[training.rows.size > 0].min()
        return plane if worst >= -_TOUCHING * quietest else None

    def _planes_through(self, support: Mask) -> Floats:
        """Rows ``(w / units, b)``, a basis of the planes that pass through the marked rows."""
        training = self.training
        basis = np.vstack([self.whitening, -self.mean @ self.whitening])
        if training.fit_intercept:
            basis = np.column_stack([basis, np.arange(len(basis)) == training.width])
        moments = training.rows.gram(self.units, support / support.sum())
        variances, axes = np.linalg.eigh(basis.T @ moments @ basis)
        return (basis @ axes[:, variances < _FLAT]).T


def _principal_axes(training: TrainingData) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The columns' units, and in those the mean, the variances, their axes, and a flat variance.

    With no intercept the mean counts as 0. Columns that lie far from it are then measured about
    their own mean, which is put back in the matrix's root, or the squares would hide the rest.
    """
    rows, weight = training.rows, training.rows.weight / training.total
    shift = rows.sums.sum(axis=0) / training.total
    shift *= (np.abs(shift) > _FAR * rows.spread) & (not training.fit_intercept)
    spread = rows.spread
    if shift.any():
        rows = replace(rows, centre=shift)
        about = np.sqrt(rows.gram(np.ones(len(shift)), weight).diagonal()[:-1])
        spread = np.where(about > _FLAT * spread, about, spread)
    units = 1 / np.where(spread > 0, spread, training.typical_spread)
    moments = rows.gram(units, weight)
    if shift.any():
        variances, axes = np.linalg.eigh(moments)
        flat = _FLAT * variances[-1]
        root = (axes * np.sqrt(variances * (variances > flat))).T
        _, sizes, right = np.linalg.svd(root[:, :-1] + np.outer(root[:, -1], shift * units))
        return units, 0 * shift, sizes**2, right.T, flat
    mean = moments[-1, :-1] * training.fit_intercept
    variances, axes = np.linalg.eigh(moments[:-1, :-1] - np.outer(mean, mean))
    return units, mean, variances, axes, _FLAT * max(variances[-1], 1.0)
