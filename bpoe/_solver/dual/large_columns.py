"""A few columns that dwarf the rest, such as a time or an identifier among word counts.

Inner products would hold nothing but those columns. Their coefficients cost next to nothing, like
the intercept, and are found the same way: by the method of multipliers. The columns are shrunk to
the size of the others, which overcharges their coefficients, but only for leaving an anchor that
follows them from round to round.
"""

import numpy as np
from scipy import sparse

from bpoe._core.cached import cached_property
from bpoe._core.matrix import dense
from bpoe._core.types import Floats, Indices
from bpoe._solver.certificate import beyond_rounding
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.data.rows import Rows
from bpoe._solver.dual.box import Box

_MOST = 16
_DWARFS = 1e3  # a large column's square, over the sum of those of all the smaller ones
_STIFFNESS = 1.0  # the same ratio, once it is shrunk


def large_columns(rows: Rows) -> Indices:
    """Those that dwarf all the others together, and not just in a few entries."""
    squares, most = rows.size**2, min(_MOST, rows.shape[0] // 2, rows.shape[1] - 1)
    if squares.sum() > (most + 1) * squares.max():  # the rest outweigh any one of the largest
        return np.empty(0, np.intp)
    top = np.argpartition(-squares, most)[:most]
    top = top[np.argsort(-squares[top])]
    smaller = np.delete(squares, top).sum() + np.append(np.cumsum(squares[top][:0:-1])[::-1], 0.0)
    (drops,) = np.nonzero((squares[top] > _DWARFS * smaller) & (smaller > 0))
    if not len(drops):
        return top[:0]
    top = top[: drops[-1] + 1]
    sizes = np.abs(dense(rows.matrix[:, top]) - rows.centre[top]).T
    usual = np.array([np.median(column[column > 0]) for column in sizes])
    return top[usual**2 > smaller[drops[-1]]]


class AnchoredSpace(LinearSpace):
    """Its last columns are the large ones, rotated until they are orthogonal, and then shrunk."""

    def __init__(self, rows: Rows, large: Indices) -> None:
        self.large, self.small = large, np.delete(np.arange(rows.shape[1]), large)
        self.block_of_large = dense(rows.matrix[:, large]) - rows.centre[large]
        counted, tame = self.block_of_large[rows.weight > 0], rows.columns(self.small)
        self.axes = np.linalg.svd(counted, full_matrices=False)[2].T
        spreads = np.sqrt(np.mean((counted @ self.axes) ** 2, axis=0))
        wanted = np.sqrt(_STIFFNESS * LinearSpace(tame).variance)
        self.gains = wanted / np.maximum(spreads, wanted)
        self.shrunk = self.block_of_large @ self.axes * self.gains
        centred = LinearSpace(tame).matrix
        if rows.is_dense:
            matrix = np.hstack([centred - tame.centre, self.shrunk])
        else:
            matrix = sparse.hstack([centred, sparse.csr_array(self.shrunk)], format="csr")
        super().__init__(Rows.of(matrix, rows.weight, cache_size=rows.cache.size))

    @cached_property
    def last(self) -> slice:
        return slice(len(self.small), None)

    def square(self, w: Floats) -> float:
        tame, large = w[: self.last.start], self.gains * w[self.last]
        return float(tame @ tame + large @ large)

    def anchor(self, w: Floats) -> Floats:
        return np.append(np.zeros(len(self.small)), (1 - self.gains**2) * w[self.last])

    def original(self, w: Floats) -> Floats:
        normal = np.empty(self.width)
        normal[self.small] = w[: self.last.start]
        normal[self.large] = self.axes @ (self.gains * w[self.last])
        return normal

    def aligned(self, box: Box, w: Floats, is_balanced: bool) -> Floats:
        """The multipliers, moved until the large columns' sums are the coefficients in `w`.

        The free ones move as little as they can, and keep their mass and their balance.
        """
        (free,) = box.free.nonzero()
        a, part = box.a.copy(), box[free]
        kept = [part.sign, np.ones(len(free))][: 1 + is_balanced]
        roots = np.sqrt(np.minimum(part.a - part.low, part.high - part.a))
        system = np.vstack([self.shrunk[free].T / np.sqrt(self.variance), *kept]) * roots
        lacking = (self.gains**2 * w[self.last] - a @ self.shrunk) / np.sqrt(self.variance)
        if len(free):
            move = roots * np.linalg.lstsq(system, np.append(lacking, np.zeros(len(kept))))[0]
            a[free] = np.clip(part.a + move, part.low, part.high)
        return a

    def proved_square(self, a: Floats, w: Floats) -> float:
        tame = self.combine(a)[: self.last.start]
        large = beyond_rounding(a @ self.block_of_large, np.abs(a) @ np.abs(self.block_of_large))
        return float(tame @ tame + large @ large)
