"""The labels along each axis of anything that has them, and picking entries by position."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bpoe._inputs.frames import is_frame, is_lazy_table, is_xarray, library_of, loaded


class Axes(NamedTuple):
    """For each axis a pandas or dask index, a list, or None. xarray names the axes too."""

    labels: tuple[Any, ...] = ()
    dims: tuple[Any, ...] = ()

    def along(self, axis: int) -> Any:
        """The labels of one axis, in memory, or None if it has none."""
        return loaded(self.labels[axis]) if self.has(axis) else None

    def has(self, axis: int) -> bool:
        """Whether this axis is labelled."""
        return -len(self.labels) <= axis < len(self.labels) and self.labels[axis] is not None

    def only(self, axis: int) -> "Axes":
        """The axes of a vector that lies along this one."""
        if not -len(self.labels) <= axis < len(self.labels):
            return UNLABELLED
        return Axes((self.labels[axis],), self.dims and (self.dims[axis],))

    def describe(self, axis: int, position: int, noun: str) -> str:
        """Such as "column 'LATE'", or "column 3" where there are no labels."""
        return f"{noun} {shown(self.along(axis)[position]) if self.has(axis) else position}"


UNLABELLED = Axes()


def axes_of(data: Any) -> Axes:
    """The labels of a pandas, polars, Arrow, xarray or dask object, or a mapping's keys."""
    if type(data) is np.ndarray or data is None:
        return UNLABELLED
    library = library_of(data)
    if (library == "pandas" and hasattr(data, "index")) or is_lazy_table(data):
        return Axes((data.index, data.columns) if data.ndim == 2 else (data.index,))
    if is_frame(data):
        return Axes((None, data.columns if library == "polars" else data.column_names))
    if is_xarray(data):
        return Axes(tuple(map(data.indexes.get, data.dims)), data.dims)
    return Axes((list(data),)) if isinstance(data, Mapping) else UNLABELLED


def rows_of(*sources: Any) -> Axes:
    """The rows of the first source that labels them, to which the others are aligned."""
    found = [axes_of(source).only(0) for source in sources if not isinstance(source, Mapping)]
    return next((axes for axes in found if axes.has(0)), found[0] if found else UNLABELLED)


def shown(label: Any) -> str:
    """A label as a message gives it: text in quotes, and a date or a number as it prints."""
    return repr(str(label)) if isinstance(label, str) else str(label)


def taken(data: Any, order: Any, axis: int) -> Any:
    """A labelled object with one axis in another order."""
    if is_xarray(data):
        return data.isel({data.dims[axis]: order})
    if is_lazy_table(data):
        return data[list(data.columns[order])] if axis else loaded(data).take(order)
    if library_of(data) == "pandas":
        return data.take(order, axis=axis)
    return data[:, order] if library_of(data) == "polars" else data.select(order.tolist())


def without_column_axis(data: Any) -> Any:
    """A table of one column as that column, and anything else as it is."""
    shape = (None, len(data.columns)) if is_lazy_table(data) and data.ndim == 2 else ()
    shape = shape or getattr(data, "shape", ())
    return first_line(data, 1) if shape[1:] == (1,) else data


def first_line(table: Any, axis: int) -> Any:
    """A table's first row (axis 0) or first column (axis 1), with its labels."""
    if hasattr(table, "iloc"):
        return table.iloc[:, 0] if axis else table.iloc[0]
    if library_of(table) == "polars":
        return table.to_series() if axis else table.row(0, named=True)
    if library_of(table) == "pyarrow":
        return table.column(0) if axis else table.slice(0, 1).to_pylist()[0]
    if hasattr(table, "toarray") or isinstance(table, np.matrix):
        table = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
    return table[:, 0] if axis else table[0]
