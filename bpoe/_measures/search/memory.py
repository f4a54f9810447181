"""Choosing how to find the cuts of samples in memory, and sharing that work among threads."""

from collections.abc import Sequence
from functools import partial, reduce
from math import prod
from operator import or_
from typing import Any

import numpy as np

from bpoe._core.cuts import POE, SAW_UNDERFLOW, SAW_VALUE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Integers, Numbers
from bpoe._inputs.goals import Goals
from bpoe._inputs.numbers import are_interleaved, flat, for_loop
from bpoe._inputs.pieces import stretches
from bpoe._inputs.samples import Samples
from bpoe._measures.goals import Found
from bpoe._measures.loops.cumulative import search_sorted_runs
from bpoe._measures.loops.select import longest_run, select_runs
from bpoe._measures.search.chunks import (
    NEIGHBOURS,
    Bracket,
    Filtered,
    Points,
    draw,
    filter_chunk,
    merge,
)
from bpoe._measures.search.passes import search_by_passes, subsample_limit
from bpoe._measures.search.scaling import search_samples
from bpoe._measures.search.sorting import sorted_samples

CHUNK = 2**18  # points in one thread's task
SHORT = 2  # chunks; a longer sample is searched by passes
WAVE = 64  # chunks between merges, which bounds the memory of a pass
MOST_FILTERED = 24  # targets, beyond which a sort is quicker than a pass for each
MOST_SORTED = 2**26  # points in a sample; a sort needs four times their memory


def search(samples: Samples, goals: Goals) -> Found:
    """Answer every goal for each sample."""
    return search_samples(search_as_given, samples, goals)


def search_plain(losses: Any, goals: Goals) -> Floats | None:
    """The commonest calls, on one short sample or a small table, without the general checks.

    Returns None if anything about the call or the losses is less than plain.
    """
    if type(losses) is not np.ndarray or losses.dtype.kind not in "fiub":
        return None
    is_table = losses.ndim == 2 and losses.size <= CHUNK and not goals.shape
    if not (is_table or losses.ndim == 1) or not 0 < losses.size <= SHORT * CHUNK:
        return None
    answers, status = _search_whole(losses.T, None, goals, False, pays_to_sort(goals, len(losses)))
    return answers if status & ~SAW_UNDERFLOW == SAW_VALUE else None


def pays_to_sort(goals: Goals, length: int) -> bool:
    """Whether sorting a short sample is quicker than selecting each target's cut."""
    return len(goals.targets) > goals.width * max(length.bit_length() - 5, 2)


def search_as_given(samples: Samples, goals: Goals) -> Found:
    """Like `search`, but a sum that leaves the range of a float only shows in the status."""
    length, targets = samples.values.shape[-1], prod(goals.shape)
    if length <= SHORT * CHUNK and samples.values.ndim == 1:
        return _search_whole(*samples[:2], goals, samples.omit_nan, pays_to_sort(goals, length))
    goals.check_room(*samples.values.shape[:-1])
    if length <= (CHUNK if are_interleaved(samples.values) else SHORT * CHUNK):
        return _search_panels(samples, goals, pays_to_sort(goals, length))
    if targets > MOST_FILTERED and length <= MOST_SORTED and not samples.on_disk:
        return _search_panels(samples, goals, True)
    shape = samples.values.shape[:-1]
    if goals.measures[:1].tolist() == [POE]:  # a count needs no bracket
        subsamples = [Points(np.empty(0), None, 1)] * prod(shape)
    else:
        subsamples = draw(samples.values, samples.weights, length, subsample_limit(shape))
    return search_by_passes(partial(run_pass, samples), subsamples, shape, goals, samples.omit_nan)


def run_pass(
    samples: Samples, brackets: Sequence[Bracket], limit: int, threaded: bool = True
) -> Filtered:
    """One pass over samples in memory. The chunks are fixed, so threads change no sum."""
    is_crowded = len(brackets) > MOST_FILTERED * prod(samples.values.shape[:-1])
    size = 8 * CHUNK if is_crowded else CHUNK  # a chunk has a fixed cost for each bracket
    if are_interleaved(samples.values):  # whose neighbours are copied together
        size = max(size // 4, 1)

    def run(stretch: slice) -> Filtered:
        chunk = samples.part((..., stretch))
        return filter_chunk(chunk.values, chunk.weights, brackets, limit, is_crowded)

    chunks, wave = stretches(samples.values, size), WAVE * CHUNK // size
    mapped = thread_map if threaded else map
    merged: list[Filtered] = []
    for first in range(0, len(chunks), wave):
        merged = [merge([*merged, *mapped(run, chunks[first : first + wave])], limit)]
    return merged[0]


def _search_whole(
    values: Numbers, weights: Numbers | None, goals: Goals, omit_nan: bool, sort: bool
) -> Found:
    """Search samples that are few and short enough to convert or copy at once."""
    if sort:
        values, weights = sorted_samples(values, weights)
    shape = values.shape
    read = for_loop if len(shape) == 1 else flat
    masses = None if weights is None else read(weights)
    bounds = np.arange(0, values.size + 1, shape[-1])
    out = np.empty((len(bounds) - 1, len(goals.targets)))
    status = search_runs(read(values), masses, bounds, goals, omit_nan, sort, out)
    return out[0] if len(shape) == 1 else out.reshape(*shape[:-1], out.shape[1]), status


def _search_panels(samples: Samples, goals: Goals, sort: bool) -> Found:
    """Search panels of whole samples; only a panel at a time is converted or copied."""
    if samples.values.size <= CHUNK:
        return _search_whole(*samples.part(())[:2], goals, samples.omit_nan, sort)
    shape, length = samples.values.shape[:-1], samples.values.shape[-1]
    answers = np.empty((*shape, len(goals.targets)))

    def run(panel: Any) -> int:
        values, weights = samples.part(panel)[:2]
        answers[panel], status = _search_whole(values, weights, goals, samples.omit_nan, sort)
        return status

    neighbours = min(prod(shape) // 16, NEIGHBOURS) if are_interleaved(samples.values) else 1
    parts = panels(shape, max(CHUNK // length, neighbours, 1))
    return answers, reduce(or_, thread_map(run, parts))


def panels(shape: tuple[int, ...], most: int) -> list[tuple[int | slice, ...]]:
    """Indices that cut an array into consecutive parts of at most `most` items."""
    if prod(shape) <= most:
        return [()]
    step = most // prod(shape[1:])
    if step:
        return [(slice(start, start + step),) for start in range(0, shape[0], step)]
    return [(first, *rest) for first in range(shape[0]) for rest in panels(shape[1:], most)]


def search_runs(
    values: Floats,
    weights: Floats | None,
    bounds: Integers,
    goals: Goals,
    omit_nan: bool,
    are_sorted: bool,
    out: Floats,
) -> int:
    """Answer the goals for each run ``values[bounds[r]:bounds[r + 1]]``; return the status."""
    arguments = values, weights, bounds, goals.measures, goals.targets, omit_nan, out
    if are_sorted:
        return search_sorted_runs(*arguments, np.empty((longest_run(bounds), 3)))
    return select_runs(*arguments)
