"""The few operations on which a dense and a CSR matrix differ."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bpoe._jit import jit
from bpoe._threads import thread_map

Floats: TypeAlias = NDArray[Any]  # of float64; numpy's stubs lose that in most arithmetic
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A C-ordered float64 array, or a float64 ``csr_array`` with sorted, distinct indices."""

_GRAM_BLOCK_PRODUCTS = 4e6


def is_dense(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Floats:
    return matrix if is_dense(matrix) else matrix.toarray()


def storage(matrix: Matrix) -> tuple[Floats, Indices | None, Indices | None]:
    """A matrix as the kernels take it. The view is read-only so that they compile only once."""
    values = (matrix if is_dense(matrix) else matrix.data).reshape(-1).view(np.ndarray)
    values.flags.writeable = False
    return (values, None, None) if is_dense(matrix) else (values, matrix.indices, matrix.indptr)


def stack(parts: Sequence[Matrix], axis: int = 0) -> Matrix:
    """Join matrices along `axis`. The result is sparse if any part is."""
    if all(map(is_dense, parts)):
        return parts[0] if len(parts) == 1 else np.ascontiguousarray(np.concatenate(parts, axis))
    join = sparse.hstack if axis else sparse.vstack
    return join([sparse.csr_array(part) for part in parts], format="csr")


def diagonal(values: Floats, width: int, like: Matrix) -> Matrix:
    """A matrix of `width` columns with `values` on its diagonal, stored as `like` is."""
    if is_dense(like):
        return np.eye(len(values), width) * values[:, None]
    return sparse.diags_array(values, shape=(len(values), width), format="csr")


def standardized(matrix: Matrix, centre: Floats, by_column: Floats, by_row: Floats) -> Matrix:
    """Subtract `centre` from the stored entries, then scale the columns and the rows."""
    if is_dense(matrix):
        result = matrix - centre
        result *= by_column
        result *= by_row[:, None]
        return result
    columns = matrix.indices
    values = (matrix.data - centre[columns]) * by_column[columns]
    values *= np.repeat(by_row, np.diff(matrix.indptr))
    return sparse.csr_array((values, columns, matrix.indptr), shape=matrix.shape)


def gram(matrix: Matrix, weight: Floats) -> Floats:
    """The dense matrix ``A.T @ diag(weight) @ A``, for non-negative weights."""
    height, width = matrix.shape
    stored = matrix.size / max(height, 1)
    step = max(int(_GRAM_BLOCK_PRODUCTS / (1 + stored**2)), 4 * width)

    def block(start: int) -> Floats:
        rows = slice(start, start + step)
        if is_dense(matrix):
            scaled = matrix[rows] * np.sqrt(weight[rows])[:, None]
            return scaled.T @ scaled
        pointers = matrix.indptr[start : start + step + 1]
        return _sparse_gram(matrix.data, matrix.indices, pointers, weight[rows], width)

    first, *rest = thread_map(block, range(0, max(height, 1), step))
    return sum(rest, first)


@jit
def _sparse_gram(
    values: Floats, columns: Indices, pointers: Indices, weight: Floats, width: int
) -> Floats:
    result = np.zeros((width, width))
    for i in range(len(weight)):
        first = np.uint64(pointers[i])
        for k in range(first, np.uint64(pointers[i + 1])):
            row, scaled = np.uint64(columns[k]), weight[i] * values[k]
            for other in range(first, k + np.uint64(1)):
                result[row, np.uint64(columns[other])] += scaled * values[other]
    for j in range(width):
        for below in range(j):
            result[below, j] = result[j, below]
    return result
