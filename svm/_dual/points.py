"""Rows made ready for a built-in kernel, and its values between two sets of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from bpoe._threads import thread_count, thread_map
from bpoe.optimize._solver.blas import single_threaded_blas
from bpoe.optimize._solver.matrix import Floats, Indices, Matrix, dense, is_dense, storage
from svm._dual import tiles
from svm._dual.tiles import Formula

_FULL = 0.25  # with this share of non-zeros BLAS is quicker, and takes about as much memory
_SCATTERED = 0.03
_TASK_PRODUCTS = 1 << 28  # some milliseconds, after which Ctrl-C is heard
_THREADED_PRODUCTS = 1 << 22
_VALUE_PRODUCTS = 30  # a kernel value costs as much as so many products


@dataclass(frozen=True)
class Points:
    """Rows less an origin, stored in the way that multiplies fastest, with their squared norms."""

    matrix: Matrix
    squares: Floats
    origin: Floats | None
    """Distances are measured from among the rows, or they would be lost to cancellation."""

    @classmethod
    def of(cls, X: Matrix, centred: bool) -> Self:
        filled = np.count_nonzero(X if is_dense(X) else X.data)
        if filled < _FULL * X.shape[0] * X.shape[1]:
            X = sparse.csr_array(X)
            return cls._shifted(X, _full_columns_mean(X) if centred else None)
        X = dense(X)
        return cls._shifted(X, X.mean(axis=0) if centred else None)

    def like(self, X: Matrix) -> Self:
        """Other rows, in the same form as these."""
        return self._shifted(
            dense(X) if is_dense(self.matrix) else sparse.csr_array(X), self.origin
        )

    @classmethod
    def _shifted(cls, X: Matrix, origin: Floats | None) -> Self:
        X = X if origin is None else shifted(X, origin)
        if is_dense(X):
            X = np.require(X, np.float64, ["C", "W"])
        return cls(X, row_norms(X, squared=True), origin)

    def __len__(self) -> int:
        return len(self.squares)

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(self.matrix[rows], self.squares[rows], self.origin)


def shifted(X: Matrix, origin: Floats) -> Matrix:
    """The rows less an origin, which for sparse rows is 0 in all but a few columns."""
    if not origin.any():
        return X
    if is_dense(X):
        return X - origin
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])


def evaluate(formula: Formula, A: Points, B: Points, coefficients: Floats | None = None) -> Floats:
    """The kernel's matrix between A and B, or its product with a vector."""
    result = np.empty((len(A), len(B))) if coefficients is None else np.zeros((len(A), 1))
    loop, left, right = _loop(A.matrix, B.matrix)
    products = len(B) * (A.matrix.size + _VALUE_PRODUCTS * len(A))
    threads = thread_count() if products > _THREADED_PRODUCTS else 1
    tasks = threads * (1 + products // (_TASK_PRODUCTS * threads))
    step = tiles.HEIGHT * (1 + len(A) // (tasks * tiles.HEIGHT))
    shared = A.squares, B.squares, formula, coefficients, result
    with single_threaded_blas():
        thread_map(
            lambda start: loop(left, right, start, min(start + step, len(A)), *shared),
            range(0, len(A), step),
        )
    return result if coefficients is None else result[:, 0]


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
