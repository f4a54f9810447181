"""Whether a stream's rows come in random order, judged from sums over some of them.

Two tests are made: for a trend in ``y`` or in a column of ``y * x``, and for long runs of one
label. Neither is misled by heavy tails, as one factor of each product is bounded.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._core import Floats, Indices, add_row, extent, jit_sums, jitable_sums

_GOLDEN = (5**0.5 - 1) / 2
_PROBES = 1000  # a row is probed with a chance of this over its number
_SURE = 6.0  # standard errors

_COUNTS = np.dtype([(name, np.float64) for name in ("rows", "probes", "last", "repeats")])


class Order(NamedTuple):
    counts: NDArray[Any]
    """One record: the rows met and probed, the last probe's label, and how often one recurred."""
    trend: Floats
    """Sums of ``y * x`` and then ``y``: plain, times the probe's number, and squared."""

    @property
    def is_random(self) -> bool:
        count = self.counts["probes"][0]
        if count < _SURE**2:
            return True
        mean, moment, square = self.trend / count
        spread = np.sqrt(np.maximum(square - mean**2, 0)) + 1e-6 * np.sqrt(square)
        slope = np.abs(moment / count - mean * (count + 1) / (2 * count)) * np.sqrt(12)
        runs = (self.counts["repeats"][0] / count - (1 + mean[-1] ** 2) / 2) * 2
        error = _SURE / np.sqrt(count)
        return bool((slope <= error * spread).all() and runs <= error * spread[-1])


def new_order(width: int) -> Order:
    return Order(np.zeros(1, _COUNTS), np.zeros((3, width + 1)))


@jitable_sums
def draw(number: float) -> float:
    """A row's lot in (0, 1]. Those of any stretch of rows are spread evenly."""
    turns = number * _GOLDEN
    return np.floor(turns) + 1 - turns


@jit_sums
def watch(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    signed_weight: Floats,
    rows: Indices,
    records: NDArray[Any],
    trend: Floats,
) -> None:
    """Add some of these rows to the sums of an `Order`."""
    counts, plain, timed, squared = records[0], trend[0], trend[1], trend[2]
    width, first = len(plain) - 1, counts.rows + 1
    for position in range(len(rows)):
        if draw(first + position) * (first + position) > _PROBES:
            continue
        row, sign = extent(pointers, rows[position], width), np.sign(signed_weight[rows[position]])
        counts.probes += 1
        counts.repeats += sign == counts.last
        counts.last = sign
        add_row(values, columns, row, plain, sign, False)
        add_row(values, columns, row, timed, sign * counts.probes, False)
        add_row(values, columns, row, squared, 1.0, True)
        plain[width] += sign
        timed[width] += sign * counts.probes
        squared[width] += 1
    counts.rows += len(rows)
