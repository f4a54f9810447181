"""A bounded sample of each class, which stands for a stream in whatever order it came.

A row's priority is its weight over its lot. It is held while that passes its class's bar, and then
counts for the greater of its weight and the bar, so that sums over the sample are unbiased at
every plane. The bars rise whenever the reservoir is full.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bpoe._core import Floats, Indices, entry, extent, jit_sums
from svm._stream.memory import size_of
from svm._stream.objective import SignedRows
from svm._stream.order import draw

_FIRST_ROWS, _LEAST_GROWTH, _MOST_GROWTH = 16, 1.1, 8.0
_KEPT_SHARE = 0.35  # of the rows, for each class, when the bars rise
_LEAST_COVERED = 0.95  # of each class's weight, for a reservoir that began late


class Reservoir(NamedTuple):
    """Pairs of numbers are by class, negative first. The rows are in CSR form, with room."""

    held: Indices
    """One number: how many rows."""
    bars: Floats
    offered: Floats
    """The weight of the rows that were held or passed over."""
    drawn_weight: Floats
    """With the labels' signs."""
    lots: Floats
    drawn_values: Floats
    drawn_columns: NDArray[Any]
    drawn_pointers: NDArray[Any]

    @property
    def size(self) -> tuple[int, int]:
        """The number of rows held, and their bytes."""
        return size_of(int(self.held[0]), self.drawn_pointers)

    def covers(self, totals: Floats) -> bool:
        """Whether it was offered nearly all of a stream whose classes have these weights."""
        return bool((self.offered >= _LEAST_COVERED * totals - 1e-9 * totals.sum()).all())

    def sample(self, totals: Floats, width: int) -> SignedRows:
        """The rows, weighted so that each class has its total."""
        count = self.held[0]
        ends, signed = self.drawn_pointers[: count + 1], self.drawn_weight[:count]
        parts = self.drawn_values[: ends[-1]], self.drawn_columns[: ends[-1]], ends
        X, sides = sparse.csr_array(parts, shape=(count, width)), (signed > 0).astype(np.intp)
        weight = np.maximum(np.abs(signed), self.bars[sides])
        weight = weight / np.bincount(sides, weight)[sides] * totals[sides]
        return SignedRows.whole(X, np.copysign(weight, signed))

    def reweighed(self, factors: Floats) -> "Reservoir":
        """As if the two classes' weights had been multiplied. It shares the rows."""
        signed = self.drawn_weight * np.where(self.drawn_weight > 0, factors[1], factors[0])
        bars, offered = self.bars * factors, self.offered * factors
        return self._replace(bars=bars, offered=offered, drawn_weight=signed)

    def with_room(self, width: int, most_rows: int, most_bytes: float) -> "Reservoir":
        """A full reservoir made larger, or else thinned."""
        count, size = self.size
        signed, lots = self.drawn_weight[:count], self.lots[:count]
        entries = self.drawn_pointers[count]
        factor = min(most_bytes / size, most_rows / count, _MOST_GROWTH)
        if factor >= _LEAST_GROWTH:
            new = new_reservoir(width, int(factor * count) + 1, int(factor * entries))
            for array, old in zip(new, self, strict=True):
                array[: len(old)] = old[: len(array)]
            return new
        sides = (signed > 0).astype(np.intp)
        priority, share = np.abs(signed) / lots, int(_KEPT_SHARE * count)
        for side in range(2):
            if len(own := priority[sides == side]) > share:
                self.bars[side] = np.partition(own, -share - 1)[-share - 1]
        _keep(np.flatnonzero(priority > self.bars[sides]), self)
        return self


def new_reservoir(width: int, rows: int = _FIRST_ROWS, entries: int = 0) -> Reservoir:
    """An empty one that takes every row. It has one dense row of room beyond `entries`."""
    return Reservoir(
        np.zeros(1, np.intp),
        np.zeros(2),
        np.zeros(2),
        np.zeros(rows),
        np.zeros(rows),
        np.zeros(entries + width),
        np.zeros(entries + width, np.int32),
        np.zeros(rows + 1, np.int32),
    )


@jit_sums
def offer(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    signed_weight: Floats,
    rows: Indices,
    first: float,
    width: int,
    held: Indices,
    bars: Floats,
    offered: Floats,
    weights: Floats,
    lots: Floats,
    held_values: Floats,
    held_columns: NDArray[Any],
    ends: NDArray[Any],
) -> int:
    """Hold or pass over rows, numbered from `first`, until one does not fit. Return how many.

    The last arguments are a `Reservoir`'s arrays, which are quicker to pass than their tuple.
    """
    for position in range(len(rows)):
        signed, lot = signed_weight[rows[position]], draw(first + position)
        side = int(signed > 0)
        if abs(signed) > bars[side] * lot:
            count, row = held[0], extent(pointers, rows[position], width)
            if count == len(lots) or ends[count] + width > len(held_values):
                return position
            end = np.uint64(ends[count])
            for k in range(row[1]):
                j, x = entry(values, columns, row, k)
                held_values[end], held_columns[end] = x, j
                end += np.uint64(x != 0)
            held[0], ends[count + 1], weights[count], lots[count] = count + 1, end, signed, lot
        offered[side] += abs(signed)
    return len(rows)


@jit_sums
def _keep(rows: Indices, reservoir: Reservoir) -> None:
    """Move these rows, whose numbers rise, to the front, and forget the others."""
    held, _, _, weights, lots, values, columns, ends = reservoir
    end = np.uint64(0)
    for place, i in enumerate(rows):
        for k in range(np.uint64(ends[i]), np.uint64(ends[i + 1])):
            values[end], columns[end] = values[k], columns[k]
            end += np.uint64(1)
        weights[place], lots[place], ends[place + 1] = weights[i], lots[i], end
    held[0] = len(rows)
