"""The measures of trailing windows."""

from functools import reduce
from itertools import product
from numbers import Integral
from operator import or_
from threading import Event
from typing import Any

import numpy as np

from bpoe._core.threads import thread_map
from bpoe._core.types import Numbers
from bpoe._inputs.axes import axes_of
from bpoe._inputs.frames import loaded
from bpoe._inputs.goals import Goals
from bpoe._inputs.numbers import are_interleaved, flat
from bpoe._inputs.samples import Samples, read_samples
from bpoe._inputs.times import check_time_order
from bpoe._measures.goals import Found
from bpoe._measures.loops.heaps import storage
from bpoe._measures.loops.window import BUDGET, JOB, PROGRESS, search_windows
from bpoe._measures.methods import RowMeasures
from bpoe._measures.search.memory import panels

TASK = 2**15  # windows and goals for one thread at a time
STEPS = 2**19  # of the heaps, between two chances to see Ctrl-C


class Rolling(RowMeasures):
    """The trailing windows of some losses; see `rolling`."""

    __module__ = "bpoe"

    def __init__(self, losses: Any, window: int, *, min_periods: int | None = None) -> None:
        self.window = _count("window", window, 1, np.inf)
        given = window if min_periods is None else min_periods
        self.min_periods = _count("min_periods", given, 0, self.window)
        losses = loaded(losses, "losses")
        samples = read_samples(losses, None, 0, "omit", join=False)
        check_time_order(axes_of(losses).along(0))
        self._samples = samples._replace(values=_own_copy(samples.values))

    def _search(self, samples: Samples, goals: Goals) -> Found:
        *shape, length = samples.values.shape
        window, least = min(self.window, length), min(max(self.min_periods, 1), length + 1)
        goals.check_room(length, *shape)
        answers = np.empty((*shape, len(goals.targets), length))
        most = max(TASK // max(len(goals.targets), 1), 1)

        ended = Event()

        def run(task: tuple[Any, slice]) -> int:
            panel, rows = task
            seen = samples.values[panel][..., max(rows.start - window + 1, 0) : rows.stop]
            lines, out = flat(seen).reshape(-1, seen.shape[-1]), answers[panel][..., rows]
            found = np.empty((len(lines), *out.shape[-2:]))
            status, room, at = 0, storage(window), np.zeros(PROGRESS)
            while at[JOB] < len(lines) * len(goals.targets) and not ended.is_set():
                at[BUDGET] = STEPS
                status |= search_windows(lines, window, least, *goals[:2], room, at, found)
            out[:] = found.reshape(out.shape)
            return status

        parts = np.ndindex(*shape) if length >= most else panels(tuple(shape), most // length)
        tasks = product(parts, _stretches(length, window, most))
        try:
            status = reduce(or_, thread_map(run, list(tasks)), 0)
        finally:
            ended.set()  # after Ctrl-C, the other threads stop too
        return np.moveaxis(answers, -1, 0), status


def _own_copy(values: Any) -> Numbers:
    """The samples in an array that the caller cannot change, each one contiguous."""
    if are_interleaved(values):
        return flat(values, values.dtype).reshape(values.shape)
    return np.array(values, order="C")


def _stretches(length: int, window: int, most: int) -> list[slice]:
    """Equal runs of rows, long enough that filling the first window of each costs little."""
    count = 2 ** max((length // max(most, 4 * window)).bit_length() - 1, 0)
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


def _count(name: str, value: Any, least: int, most: float) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number of rows, got {value!r}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == np.inf else f"from {least} to the window, {most}"
        raise ValueError(f"{name} must be {allowed}, got {value}")
    return int(value)


def rolling(losses: Any, window: int, *, min_periods: int | None = None) -> Rolling:
    """Trailing windows, as in pandas: row i is measured with the ``window - 1`` rows before it.

    A step costs O(log window) on average, and an outlier leaves no rounding error behind.

    Parameters
    ----------
    losses : array-like
        A series, or a table with one in each column. NaN and missing values are skipped.
        A time index must not run backwards. Later changes to `losses` do not reach the windows.
    window : int
        The number of rows in a window, missing ones included.
    min_periods : int, optional
        The fewest numbers that give a result and not NaN; by default `window`.

    Returns
    -------
    Rolling
        It has the methods `quantile`, `superquantile`, `poe` and `bpoe`. Their results keep the
        shape and labels of `losses`. An array of levels or thresholds adds its axes in front, or
        for pandas and polars adds columns.

    Examples
    --------
    >>> rolling([1, 5, 2, 8, 3], 4).superquantile(0.5)
    array([nan, nan, nan, 6.5, 6.5])
    """
    return Rolling(losses, window, min_periods=min_periods)
