"""Rows whose sums are held as they are, with an entry for each column."""

from copy import copy
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bpoe._core.cached import cached_property
from bpoe._core.compiling import jit_sums
from bpoe._core.matrix import is_dense, storage
from bpoe._core.one_row import extent
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data.kernel_points import INNER_PRODUCT, Prepared, evaluate
from bpoe._solver.data.rows import Rows, over_blocks
from bpoe._solver.data.space import Space

_PROBE, _SKEWED = 16, 100.0


class LinearSpace(Space):
    """The rows less a centre, which sparse rows have only in their few full columns."""

    looseness = 4.0  # wide rows nearly separate

    def __init__(self, rows: Rows) -> None:
        super().__init__(*rows.shape, rows.cache.size)
        self.rows, self.centre = rows, rows.centre

    @cached_property
    def matrix(self) -> Matrix:
        """Centred if it is sparse. The loops centre dense rows, which spares a copy."""
        matrix = self.rows.matrix
        if not self.rows.is_dense and self.centre.any():
            matrix = copy(matrix)
            matrix.data = matrix.data - self.centre[matrix.indices]
        return matrix

    @cached_property
    def mean_square(self) -> float:
        return float(self.rows.spread @ self.rows.spread) or 1.0

    @cached_property
    def squares(self) -> Floats:
        return self._points(self.matrix).squares

    @cached_property
    def units(self) -> Floats | None:
        """A few rows show whether the mean square is owed to outliers, which spares a pass."""
        if not self.rows.is_dense:  # whose rows take longer to pick out than to square
            return super().units
        probe = self._points(self.matrix[:: 1 + self.height // _PROBE]).squares
        return super().units if self.mean_square > _SKEWED * np.median(probe) else None

    @cached_property
    def rounded(self) -> tuple[NDArray[np.float32], Floats]:
        """The entries over the root of the variance, which float32 can hold; the rows' squares."""
        parts = np.empty(self.matrix.size, np.float32), np.empty(self.height)
        over_blocks(_round, self.matrix, self.centre, self.variance**-0.5, *parts)
        return parts

    def combine(self, coefficients: Floats) -> Floats:
        return combined(self.matrix, self.centre, coefficients)

    def project(self, w: Floats) -> Floats:
        return self.rows.project(w)

    def square(self, w: Floats) -> float:
        return float(w @ w)

    def proved_square(self, a: Floats, w: Floats) -> float:
        return self.square(self.combine(a))

    def gram(self, rows: Indices) -> Floats:
        points = self._points(self.matrix if len(rows) == self.height else self.matrix[rows])
        return evaluate(INNER_PRODUCT, points, points)

    def _points(self, part: Matrix) -> Prepared:
        return Prepared.about(part, self.centre) if is_dense(part) else Prepared.of(part, False)


def combined(matrix: Matrix, centre: Floats, coefficients: Floats) -> Floats:
    """``coefficients @ matrix``, with `centre` taken from dense rows."""
    if is_dense(matrix):
        return reduce(np.add, over_blocks(_combine, matrix, centre, coefficients))
    return _combine(*storage(matrix), 0, matrix.shape[0], centre, coefficients)


@jit_sums
def _combine(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    centre: Floats,
    coefficients: Floats,
) -> Floats:
    total = np.zeros(len(centre))
    for i in range(start, stop):
        first, count = extent(pointers, i, len(centre))
        factor = coefficients[i]
        for k in range(count if factor else np.uint64(0)):
            if columns is None:
                total[k] += factor * (values[first + k] - centre[k])
            else:
                total[np.uint64(columns[first + k])] += factor * values[first + k]
    return total


@jit_sums
def _round(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    centre: Floats,
    factor: float,
    rounded: NDArray[np.float32],
    squares: Floats,
) -> None:
    for i in range(start, stop):
        (first, count), square = extent(pointers, i, len(centre)), 0.0
        for k in range(count):
            entry = values[first + k] - (centre[k] if columns is None else 0.0)
            rounded[first + k], square = factor * entry, square + entry * entry
        squares[i] = square
