"""A store of the distinct rows near the kink, with a summary of the others.

A row's offset is its residual under a guiding plane, over the root of its leverage: a row with a
rare column crosses the kink easily. A row whose offset is outside the band is not kept. With no
hinge it is dropped, and with one it is folded into its class's sum. So the memory's objective is
the stream's at every plane that leaves those rows on their side of the kink, and less at any other.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bpoe._core import (
    Extent,
    Floats,
    Indices,
    Matrix,
    add_row,
    entry,
    extent,
    fetch_ahead,
    jit_sums,
    jitable_sums,
    storage,
)
from svm._stream.objective import SignedRows

_ENTRY_BYTES, _ROW_BYTES, _SLOTS_PER_ROW = 12, 32, 3
_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_KEPT_SHARE = 0.7  # of the rows, when the band narrows

_LEDGER = np.dtype(
    [
        ("count", np.int64),  # of the rows kept
        ("level", np.float64),  # 1 + C * norm(w), for the guide
        ("band", np.float64),
        ("weight", np.float64),  # of all the rows that were sifted
        ("typical", np.float64),  # the weighted mean of their weights
    ]
)


class Memory(NamedTuple):
    """The kept rows are in CSR form however they arrived, in arrays that have room for more."""

    ledger: NDArray[Any]
    """One record of type `_LEDGER`."""
    guide: Floats
    """w and then b."""
    metric: Floats
    """A row's leverage is the product of this with its squares, and then with 1 for b."""
    folded: Floats
    """For each class, negative first, the weighted sum of its folded rows and then their weight."""
    values: Floats
    columns: NDArray[Any]
    pointers: NDArray[Any]
    signed_weight: Floats
    """Summed over a row's arrivals."""
    marks: NDArray[np.uint64]
    """A hash of each row and its label. Rows with the same mark are taken to be equal."""
    slots: NDArray[np.int32]
    """A hash table of the rows' numbers, counted from 1."""

    @property
    def size(self) -> tuple[int, int]:
        """The number of rows kept, and their bytes."""
        return size_of(int(self.ledger["count"][0]), self.pointers)

    @property
    def is_whole(self) -> bool:
        """Whether it has kept every row."""
        return bool(self.ledger["band"][0] == np.inf)

    def kept(self) -> tuple[Matrix, Floats]:
        """The kept rows, and their signed weights."""
        count, _ = self.size
        end, shape = self.pointers[count], (count, len(self.guide) - 1)
        parts = self.values[:end], self.columns[:end], self.pointers[: count + 1]
        return sparse.csr_array(parts, shape=shape), self.signed_weight[:count]

    def summary(self) -> SignedRows:
        """The kept rows, and then the mean folded row of each class that has one."""
        (X, signed), weight, ledger = self.kept(), self.folded[:, -1], self.ledger[0]
        if (present := weight > 0).any():
            means = sparse.csr_array(self.folded[present, :-1] / weight[present, None])
            X = sparse.vstack([X, means], format="csr")
            signed = np.append(signed, (weight * [-1, 1])[present])
        return SignedRows(X, signed, float(ledger["weight"]), float(ledger["typical"]))


def size_of(count: int, pointers: NDArray[Any]) -> tuple[int, int]:
    """A number of rows in CSR form, and their bytes."""
    return count, _ROW_BYTES * count + _ENTRY_BYTES * int(pointers[count])


def new_memory(width: int, rows: int, entries: int) -> Memory:
    """An empty memory that keeps every row. It has one dense row of room beyond `entries`."""
    return Memory(
        np.array([(0, 1.0, np.inf, 0.0, 0.0)], _LEDGER),
        np.zeros(width + 1),
        np.ones(width + 1),
        np.zeros((2, width + 1)),
        np.zeros(entries + width),
        np.zeros(entries + width, np.int32),
        np.zeros(rows + 1, np.int32),
        np.zeros(rows),
        np.zeros(rows, np.uint64),
        np.zeros(_SLOTS_PER_ROW * rows, np.int32),
    )


def resized(memory: Memory, factor: float) -> Memory | None:
    """The kept rows sifted again, into `factor` times their room; None if they do not fit."""
    X, signed = memory.kept()
    new = new_memory(X.shape[1], int(factor * len(signed)) + 1, int(factor * X.nnz))
    new.ledger[:], new.folded[:] = memory.ledger, memory.folded
    new.guide[:], new.metric[:] = memory.guide, memory.metric
    new.ledger["count"] = 0
    done = sift(*storage(X), signed, np.arange(len(signed)), new)
    for name in ("weight", "typical"):  # these rows were counted when they arrived
        new.ledger[name] = memory.ledger[name]
    return new if done == len(signed) else None


def reweighed(memory: Memory, before: Floats, after: Floats, shares: Floats) -> Memory:
    """With new weights, as if the two classes had been multiplied by `after` and not `before`.

    `shares` are the classes' parts of the weight until now.
    """
    factors, ledger = after / before, memory.ledger.copy()
    ledger["weight"] *= shares @ factors
    ledger["typical"] *= (shares * factors) @ after / (shares @ factors) / (shares @ before)
    signed = memory.signed_weight * np.where(memory.signed_weight > 0, factors[1], factors[0])
    folded = memory.folded * factors[:, None]
    return memory._replace(ledger=ledger, folded=folded, signed_weight=signed)


def narrow(memory: Memory, guide: Floats, level: float, metric: Floats) -> None:
    """Set a band about a new guide. `resized` then leaves out the rows beyond it."""
    memory.guide[:], memory.ledger["level"], memory.metric[:] = guide, level, metric
    memory.metric[:-1][metric[:-1] == 0] = metric[:-1].max()  # columns not met yet
    distance = np.abs(offsets(memory))
    place = int(_KEPT_SHARE * len(distance))
    memory.ledger["band"] = np.partition(distance, place)[place] * (1 - 1e-9)  # its ties go too


@jit_sums
def sift(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    signed_weight: Floats,
    order: Indices,
    memory: Memory,
) -> int:
    """Keep, fold or drop the rows in `order`, until one does not fit. Return how many were done."""
    # The arrays are taken out first: a tuple of them is slow to pass to a function for each row.
    ledgers, guide, metric, folded, kept_values, kept_columns, ends, weights, marks, slots = memory
    ledger, width, negative, positive = ledgers[0], len(guide) - 1, folded[0], folded[1]
    for position in range(len(order)):
        fetch_ahead(values, columns, pointers, width, signed_weight, order, position)
        row, signed = extent(pointers, order[position], width), signed_weight[order[position]]
        offset = _offset(values, columns, row, signed, ledger.level, guide, metric)
        if offset > ledger.band:
            _fold(values, columns, row, signed, negative, positive)
        elif offset >= -ledger.band:
            count = ledger.count
            if count == len(marks) or ends[count] + width > len(kept_values):
                return position
            end, marks[count] = _copy(values, columns, row, kept_values, kept_columns, ends[count])
            marks[count] += np.uint64(signed > 0)
            slot = _slot(slots, marks, marks[count])
            if not slots[slot]:
                ledger.count = slots[slot] = count + 1
                ends[count + 1] = end
            weights[slots[slot] - 1] += signed
        ledger.weight += abs(signed)
        share = min(abs(signed) / ledger.weight, 1.0)  # min bars a reordering that could underflow
        ledger.typical += share * (abs(signed) - ledger.typical)
    return len(order)


@jit_sums
def offsets(memory: Memory) -> Floats:
    """Those of the kept rows."""
    ledgers, guide, metric, _, values, columns, pointers, signed_weight, _, _ = memory
    result, level = np.empty(ledgers[0].count), ledgers[0].level
    for i in range(len(result)):
        row = extent(pointers, i, 0)
        result[i] = _offset(values, columns, row, signed_weight[i], level, guide, metric)
    return result


@jitable_sums
def _offset(
    values: Floats,
    columns: Indices | None,
    row: Extent,
    signed: float,
    level: float,
    guide: Floats,
    metric: Floats,
) -> float:
    score, leverage = guide[-1], metric[-1] + 1e-300
    for k in range(row[1]):
        j, x = entry(values, columns, row, k)
        score += x * guide[j]
        leverage += x * x * metric[j]
    return (level - np.sign(signed) * score) / np.sqrt(leverage)


@jitable_sums
def _fold(
    values: Floats,
    columns: Indices | None,
    row: Extent,
    signed: float,
    negative: Floats,
    positive: Floats,
) -> None:
    sums = positive if signed > 0 else negative
    add_row(values, columns, row, sums, abs(signed), False)
    sums[-1] += abs(signed)


@jitable_sums
def _copy(
    values: Floats,
    columns: Indices | None,
    row: Extent,
    kept_values: Floats,
    kept_columns: NDArray[np.int32],
    start: Any,
) -> tuple[np.uint64, np.uint64]:
    """Write a row's non-zeros from `start` on. Return where they end, and their hash."""
    end, mark = np.uint64(start), np.uint64(0)
    for k in range(row[1]):
        j, x = entry(values, columns, row, k)
        if x != 0:
            kept_values[end], kept_columns[end] = x, j
            bits = np.float64(x).view(np.uint64) + j * _OTHER_ODD
            bits = (bits ^ (bits >> _HALF)) * _ODD
            mark += bits ^ (bits >> _HALF)
            end += np.uint64(1)
    return end, mark


@jitable_sums
def _slot(slots: NDArray[np.int32], marks: NDArray[np.uint64], mark: np.uint64) -> np.int64:
    """The slot of the row with this mark, or else the free one that it would take."""
    slot = np.int64(((mark * _ODD) >> _HALF) * np.uint64(len(slots)) >> _HALF)
    while slots[slot] and marks[slots[slot] - 1] != mark:
        slot = (slot + 1) % len(slots)
    return slot
