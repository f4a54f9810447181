"""A polynomial kernel by its own features, where its values would lose what tells rows apart.

The kernel is a power of the inner product of the rows ``(sqrt(gamma) * x, sqrt(coef0))``, which no
reflection changes. One that puts the data's offset on a single axis leaves monomials that differ
widely in size, but do not cancel. The primal solver takes such columns as they are.
"""

from collections import Counter
from itertools import combinations_with_replacement
from math import comb, factorial, prod

import numpy as np

from bpoe._core import Floats, Matrix, dense
from bpoe._solver import Formula

_MOST, _MOST_ENTRIES = 300, 1 << 24
_PROBE = 200
_OFFSET = 10.0  # a column's median, over its usual distance from it
_UNEVEN = 100.0  # a row's length, over the spread of the quietest column
_LOST = 1e5  # the same, where the kernel's values are not large
_LARGE, _SMALL = 1e8, 1e-6  # a usual value of the kernel; a usual gamma times a squared distance
_LARGEST = 1e150


def origin_of(formula: Formula, X: Matrix, weight: Floats) -> Floats | None:
    """The offset of the columns, if the monomials are both needed and few."""
    _, gamma, coef0, degree = formula
    count = comb(X.shape[1] + degree - (not coef0), degree)
    if coef0 < 0 or count > _MOST or count * X.shape[0] > _MOST_ENTRIES:
        return None
    counted = np.flatnonzero(weight)
    probe = dense(X[counted[:: 1 + len(counted) // _PROBE]])
    centre = np.median(probe, axis=0)
    spreads = np.quantile(np.abs(probe - centre), 0.75, axis=0, method="lower")
    if not spreads.any():
        return None
    square = centre @ centre + spreads @ spreads
    is_large = gamma * square + coef0 > _LARGE ** (1 / degree)
    is_drowned = square > ((_UNEVEN if is_large else _LOST) * spreads[spreads > 0].min()) ** 2
    if not (is_drowned or gamma * (spreads @ spreads) < _SMALL):
        return None
    if gamma * X.shape[1] * abs(X).max() ** 2 + coef0 > _LARGEST ** (1 / degree):
        return None
    return centre * (np.abs(centre) > _OFFSET * spreads)


def monomials(formula: Formula, origin: Floats, X: Matrix, centred: bool) -> Floats:
    """Rows whose inner products are the kernel's values; if `centred`, less a constant vector."""
    _, gamma, coef0, degree = formula
    offset, rows = np.sqrt(gamma) * origin, np.sqrt(gamma) * (dense(X) - origin)
    if coef0:
        offset, rows = np.append(offset, np.sqrt(coef0)), np.pad(rows, ((0, 0), (0, 1)))
    axis, length = int(np.abs(offset).argmax()), float(np.linalg.norm(offset))
    if length:  # Householder's reflection, after which the offset is `length` along the axis
        mirror = offset / np.copysign(length, offset[axis])
        mirror[axis] += 1
        rows -= np.outer(rows @ mirror, mirror / mirror[axis])
        rows[:, axis] *= -np.sign(offset[axis])
    along = rows[:, axis].copy()
    rows[:, axis] += length
    columns = []
    for factors in combinations_with_replacement(range(len(offset)), degree):
        if centred and set(factors) == {axis}:
            powers = range(1, degree + 1)
            columns.append(sum(comb(degree, k) * length ** (degree - k) * along**k for k in powers))
        else:
            orders = factorial(degree) / prod(map(factorial, Counter(factors).values()))
            columns.append(np.sqrt(orders) * rows[:, factors].prod(axis=1))
    return np.column_stack(columns)
