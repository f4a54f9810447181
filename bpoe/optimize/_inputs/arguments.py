"""Checks of the optimisers' numbers and vectors, and the labels that pair them with a table."""

from typing import Any

import numpy as np

from bpoe._inputs.frames import is_frame
from bpoe._inputs.numbers import as_numbers
from bpoe._labels import Labels, aligned, labels_of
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
        hint = f"; for {number:g}% pass {number / 100:g}" if 1 < number <= 100 else ""
        raise ValueError(f"{name} must be in [0, 1], got {number}{hint}")
    return number


def read_vector(name: str, given: Any, length: int, labels: Labels | None, each: str) -> Floats:
    """Finite numbers, one for `each` of `length` things, in the order of their `labels`."""
    vector = as_numbers(aligned(given, labels, 0, name), name)
    if vector.shape != (length,):
        raise ValueError(
            f"{name} must have one entry for each {each}, shape ({length},); got {vector.shape}"
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite, got {vector[~np.isfinite(vector)][0]}")
    return np.array(vector, np.float64)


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
        if is_frame(given) and given.shape[0] == 1:
            given = as_numbers(self.align_columns(name, given), name)[0]
        return read_vector(name, given, width, self._as_rows, "variable")
