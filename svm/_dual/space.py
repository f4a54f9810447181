"""The two ways to multiply by the Gram matrix: through a kernel, and through w itself."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from sklearn.utils.extmath import row_norms

from bpoe.optimize._solver.matrix import Floats, Indices, Matrix, dense, is_dense, storage
from bpoe.optimize._solver.row_kernels import add_rows, fingerprints, multiply
from svm._dual.kernel import Kernel, not_psd, numbers
from svm._dual.points import Points, evaluate
from svm._dual.tiles import Formula

_SINGLE = 2e-7  # a user's kernel may have been computed in float32
_PROBE = 400
_BATCH = 64


class Space(ABC):
    """The rows as vectors. Those that `combine` returns may be scaled and added."""

    looseness: float
    """A first guess at the level, over the least it could be. Only the time depends on it."""
    height: int
    width: int
    capacity: int
    """The side of the largest block of the Gram matrix that may be held."""
    _held: tuple[Indices, Floats] | None = None

    def __init__(self, height: int, width: int, cache_size: float) -> None:
        self.height, self.width = height, width
        self.capacity = max(int(np.sqrt(min(cache_size * 2**20 / 16, height**2))), min(height, 16))

    @abstractmethod
    def combine(self, rows: Indices, coefficients: Floats) -> Floats:
        """The sum of some rows, each times its coefficient."""

    @abstractmethod
    def project(self, w: Floats) -> Floats:
        """Every row's inner product with `w`."""

    @abstractmethod
    def square(self, w: Floats) -> float:
        """The squared norm of `w`."""

    @abstractmethod
    def _block(self, rows: Indices) -> Floats: ...

    def block(self, rows: Indices) -> Floats:
        """The Gram matrix of some rows, in rising order. The last one is kept."""
        if self._held is None or not np.array_equal(rows, self._held[0]):
            self._held = None
            self._held = rows, self._block(rows)
        return self._held[1]

    @property
    @abstractmethod
    def variance(self) -> float:
        """Roughly the mean squared distance of the rows from their centre; positive."""


class LinearSpace(Space):
    looseness = 4.0  # wide rows nearly separate

    def __init__(self, matrix: Matrix, cache_size: float) -> None:
        super().__init__(matrix.shape[0], matrix.shape[1], cache_size)
        self.matrix = matrix

    @cached_property
    def squares(self) -> Floats:
        return row_norms(self.matrix, squared=True)

    @cached_property
    def variance(self) -> float:
        return float(self.squares.mean()) or 1.0

    def combine(self, rows: Indices, coefficients: Floats) -> Floats:
        w, everywhere = np.zeros(self.width), np.zeros(self.height)
        everywhere[rows] = coefficients
        add_rows(*storage(self.matrix), everywhere, w)
        return w

    def project(self, w: Floats) -> Floats:
        scores = np.empty(self.height)
        multiply(*storage(self.matrix), w, scores)
        return scores

    def square(self, w: Floats) -> float:
        return float(w @ w)

    def _block(self, rows: Indices) -> Floats:
        part = self.matrix if len(rows) == self.height else self.matrix[rows]
        if is_dense(part):
            return part @ part.T
        points = Points.of(part, centred=False)
        return evaluate(Formula(False, 1.0, 0.0, 1), points, points)


class KernelSpace(Space):
    """A vector is its coefficient on each row, followed by its inner product with each."""

    looseness = 12.0

    def __init__(
        self, kernel: Kernel, X: Matrix, weight: Floats, centred: bool, cache_size: float
    ) -> None:
        super().__init__(X.shape[0], 2 * X.shape[0], cache_size)
        self.kernel, self.X, self.weight, self.formula = kernel, X, weight, kernel.formula
        self.centred = centred
        if self.formula:
            self.points = Points.of(X, self.formula.is_radial)

    @cached_property
    def distinct(self) -> Indices:
        """One of each different row with weight, in an order that ignores the order given."""
        counted = np.flatnonzero(self.weight)
        marks = fingerprints(*storage(self.X), *self.X.shape)
        return counted[np.unique(marks[counted], return_index=True)[1]]

    @cached_property
    def variance(self) -> float:
        probe = self.block(np.sort(self.distinct[:: 1 + len(self.distinct) // _PROBE]))
        size = float(probe.diagonal().mean())
        return max(size - self.centred * float(probe.mean()), 1e-12 * size) or 1.0

    def combine(self, rows: Indices, coefficients: Floats) -> Floats:
        w = np.zeros(self.width)
        w[rows] = coefficients
        if self._held and len(self._held[0]) == self.height:
            w[self.height :] = self._held[1] @ w[: self.height]
        elif len(rows):
            w[self.height :] = self._times(rows, coefficients)
        return w

    def project(self, w: Floats) -> Floats:
        return w[self.height :]

    def square(self, w: Floats) -> float:
        coefficients, scores = w[: self.height], w[self.height :]
        square = float(coefficients @ scores)
        noise = _SINGLE * self.variance * np.abs(coefficients).sum() ** 2
        if square < -noise and not self.kernel.is_surely_psd:
            raise not_psd()
        return max(square, 0.0)

    def _times(self, rows: Indices, coefficients: Floats) -> Floats:
        if self.formula:
            return evaluate(self.formula, self.points, self.points[rows], coefficients)
        if self.kernel.precomputed is None:
            return self.kernel.times(self.X, self.X[rows], coefficients)
        total, known = np.zeros(self.kernel.precomputed.shape[0]), numbers(self.X)
        for first in range(0, len(rows), _BATCH):
            part = slice(first, first + _BATCH)
            total += coefficients[part] @ self.kernel.precomputed[known[rows[part]]]
        return total[known]

    def _block(self, rows: Indices) -> Floats:
        if self.formula:
            points = self.points[rows]
            block = evaluate(self.formula, points, points)
        elif self.kernel.precomputed is None:
            block = self.kernel.matrix(self.X[rows], self.X[rows])
        else:
            known = numbers(self.X[rows])
            block = dense(self.kernel.precomputed[np.ix_(known, known)])
        if not block.diagonal().max() < 1e150:
            raise ValueError(
                f"kernel must have values below 1e150; got {block.diagonal().max():g}. "
                "Scale X, or lower gamma or degree."
            )
        return block if self.kernel.is_surely_psd else _checked(block)


def _checked(block: Floats) -> Floats:
    """A block made exactly symmetric, if it is positive semi-definite but for rounding."""
    noise = _SINGLE * np.sqrt(len(block)) * np.abs(block.diagonal()).max() + 1e-300
    work = block - block.T
    if work.max() > noise:
        raise not_psd()
    work /= 2
    block -= work
    work[:] = block
    work.flat[:: len(block) + 1] += 2 * noise
    if lapack.dpotrf(work.T, overwrite_a=True, clean=False)[1]:
        raise not_psd()
    return block
