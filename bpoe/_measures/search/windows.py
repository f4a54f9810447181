"""Choosing how to find the cuts of sliding windows, and sharing that work among threads."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from math import log2
from operator import or_
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpoe._core.cuts import POE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Integers
from bpoe._inputs.goals import Goals
from bpoe._inputs.numbers import flat
from bpoe._inputs.samples import WEIGHT_RANGE, Samples
from bpoe._measures.goals import Found
from bpoe._measures.loops import decay, heaps
from bpoe._measures.loops.edges import blank_short, oldest_within, share_above
from bpoe._measures.loops.window import BUDGET, JOB, PROGRESS, search_windows
from bpoe._measures.search.memory import panels

TASK = 2**15  # windows and goals for one thread at a time
STEPS = 2**19  # of the heaps, between two chances to see Ctrl-C


class Edges(NamedTuple):
    """Where some windows start and stop, counted from the row `first`, and the most rows in one."""

    first: int
    starts: Integers
    stops: Integers
    widest: int


class Windows(NamedTuple):
    """Each row's window: the rows up to it that are at most `oldest` ticks older."""

    ticks: NDArray[np.int64] | None  # each row's time; with None, its number
    oldest: int
    leaves_today_out: bool
    least: int  # numbers in a window that has an answer
    decay: float

    def start(self, row: int, age: int) -> int:
        """The first row that is at most this much older."""
        if self.ticks is None:
            return max(row - age, 0)
        return int(self.ticks.searchsorted(max(int(self.ticks[row]) - age, int(self.ticks[0]))))

    def edges(self, rows: slice, counting: Integers) -> Edges:
        """The windows of some rows."""
        first, count = self.start(rows.start, self.oldest), rows.stop - rows.start
        skipped, newest = rows.start - first, int(not self.leaves_today_out)
        if self.ticks is None:
            stops = counting[self.oldest + skipped + newest :][:count]
            return Edges(first, counting[skipped:][:count], stops, self.oldest + newest)
        ticks, starts = self.ticks[first : rows.stop].view(np.uint64), np.empty(count, np.int64)
        widest = oldest_within(ticks, np.uint64(self.oldest), starts)
        if newest:
            return Edges(first, starts, counting[skipped + 1 :][:count], widest)
        oldest_within(ticks, np.uint64(0), stops := np.empty(count, np.int64))
        return Edges(first, starts, stops, widest)

    def counting(self, stretches: list[slice]) -> Integers:
        """0, 1, 2..., of which `edges` takes views. Zeros go first for windows of rows."""
        longest = max(rows.stop - self.start(rows.start, self.oldest) for rows in stretches)
        return np.maximum(np.arange(-self.oldest if self.ticks is None else 0, longest + 1), 0)

    def stretches(self, length: int, most: int) -> list[slice]:
        """Equal runs of rows, long enough that filling the first window of each costs little."""
        count = 2 ** max((length // most).bit_length() - 1, 0)
        while True:
            ends = [length * k // count for k in range(count + 1)]
            refilled = sum(end - self.start(end, self.oldest) for end in ends[1:-1])
            if 4 * refilled <= length:
                return list(map(slice, ends, ends[1:]))
            count //= 2


def search_sliding(windows: Windows, samples: Samples, goals: Goals) -> Found:
    """Answer every goal for each window of each sample, with the axes (rows, samples, goals)."""
    *shape, length = samples.values.shape
    goals.check_room(length, *shape)
    answers = np.empty((*shape, len(goals.targets), length))
    most, ended = max(TASK // max(len(goals.targets), 1), 1), Event()
    stretches = windows.stretches(length, most)
    counting = windows.counting(stretches)

    def run(task: tuple[Any, slice]) -> int:
        panel, rows = task
        edges, out, status = windows.edges(rows, counting), answers[panel][..., rows], 0
        seen = samples.values[panel][..., edges.first : rows.stop]
        lines = flat(seen).reshape(-1, seen.shape[-1])
        found = np.ascontiguousarray(out).reshape(len(lines), *out.shape[-2:])
        for noticed in _steps(lines, edges, windows, goals, found):
            status |= noticed
            if ended.is_set():
                break
        out[:] = found.reshape(out.shape)  # nothing is copied if they are the same
        return status

    parts = np.ndindex(*shape) if length >= most else panels(tuple(shape), most // length)
    try:
        status = reduce(or_, thread_map(run, list(product(parts, stretches))), 0)
    finally:
        ended.set()  # after Ctrl-C, the other threads stop too
    return np.moveaxis(answers, -1, 0), status


def _steps(
    lines: Floats, edges: Edges, windows: Windows, goals: Goals, out: Floats
) -> Iterator[int]:
    """Fill `out` in short steps, and give the status of each."""
    seen = lines, edges.starts, edges.stops, windows.least
    if windows.decay < 1:
        yield from _decaying_steps(lines, edges, windows.decay, goals, out)
        blank_short(*seen, out)
    elif goals.measures[:1].tolist() == [POE]:
        share_above(*seen, goals.targets, out)
    else:
        room, at = heaps.storage(edges.widest), np.zeros(PROGRESS)
        while at[JOB] < len(lines) * len(goals.targets):
            at[BUDGET] = STEPS
            yield search_windows(*seen, *goals[:2], room, at, out)


def _decaying_steps(
    lines: Floats, edges: Edges, rate: float, goals: Goals, out: Floats
) -> Iterator[int]:
    bits = -log2(rate)  # that a weight loses in a row
    with np.errstate(under="ignore"):
        fading = rate ** np.arange(min(edges.widest, int(1076 / bits) + 1) + 1)
    starts, stops, widest = edges.starts, edges.stops, np.count_nonzero(fading)
    if widest < edges.widest:  # an older row's weight is 0, so it is gone
        starts = np.maximum(starts, stops - widest)
    block = min(_block_size(stops[::16] - starts[::16] + 1), int(log2(WEIGHT_RANGE) / bits) + 1)
    powers = np.concatenate([rate ** np.arange(1.0 - block, 0), fading[:widest]])
    orders, room = _sorted_blocks(lines, block), decay.storage(len(powers), lines.shape[1])
    for g, goal in enumerate(zip(goals.measures.tolist(), goals.targets.tolist(), strict=True)):
        found = np.ascontiguousarray(out[:, g])
        status = decay.search_decaying(lines, orders, starts, stops, powers, *goal, room, found)
        out[:, g] = found
        yield status


def _block_size(widths: Integers) -> int:
    """Each row costs width / block in merging, and block / width in passing over later rows."""
    return int(2 * np.sqrt(widths.sum() / (1 / widths).sum()))


def _sorted_blocks(lines: Floats, block: int) -> Integers:
    """The order of each block of each line. numpy sorts far more slowly if it meets a NaN."""
    padded = np.empty((len(lines), -(-lines.shape[1] // block) * block))
    padded[:, lines.shape[1] :] = np.inf
    np.fmin(lines, np.inf, out=padded[:, : lines.shape[1]])
    return padded.reshape(len(lines), -1, block).argsort()
