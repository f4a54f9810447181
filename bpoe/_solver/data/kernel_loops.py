"""Kernel values, a tile at a time, so that each is used while it is still in the processor's cache.

Each tiled loop takes the rows ``start:stop`` of A against all of B. With `coefficients` it adds
each row's weighted sum to ``result[i, 0]``; with None it stores the values in ``result[i]``. If
`is_lower`, A is B and the values above the diagonal are left for `mirror`.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from bpoe._core.compiling import jit_sums, jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.types import Floats, Indices

HEIGHT, _WIDTH = 96, 256
_SHORT = 64  # columns
_MIRRORED = 16
_LEAST_POWER = -500.0  # keeps the product of two values clear of the slow subnormal numbers
_BIAS = 2.0**52 + 1023  # an integer plus this has its biased exponent in the low bits

_SERIES = tuple(
    Chebyshev.interpolate(lambda r: np.expm1(r * np.log(2)) / r, 9, (-0.5, 0.5))
    .convert(kind=Polynomial)
    .coef
)


class Formula(NamedTuple):
    """``2 ** (-gamma * distance**2)`` if `is_radial`, else ``(gamma * dot + coef0) ** degree``."""

    is_radial: bool
    gamma: float
    coef0: float
    degree: int


@jitable_sums
def _exp2(power: float) -> float:
    """Two to a power of at most 0, to 1e-15. Unlike the C library's, this one vectorises."""
    power = power if power > _LEAST_POWER else _LEAST_POWER
    whole = np.rint(power)
    r, c = power - whole, _SERIES
    s = r * r
    even = c[0] + s * (c[2] + s * (c[4] + s * (c[6] + s * c[8])))
    odd = c[1] + s * (c[3] + s * (c[5] + s * (c[7] + s * c[9])))
    scale = np.int64(np.float64(whole + _BIAS).view(np.int64) << 52).view(np.float64)
    return scale * (1.0 + r * (even + r * odd))  # type: ignore[return-value]


@jitable_sums
def _use(
    dots: Floats,
    square: float,
    squares: Floats,
    first: int,
    formula: Formula,
    coefficients: Floats | None,
    result: Floats,
) -> None:
    """Store or sum one row's values, from its inner products with the rows of B from `first` on."""
    count = len(dots)
    to_values(dots, square, squares[first : first + count], formula)
    if coefficients is None:
        stored = result[first : first + count]
        for j in range(count):
            stored[j] = dots[j]
    else:
        total, factors = 0.0, coefficients[first : first + count]
        for j in range(count):
            total += dots[j] * factors[j]
        result[0] += total


@jitable_sums
def to_values(dots: Floats, square: float, squares: Floats, formula: Formula) -> None:
    """Turn a row's inner products with others into kernel values, given the squared norms."""
    gamma, coef0, degree = formula.gamma, formula.coef0, formula.degree
    if formula.is_radial:
        for j in range(len(dots)):
            dots[j] = _exp2(gamma * (2 * dots[j] - squares[j] - square))
    elif degree < 4:
        for j in range(len(dots)):
            base = gamma * dots[j] + coef0
            dots[j] = base * (base if degree > 1 else 1.0) * (base if degree > 2 else 1.0)
    else:
        for j in range(len(dots)):
            dots[j] = (gamma * dots[j] + coef0) ** degree


@stands_in_for(to_values)
def _plain_values(dots: Floats, square: float, squares: Floats, formula: Formula) -> None:
    if formula.is_radial:
        np.exp2(np.fmax(formula.gamma * (2 * dots - squares - square), _LEAST_POWER), dots)
    else:
        dots[:] = (formula.gamma * dots + formula.coef0) ** formula.degree


@jit_sums
def dense(
    A: Floats,
    B: Floats,
    start: int,
    stop: int,
    is_lower: bool,
    a_squares: Floats,
    b_squares: Floats,
    formula: Formula,
    coefficients: Floats | None,
    result: Floats,
) -> None:
    """Inner products by BLAS. On short rows it is quickest with wide tiles of B's columns."""
    is_turned = A.shape[1] <= _SHORT and not is_lower and stop - start >= HEIGHT
    height, width = (HEIGHT // 2, 4 * _WIDTH) if is_turned else (HEIGHT, _WIDTH)
    buffer = np.empty(height * width)
    for first in range(0, stop if is_lower else len(B), width):
        turned = _transposed(B[first : first + width * is_turned])
        for top in range(max(start, first * is_lower), stop, height):
            left = A[top : min(top + height, stop)]
            right = B[first : min(first + width, top + len(left) if is_lower else len(B))]
            dots = buffer[: len(left) * len(right)].reshape(len(left), len(right))
            if is_turned:
                np.dot(left, turned, dots)
            else:
                np.dot(left, right.T, dots)
            for i in range(top, top + len(left)):
                row = dots[i - top, : i + 1 - first if is_lower else width]
                _use(row, a_squares[i], b_squares, first, formula, coefficients, result[i])


@jitable_sums
def _transposed(rows: Floats) -> Floats:
    columns = np.empty((rows.shape[1], len(rows)))
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            columns[j, i] = rows[i, j]
    return columns


@jit_sums
def direct(A: Floats, B: Floats, width: int, formula: Formula) -> Floats:
    """The whole matrix between flattened dense rows, with nothing prepared: for few rows of A."""
    result, none = np.empty((len(A) // width, len(B) // width)), np.zeros(len(B) // width)
    for i in range(len(result)):
        left, dots = A[i * width : (i + 1) * width], result[i]
        for j in range(len(dots)):
            first, dot = np.uint64(j * width), 0.0
            for k in range(np.uint64(width)):
                right = B[first + k]
                dot += -0.5 * (left[k] - right) ** 2 if formula.is_radial else left[k] * right
            dots[j] = dot
        to_values(dots, 0.0, none, formula)
    return result


@jit_sums
def narrow(
    A: tuple[Floats, Indices, Indices],
    B: tuple[Floats, Indices, Indices, int],
    start: int,
    stop: int,
    is_lower: bool,
    a_squares: Floats,
    b_squares: Floats,
    formula: Formula,
    coefficients: Floats | None,
    result: Floats,
) -> None:
    """CSR rows of few columns: a tile of B is spread out, and a row of A adds up its columns."""
    (values, columns, pointers), (b_values, b_columns, b_pointers, width) = A, B
    tile, buffer = np.empty((width, _WIDTH)), np.empty(_WIDTH)
    for first in range(0, stop if is_lower else len(b_squares), _WIDTH):
        dots = buffer[: min(_WIDTH, len(b_squares) - first)]
        tile[:] = 0.0
        for j in range(len(dots)):
            for k in range(b_pointers[first + j], b_pointers[first + j + 1]):
                tile[b_columns[k], j] = b_values[k]
        for i in range(max(start, first * is_lower), stop):
            row = slice(pointers[i], pointers[i + 1])
            wanted = dots[: i + 1 - first if is_lower else _WIDTH]
            _combine(tile, values[row], columns[row], wanted)
            _use(wanted, a_squares[i], b_squares, first, formula, coefficients, result[i])


@jitable_sums
def _combine(tile: Floats, values: Floats, columns: Indices, dots: Floats) -> None:
    """``dots = values @ tile[columns]``, four rows at a time to spare loads and stores."""
    dots[:] = 0.0
    last = len(values) - 1
    for k in range(0, len(values), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        c0, c1, c2, c3 = columns[k], columns[k1], columns[k2], columns[k3]
        v0, v1 = values[k], values[k1] * (k1 > k)
        v2, v3 = values[k2] * (k2 > k1), values[k3] * (k3 > k2)
        for j in range(len(dots)):
            dots[j] += v0 * tile[c0, j] + v1 * tile[c1, j] + v2 * tile[c2, j] + v3 * tile[c3, j]


@jit_sums
def wide(
    A: tuple[Floats, Indices, Indices],
    B: tuple[Floats, Indices, Indices],
    start: int,
    stop: int,
    is_lower: bool,
    a_squares: Floats,
    b_squares: Floats,
    formula: Formula,
    coefficients: Floats | None,
    result: Floats,
) -> None:
    """CSR rows that seldom share a column, against B by columns."""
    (values, columns, pointers), (b_values, b_rows, b_pointers) = A, B
    buffer = np.empty(len(b_squares))
    for i in range(start, stop):
        dots = buffer[: i + 1 if is_lower else len(buffer)]
        dots[:] = 0.0
        for k in range(pointers[i], pointers[i + 1]):
            value, column = values[k], columns[k]
            for other in range(np.uint64(b_pointers[column]), np.uint64(b_pointers[column + 1])):
                if b_rows[other] >= len(dots):
                    break
                dots[np.uint64(b_rows[other])] += value * b_values[other]
        _use(dots, a_squares[i], b_squares, 0, formula, coefficients, result[i])


@jit_sums
def mirror(matrix: Floats, start: int, stop: int) -> None:
    """Copy the rows ``start:stop`` of the lower triangle into the columns of the upper."""
    for top in range(start, stop, _MIRRORED):
        bottom = min(top + _MIRRORED, stop)
        for j in range(bottom):
            for i in range(np.uint64(max(top, j)), np.uint64(bottom)):
                matrix[np.uint64(j), i] = matrix[i, np.uint64(j)]
