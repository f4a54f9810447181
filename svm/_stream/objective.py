"""The EC-SVM's objective on some weighted rows, and its exact minimum."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bpoe._core import Floats, Matrix, canonical, dense, single_threaded_blas, vector_norm
from svm._data.observations import observations
from svm._fits.auto import fit_auto
from svm._fits.ec import completed
from svm._problems.ends import ConvexRange

_SOLVER = {"tol": 1e-4, "max_iter": 100, "seed": 0, "cache_size": 50.0}
_CLEARANCE = 1 + 1e-9  # so that rounding leaves no hinge on rows that can be separated
_CHECKED_ROWS, _MOST_CORRELATION, _NOISE = 2000, 0.03, 3.0  # the last in standard errors


class SignedRows(NamedTuple):
    """Rows that stand for a stream."""

    X: Matrix
    signed: Floats
    """Their weights, with the signs of their labels."""
    weight: float
    """The sum of the stream's weights."""
    typical: float
    """Their mean, weighted by themselves."""

    @classmethod
    def whole(cls, X: Matrix, signed: Floats) -> Self:
        weight = np.abs(signed)
        total = float(weight.sum())
        return cls(X, signed, total, float(weight / total @ weight))

    def mean(self, values: Floats) -> float:
        """Over the stream, of a quantity that is 0 on the rows that were left out."""
        return float(np.abs(self.signed) @ values) / self.weight

    def thinned(self, most: int) -> Self:
        """At most so many rows of each class, evenly spaced, which carry the weight of all."""
        signed = np.zeros(len(self.signed))
        for rows in np.flatnonzero(self.signed < 0), np.flatnonzero(self.signed > 0):
            kept = rows[:: len(rows) // most + 1]
            if len(kept):
                signed[kept] = self.signed[kept] / self.signed[kept].sum() * self.signed[rows].sum()
        rows = np.flatnonzero(signed)
        return self.whole(self.X[rows], signed[rows])

    @property
    def has_both_classes(self) -> bool:
        return bool((self.signed < 0).any() and (self.signed > 0).any())

    @property
    def depth(self) -> float:
        """The stream's rows for each variable. Rows of uneven weight count for fewer."""
        return self.weight / self.typical / (self.X.shape[1] + 1)


class MeanHinge(NamedTuple):
    """A plane is w and then b."""

    C: float
    norm: float
    fit_intercept: bool

    def level(self, plane: Floats) -> float:
        return 1 + self.C * vector_norm(plane[:-1], self.norm)

    def residuals(self, plane: Floats, sample: SignedRows) -> Floats:
        return self.level(plane) - np.sign(sample.signed) * (sample.X @ plane[:-1] + plane[-1])

    def value(self, plane: Floats, sample: SignedRows) -> float:
        """The mean hinge."""
        return sample.mean(np.maximum(self.residuals(plane, sample), 0))

    def lags(self, residuals: Floats, sample: SignedRows) -> bool:
        """Whether some column still tells the classes apart among the rows that have a hinge.

        At the optimum their mean of ``y * x`` is at most C in every column. Steps fail that where
        a column lies far from 0, as a timestamp does, or has one huge cell.
        """
        rows = np.flatnonzero((residuals > 0) & (sample.signed != 0))
        rows = rows[:: len(rows) // _CHECKED_ROWS + 1]
        if not len(rows):
            return False
        X, signed = sample.X[rows], sample.signed[rows]
        signed = signed / np.abs(signed).sum()
        mean = np.abs(signed) @ X * self.fit_intercept
        if not sparse.issparse(X):
            X, mean = X - mean, 0.0
        spread = np.sqrt(np.maximum(np.abs(signed) @ (X * X) - mean**2, (1e-7 * mean) ** 2))
        allowed = self.C + spread * (_MOST_CORRELATION + _NOISE * np.sqrt(signed @ signed))
        return bool((np.abs(signed @ X - signed.sum() * mean) > allowed).any())

    def minimiser(self, sample: SignedRows) -> Floats | None:
        """None if the sample has only one class, or if no plane beats ``w = 0``."""
        if not sample.has_both_classes:
            return None
        with self._ends(sample) as ends:
            plane = ends.convex(self.C)
            if plane and self.norm == 2:  # in other norms the widest margin can take minutes
                plane = completed(ends, self.C, plane)
        if plane is None:
            return None
        return _CLEARANCE * np.append(plane.w, plane.b - ends.training.rows.centre @ plane.w)

    def auto_C(self, sample: SignedRows) -> float | None:
        """The C that `ECSVM` would choose. None if no plane classifies the sample."""
        if not sample.has_both_classes:
            return None
        with self._ends(sample) as ends:
            found = fit_auto(ends)
        return None if found is None else float(found.C)

    @contextmanager
    def _ends(self, sample: SignedRows) -> Iterator[ConvexRange]:
        X, signed = sample.X, sample.signed
        if 3 * X.size >= 2 * X.shape[0] * X.shape[1]:  # an array is then no larger, and faster
            X = dense(X)
        data, sign = observations(canonical(X), np.abs(signed)), np.where(signed > 0, 1, -1)
        options = _SOLVER | {"norm": self.norm, "fit_intercept": self.fit_intercept}
        with single_threaded_blas():
            yield data.part(sign.astype(np.int8), options).ends
