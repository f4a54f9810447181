"""The point from which the steps measure the rows.

A column that lies far from 0, such as a year or a timestamp, is nearly the intercept again, and the
steps cannot learn its weight. So some rows of each stage are probed, and such a column is centred.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bpoe._core import Floats, Indices, Matrix, canonical, entry, extent, is_dense, jit_sums
from svm._stream.loops import Stream

_FAR = 4.0  # standard deviations
_FEWEST_PROBES = 12


class Origin(NamedTuple):
    centre: Floats
    """0 in most columns. The steps' b is the intercept for rows less this."""
    moments: Floats
    """Of each column's probed non-zeros, and then of 1: the count, the mean and the scatter."""

    def shifted(self, X: Matrix) -> Matrix:
        """The rows less the centre."""
        if is_dense(X):
            return X - self.centre
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        return canonical(X - ones @ sparse.csr_array(self.centre[None]))

    def spreads(self, is_centred: bool) -> Floats:
        """The columns' standard deviations, or else their root mean squares."""
        count, mean, scatter = self.moments[:-1].T
        total = self.moments[-1, 0] or 1.0
        share = count / total
        return np.sqrt(scatter / total + share * (1 - share * is_centred) * mean**2)

    def plane(self, plane: Floats, direction: int) -> Floats:
        """A plane of the caller's as the steps hold it (direction 1), or the reverse (-1)."""
        return np.append(plane[:-1], plane[-1] + direction * (plane[:-1] @ self.centre))


def new_origin(width: int) -> Origin:
    return Origin(np.zeros(width), np.zeros((width + 1, 3)))


@jit_sums
def probe(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    order: Indices,
    first: int,
    stride: int,
    moments: Floats,
) -> None:
    """Add ``order[first::stride]`` to the moments. Each row counts for `stride`."""
    width = len(moments) - 1
    for position in range(first, len(order), stride):
        row = extent(pointers, order[position], width)
        moments[width, 0] += stride
        for k in range(row[1]):
            j, x = entry(values, columns, row, k)
            if x != 0:
                moments[j, 0] += stride
                surprise = x - moments[j, 1]
                moments[j, 1] += surprise * (stride / moments[j, 0])
                moments[j, 2] += stride * surprise * (x - moments[j, 1])


@jit_sums
def recentre(stream: Stream, centre: Floats, moments: Floats) -> bool:
    """Move to the mean of each far column, which keeps every score. Return whether any moved."""
    width, has_moved = len(centre), False
    for j in range(width):
        count = moments[j, 0]
        if count < max(moments[width, 0], _FEWEST_PROBES):
            continue
        shift, variance = moments[j, 1] - centre[j], moments[j, 2] / count
        if 0 < _FAR**2 * variance < shift**2:
            centre[j], has_moved = moments[j, 1], True
            stream.iterate[width] += shift * stream.iterate[j]
            stream.average[width] += shift * stream.average[j]
            stream.gradient[j] -= shift * stream.gradient[width]
            stream.squares[j] = variance * stream.squares[width]
            stream.diagonal[j] = variance * stream.diagonal[width]
            for k in range(len(stream.lower)):
                stream.lower[j, k] = stream.lower[k, j] = 0.0
    return has_moved
