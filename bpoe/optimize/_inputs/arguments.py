"""The labels that pair the optimisers' vectors with a table."""

from collections.abc import Mapping
from typing import Any, SupportsInt

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.aligning import aligned, as_vector, read_vector, without_row_axis
from bpoe._inputs.axes import UNLABELLED, Axes, axes_of
from bpoe._inputs.frames import is_lazy_table, library_of
from bpoe._inputs.labels import Labels


def is_number(value: Any) -> bool:
    """Whether this is one value, and no vector or table."""
    if hasattr(value, "ndim"):
        return bool(value.ndim == 0)
    return isinstance(value, str) or not hasattr(value, "__len__")


class Names:
    """The variables' labels: those of the first table's columns, or vector's entries, if any."""

    def __init__(self, *sources: Any) -> None:
        self.axes, self.library = UNLABELLED, None
        for source in sources:
            if not isinstance(source, Mapping) and (axes := axes_of(source)).has(-1):
                self.axes = axes.only(-1)
                self.library = "pandas" if is_lazy_table(source) else library_of(source)
                break

    def describe(self, position: SupportsInt) -> str:
        """How an error names a variable: "column 'LATE'", or "column 3" if there are no labels."""
        return self.axes.describe(0, int(position), "column")

    def attach(self, values: Floats) -> Any:
        """A pandas series, a polars frame of one row, or the array itself."""
        if self.library not in ("pandas", "polars"):
            return values
        return Labels(self.library, None, self.axes.along(0)).series(values, 1)

    def attach_to(self, values: Floats, rows: Axes) -> Any:
        """Values for other labels: a series beside pandas' labels, and else a dict."""
        if not rows.has(0):
            return values
        if self.library == "pandas" or library_of(rows.along(0)) == "pandas":
            return Labels("pandas", rows.along(0), None).series(values)
        return dict(zip(rows.along(0), values.tolist(), strict=True))

    def align_rows(self, name: str, table: Any) -> Any:
        """A mapping, or a table with a row for each variable, in the variables' order."""
        return aligned(table, Axes(self.axes.labels), name)

    def align_columns(self, name: str, table: Any) -> Any:
        """A table with a column for each variable, in the variables' order."""
        if (count := len(axes_of(table).labels)) < 2:
            return table
        return aligned(table, Axes((None,) * (count - 1) + self.axes.labels), name)

    def read(self, name: str, given: Any, width: int) -> Floats:
        """A finite number for each variable. Like `attach`'s, they may be a frame of one row."""
        return read_vector(name, without_row_axis(given, self.axes), width, self.axes, "variable")

    def read_unchecked(self, name: str, given: Any, width: int) -> Floats:
        """Like `read`, but the numbers may be missing or infinite."""
        given = without_row_axis(given, self.axes)
        return as_vector(name, given, width, self.axes, "variable").astype(np.float64)
