"""Time indexes, times, and spans of time."""

import re
import sys
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import Axes, shown, without_column_axis
from bpoe._inputs.frames import is_frame, library_of, loaded, plain_array

_TIMES = {"date", "datetime", "datetime64", "period", "timedelta", "timedelta64"}
_SECOND = 10**9
# In nanoseconds, as numpy, pandas and polars spell them.
_UNITS = {
    **{"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND},
    **dict.fromkeys(("m", "min"), 60 * _SECOND),
    **dict.fromkeys(("h", "H"), 3600 * _SECOND),
    **dict.fromkeys(("D", "d", "day", "days"), 86400 * _SECOND),
    **dict.fromkeys(("W", "w"), 7 * 86400 * _SECOND),
}
_PART = r"(\d+(?:\.\d+)?|) ?([A-Za-z]+) ?"


def check_time_order(index: Any, harm: str = "its windows would look into the future") -> None:
    """Refuse a pandas index whose times fall anywhere. Of several levels, the first with times."""
    times = index_times(index)
    if times is None or times.is_monotonic_increasing:
        return
    times = times.dropna()
    if (falls := np.flatnonzero(np.asarray(times[1:] < times[:-1], bool))).size:
        remedy = "sort it, oldest first, as with losses.sort_index()"
        if index.nlevels > 1:
            remedy = "sort it by time, or unstack it into a column for each series"
        raise ValueError(
            f"losses has a time index that runs backwards, from {shown(times[falls[0]])} to "
            f"{shown(times[falls[0] + 1])}, so {harm}; {remedy}"
        )


def index_times(index: Any) -> Any:
    """A pandas index's first level that holds times, or None."""
    if index is None or isinstance(index, list):
        return None
    levels = map(index.get_level_values, range(index.nlevels))
    return next((times for times in map(_as_times, levels) if times is not None), None)


def time_order(index: Any) -> Any:
    """What puts rows in the order of their labels' times, if each has a time of its own."""
    if isinstance(index, list) and all(isinstance(label, date) for label in index):
        is_unique = len(set(index)) == len(index)
        return np.argsort(np.array(index, object)) if is_unique else slice(None)
    times = index_times(index)
    if times is None or times.is_monotonic_increasing or times.hasnans or not times.is_unique:
        return slice(None)
    return times.argsort()


def split_dates(data: Any) -> tuple[Any, list[Any] | None]:
    """A polars frame less its one column of dates, which stands in for an index, and that."""
    if library_of(data) == "polars" and is_frame(data):
        kinds = sys.modules["polars"].Date, sys.modules["polars"].Datetime
        if len(names := [name for name, kind in data.schema.items() if kind in kinds]) == 1:
            return data.drop(names), data[names[0]].to_list()
    return data, None


def _as_times(index: Any) -> Any:
    """An index of dates, periods or spans, or of dates in ISO text, as times; else None."""
    pandas = sys.modules["pandas"]
    if isinstance(index, pandas.CategoricalIndex):
        index = pandas.Index(index.to_numpy())
    if index.dtype.kind in "mM" or index.inferred_type in _TIMES:
        return index
    if len(index) and isinstance(index[0], str) and re.match(r"\d{4}-\d\d", index[0]):
        times = pandas.to_datetime(index, errors="coerce", format="ISO8601", utc=True)
        return times if times.isna().sum() == index.isna().sum() else None
    return None


def read_times(times: Any, rows: Axes, length: int, name: str) -> NDArray[Any]:
    """A time for each row, none earlier than the last, as numpy's. Zones are converted to UTC."""
    array = _as_numpy_times(aligned(without_column_axis(loaded(times)), rows, name), name)
    if array.shape != (length,):
        raise ValueError(
            f"{name} must have one time for each row of losses, shape ({length},); "
            f"got {array.shape}"
        )
    if np.datetime_data(array.dtype)[0] not in _UNITS:  # such as months
        array = array.astype(f"{array.dtype.char}8[{'D' if array.dtype.kind == 'M' else 'ns'}]")
    ticks = array.view(np.int64)  # which is quicker to compare, and has NaT as its least value
    if np.isnat(array[0]) or (ticks[1:] < ticks[:-1]).any():
        if (is_missing := np.isnat(array)).any():
            place = rows.describe(0, int(is_missing.argmax()), "row")
            raise ValueError(f"{name} has a missing time at {place}; drop that row")
        row = int((ticks[1:] < ticks[:-1]).argmax())
        raise ValueError(
            f"{name} runs backwards, from {array[row]} to {array[row + 1]}, so the windows would "
            "look into the future; sort the rows by time, oldest first"
        )
    return array


def _as_numpy_times(times: Any, name: str) -> NDArray[Any]:
    """A new array."""
    if library_of(times) == "pandas" and times.ndim == 1:
        index = _as_times(sys.modules["pandas"].Index(times))
        times = times if index is None else index
        times = times.to_timestamp() if hasattr(index, "to_timestamp") else times
        times = times.tz_convert(None) if getattr(times, "tz", None) else times
    array = plain_array(times)
    if array.dtype.kind in "OU" and array.size:
        items = [_as_numpy_time(item, name) for item in array.ravel().tolist()]
        array = np.array(items).reshape(array.shape)
    if array.dtype.kind not in "mM":
        raise TypeError(f"{name} must hold dates, times or durations, got dtype {array.dtype}")
    return array.astype(array.dtype.newbyteorder("="))


def _as_numpy_time(item: Any, name: str) -> Any:
    if isinstance(item, str) and re.match(r"\d{4}-\d\d-\d\d", item):
        item = datetime.fromisoformat(item)
    if hasattr(item, "asm8") or isinstance(item, np.datetime64 | np.timedelta64):
        return getattr(item, "asm8", item)  # pandas' scalars have nanoseconds
    if isinstance(item, datetime) and item.tzinfo:
        item = item.astimezone(UTC).replace(tzinfo=None)
    if item is None or isinstance(item, date | timedelta):
        return np.timedelta64(item) if isinstance(item, timedelta) else np.datetime64(item)
    raise TypeError(f"{name} must hold dates, times or durations, got {item!r:.40}")


def nanoseconds(span: Any) -> Fraction | None:
    """The length of a span, as text, a timedelta or a pandas offset; None if it has none."""
    span = getattr(span, "freqstr", getattr(span, "asm8", span))
    if isinstance(span, timedelta):
        return Fraction(1000 * (span // timedelta(microseconds=1)))
    if isinstance(span, np.timedelta64):
        unit, count = np.datetime_data(span.dtype)
        span = f"{int(span.astype(np.int64)) * count}{unit}"
    parts = re.findall(_PART, span) if isinstance(span, str) else []
    if not parts or re.sub(_PART, "", span) or any(unit not in _UNITS for _, unit in parts):
        return None
    return sum((Fraction(count or 1) * _UNITS[unit] for count, unit in parts), Fraction(0))
