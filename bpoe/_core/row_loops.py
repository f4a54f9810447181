"""The passes over every row of the data.

Each takes the matrix as ``(values, columns, pointers)``. The last two are None for a dense matrix,
and numba prunes the branches on them, so that one loop serves both storages.
"""

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit, jit_sums, jitable, jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.lapack import add_products
from bpoe._core.one_row import add_row, extent, row_dot
from bpoe._core.types import Floats, Indices, Mask

_LEAST_LEVERAGE = 0.3
_CACHED_ROWS = 64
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
def _uniform(i: int, seed: int) -> float:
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
def moments(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    weight: Floats,
    sign: NDArray[np.int8],
    origin: Floats,
) -> Floats:
    """Weighted column sums about `origin`: of the negative rows, the positive rows, and squares."""
    sums = np.zeros((3, len(origin)))
    for i in range(start, stop):
        first, count = extent(pointers, i, len(origin))
        side, mass = np.uint64(sign[i] > 0), weight[i]
        for k in range(count):
            j = k if columns is None else np.uint64(columns[first + k])
            entry = values[first + k] - origin[j]
            sums[side, j] += mass * entry
            sums[2, j] += mass * entry * entry
    return sums


@jit_sums
def pull(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    weight: Floats,
    sign: NDArray[np.int8],
    origin: Floats,
) -> Floats:
    """The signed, weighted sum of the rows about `origin`, and that of its terms' sizes."""
    sums = np.zeros((2, len(origin)))
    for i in range(start, stop):
        (first, count), mass = extent(pointers, i, len(origin)), weight[i] * sign[i]
        for k in range(count if mass else np.uint64(0)):
            j = k if columns is None else np.uint64(columns[first + k])
            term = mass * (values[first + k] - origin[j])
            sums[0, j] += term
            sums[1, j] += abs(term)
    return sums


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
def full_entries(
    values: Floats, columns: Indices, pointers: Indices, rows: Indices, full: Indices
) -> Floats:
    """The dense part of a CSR matrix in some rows, and in columns that are `full`."""
    part = np.empty((len(rows), len(full)))
    for i in range(len(rows)):
        at = pointers[rows[i]]
        for j in range(len(full)):
            while columns[at] != full[j]:
                at += 1
            part[i, j] = values[at]
    return part


@jit
def full_columns(columns: Indices, pointers: Indices) -> Indices:
    """The columns that every row of a CSR matrix has. Usually a few rows show that none does."""
    full = columns[: pointers[1]].copy()
    for i in range(1, len(pointers) - 1):
        count, at = 0, pointers[i]
        for column in full:
            while at < pointers[i + 1] and columns[at] < column:
                at += 1
            full[count] = column
            count += at < pointers[i + 1] and columns[at] == column
        full = full[:count]
        if not count:
            break
    return full


@jit
def totals(weight: Floats, sign: NDArray[np.int8]) -> Floats:
    """The weight of the negative rows and of the positive ones, summed in blocks for accuracy."""
    result = np.zeros(2)
    for start in range(0, len(sign), 1024):
        negative = positive = 0.0
        for i in range(start, min(start + 1024, len(sign))):
            negative += weight[i] * (sign[i] < 0)
            positive += weight[i] * (sign[i] > 0)
        result[0] += negative
        result[1] += positive
    return result


@jit_sums
def project(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    centre: Floats,
    w: Floats,
    scores: Floats,
) -> None:
    """Fill `scores` with the centred rows times `w`."""
    for i in range(start, stop):
        first, count = extent(pointers, i, len(w))
        score = 0.0
        for k in range(count):
            j = k if columns is None else np.uint64(columns[first + k])
            score += (values[first + k] - centre[j]) * w[j]
        scores[i] = score


@jit_sums
def scan(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    start: int,
    stop: int,
    weight: Floats,
    sign: NDArray[np.int8],
    offset: Floats,
    centre: Floats,
    precision: Floats,
    coefficients: Floats,
    residual: Floats,
    leverage: Floats,
) -> Floats:
    """Fill in each row's residual and leverage, and sum the rows whose residual is positive.

    Returns the weighted sum of those extended rows, followed by that of their residuals.
    """
    width = len(centre)
    sums, active = np.zeros(width + 4), np.empty(_CACHED_ROWS, np.uint64)
    for block in range(start, stop, _CACHED_ROWS):
        found = 0  # listing the active rows first spares a branch that cannot be predicted
        for i in range(np.uint64(block), np.uint64(min(block + _CACHED_ROWS, stop))):
            first, count = extent(pointers, i, width)
            score, size = coefficients[width], _LEAST_LEVERAGE
            for k in range(count):
                j = k if columns is None else np.uint64(columns[first + k])
                entry = values[first + k] - centre[j]
                score += entry * coefficients[j]
                size += entry * entry * precision[j]
            score = sign[i] * score + offset[i] * coefficients[width + 1] + coefficients[width + 2]
            residual[i], leverage[i], active[found] = score, size, i
            found += score > 0
        for i in active[:found]:
            first, count = extent(pointers, i, width)
            signed = weight[i] * sign[i]
            for k in range(count):
                j = k if columns is None else np.uint64(columns[first + k])
                sums[j] += signed * (values[first + k] - centre[j])
            sums[width] += signed
            sums[width + 1] += weight[i] * offset[i]
            sums[width + 2] += weight[i]
            sums[width + 3] += weight[i] * residual[i]
    return sums


@jit
def prioritize(
    weight: Floats,
    sign: NDArray[np.int8],
    residual: Floats,
    leverage: Floats,
    active: Mask,
    emphasis: Floats,
    reach: float,
    seed: int,
    start: int,
) -> None:
    """Turn each leverage into the row's importance, and each residual into its sampling key."""
    negative, positive, scale = emphasis[0], emphasis[1], 1 / reach**2
    for i in range(len(weight)):
        active[i] = residual[i] > 0
        nearness = leverage[i] / (leverage[i] + scale * residual[i] ** 2)
        leverage[i] *= weight[i] * (positive if sign[i] > 0 else negative) * nearness**2
        residual[i] = _uniform(start + i, seed) / leverage[i]


@jit
def below(key: Floats, cut: float) -> Indices:
    """The positions of the keys below `cut`."""
    count = 0
    for i in range(len(key)):
        count += key[i] < cut
    found, at = np.empty(count + 1, np.intp), np.uint64(0)
    for i in range(len(key)):
        found[at] = i
        at += np.uint64(key[i] < cut)
    return found[:-1]


@jit
def fingerprints(
    values: Floats, columns: Indices | None, pointers: Indices | None, height: int, width: int
) -> Floats:
    """A number for each row that is equal for equal rows, however they are stored."""
    probe = np.empty(width)
    for column in range(width):
        probe[column] = _uniform(column, 1) + 2.0**-32 * _uniform(column, 2)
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
