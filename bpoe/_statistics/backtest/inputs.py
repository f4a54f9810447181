"""Lining forecasts up with the losses of their days."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.types import Numbers
from bpoe._inputs.aligning import aligned, positions_among
from bpoe._inputs.axes import Axes, axes_of, rows_of
from bpoe._inputs.frames import loaded
from bpoe._inputs.labels import Labels, labels_of
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.times import split_dates, time_order


class Record(NamedTuple):
    """Losses and their forecasts by name, with a row for each series, oldest day first."""

    tables: dict[str, Numbers]
    axes: Axes  # of the days and the series
    labels: Labels | None
    is_table: bool

    def place(self, series: int, day: int) -> str:
        """Where an entry is, for an error."""
        column = f" of {self.axes.describe(1, series, 'column')}" if self.is_table else ""
        return self.axes.describe(0, day, "row") + column


def read_record(losses: Any, **forecasts: Any) -> Record:
    """Align the forecasts with the losses. A day that a forecast lacks becomes NaN."""
    given, dates = {}, {}
    for name, data in ({"losses": losses} | forecasts).items():
        if data is None:
            raise TypeError(f"{name} must hold real numbers, got None")
        given[name], dates[name] = split_dates(loaded(data, name))
    days = rows_of(*given.values())
    if dates["losses"] or not days.has(0):
        days = next((Axes((own,)) for own in dates.values() if own), days)
    tables = [data for data in given.values() if len(axes_of(data).labels) == 2]
    table = next((data for data in tables if axes_of(data).has(1)), None)
    columns = axes_of(table).only(1)
    arrays = {name: _read(data, name, dates[name], days, columns) for name, data in given.items()}
    shape = _common_shape(arrays)
    order = time_order(days.along(0))
    labels = np.array(own, object) if isinstance(own := days.along(0), list) else own
    labels = None if labels is None else labels[order]
    rows = {name: _by_series(array, shape)[:, order] for name, array in arrays.items()}
    return Record(rows, Axes((labels, columns.along(0))), labels_of(table), len(shape) == 2)


def _read(data: Any, name: str, dates: list[Any] | None, days: Axes, columns: Axes) -> Numbers:
    if isinstance(data, Mapping) and name != "losses":
        array, own = as_numbers(list(data.values()), name), list(data)
        if not days.has(0) or array.ndim != 1:
            raise TypeError(
                f"{name} can be a mapping only from the labels of the losses' days to numbers; "
                "make a frame or a series of it"
            )
    else:
        if len(axes_of(data).labels) == 2:
            data = aligned(data, Axes((None, columns.along(0)), days.dims + columns.dims), name)
        array, own = as_numbers(data, name), dates or axes_of(data).along(0)
    if (order := positions_among(own, days.along(0), name)) is None:
        return array
    array = array[order].astype(np.float64, copy=False)
    array[order < 0] = np.nan
    return array


def _common_shape(arrays: dict[str, Numbers]) -> tuple[int, ...]:
    """That of the table, if there is one. One series of losses serves all its columns."""
    losses = arrays["losses"]
    if losses.ndim not in (1, 2) or not losses.size:
        raise ValueError(
            "losses must be a series of one or more days, or a table with a series in each "
            f"column, got shape {losses.shape}"
        )
    widths = (array.shape[1:] for array in arrays.values() if array.ndim == 2 and array.size)
    shape = (len(losses), *next(widths, ()))
    for name, array in arrays.items():
        is_shared = array.ndim == 1 and (name == "losses" or shape[1:] == (1,))
        if array.shape not in ((), shape[:1] if is_shared else shape):
            raise ValueError(
                f"{name} must have a forecast for each loss, shape {shape}, got {array.shape}. "
                "Put NaN on the days without one, or label the days of both"
            )
    return shape


def _by_series(array: Numbers, shape: tuple[int, ...]) -> Numbers:
    return np.broadcast_to(array.T, (shape[1] if shape[1:] else 1, shape[0]))
