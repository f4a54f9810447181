"""Equal rows merged into one, in an order that does not depend on the order given.

The solver then sees the same problem whether a row is repeated or weighted, so the two agree even
where the optimum is not unique.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._core import Floats, Indices, Mask, Matrix, fingerprints, jit, storage

_PROBED = 4000  # with twice as many rows, merging is worth its copy only if these have repeats
_BLOCK = 1 << 16
_REPEATS = 0.02


class Merged(NamedTuple):
    X: Matrix
    y: NDArray[Any]
    """Signs, or real targets."""
    weight: Floats
    source: Indices | None = None
    """For each row given, the merged row that holds it. None if the rows are as given."""
    portion: Floats | float = 1.0
    """For each row given, its part of that merged row's weight."""

    def multipliers(self, shares: Floats) -> tuple[Indices, Floats]:
        """The rows given that have a multiplier, and that: their weight times their share."""
        weight = self.weight
        if self.source is not None:
            shares, weight = shares[self.source], weight[self.source] * self.portion
        support: Indices = np.empty(np.count_nonzero(shares), places(len(shares)))
        values, count = np.empty(len(support)), 0
        for start in range(0, len(shares), _BLOCK):  # so that long data needs no long temporaries
            products = shares[start : start + _BLOCK] * weight[start : start + _BLOCK]
            found = np.flatnonzero(products)
            support[count : count + len(found)] = start + found
            values[count : count + len(found)] = products[found]
            count += len(found)
        return support[:count], values[:count]


def places(height: int) -> type:
    """The integers that number the rows: those of scikit-learn's SVC, if they suffice."""
    return np.int32 if height < 2**31 else np.intp


def merge_rows(X: Matrix, y: NDArray[Any], weight: Floats, *, always: bool = False) -> Merged:
    """Drop the rows with no weight, and sum the weights of equal rows with equal y.

    The rows come out in order of y. Unless `always`, many distinct ones stay as they were given.
    """
    if len(y) >= 2 * _PROBED and not always:
        step = len(y) // _PROBED
        probe = _fingerprints(X[::step].copy()) + y[::step]
        if len(np.unique(probe)) > (1 - _REPEATS) * len(probe):
            return Merged(X, y, weight)
    marks = _fingerprints(X)
    order = np.flatnonzero(weight)
    order = order[np.argsort(marks[order])]
    order = order[np.argsort(y[order], kind="stable")]
    first = _first_of_kind(*storage(X), X.shape[1], order, marks, y)
    source = np.zeros(len(y), np.intp)
    source[order] = np.cumsum(first) - 1
    merged = np.bincount(source, weight)
    return Merged(X[order[first]], y[order[first]], merged, source, weight / merged[source])


def _fingerprints(X: Matrix) -> Floats:
    return fingerprints(*storage(X), *X.shape)


@jit
def _first_of_kind(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    width: int,
    order: Indices,
    marks: Floats,
    y: NDArray[Any],
) -> Mask:
    """Whether each row in `order` differs from the one before it, in its y or in an entry."""
    first = np.ones(len(order), np.bool_)
    for k in range(1, len(order)):
        i, j = order[k - 1], order[k]
        if marks[i] != marks[j] or y[i] != y[j]:
            continue
        if pointers is None or columns is None:
            first[k] = _differ(values, i * width, (i + 1) * width, j * width, (j + 1) * width)
        else:
            a, b, c, d = pointers[i], pointers[i + 1], pointers[j], pointers[j + 1]
            first[k] = _differ(values, a, b, c, d) or _differ(columns, a, b, c, d)
    return first


@jit
def _differ(array: NDArray[Any], start: int, stop: int, other: int, other_stop: int) -> bool:
    same = stop - start == other_stop - other
    for k in range(stop - start if same else 0):
        same &= array[start + k] == array[other + k]
    return not same
