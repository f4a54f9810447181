"""Rows made ready for a built-in kernel, and its values between two sets of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from bpoe._jit import jit_sums
from bpoe._threads import thread_count, thread_map
from bpoe.optimize._solver.blas import single_threaded_blas
from bpoe.optimize._solver.matrix import Floats, Indices, Matrix, dense, is_dense, storage
from svm._dual import tiles
from svm._dual.tiles import Formula

_PROBE = 32
_FULL = 0.25  # with this share of non-zeros BLAS is quicker, and takes about as much memory
_SCATTERED = 0.03
_TASK_PRODUCTS = 1 << 28  # some milliseconds, after which Ctrl-C is heard
_THREADED_PRODUCTS = 1 << 24
_VALUE_PRODUCTS = 30  # a kernel value costs as much as so many products


@dataclass(frozen=True)
class Points:
    """Rows less an origin, stored in the way that multiplies fastest, with their squared norms."""

    matrix: Matrix
    squares: Floats
    origin: Floats
    """Distances are measured from among the rows, or they would be lost to cancellation."""

    @classmethod
    def of(cls, X: Matrix, centred: bool) -> Self:
        height, width = X.shape
        probe = X[:: 1 + height // _PROBE] if is_dense(X) else X
        filled = np.count_nonzero(probe) if is_dense(X) else X.size
        if filled < _FULL * probe.shape[0] * width:
            X = sparse.csr_array(X)
            return cls.about(X, _full_columns_mean(X) if centred else np.zeros(width))
        return cls.about(dense(X), probe.sum(axis=0) * (centred / probe.shape[0]))

    def like(self, X: Matrix) -> Self:
        """Other rows, in the same form as these."""
        return self.about(dense(X) if is_dense(self.matrix) else sparse.csr_array(X), self.origin)

    @classmethod
    def about(cls, X: Matrix, origin: Floats) -> Self:
        if is_dense(X):
            return cls(*_less_origin(flat(X), origin), origin)
        X = shifted(X, origin)
        return cls(X, row_norms(X, squared=True), origin)

    def __len__(self) -> int:
        return len(self.squares)

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(self.matrix[rows], self.squares[rows], self.origin)


def flat(X: Floats) -> Floats:
    """Dense rows of any type and layout, as the loops take them."""
    return storage(np.asarray(X, float, order="C"))[0]


def shifted(X: Matrix, origin: Floats) -> Matrix:
    """Sparse rows less an origin that is 0 in all but a few columns."""
    if not origin.any():
        return X
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])


def evaluate(formula: Formula, A: Points, B: Points, coefficients: Floats | None = None) -> Floats:
    """The kernel's matrix between A and B, or its product with a vector."""
    result = np.empty((len(A), len(B))) if coefficients is None else np.zeros((len(A), 1))
    is_lower, (loop, left, right) = A is B and coefficients is None, _loop(A.matrix, B.matrix)

    def fill(rows: slice) -> None:
        span = rows.start, rows.stop
        loop(left, right, *span, is_lower, A.squares, B.squares, formula, coefficients, result)
        if is_lower:
            tiles.mirror(result, *span)

    with single_threaded_blas():
        thread_map(fill, _tasks(A, B, is_lower))
    return result if coefficients is None else result[:, 0]


def _tasks(A: Points, B: Points, is_lower: bool) -> list[slice]:
    """Runs of A's rows with about equal work."""
    products = len(B) * (A.matrix.size + _VALUE_PRODUCTS * len(A)) // (1 + is_lower)
    threads = thread_count() if products > _THREADED_PRODUCTS else 1
    count = threads * (1 + products // (_TASK_PRODUCTS * threads))
    ends = [(task / count) ** (0.5 if is_lower else 1) * len(A) for task in range(count)]
    starts = sorted({int(end) // tiles.HEIGHT * tiles.HEIGHT for end in ends})
    return [slice(*span) for span in pairwise([*starts, len(A)])]


def _loop(A: Matrix, B: Matrix) -> tuple[Any, Any, Any]:
    if is_dense(B):
        return tiles.dense, A, B
    if B.size > _SCATTERED * B.shape[0] * B.shape[1]:
        return tiles.narrow, storage(A), (*storage(B), B.shape[1])
    return tiles.wide, storage(A), storage(B.tocsc())


def _full_columns_mean(X: Matrix) -> Floats:
    """The mean of the columns that can be shifted without filling gaps, and 0 for the others."""
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    return X.mean(axis=0) * full if full.any() else np.zeros(X.shape[1])


@jit_sums
def _less_origin(values: Floats, origin: Floats) -> tuple[Floats, Floats]:
    """Dense rows less the origin, and their squared norms."""
    given = values.reshape(-1, len(origin))
    rows, squares = np.empty(given.shape), np.empty(len(given))
    for i in range(len(given)):
        square = 0.0
        for j in range(len(origin)):
            rows[i, j] = entry = given[i, j] - origin[j]
            square += entry * entry
        squares[i] = square
    return rows, squares
