"""Pairing one argument with another by their labels."""

from typing import Any

import numpy as np

from bpoe._inputs.numbers import as_numbers, check_finite
from bpoe._kernels.sums import Floats
from bpoe._labels import Labels, labels_of


def row_labels(*sources: Any) -> Labels | None:
    """The labels of the first source's rows that has any, to which the others are aligned."""
    found = (labels for labels in map(labels_of, sources) if labels and labels.rows is not None)
    first = next(found, None)
    return first and Labels(first.library, first.rows, None)


def read_vector(name: str, given: Any, length: int, labels: Labels | None, each: str) -> Floats:
    """Finite numbers, one for `each` of `length` things, in the order of their `labels`."""
    vector = as_numbers(aligned(given, labels, 0, name), name)
    if vector.shape != (length,):
        raise ValueError(
            f"{name} must have one entry for each {each}, shape ({length},); got {vector.shape}"
        )
    check_finite(vector, name)
    return np.array(vector, np.float64)


def read_by_column(name: str, given: Any, width: int, labels: Labels | None, each: str) -> Floats:
    """A `read_vector` for a table's columns. As in polars' results, it may be a table's one row."""
    columns = labels and labels.along(1)
    if getattr(given, "shape", ())[:-1] == (1,):
        as_columns = labels and Labels(labels.library, None, columns)
        given = as_numbers(aligned(given, as_columns, 0, name), name)[0]
    return read_vector(name, given, width, labels and Labels(labels.library, columns, None), each)


def aligned(other: Any, labels: Labels | None, axis: int | None, name: str) -> Any:
    """Reorder `other` to match the labels: a series along `axis`, a frame along both of its own.

    Labels that are not the same ones are refused. Where either side has none, order stands.
    """
    own = labels_of(other)
    if labels is None or own is None:
        return other
    pairs = [(0, axis or 0)] if own.columns is None else [(0, 0), (1, 1)]
    for own_axis, their_axis in pairs[: 1 if labels.columns is None else 2]:
        have, want = own.along(own_axis), labels.along(their_axis)
        if have is not None and want is not None and not _are_equal(have, want):
            order = _positions(have, want, name)
            other = other.take(order, axis=own_axis) if own.library == "pandas" else other[:, order]
    return other


def _are_equal(have: Any, want: Any) -> bool:
    if isinstance(have, list) or isinstance(want, list):
        return list(have) == list(want)
    return bool(have.equals(want))


def _positions(have: Any, want: Any, name: str) -> Any:
    """Where each wanted label is."""
    if isinstance(have, list):
        places = {label: place for place, label in enumerate(have)}
        order = np.array([places.get(label, -1) for label in want])
    elif have.is_unique:
        order = have.get_indexer(want)
    else:
        raise ValueError(f"{name} has repeated labels that differ from those it must match")
    if (order < 0).any():
        raise ValueError(f"{name} cannot be aligned: it lacks the label {want[order.argmin()]!r}")
    if (unused := np.flatnonzero(np.bincount(order, minlength=len(have)) == 0)).size:
        raise ValueError(f"{name} cannot be aligned: it has the extra label {have[unused[0]]!r}")
    return order
