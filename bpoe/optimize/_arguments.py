"""Checks of the optimisers' numbers and vectors, and the labels that pair them with a table."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bpoe._numbers import as_numbers
from bpoe.optimize._matrix import Floats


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


def read_vector(name: str, given: Any, length: int, labels: Any, each: str) -> Floats:
    """Finite numbers, one for `each` of `length` things, in the order of their `labels`."""
    vector = as_numbers(aligned(name, given, labels), name)
    if vector.shape != (length,):
        raise ValueError(
            f"{name} must have one entry for each {each}, shape ({length},); got {vector.shape}"
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite, got {vector[~np.isfinite(vector)][0]}")
    return np.array(vector, np.float64)


def aligned(name: str, given: Any, labels: Any) -> Any:
    """A pandas argument in the order of `labels`. Without labels on both sides, it is unchanged."""
    if labels is None or not hasattr(given, "iloc") or given.index.equals(labels):
        return given
    return given.iloc[order_of(name, given.index, labels)]


def order_of(name: str, own: Any, labels: Any) -> list[int]:
    """Where each of `labels` is among an argument's `own`, which must be the same ones."""
    if list(own) == list(labels):
        return list(range(len(own)))
    position = {label: i for i, label in enumerate(own)}
    if not len(position) == len(own) == len(labels) or position.keys() != set(labels):
        odd = list(position.keys() ^ set(labels))[:3]
        found = f"only one of them has {odd}" if odd else "some are repeated"
        raise ValueError(
            f"{name} must have the same labels as the losses, but {found}. "
            "Align them, or pass an array to pair the entries by position."
        )
    return [position[label] for label in labels]


class Labels:
    """The names of the variables, from a frame's columns or a pandas series' index, if any."""

    def __init__(self, source: Any = None) -> None:
        self.names, self.library = None, None
        if hasattr(source, "iloc"):
            self.names, self.library = source.axes[-1], nw.Implementation.PANDAS
        elif nw.dependencies.is_polars_dataframe(source):
            self.names, self.library = source.columns, nw.Implementation.POLARS

    def attach(self, values: Floats) -> Any:
        """A pandas series, a polars frame of one row, or the array itself."""
        if self.library is None:
            return values
        namespace = self.library.to_native_namespace()
        if self.library.is_pandas():
            return namespace.Series(values, index=self.names)
        return namespace.DataFrame(values[None], schema=self.names, orient="row")
