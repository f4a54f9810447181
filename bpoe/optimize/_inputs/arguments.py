"""Checks of the optimisers' numbers, and the labels that pair their vectors with a table."""

from typing import Any

import numpy as np

from bpoe._inputs.aligning import aligned, read_by_column
from bpoe._inputs.numbers import as_numbers, not_a_probability
from bpoe._labels import Labels, labels_of
from bpoe.optimize._solver.matrix import Floats


def read_number(name: str, value: Any) -> float:
    """One finite number."""
    number = as_numbers(value, name)
    if number.ndim or not np.isfinite(number):
        raise ValueError(f"{name} must be one finite number, got {value!r:.60}")
    return float(number)


def read_probability(name: str, value: Any) -> float:
    """One number in [0, 1]."""
    number = read_number(name, value)
    if not 0 <= number <= 1:
        raise not_a_probability(name, number)
    return number


class Names:
    """The variables' labels: those of the first frame's columns, or series' index, if any."""

    def __init__(self, *sources: Any) -> None:
        found = (each for each in map(labels_of, sources) if each and each.along(1) is not None)
        first = next(found, None)
        self._as_rows = first and Labels(first.library, first.along(1), None)
        self._as_columns = first and Labels(first.library, None, first.along(1))

    def attach(self, values: Floats) -> Any:
        """A pandas series, a polars frame of one row, or the array itself."""
        return self._as_columns.series(values, 1) if self._as_columns else values

    def align_rows(self, name: str, table: Any) -> Any:
        return aligned(table, self._as_rows, 0, name)

    def align_columns(self, name: str, table: Any) -> Any:
        return aligned(table, self._as_columns, 0, name)

    def read(self, name: str, given: Any, width: int) -> Floats:
        """A number for each variable. Like `attach`'s, they may be a frame of one row."""
        return read_by_column(name, given, width, self._as_columns, "variable")
