"""Compiled operations on one row.

A matrix arrives as ``(values, columns, pointers)``. The last two are None if it is dense, and numba
prunes the branches on them.
"""

from typing import Any

import numpy as np

from bpoe._core.compiling import jitable_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.intrinsics import prefetch
from bpoe._core.types import Floats, Indices

_LOOK_AHEAD = 8  # rows
_CACHE_LINE = 8  # values

Extent = tuple[np.uint64, np.uint64]
"""Where a row starts among the stored values, and how many it has."""


@jitable_sums
def extent(pointers: Indices | None, i: Any, width: int) -> Extent:
    """Where row `i` starts among the stored values, and how many it has."""
    if pointers is None:
        return np.uint64(i) * np.uint64(width), np.uint64(width)
    first = pointers[np.uint64(i)]
    return np.uint64(first), np.uint64(pointers[np.uint64(i) + np.uint64(1)] - first)


@jitable_sums
def fetch_ahead(
    values: Floats,
    columns: Indices | None,
    pointers: Indices | None,
    width: int,
    signed_weight: Floats,
    order: Indices,
    position: int,
) -> None:
    """Start loading a coming row into the cache. Shuffled rows otherwise wait on memory."""
    coming = order[min(position + _LOOK_AHEAD, len(order) - 1)]
    prefetch(signed_weight, coming)
    first, count = extent(pointers, coming, width)
    stop = np.int64(first + count) + _CACHE_LINE - 1  # a row need not start where a line does
    for place in range(np.int64(first), stop, _CACHE_LINE):
        prefetch(values, place)
        if columns is not None:
            prefetch(columns, place)


@jitable_sums
def entry(values: Floats, columns: Indices | None, row: Extent, k: Any) -> tuple[Any, float]:
    """The column and the value of a row's k-th stored entry."""
    return k if columns is None else np.uint64(columns[row[0] + k]), values[row[0] + k]


@jitable_sums
def row_dot(
    values: Floats, columns: Indices | None, row: Extent, v: Floats, squared: bool
) -> float:
    """The product of `v` with a row, or with its squares."""
    total = 0.0
    for k in range(row[1]):
        j, x = entry(values, columns, row, k)
        total += (x * x if squared else x) * v[j]
    return total


@jitable_sums
def add_row(
    values: Floats, columns: Indices | None, row: Extent, v: Floats, factor: float, squared: bool
) -> None:
    """Add to `v` a multiple of a row, or of its squares."""
    for k in range(row[1]):
        j, x = entry(values, columns, row, k)
        v[j] += factor * (x * x if squared else x)


def _entries(values: Floats, columns: Indices | None, row: Extent, squared: bool) -> Any:
    """`entry` for a whole row at once. Interpreted solves spend most of their time on rows."""
    span = slice(row[0], row[0] + row[1])
    stored = values[span] ** 2 if squared else values[span]
    return slice(len(stored)) if columns is None else columns[span], stored


@stands_in_for(row_dot)
def _plain_dot(values: Floats, columns: Any, row: Extent, v: Floats, squared: bool) -> Any:
    j, x = _entries(values, columns, row, squared)
    return x.dot(v[j])


@stands_in_for(add_row)
def _plain_add(
    values: Floats, columns: Any, row: Extent, v: Floats, by: float, squared: bool
) -> None:
    j, x = _entries(values, columns, row, squared)
    v[j] += by * x


stands_in_for(fetch_ahead)(lambda *_: None)
