"""The directions along which the rows vary, and those along which the classes only touch."""

from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from bpoe.optimize._matrix import Floats
from svm._training import Training

_FLAT = 1e-12  # a smaller share of the variance is rounding
_TOUCHING = 1e-9


class Span:
    """The span of the centred rows. A normal outside it would classify nothing."""

    def __init__(self, training: Training) -> None:
        self.training, rows = training, training.rows
        self.units = 1 / np.where(rows.spread > 0, rows.spread, training.typical_spread)
        moments = rows.gram(self.units, rows.weight / training.total)
        self.mean = moments[-1, :-1] * training.fit_intercept
        variances, axes = np.linalg.eigh(moments[:-1, :-1] - np.outer(self.mean, self.mean))
        varies = variances > _FLAT * max(variances[-1], 1.0)
        self.whitening = axes[:, varies] / np.sqrt(variances[varies])
        """Columns, in standardised coordinates, whose scores are uncorrelated and of variance 1."""
        flat = np.where(np.abs(axes[:, ~varies]) > _FLAT, axes[:, ~varies], 0.0)
        self.null = np.linalg.qr(flat * self.units[:, None])[0].T
        """Orthonormal rows along which the data does not vary."""

    def project(self, w: Floats) -> Floats:
        """The part of a normal, or of each row of normals, that lies in the span."""
        return w - (w @ self.null.T) @ self.null

    @cached_property
    def normals(self) -> Floats:
        """Rows that are a basis of the span, with uncorrelated scores of variance 1."""
        return self.project(self.whitening.T * self.units)

    def touching_plane(self, support: Floats) -> tuple[Floats, float] | None:
        """A plane ``(w, b)`` with no row on its wrong side, on classes that it cannot separate.

        `support` marks the rows with a multiplier in the fit at C = 0. Their signed, weighted sum
        is 0, so such a plane passes through them all, which leaves it few directions, or none.
        """
        training, rows = self.training, self.training.rows
        basis = np.vstack([self.whitening, -self.mean @ self.whitening])
        if training.fit_intercept:
            basis = np.column_stack([basis, np.arange(len(basis)) == training.width])
        moments = rows.gram(self.units, support / support.sum())
        variances, axes = np.linalg.eigh(basis.T @ moments @ basis)
        free = (basis @ axes[:, variances < _FLAT]).T
        if not len(free):
            return None
        margins = np.column_stack([training.margins(v[:-1] * self.units, v[-1]) for v in free])
        margins = margins[(rows.weight > 0) & (support == 0)]
        margins = margins[np.abs(margins).max(axis=1) > _TOUCHING]
        if not len(margins):
            return None
        result = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
        if result.status != 0 or result.fun > -1e-3:
            return None
        v = result.x @ free
        w = self.project(v[:-1] * self.units)
        lost = v[:-1] * self.units - w  # constant over the rows, though sparse ones are not centred
        return w, float(v[-1] + lost @ (self.mean / self.units))
