"""The passes of `Rows` over every row: column statistics, sums, and the scan that samples.

They take the matrix as `row_loops` do.
"""

import numpy as np
from numpy.typing import NDArray

from bpoe._core.compiling import jit, jit_sums
from bpoe._core.one_row import extent
from bpoe._core.row_loops import uniform
from bpoe._core.types import Floats, Indices, Mask

_LEAST_LEVERAGE = 0.3
_CACHED_ROWS = 64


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
        residual[i] = uniform(start + i, seed) / leverage[i]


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
