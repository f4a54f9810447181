"""The few operations on which a dense and a CSR matrix differ."""

from collections.abc import Sequence
from copy import copy
from functools import partial

import numpy as np
from scipy import sparse

from bpoe._core.capacity import check_loadable, check_square
from bpoe._core.row_loops import add_gram, add_rows, mirror, sparse_squares, standardize
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Indices, Matrix

_GRAM_BLOCK_PRODUCTS = 4e6


def is_dense(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray)


def canonical(matrix: Matrix) -> Matrix:
    """A float64 matrix as the loops need it. They check no bounds, so its indices are checked."""
    if not sparse.issparse(matrix):
        return matrix
    matrix = sparse.csr_array(matrix)
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def dense(matrix: Matrix) -> Floats:
    check_loadable(matrix, "A sparse matrix")
    return matrix if is_dense(matrix) else matrix.toarray()


def absolute(matrix: Matrix) -> Matrix:
    """The size of each entry. A sparse matrix shares its indices."""
    if is_dense(matrix):
        return np.abs(matrix)
    sizes = copy(matrix)
    sizes.data = np.abs(matrix.data)
    return sizes


def weighted_sum(weight: Floats, matrix: Matrix) -> Floats:
    """``weight @ matrix``, without the transpose that SciPy would build."""
    if is_dense(matrix):
        return weight @ matrix
    total = np.zeros(matrix.shape[1])
    add_rows(*storage(matrix), weight, total)
    return total


def row_squares(matrix: Matrix) -> Floats:
    """Each row's sum of squares."""
    if is_dense(matrix):
        return np.einsum("ij,ij->i", matrix, matrix)
    return sparse_squares(storage(matrix)[0], matrix.indptr)


def storage(matrix: Matrix) -> tuple[Floats, Indices | None, Indices | None]:
    """A matrix as the loops take it. The view is read-only so that they compile only once."""
    values = (matrix if is_dense(matrix) else matrix.data).reshape(-1).view(np.ndarray)
    values.flags.writeable = False
    return (values, None, None) if is_dense(matrix) else (values, matrix.indices, matrix.indptr)


def stack(parts: Sequence[Matrix], axis: int = 0) -> Matrix:
    """Join matrices along `axis`. The result is sparse if any part is."""
    if all(map(is_dense, parts)):
        return parts[0] if len(parts) == 1 else np.ascontiguousarray(np.concatenate(parts, axis))
    if len(parts) == 1:
        return parts[0]
    join = sparse.hstack if axis else sparse.vstack
    joined = join([sparse.csr_array(part) for part in parts], format="csr")
    joined.indices, joined.indptr = (
        part.astype(np.int64) for part in (joined.indices, joined.indptr)
    )
    return joined


def diagonal(values: Floats, width: int, is_sparse: bool) -> Matrix:
    """A matrix of `width` columns with `values` on its diagonal."""
    if is_sparse:
        return sparse.diags_array(values, shape=(len(values), width), format="csr")
    check_square(len(values), width)
    return np.eye(len(values), width) * values[:, None]


def standardized(
    matrix: Matrix, centre: Floats, by_column: Floats, by_row: Floats, extra: Floats
) -> Matrix:
    """Subtract `centre` from the stored entries, scale the columns and rows, and append `extra`."""
    shape = len(extra), matrix.shape[1] + extra.shape[1]
    values = np.empty(matrix.size + extra.size)
    columns = np.empty(0 if is_dense(matrix) else len(values), np.int64)
    standardize(*storage(matrix), centre, by_column, by_row, extra.copy(), values, columns)
    if is_dense(matrix):
        return values.reshape(shape)
    pointers = matrix.indptr + extra.shape[1] * np.arange(len(extra) + 1)
    return sparse.csr_array((values, columns, pointers), shape=shape)


def gram(matrix: Matrix, weight: Floats) -> Floats:
    """The dense matrix ``A.T @ diag(weight) @ A``, for non-negative weights."""
    height, width = matrix.shape
    check_square(width)
    stored = matrix.size / max(height, 1)
    step = max(int(_GRAM_BLOCK_PRODUCTS / (1 + stored**2)), 2 * width)

    if height <= step:
        total = _lower_gram(matrix, weight, height, 0)
    else:
        total, *rest = thread_map(
            partial(_lower_gram, matrix, weight, step), range(0, height, step)
        )
        total = sum(rest, total)
    mirror(total)
    return total


def _lower_gram(matrix: Matrix, weight: Floats, count: int, start: int) -> Floats:
    weight, total = weight[start : start + count], np.zeros((matrix.shape[1],) * 2)
    add_gram(*storage(matrix), weight, total, np.arange(start, start + len(weight)))
    return total
