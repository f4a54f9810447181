"""Equal rows merged into one, in an order that does not depend on the order given.

The solver then sees the same problem whether a row is repeated or weighted, so the two agree even
where the optimum is not unique.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe.optimize._matrix import Floats, Indices, Matrix, storage
from bpoe.optimize._row_kernels import fingerprints

_ALWAYS_MERGED = 4000  # with more rows, merging is worth its copy only where a probe finds repeats
_REPEATS = 0.02


class Merged(NamedTuple):
    X: Matrix
    sign: NDArray[np.int8]
    weight: Floats
    source: Indices | None = None
    """For each row given, the merged row that holds it. None if the rows are as given."""
    portion: Floats | float = 1.0
    """For each row given, its part of that merged row's weight."""

    def spread(self, multipliers: Floats) -> Floats:
        """Share the merged rows' multipliers among the rows given."""
        return multipliers if self.source is None else multipliers[self.source] * self.portion


def merge_rows(X: Matrix, sign: NDArray[np.int8], weight: Floats) -> Merged:
    """Drop the rows with no weight, and sum the weights of equal rows with equal labels."""
    if len(sign) > _ALWAYS_MERGED:
        probe = _fingerprints(X[:: len(sign) // _ALWAYS_MERGED].copy())
        if len(np.unique(probe)) > (1 - _REPEATS) * len(probe):
            return Merged(X, sign, weight)
    marks = _fingerprints(X)
    order = np.flatnonzero(weight)
    order = order[np.argsort(marks[order])]
    order = order[np.argsort(sign[order], kind="stable")]
    later, earlier = order[1:], order[:-1]
    repeat = (marks[later] == marks[earlier]) & (sign[later] == sign[earlier])
    if repeat.any():
        repeat[repeat] = (X[later[repeat]] != X[earlier[repeat]]).sum(axis=1) == 0
    first = np.append(True, ~repeat)
    source = np.zeros(len(sign), np.intp)
    source[order] = np.cumsum(first) - 1
    merged = np.bincount(source, weight)
    return Merged(X[order[first]], sign[order[first]], merged, source, weight / merged[source])


def _fingerprints(X: Matrix) -> Floats:
    return fingerprints(*storage(X), *X.shape)
