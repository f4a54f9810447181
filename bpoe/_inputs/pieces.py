"""Long columns that a frame holds in separate buffers, read in place as if they were one array."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from bpoe._core.types import Numbers
from bpoe._inputs.frames import chunks_of, columns_of, is_frame, library_of
from bpoe._inputs.numbers import column_numbers, series_numbers

TALL = 2**15  # rows; shorter columns are quicker to join than to take one by one


class Column:
    """Consecutive chunks of one sample. It supports only the indexing that the searches use."""

    ndim = 1

    def __init__(self, chunks: Sequence[Numbers]) -> None:
        self.chunks, self.dtype = chunks, chunks[0].dtype
        self.starts = list(accumulate(map(len, chunks), initial=0))
        self.size = self.starts[-1]
        self.shape = (self.size,)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.concatenate(self.chunks, dtype=dtype)

    def __getitem__(self, index: Any) -> Any:
        """By ascending positions, or by a slice with a step of 1."""
        if isinstance(index, tuple):
            return self[index[-1]] if index else self
        if isinstance(index, slice):
            return self._between(*index.indices(self.size)[:2])
        ends = pairwise(index.searchsorted(self.starts).tolist())
        places = zip(self.chunks, self.starts, ends, strict=False)
        return np.concatenate([chunk[index[a:b] - start] for chunk, start, (a, b) in places])

    def _between(self, start: int, stop: int) -> Any:
        overlap = range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, stop))
        ends = [(k, max(start - self.starts[k], 0), stop - self.starts[k]) for k in overlap]
        return joined([self.chunks[k][first:last] for k, first, last in ends])


class Columns:
    """Samples of one length, as the rows of a table, with the indexing that the searches use."""

    ndim = 2

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns, self.shape = columns, (len(columns), columns[0].size)
        self.size = self.shape[0] * self.shape[1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(self.columns, dtype)

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        """By ``(sample,)``, ``(slice of samples,)`` or ``(..., slice of positions)``."""
        if len(index) == 2:
            return Columns([column[index[1]] for column in self.columns])
        chosen = self.columns[index[0]] if index else self.columns
        if not isinstance(chosen, list):
            return chosen
        return np.asarray(chosen[0])[None] if len(chosen) == 1 else np.array(chosen)


def is_short_series(losses: Any) -> bool:
    """Whether this is a series that is quicker to join than to read `in_place`."""
    return library_of(losses) is not None and len(shape := losses.shape) == 1 and shape[0] < TALL


def in_place(losses: Any) -> Any:
    """The samples in a tall series or in a tall frame's columns; None for anything else."""
    if library_of(losses) is None or len(losses) < TALL or 0 in losses.shape:
        return None
    if is_frame(losses):
        return Columns([_column(column_numbers, *named) for named in columns_of(losses)])
    return _column(series_numbers, losses.name, losses)


def stretches(values: Any, most: int) -> list[slice]:
    """Slices of the last axis with `most` points at most, which straddle no long chunks."""
    length = values.shape[-1]
    first = values.columns[0] if isinstance(values, Columns) else values
    has_long_chunks = isinstance(first, Column) and len(first.chunks) * most <= 4 * length
    edges = first.starts if has_long_chunks else [0, max(length, 1)]
    return [
        slice(start, min(start + most, stop))
        for begin, stop in pairwise(edges)
        for start in range(begin, stop, most)
    ]


def _column(read: Callable[..., Numbers], label: Any, series: Any) -> Any:
    return joined([read(label, chunk, "losses") for chunk in chunks_of(series)])


def joined(chunks: list[Numbers]) -> Any:
    """Consecutive chunks as one column, without a copy."""
    return chunks[0] if len(chunks) == 1 else Column(chunks)
