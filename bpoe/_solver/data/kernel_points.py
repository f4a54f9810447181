"""Rows made ready for a built-in kernel, and its values between two sets of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from bpoe._core.blas import single_threaded_blas
from bpoe._core.compiling import jit_sums
from bpoe._core.matrix import dense, is_dense, row_squares, storage
from bpoe._core.threads import thread_count, thread_map
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data import kernel_loops as loops
from bpoe._solver.data.kernel_loops import Formula
from bpoe._solver.data.rows import bulk

INNER_PRODUCT = Formula(False, 1.0, 0.0, 1)

FAR = 1e3  # gamma times a row's square, whose rounding error is that of the kernel's values
_CANCELLED, _NEGLIGIBLE = 1e-13, 70.0  # a share of the squares, and a power of one half
_BATCH = 1 << 19
_PROBE = 32
_FULL = 0.25  # with this share of non-zeros BLAS is quicker, and takes about as much memory
_SCATTERED = 0.03
_TASK_PRODUCTS = 1 << 28  # some milliseconds, after which Ctrl-C is heard
_THREADED_PRODUCTS = 1 << 24
_VALUE_PRODUCTS = 30  # a kernel value costs as much as so many products


@dataclass(frozen=True)
class Prepared:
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
        X = sparse.csr_array(X) if filled < _FULL * probe.shape[0] * width else dense(X)
        return cls.about(X, bulk(X, np.ones(height), True)[0] if centred else np.zeros(width))

    def like(self, X: Matrix) -> Self:
        """Other rows, in the same form as these."""
        return self.about(dense(X) if is_dense(self.matrix) else sparse.csr_array(X), self.origin)

    @classmethod
    def about(cls, X: Matrix, origin: Floats) -> Self:
        if is_dense(X):
            return cls(*_less_origin(flat(X), origin), origin)
        X = shifted(X, origin)
        return cls(X, row_squares(X), origin)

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


def evaluate(
    formula: Formula, A: Prepared, B: Prepared, coefficients: Floats | None = None
) -> Floats:
    """The kernel's matrix between A and B, or its product with a vector."""
    result, limit = _by_products(formula, A, B, coefficients), FAR / formula.gamma
    if not (formula.is_radial and min(P.squares.max(initial=0.0) for P in (A, B)) > limit):
        return result
    far_a, far_b = np.flatnonzero(A.squares > limit), np.flatnonzero(B.squares > limit)
    if coefficients is not None:
        near = np.delete(np.arange(len(B)), far_b)
        rest = _by_products(formula, A[far_a], B[near], coefficients[near]) if len(near) else 0.0
        result[far_a] = rest
    right = B[far_b]
    for rows in np.array_split(far_a, min(1 + len(far_a) * len(far_b) // _BATCH, len(far_a))):
        values = _by_differences(formula.gamma, A[rows], right)
        if coefficients is None:
            result[np.ix_(rows, far_b)] = values
        else:
            result[rows] += values @ coefficients[far_b]
    return result


def _by_differences(gamma: float, A: Prepared, B: Prepared) -> Floats:
    """A radial kernel between rows so far out that their squares would swallow their distance."""
    squares = A.squares[:, None] + B.squares
    least = (1 - _CANCELLED) * squares - 2 * _by_products(INNER_PRODUCT, A, B)
    first, second = np.nonzero(least < _NEGLIGIBLE / gamma)
    values, stored = np.zeros(squares.shape), 1 + B.matrix.size // len(B)
    for pairs in np.array_split(np.arange(len(first)), 1 + len(first) * stored // _BATCH):
        i, j = first[pairs], second[pairs]
        values[i, j] = np.exp2(-gamma * row_squares(A.matrix[i] - B.matrix[j]))
    return values


def _by_products(
    formula: Formula, A: Prepared, B: Prepared, coefficients: Floats | None = None
) -> Floats:
    result = np.empty((len(A), len(B))) if coefficients is None else np.zeros((len(A), 1))
    is_lower, (loop, left, right) = A is B and coefficients is None, _loop(A.matrix, B.matrix)

    def fill(rows: slice) -> None:
        span = rows.start, rows.stop
        loop(left, right, *span, is_lower, A.squares, B.squares, formula, coefficients, result)
        if is_lower:
            loops.mirror(result, *span)

    with single_threaded_blas():
        thread_map(fill, _tasks(A, B, is_lower))
    return result if coefficients is None else result[:, 0]


def _tasks(A: Prepared, B: Prepared, is_lower: bool) -> list[slice]:
    """Runs of A's rows with about equal work."""
    products = len(B) * (A.matrix.size + _VALUE_PRODUCTS * len(A)) // (1 + is_lower)
    threads = thread_count() if products > _THREADED_PRODUCTS else 1
    count = threads * (1 + products // (_TASK_PRODUCTS * threads))
    ends = [(task / count) ** (0.5 if is_lower else 1) * len(A) for task in range(count)]
    starts = sorted({int(end) // loops.HEIGHT * loops.HEIGHT for end in ends})
    return [slice(*span) for span in pairwise([*starts, len(A)])]


def _loop(A: Matrix, B: Matrix) -> tuple[Any, Any, Any]:
    if is_dense(B):
        return loops.dense, A, B
    if B.size > _SCATTERED * B.shape[0] * B.shape[1]:
        return loops.narrow, storage(A), (*storage(B), B.shape[1])
    return loops.wide, storage(A), storage(B.tocsc())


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
