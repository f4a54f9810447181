"""The measures of trailing windows."""

from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from math import ceil, floor
from numbers import Integral
from typing import Any, Literal

import numpy as np

from bpoe._core.types import Numbers
from bpoe._inputs.axes import axes_of, rows_of
from bpoe._inputs.frames import is_frame, library_of, loaded
from bpoe._inputs.goals import Goals
from bpoe._inputs.keys import without_columns
from bpoe._inputs.numbers import are_interleaved, flat
from bpoe._inputs.options import check_choice, check_number
from bpoe._inputs.samples import Samples, read_samples
from bpoe._inputs.times import check_time_order, index_times, nanoseconds, read_times
from bpoe._measures.goals import Found
from bpoe._measures.methods import RowMeasures
from bpoe._measures.search.windows import Windows, search_sliding

Closed = Literal["right", "left"]
Window = int | str | timedelta | np.timedelta64

_WINDOWS = "a whole number of rows, or a fixed span of time such as '365D', '12h' or a timedelta"


class Rolling(RowMeasures):
    """The trailing windows of some losses; see `rolling`."""

    __module__ = "bpoe"

    def __init__(
        self,
        losses: Any,
        window: Window,
        *,
        min_periods: int | None = None,
        closed: Closed = "right",
        decay: float = 1.0,
        times: Any = None,
    ) -> None:
        is_span = _is_span(window)
        most = np.inf if is_span else _count("window", window, 1, np.inf)
        self.window: Any = window if is_span else most
        given = (1 if is_span else window) if min_periods is None else min_periods
        self.min_periods = _count("min_periods", given, 0, most)
        self.closed = check_choice("closed", closed, ("right", "left"))
        self.decay = check_number("decay", decay, "in (0, 1], such as 0.99", 5e-324, 1)
        losses, times, shown_times = _split_times(loaded(losses, "losses"), times)
        name = "the index of losses" if times is None else "times"
        times = _own_times(losses, window) if times is None else times
        samples = read_samples(losses, None, 0, "omit", join=False)
        if times is not None:
            times = read_times(times, rows_of(losses), samples.values.shape[-1], name)
        self._times = times if is_span else None
        labels = samples.labels
        if labels is not None and shown_times is not None:
            labels = replace(labels, rows=shown_times)
        self._samples = samples._replace(values=_own_copy(samples.values), labels=labels)

    def _search(self, samples: Samples, goals: Goals) -> Found:
        length, is_left = samples.values.shape[-1], self.closed == "left"
        if self._times is None:
            ticks, span, longest = None, self.window, length
        else:
            ticks = self._times.view(np.int64)
            tick = "{1}{0}".format(*np.datetime_data(self._times.dtype))  # such as "1ms"
            span, longest = _length(self.window) / _length(tick), int(ticks[-1]) - int(ticks[0])
        oldest = min(floor(span) if is_left else ceil(span) - 1, longest)
        least = min(max(self.min_periods, 1), length + 1)
        return search_sliding(Windows(ticks, oldest, is_left, least, self.decay), samples, goals)


def _is_span(window: Any) -> bool:
    is_span = isinstance(window, str | timedelta | np.timedelta64) or hasattr(window, "freqstr")
    return is_span and _length(window) > 0


def _length(span: Any) -> Fraction:
    if not (length := nanoseconds(span)) or length < 0:
        raise ValueError(f"window must be {_WINDOWS}, and positive; got {span!r}")
    return length


def _count(name: str, value: Any, least: int, most: float) -> int:
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, Integral):
        allowed = _WINDOWS if name == "window" else "a whole number of rows"
        raise TypeError(f"{name} must be {allowed}, got {value!r}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == np.inf else f"from {least} to the window, {most}"
        raise ValueError(f"{name} must be {allowed}, got {value}")
    return int(value)


def _split_times(losses: Any, times: Any) -> tuple[Any, Any, Any]:
    """The losses less a column that `times` names, the times, and what polars shows of them."""
    if not isinstance(times, str):
        return losses, times, None
    if is_frame(losses) and times in axes_of(losses).along(1):
        shown = losses[[times]] if library_of(losses) == "polars" else None
        return without_columns(losses, [times]), losses[times], shown
    if times in getattr(index := axes_of(losses).along(0), "names", ()):
        return losses, index.get_level_values(times), None
    raise ValueError(
        "times must have one time for each row, or be a level of the index or the name of a "
        f"column of losses, got {times!r} for a {type(losses).__name__}"
    )


def _own_times(losses: Any, window: Window) -> Any:
    """Check that a time index is oldest first, and return its times if the window needs them."""
    check_time_order(index := axes_of(losses).along(0))
    if not _is_span(window):
        return None
    if (times := index_times(index)) is None:
        raise ValueError(
            f"window is a span of time, {window!r}, but losses has no time index; pass times, "
            "as a time for each row or the name of a column"
        )
    return times


def _own_copy(values: Any) -> Numbers:
    """The samples in an array that the caller cannot change, each one contiguous."""
    if are_interleaved(values):
        return flat(values, values.dtype).reshape(values.shape)
    return np.array(values, order="C")


def rolling(
    losses: Any,
    window: Window,
    *,
    min_periods: int | None = None,
    closed: Closed = "right",
    decay: float = 1.0,
    times: Any = None,
) -> Rolling:
    """Trailing windows, as in pandas: each row is measured with the rows just before it.

    Each result is what the function gives on that window alone. An outlier leaves no rounding error
    behind.

    Parameters
    ----------
    losses : array-like
        A series, or a table with one in each column. NaN and missing values are skipped.
        A time index must not run backwards. Later changes to `losses` do not reach the windows.
    window : int, str or timedelta
        The number of rows in a window, missing ones included, or a fixed span of time, such as
        ``"365D"`` or ``"1h30min"``. A span needs a time index, or `times`.
    min_periods : int, optional
        The fewest numbers that give a result and not NaN. By default it is `window` for a number
        of rows, and 1 for a span.
    closed : {"right", "left"}, default "right"
        With "left", a window ends just before its row, which makes the result a forecast for it.
    decay : float, default 1
        In (0, 1]. A row k steps old weighs ``decay ** k``.
    times : array-like or str, optional
        A time for each row, oldest first, or the name of the column or index level that has them.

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
    >>> rolling([1, 5, 2, 8, 3], 2, closed="left", decay=0.5).superquantile(0).round(2)
    array([ nan,  nan, 3.67, 3.  , 6.  ])
    """
    return Rolling(losses, window, min_periods=min_periods, closed=closed, decay=decay, times=times)
