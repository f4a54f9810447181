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


class Windows(NamedTuple):
    """Each row's window: the rows up to it that are at most `oldest` ticks older."""

    ticks: NDArray[np.uint64] | None  # each row's time, from 0; with None, its number
    oldest: int
    leaves_today_out: bool
    least: int  # numbers in a window that has an answer
    decay: float

    def starts(self, first: int, stop: int, age: int) -> Integers:
        """For some rows, the first row of at most this age."""
        if self.ticks is None:
            return np.maximum(np.arange(first - age, stop - age), 0)
        out, earliest = np.empty(stop - first, np.int64), max(int(self.ticks[first]) - age, 0)
        start = int(self.ticks.searchsorted(np.uint64(earliest)))
        oldest_within(self.ticks, first, start, np.uint64(age), out)
        return out

    def edges(self, rows: slice) -> tuple[Integers, Integers]:
        """Where the windows of some rows start and stop."""
        starts = self.starts(rows.start, rows.stop, self.oldest)
        if self.leaves_today_out:
            return starts, self.starts(rows.start, rows.stop, 0)
        return starts, np.arange(rows.start + 1, rows.stop + 1)

    def stretches(self, length: int, most: int) -> list[slice]:
        """Equal runs of rows, long enough that filling the first window of each costs little."""
        count = 2 ** max((length // most).bit_length() - 1, 0)
        while True:
            ends = [length * k // count for k in range(count + 1)]
            refilled = sum(end - self.starts(end, end + 1, self.oldest)[0] for end in ends[1:-1])
            if 4 * refilled <= length:
                return list(map(slice, ends, ends[1:]))
            count //= 2


def search_sliding(windows: Windows, samples: Samples, goals: Goals) -> Found:
    """Answer every goal for each window of each sample, with the axes (rows, samples, goals)."""
    *shape, length = samples.values.shape
    goals.check_room(length, *shape)
    answers = np.empty((*shape, len(goals.targets), length))
    most, ended = max(TASK // max(len(goals.targets), 1), 1), Event()

    def run(task: tuple[Any, slice]) -> int:
        panel, rows = task
        starts, stops = windows.edges(rows)
        first, out = starts[0], answers[panel][..., rows]
        lines = flat(samples.values[panel][..., first : rows.stop]).reshape(-1, rows.stop - first)
        found, status = np.empty((len(lines), *out.shape[-2:])), 0
        seen = lines, starts - first, stops - first
        for noticed in _steps(*seen, windows.decay, goals, found):
            status |= noticed
            if ended.is_set():
                break
        blank_short(*seen, windows.least, found)
        out[:] = found.reshape(out.shape)
        return status

    parts = np.ndindex(*shape) if length >= most else panels(tuple(shape), most // length)
    tasks = product(parts, windows.stretches(length, most))
    try:
        status = reduce(or_, thread_map(run, list(tasks)), 0)
    finally:
        ended.set()  # after Ctrl-C, the other threads stop too
    return np.moveaxis(answers, -1, 0), status


def _steps(
    lines: Floats, starts: Integers, stops: Integers, rate: float, goals: Goals, out: Floats
) -> Iterator[int]:
    """Fill `out` in short steps, and give the status of each."""
    if rate < 1:
        yield from _decaying_steps(lines, starts, stops, rate, goals, out)
    elif goals.measures[:1].tolist() == [POE]:
        share_above(lines, starts, stops, goals.targets, out)
    else:
        room, at = heaps.storage(int((stops - starts).max())), np.zeros(PROGRESS)
        while at[JOB] < len(lines) * len(goals.targets):
            at[BUDGET] = STEPS
            yield search_windows(lines, starts, stops, *goals[:2], room, at, out)


def _decaying_steps(
    lines: Floats, starts: Integers, stops: Integers, rate: float, goals: Goals, out: Floats
) -> Iterator[int]:
    bits = -log2(rate)  # that a weight loses in a row
    with np.errstate(under="ignore"):
        fading = rate ** np.arange(min(int((stops - starts).max()), int(1076 / bits) + 1) + 1)
    widest = np.count_nonzero(fading)
    starts = np.maximum(starts, stops - widest)  # an older row's weight is 0, so it is gone
    block = min(_block_size(stops[::16] - starts[::16] + 1), int(log2(WEIGHT_RANGE) / bits) + 1)
    powers = np.concatenate([rate ** np.arange(1.0 - block, 0), fading[:widest]])
    orders, room = _sorted_blocks(lines, block), decay.storage(len(powers), lines.shape[1])
    found = np.empty(out[:, 0].shape) if goals.targets.size else out
    for g, goal in enumerate(zip(goals.measures.tolist(), goals.targets.tolist(), strict=True)):
        status = decay.search_decaying(lines, orders, starts, stops, powers, *goal, room, found)
        out[:, g] = found
        yield status


def _block_size(widths: Integers) -> int:
    """Each row costs width / block in merging, and block / width in passing over later rows."""
    return int(2 * np.sqrt(widths.sum() / (1 / widths).sum()))


def _sorted_blocks(lines: Floats, block: int) -> Integers:
    """The order of each block of each line. numpy sorts far more slowly if it meets a NaN."""
    padded = np.full((len(lines), -(-lines.shape[1] // block) * block), np.inf)
    np.fmin(lines, np.inf, out=padded[:, : lines.shape[1]])
    return padded.reshape(len(lines), -1, block).argsort()
