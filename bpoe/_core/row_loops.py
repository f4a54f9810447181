"""Products of a matrix and its rows.

Each takes the matrix as ``(values, columns, pointers)``. The last two are None for a dense matrix,
and numba prunes the branches on them, so that one loop serves both storages.
"""

import numpy as np

from bpoe._core.compiling import jit, jit_sums, jitable, jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.lapack import add_products
from bpoe._core.one_row import add_row, extent, row_dot
from bpoe._core.types import Floats, Indices

_GRAM_ROWS = 256
_FEW_ENTRIES = 2


@jitable_sums
def dot(left: Floats, right: Floats) -> float:
    """Over the length of `left`."""
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@jitable_sums
def add_multiple(total: Floats, factor: float, values: Floats) -> None:
    """Over the length of `total`."""
    for k in range(len(total)):
        total[k] += factor * values[k]


stands_in_for(dot)(lambda left, right: left.dot(right[: len(left)]))
stands_in_for(add_multiple)(
    lambda total, by, values: np.add(total, by * values[: len(total)], total)
)


@jitable
def _stirred(bits: np.uint32) -> np.uint32:
    return np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x846CA68B))


@jitable
def uniform(i: int, seed: int) -> float:
    """A number in (0, 1] that depends only on the row and the seed."""
    bits = _stirred(_stirred(_stirred(np.uint32((i + seed * 0x9E3779B9) & 0xFFFFFFFF))))
    return (np.int32(bits) + (2.0**31 + 1)) * 2.0**-32


@jit_sums
def multiply(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    v: Floats,
    result: Floats,
    rows: Indices | None = None,
) -> None:
    """``result = A[rows] @ v``."""
    for i in range(len(result)):
        row = extent(pointers, i if rows is None else rows[i], len(v))
        result[i] = row_dot(values, columns, row, v, False)


@jit_sums
def add_rows(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    weight: Floats,
    total: Floats,
    rows: Indices | None = None,
) -> None:
    """``total += weight @ A[rows]``."""
    for i in range(len(weight)):
        row = extent(pointers, i if rows is None else rows[i], len(total))
        add_row(values, columns, row, total, weight[i], False)


@jit
def add_gram(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    weight: Floats,
    total: Floats,
    rows: Indices,
) -> None:
    """``total += A[rows].T @ diag(weight) @ A[rows]``, in the lower triangle."""
    if columns is None:
        _add_dense_gram(values, weight, total, rows)
        return
    for i in range(len(weight)):
        first, count = extent(pointers, rows[i], len(total))
        for k in range(first, first + count):
            row, scaled = np.uint64(columns[k]), weight[i] * values[k]
            for other in range(first, k + np.uint64(1)):
                total[row, np.uint64(columns[other])] += scaled * values[other]


@jitable
def _add_dense_gram(values: Floats, weight: Floats, total: Floats, rows: Indices) -> None:
    width = len(total)
    block = np.empty((min(len(rows), _GRAM_ROWS), width))
    for sign in (1.0, -1.0):
        filled = 0
        for i in range(len(rows)):
            if sign * weight[i] > 0:
                first, root, count = np.uint64(rows[i] * width), np.sqrt(sign * weight[i]), 0
                for j in range(np.uint64(width)):
                    block[filled, j] = entry = root * values[first + j]
                    count += entry != 0
                if count > _FEW_ENTRIES:
                    filled += 1
                else:
                    _add_short_product(block[filled], sign, total)
            if filled == len(block) or (filled and i == len(rows) - 1):
                add_products(block[:filled], sign, total)
                filled = 0


@jit
def _add_short_product(row: Floats, sign: float, total: Floats) -> None:
    """For a row that is nearly all 0, such as a bound's."""
    for j in range(len(row)):
        for k in range(j + 1 if row[j] else 0):
            total[j, k] += sign * row[j] * row[k]


@jit
def mirror(matrix: Floats) -> None:
    """Copy the lower triangle into the upper."""
    for j in range(len(matrix)):
        for k in range(j):
            matrix[k, j] = matrix[j, k]


stands_in_for(mirror)(lambda matrix: np.copyto(matrix.T, matrix, where=np.tri(len(matrix)) > 0))


@jit_sums
def sparse_squares(values: Floats, pointers: Indices) -> Floats:
    """Each CSR row's sum of squares."""
    squares = np.empty(len(pointers) - 1)
    for i in range(len(squares)):
        (first, count), square = extent(pointers, i, 0), 0.0
        for k in range(count):
            square += values[first + k] ** 2
        squares[i] = square
    return squares


@jit
def fingerprints(
    values: Floats, columns: Indices | None, pointers: Indices | None, height: int, width: int
) -> Floats:
    """A number for each row that is equal for equal rows, however they are stored."""
    probe = np.empty(width)
    for column in range(width):
        probe[column] = uniform(column, 1) + 2.0**-32 * uniform(column, 2)
    result = np.zeros(height)
    for i in range(height):
        first, count = extent(pointers, i, width)
        for k in range(count):
            j = k if columns is None else np.uint64(columns[first + k])
            result[i] += values[first + k] * probe[j]
    return result


@jit
def standardize(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    centre: Floats,
    by_column: Floats,
    by_row: Floats,
    extra: Floats,
    new_values: Floats,
    new_columns: Indices,
) -> None:
    """Write out each row centred and scaled, and after it that row of `extra`."""
    at = np.uint64(0)
    for i in range(len(extra)):
        first, count = extent(pointers, i, len(centre))
        factor = by_row[i]
        for k in range(count):
            j = k if columns is None else np.uint64(columns[first + k])
            new_values[at + k] = (values[first + k] - centre[j]) * by_column[j] * factor
            if columns is not None:
                new_columns[at + k] = j
        at += count
        for more in range(extra.shape[1]):
            new_values[at] = extra[i, more]
            if columns is not None:
                new_columns[at] = len(centre) + more
            at += np.uint64(1)
