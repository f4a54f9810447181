"""The measures of trailing windows."""

from functools import reduce
from itertools import product
from math import prod
from numbers import Integral
from operator import or_
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bpoe._inputs import Samples
from bpoe._inputs.goals import Found, Goals
from bpoe._inputs.numbers import Numbers
from bpoe._inputs.samples import read_samples
from bpoe._kernels.sums import Floats
from bpoe._kernels.window import FIELDS, search_windows
from bpoe._measures.methods import RowMeasures
from bpoe._threads import thread_map

TASK = 2**15  # windows for one thread at a time
SHORT = 2**12  # rows in a sample that is not worth a task of its own


class Rolling(RowMeasures):
    """The trailing windows of some losses; see `rolling`."""

    __module__ = "bpoe"

    def __init__(self, losses: Any, window: int, *, min_periods: int | None = None) -> None:
        self.window = _count("window", window, 1, np.inf)
        given = window if min_periods is None else min_periods
        self.min_periods = _count("min_periods", given, 0, self.window)
        self._samples = read_samples(losses, None, 0, "omit", join=False)

    def _search(self, samples: Samples, goals: Goals) -> Found:

        *shape, length = samples.values.shape
        window, least = min(self.window, length), min(max(self.min_periods, 1), length + 1)
        if prod(shape) > 1 and length < SHORT:  # they run as one sample, parted by NaN
            parted = np.full((*shape, window - 1 + length), np.nan)
            parted[..., window - 1 :] = samples.values
            answers, status = _search_windows(parted.ravel(), window, least, goals)
            answers = answers.reshape(len(answers), *parted.shape)[..., window - 1 :]
            return np.moveaxis(answers, (0, -1), (-1, 0)), status
        answers, status = _search_windows(samples.values, window, least, goals)
        return np.moveaxis(answers, -1, 0), status


def _search_windows(lines: Numbers, window: int, least: int, goals: Goals) -> Found:
    """Answers with the axes (samples, goals, rows)."""
    *shape, length = lines.shape
    span = min(2 ** (2 * window + 128).bit_length(), length + window - 1)
    rows = (span - window + 1) * max(TASK // span, 1)
    answers = np.empty((*shape, len(goals.targets), length))

    def run(task: tuple[tuple[int, ...], int]) -> int:
        sample, start = task
        out = answers[sample][:, start : start + rows]
        values = _padded(lines[sample], start, out.shape[1], window, span)
        # Ranking NaN as inf keeps numpy's sort on its vectorised path.
        spans = sliding_window_view(np.fmin(values, np.inf), span)[:: span - window + 1]
        tree, found = np.empty((2 << (span - 1).bit_length(), FIELDS)), np.empty(out.shape)
        status = search_windows(values, spans.argsort(), window, least, *goals[:2], tree, found)
        out[:] = found
        return status

    tasks = list(product(np.ndindex(*shape), range(0, length, rows)))
    return answers, reduce(or_, thread_map(run, tasks), 0)


def _padded(line: Numbers, start: int, rows: int, window: int, span: int) -> Floats:
    """What the windows ending at `rows` rows from `start` see, in whole spans filled out by NaN."""
    step = span - window + 1
    values = np.full(-(-rows // step) * step + window - 1, np.nan)
    seen = line[max(start - window + 1, 0) : start + rows]
    values[rows + window - 1 - seen.size : rows + window - 1] = seen
    return values


def _count(name: str, value: Any, least: int, most: float) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number of rows, got {value!r}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == np.inf else f"from {least} to the window, {most}"
        raise ValueError(f"{name} must be {allowed}, got {value}")
    return int(value)


def rolling(losses: Any, window: int, *, min_periods: int | None = None) -> Rolling:
    """Trailing windows, as in pandas: row i is measured with the ``window - 1`` rows before it.

    A step costs O(log window), and no rounding error carries from one window to the next.

    Parameters
    ----------
    losses : array-like
        A series, or a table with one in each column. NaN and missing values are skipped.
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
