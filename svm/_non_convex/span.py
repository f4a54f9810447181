"""The directions along which the rows vary. A normal outside them would classify nothing.

A point is a normal in whitened coordinates, where its length is the deviation of its scores.
Normals, points and slopes come singly, or as the rows of a matrix.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from bpoe.optimize._matrix import Floats, dense, standardized
from bpoe.optimize._rows import Rows
from svm._formulation import Tangent
from svm._training import Plane, Training

LinearProgram: TypeAlias = Callable[[Training, Plane | None, Tangent], Plane | None]
"""Solves a problem with a tangent in place of the norm, from a plane if one is given."""

_FLAT = 1e-12  # a smaller share of the variance is rounding
_TOUCHING = 1e-9
_BLOCK_ENTRIES = 1 << 20


class Span:
    """The span of the centred rows, from a matrix with a row and a column for each feature."""

    def __init__(self, training: Training) -> None:
        self.training, rows = training, training.rows
        self.units = 1 / np.where(rows.spread > 0, rows.spread, training.typical_spread)
        moments = rows.gram(self.units, rows.weight / training.total)
        self.mean = moments[-1, :-1] * training.fit_intercept
        variances, axes = np.linalg.eigh(moments[:-1, :-1] - np.outer(self.mean, self.mean))
        varies = variances > _FLAT * max(variances[-1], 1.0)
        self.rank = int(varies.sum())
        self.whitening = axes[:, varies] / np.sqrt(variances[varies])
        """Columns, in standardised coordinates, whose scores are uncorrelated and of variance 1."""
        flat = np.where(np.abs(axes[:, ~varies]) > _FLAT, axes[:, ~varies], 0.0)
        self.null = np.linalg.qr(flat * self.units[:, None])[0].T
        """Orthonormal rows along which the data does not vary."""
        self.basis = self.project(self.whitening.T * self.units)
        self.inverse = self.whitening * variances[varies] / self.units[:, None]

    def project(self, w: Floats) -> Floats:
        """The part of a normal that lies in the span."""
        return w - (w @ self.null.T) @ self.null

    def normal(self, point: Floats) -> Floats:
        return point @ self.basis

    def point(self, w: Floats) -> Floats:
        return w @ self.inverse

    def pull(self, slope: Floats) -> Floats:
        """A linear function of normals as one of points."""
        return slope @ self.basis.T

    def solve(self, program: LinearProgram, slope: Floats, start: Plane | None) -> Plane | None:
        """Solve over the normals in the span, with ``slope @ w`` in place of the norm."""
        return program(self.training, start, Tangent(slope, self.null))

    def projected(self, plane: Plane) -> Plane:
        """The plane in the span that gives every row the same score."""
        w = self.project(plane.w)
        return replace(plane, w=w, b=plane.b + float((plane.w - w) @ (self.mean / self.units)))

    def touching_plane(self, overlap: Plane) -> Plane | None:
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
        return self.projected(plane)

    def _planes_through(self, support: Floats) -> Floats:
        """Rows ``(w / units, b)``, a basis of the planes that pass through the marked rows."""
        training = self.training
        basis = np.vstack([self.whitening, -self.mean @ self.whitening])
        if training.fit_intercept:
            basis = np.column_stack([basis, np.arange(len(basis)) == training.width])
        moments = training.rows.gram(self.units, support / support.sum())
        variances, axes = np.linalg.eigh(basis.T @ moments @ basis)
        return (basis @ axes[:, variances < _FLAT]).T


class WideSpan:
    """The same for more features than rows, from a matrix with a row and a column for each row.

    The rows are restated in an orthonormal basis of the span, where `Span` does the work. The basis
    is held as combinations of the rows, so that sparse ones stay sparse.
    """

    def __init__(self, training: Training) -> None:
        self.training, rows = training, training.rows
        height, width = rows.shape
        share = rows.weight / training.total
        unscaled = np.ones(width), np.ones(height), np.empty((height, 0))
        self.matrix = standardized(rows.matrix, rows.centre, *unscaled)
        self.mean = (share @ self.matrix) * training.fit_intercept
        self.mixing = self._mixing(share)
        blocks = np.array_split(self.mixing, 1 + len(self.mixing) * width // _BLOCK_ENTRIES)
        scores = np.hstack([self._scores(self._combined(block)).T for block in blocks])
        if not len(self.mixing):
            scores, self.mixing = np.zeros((2, height, 1))
            self.mixing = self.mixing.T
        restated = Rows.of(np.ascontiguousarray(scores), rows.weight, sign=rows.sign)
        self.inner = Span(replace(training, rows=restated))
        self.rank = self.inner.rank

    def project(self, w: Floats) -> Floats:
        return self._up(self._down(w))

    def normal(self, point: Floats) -> Floats:
        return self._up(self.inner.normal(point))

    def point(self, w: Floats) -> Floats:
        return self.inner.point(self._down(w))

    def pull(self, slope: Floats) -> Floats:
        return self.inner.pull(self._down(slope))

    def solve(self, program: LinearProgram, slope: Floats, start: Plane | None) -> Plane | None:
        plane = self.inner.solve(program, self._down(slope), start and self._lowered(start))
        return plane and self._raised(plane)

    def projected(self, plane: Plane) -> Plane:
        return self._raised(self._lowered(plane))

    def touching_plane(self, overlap: Plane) -> Plane | None:
        plane = self.inner.touching_plane(self._lowered(overlap))
        return plane and self._raised(plane)

    def _mixing(self, share: Floats) -> Floats:
        """Rows that combine the centred rows into an orthonormal basis."""
        products = dense(self.matrix @ self.matrix.T)
        noise = _FLAT * float(products.diagonal()[share > 0].max())
        along = self.matrix @ self.mean
        products += self.mean @ self.mean - along - along[:, None]
        counted = share > 0
        squares, axes = np.linalg.eigh(products * np.outer(counted, counted))
        return (axes[:, squares > noise] / np.sqrt(squares[squares > noise])).T

    def _scores(self, w: Floats) -> Floats:
        return (self.matrix @ w.T - w @ self.mean).T

    def _combined(self, mix: Floats) -> Floats:
        return mix @ self.matrix - np.multiply.outer(mix.sum(axis=-1), self.mean)

    def _down(self, w: Floats) -> Floats:
        return self._scores(w) @ self.mixing.T

    def _up(self, coordinates: Floats) -> Floats:
        return self._combined(coordinates @ self.mixing)

    def _lowered(self, plane: Plane) -> Plane:
        return replace(plane, w=self._down(plane.w), b=plane.b + float(self.mean @ plane.w))

    def _raised(self, plane: Plane) -> Plane:
        w = self._up(plane.w)
        return replace(plane, w=w, b=plane.b - float(self.mean @ w))


def span_of(training: Training) -> Span | WideSpan:
    height, width = training.rows.shape
    return WideSpan(training) if width > 2 * height else Span(training)
