"""Weighted least squares on rows that are dense, sparse or in dask, by preconditioned LSMR."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

from bpoe._core import Floats
from svm._problems.training import TrainingData

_WIDEST = 1500  # columns whose Gram matrix is worth its factorisation
_DEPENDENT = 1e-14  # a smaller share of the largest eigenvalue is rounding
_TOL = 1e-13


class LeastSquares:
    """Where the optimum is not unique, it is the shortest in standardised columns."""

    def __init__(self, training: TrainingData) -> None:
        rows = self.rows = training.rows
        share = rows.weight / training.total
        units = np.append(
            1 / np.where(rows.spread > 0, rows.spread, np.inf), training.fit_intercept
        )
        self.root, self.basis = np.sqrt(share), sparse.diags_array(units)
        if training.width <= min(_WIDEST, rows.shape[0]):
            is_used = units > 0
            values, axes = np.linalg.eigh(rows.gram(units[:-1], share) * np.outer(is_used, is_used))
            kept = values > _DEPENDENT * values[-1]
            self.basis = units[:, None] * axes[:, kept] / np.sqrt(values[kept])

    def fit(self, y: Floats) -> Floats:
        """The coefficients, and then the intercept."""
        shape, size = (len(y), self.basis.shape[1]), float(np.abs(self.root * y).max())
        if not (size and shape[1]):
            return np.zeros(self.basis.shape[0])
        operator = LinearOperator(shape, self._times, self._transposed_times, dtype=float)
        point = lsmr(
            operator, self.root * y / size, atol=_TOL, btol=_TOL, maxiter=10 * min(shape) + 20
        )[0]
        plane = size * (self.basis @ point)
        return np.append(plane[:-1], plane[-1] - self.rows.centre @ plane[:-1])

    def _times(self, point: Floats) -> Floats:
        plane = self.basis @ point
        return self.root * (self.rows.project(plane[:-1]) + plane[-1])

    def _transposed_times(self, values: Floats) -> Floats:
        values = self.root * values
        sums = self.rows.reweighted(values).pull(np.ones(len(values)))
        return self.basis.T @ np.append(sums, values.sum())
