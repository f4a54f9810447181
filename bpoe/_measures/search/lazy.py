"""The searches on dask collections: the usual passes, with each chunk as one of dask's tasks."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import isnan
from operator import or_
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from bpoe._core.types import Numbers
from bpoe._inputs.axes import axes_of
from bpoe._inputs.frames import is_lazy_table
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.lazy import read_lazy
from bpoe._inputs.numbers import as_numbers, for_loop
from bpoe._inputs.samples import Samples, in_units, read_samples, weight_scale
from bpoe._measures.goals import Found, check_status
from bpoe._measures.search.chunks import Bracket, Filtered, Points, draw, merge, pool
from bpoe._measures.search.memory import run_pass, search_as_given
from bpoe._measures.search.passes import search_by_passes, share_of_budget, subsample_limit
from bpoe._measures.search.scaling import Sizes, search_samples, times_power

T = TypeVar("T")

FAN_IN = 16  # results merged by one task
CHECKED = 1024  # points in each chunk of an array that are compared between passes
WIDTH = 10.0  # of the widest bracket: a pass costs more here, so more is copied to avoid one

Block = tuple[Any, Any]  # a chunk of losses and its weights, both delayed


class Drawn(NamedTuple):
    """What the first pass finds."""

    subsamples: list[Points]
    shape: tuple[int, ...]  # of the array of samples
    length: int
    lightest: float
    heaviest: Numbers  # weight in each sample


def measure_lazily(
    losses: Any, goals: Goals, sample_weight: Any, axis: int | None, nan_policy: str
) -> list[Any]:
    """The measures of dask collections. Only the results and thin subsamples reach the caller."""
    samples = read_lazy(losses, sample_weight, axis, nan_policy)
    reader = Reader(nan_policy, axis is None, is_lazy_table(losses))
    answers, status = search_samples(reader.search, samples, goals, _sizes, _scaled)
    check_status(status, samples, axes_of(losses), axis)
    return results_of(goals, answers, samples.labels, axis)


def _sizes(array: Any) -> Sizes:
    of_chunk = dask.delayed(lambda chunk: Sizes.of(as_numbers(chunk, "losses")))
    return Sizes.joined([*dask.compute(*map(of_chunk, array.to_delayed().flat))])


def _scaled(values: Any, exponent: int) -> Any:
    return values.map_blocks(
        lambda chunk: times_power(as_numbers(chunk, "losses"), exponent), dtype=float
    )


class Reader(NamedTuple):
    """How each chunk of one call is read."""

    nan_policy: str
    flatten: bool
    is_unordered: bool  # a dataframe's rows may come in another order in each pass
    weight_unit: Numbers | None = None  # what extreme weights are divided by

    def search(self, samples: Samples, goals: Goals) -> Found:
        """Answer every goal for each sample."""
        goals.check_room(*() if self.flatten else samples.values.shape[:-1])
        grid = self._grid(samples)
        if grid.shape[-1] == 1:
            whole = dask.delayed(partial(self._search_whole, goals))
            found = dask.compute(*(whole(*block) for block in grid.flat))
        else:
            length = samples.values.size if self.flatten else samples.values.shape[-1]
            rows = grid.reshape(-1, grid.shape[-1])
            found = [self._search_by_passes(list(row), length, goals) for row in rows]
        parts = np.fromiter((answers for answers, _ in found), object).reshape(*grid.shape[:-1], 1)
        return np.block(parts.tolist()), reduce(or_, (status for _, status in found))

    def _grid(self, samples: Samples) -> Numbers:
        """An array of blocks. Those along its last axis hold the same samples."""
        arrays = dask.optimize(*(array for array in samples[:2] if array is not None))
        values, *weights = (array.to_delayed(optimize_graph=False) for array in arrays)
        masses = (
            np.broadcast_to(weights[0], values.shape) if weights else np.full(values.shape, None)
        )
        grid = np.fromiter(zip(values.flat, masses.flat, strict=True), object)
        return grid if self.flatten else grid.reshape(values.shape)

    def _read(self, values: Any, weights: Any) -> Samples:
        values = as_numbers(values, "losses")
        if weights is not None:
            weights = as_numbers(weights, "sample_weight")
            if weights.shape not in (values.shape, None if self.flatten else values.shape[-1:]):
                raise ValueError(
                    f"sample_weight must be chunked as losses is, got {weights.shape} beside "
                    f"{values.shape}; call compute_chunk_sizes() on both"
                )
            weights = np.broadcast_to(weights, values.shape)
        if self.flatten:
            values, weights = values.ravel(), None if weights is None else weights.ravel()
        return Samples(values, in_units(weights, self.weight_unit), self.nan_policy)

    def _search_whole(self, goals: Goals, values: Any, weights: Any) -> Found:
        samples = read_samples(*self._read(values, weights)[:2], -1, self.nan_policy)
        return search_as_given(samples, goals)

    def _search_by_passes(self, blocks: list[Block], length: float, goals: Goals) -> Found:
        drawn, checksum = self._reduce(blocks, partial(_draw, length, len(blocks)), _merge_draws)
        if drawn.length == 0:
            raise ValueError("losses is empty: it needs a value")
        if (scale := weight_scale(drawn.lightest, drawn.heaviest)) is not None:
            return self._replace(weight_unit=scale)._search_by_passes(blocks, length, goals)

        def run(brackets: Sequence[Bracket], limit: int) -> Filtered:
            one_pass = partial(run_pass, brackets=brackets, limit=limit, threaded=False)
            filtered, again = self._reduce(blocks, one_pass, partial(merge, limit=limit))
            if again != checksum:
                raise ValueError(
                    "losses or sample_weight changed between two passes, so no answer would be "
                    "exact; seed whatever is random in them, or call persist() first"
                )
            return filtered

        omit_nan = self.nan_policy == "omit"
        return search_by_passes(run, drawn.subsamples, drawn.shape, goals, omit_nan, WIDTH)

    def _reduce(
        self, blocks: list[Block], each: Callable[[Samples], T], join: Callable[[list[T]], T]
    ) -> tuple[T, int]:
        """One pass: `each` of every chunk, joined in a fixed tree, and a checksum of the data."""
        # One layer written out: a delayed call for each chunk would merge graphs in quadratic time.
        name, leaf = f"bpoe-pass-{uuid4().hex}", partial(self._leaf, each)
        tasks: list[Any] = [(leaf, x.key, None if w is None else w.key) for x, w in blocks]
        level = range(len(tasks))
        while len(level) > 1:
            keys = [(name, number) for number in level]
            groups = (keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN))
            tasks += [(partial(_node, join), *group) for group in groups]
            level = range(level.stop, len(tasks))
        layer: dict[Any, Any] = {(name, number): task for number, task in enumerate(tasks)}
        sources = [part for part in blocks[0] if part is not None]
        graph = HighLevelGraph.from_collections(name, layer, sources)
        return Delayed((name, level[0]), graph, layer=name).compute()

    def _leaf(self, each: Callable[[Samples], T], values: Any, weights: Any) -> tuple[T, int]:
        chunk = self._read(values, weights)
        step = 1 if self.is_unordered else chunk.values.shape[-1] // CHECKED | 1
        checked = (array[..., ::step] for array in chunk[:2] if array is not None)
        return each(chunk), sum(int(for_loop(a).view(np.uint64).sum()) for a in checked)


def _node(join: Callable[[list[T]], T], *parts: tuple[T, int]) -> tuple[T, int]:
    return join([result for result, _ in parts]), sum(checksum for _, checksum in parts) % 2**64


def _draw(length: float, blocks: int, chunk: Samples) -> Drawn:
    (values, weights), shape = chunk[:2], chunk.values.shape[:-1]
    length = values.shape[-1] * blocks if isnan(length) else length
    subsamples = draw(values, weights, length, subsample_limit(shape))
    weights = np.ones(1) if weights is None else weights
    heaviest = weights.max(axis=-1, keepdims=True, initial=0)
    return Drawn(subsamples, shape, values.shape[-1], float(weights.min(initial=0)), heaviest)


def _merge_draws(parts: list[Drawn]) -> Drawn:
    subsamples, shapes, lengths, lightest, heaviest = zip(*parts, strict=True)
    limit = share_of_budget(len(subsamples[0]))
    pooled = [pool(points, limit) for points in zip(*subsamples, strict=True)]
    return Drawn(pooled, shapes[0], sum(lengths), np.min(lightest), np.max(heaviest, axis=0))
