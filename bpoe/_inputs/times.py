"""Time indexes."""

import re
import sys
from typing import Any

import numpy as np

from bpoe._inputs.axes import shown

_TIMES = {"date", "datetime", "datetime64", "period", "timedelta", "timedelta64"}


def check_time_order(index: Any) -> None:
    """Refuse a pandas index whose times fall anywhere. Of several levels, the first with times."""
    if index is None or isinstance(index, list):
        return
    levels = map(index.get_level_values, range(index.nlevels))
    times = next((times for times in map(_as_times, levels) if times is not None), None)
    if times is None or times.is_monotonic_increasing:
        return
    times = times.dropna()
    if (falls := np.flatnonzero(np.asarray(times[1:] < times[:-1], bool))).size:
        remedy = "sort it, oldest first, as with losses.sort_index()"
        if index.nlevels > 1:
            remedy = "sort it by time, or unstack it into a column for each series"
        raise ValueError(
            f"losses has a time index that runs backwards, from {shown(times[falls[0]])} to "
            f"{shown(times[falls[0] + 1])}, so its windows would look into the future; {remedy}"
        )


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
