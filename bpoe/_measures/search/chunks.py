"""What one chunk of long samples adds to a pass, and how chunks merge.

A chunk holds a stretch of every sample, along its last axis. Threads and dask run the same code.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.cuts import TOP, Breakpoint, step_down
from bpoe._core.sums import column_sums
from bpoe._core.types import Floats, Numbers
from bpoe._inputs.numbers import are_interleaved, flat, for_loop
from bpoe._measures.loops.brackets import (
    EXCESS_HIGH,
    NAN_MASS,
    OVER_HIGH,
    SUMS,
    TOTAL,
    filter_bracket,
)
from bpoe._measures.loops.cumulative import cumulative_sums
from bpoe._measures.loops.wide import Moments, joined, moments_from
from bpoe._measures.search.sorting import sorted_samples

NEIGHBOURS = 8  # doubles in a cache line


class Bracket(NamedTuple):
    """Two values in one sample. When they are equal, a pass only sums."""

    sample: tuple[int, ...]
    low: float
    high: float
    is_wide: bool = False  # the pass takes only the `Moments` from that value up


class Points(NamedTuple):
    """One in `stride` of some points. Strides are powers of two."""

    values: Floats
    weights: Any  # Floats, or None when they are equal
    stride: int

    def take(self, index: slice | Numbers) -> "Points":
        """Some of the points."""
        weights = None if self.weights is None else self.weights[index]
        return Points(self.values[index], weights, self.stride)

    def sorted(self) -> "Points":
        """The points in ascending order, with explicit weights."""
        if self.weights is None:
            return Points(np.sort(self.values), np.ones(len(self.values)), self.stride)
        return self.take(np.argsort(self.values))


class Filtered(NamedTuple):
    """For each bracket, a row of sums and the points inside; for each wide one, its moments."""

    sums: Floats
    inside: list[Points]
    moments: dict[Bracket, Moments]


def pool(parts: Sequence[Points], limit: int) -> Points:
    """Join points at a common stride, which is doubled until about `limit` are left at most."""
    stride = max(part.stride for part in parts)
    count = sum(len(part.values) * part.stride for part in parts)
    while count > limit * stride:
        stride *= 2
    if any(part.stride < stride for part in parts):
        parts = [part.take(slice(None, None, stride // part.stride)) for part in parts]
    weights = [part.weights for part in parts if part.weights is not None]
    values = np.concatenate([part.values for part in parts])
    return Points(values, np.concatenate(weights) if weights else None, stride)


def draw(values: Numbers, weights: Numbers | None, length: float, limit: int) -> list[Points]:
    """About ``length ** (2 / 3) / 2`` points in all of each sample that has `length` in all.

    One is drawn at random from every stretch, so neither order nor a period in the data misleads.
    """
    stride = 2 ** int(np.ceil(np.log2(max(1.5 * length ** (1 / 3), length / limit, 1))))
    positions = np.arange(0, values.shape[-1], stride)
    positions += np.random.default_rng(0).integers(stride, size=len(positions))
    positions = positions[: positions.searchsorted(values.shape[-1])]
    drawn = []
    for sample in np.ndindex(values.shape[:-1]):
        masses = None if weights is None else _floats(weights[sample][positions])
        points = Points(_floats(values[sample][positions]), masses, stride)
        usable = ~np.isnan(points.values) & (masses is None or masses > 0)
        drawn.append(points if usable.all() else points.take(usable))
    return drawn


def filter_chunk(
    values: Numbers, weights: Numbers | None, brackets: Sequence[Bracket], limit: int, sort: bool
) -> Filtered:
    """Pass over one chunk. `brackets` are in the order of their samples; if many, `sort` pays."""
    sums, inside, moments = np.zeros((len(brackets), SUMS)), list[Points](), {}
    line_of = _line_reader(values)
    for sample, own in groupby(brackets, attrgetter("sample")):
        line = line_of(sample)
        masses = None if weights is None else for_loop(weights[sample])
        run = _sorted_filter(line, masses) if sort else partial(filter_bracket, line, masses)
        for bracket in own:
            if bracket.is_wide:
                moments[bracket] = moments_from(line, masses, 0, len(line), bracket.low)
                inside.append(Points(np.empty(0), None, 1))
                continue
            kept, kept_weights, size = run(bracket.low, bracket.high, sums[len(inside)])
            inside.append(pool([Points(kept, kept_weights, 1).take(slice(size))], limit))
    return Filtered(sums, inside, moments)


def _line_reader(values: Numbers) -> Callable[[tuple[int, ...]], Numbers]:
    """Gives one sample's stretch to loops. Columns that share cache lines are copied together."""
    if not are_interleaved(values):
        return lambda sample: for_loop(values[sample], _loop_dtype(values[sample]))

    @lru_cache(1)
    def neighbours(first: int) -> Numbers:
        columns = values[first : first + NEIGHBOURS]
        return flat(columns, columns.dtype).reshape(columns.shape)

    return lambda sample: neighbours(sample[0] - sample[0] % NEIGHBOURS)[sample[0] % NEIGHBOURS]


def _sorted_filter(values: Numbers, weights: Numbers | None) -> Callable[..., Any]:
    """A `filter_bracket` that reads only its bracket's stretch of the sorted points."""
    values, weights = sorted_samples(values, weights)
    values, weights = for_loop(values), None if weights is None else for_loop(weights)
    cumulative, saw_nan = cumulative_sums(values, weights)
    size, ascending = len(cumulative), np.ascontiguousarray(cumulative[::-1, 0])

    def run(low: float, high: float, sums: Floats) -> Any:
        stretch = slice(values.searchsorted(low), values.searchsorted(high, "right"))
        found = filter_bracket(
            values[stretch], None if weights is None else weights[stretch], low, high, sums
        )
        higher = size - ascending.searchsorted(high, "right")
        over = step_down(
            Breakpoint(*cumulative[higher - 1].tolist()) if higher else TOP, high, 0.0, 0.0
        )
        sums[OVER_HIGH], sums[EXCESS_HIGH] = over.mass, over.excess
        sums[TOTAL], sums[NAN_MASS] = cumulative[size - 1, 1] if size else 0.0, saw_nan
        return found

    return run


def merge(parts: Sequence[Filtered], limit: int) -> Filtered:
    """The pass over several chunks."""
    sums = column_sums(np.array([part.sums.ravel() for part in parts])).reshape(-1, SUMS)
    by_bracket = zip(*(part.inside for part in parts), strict=True)
    moments = {key: reduce(joined, (p.moments[key] for p in parts)) for key in parts[0].moments}
    return Filtered(sums, [pool(points, limit) for points in by_bracket], moments)


def _floats(array: Numbers) -> Floats:
    return np.ascontiguousarray(array, np.float64)


def _loop_dtype(array: Numbers) -> type:
    return np.float32 if array.dtype == np.float32 else np.float64
