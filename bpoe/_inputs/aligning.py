"""Pairing one argument with another by their labels.

Two labelled arguments are aligned or refused. Where either has no labels, order stands.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bpoe._core.types import Floats, Numbers
from bpoe._inputs.axes import Axes, axes_of, first_line, shown, taken, without_column_axis
from bpoe._inputs.missing import check_finite
from bpoe._inputs.numbers import as_numbers


def read_vector(name: str, given: Any, length: int, along: Axes, each: str) -> Floats:
    """Finite numbers, one for `each` of `length` things, in the order of their labels."""
    vector = as_vector(name, given, length, along, each)
    check_finite(vector, name, along)
    return np.array(vector, np.float64)


def as_vector(name: str, given: Any, length: int, along: Axes, each: str) -> Numbers:
    """Like `read_vector`, but the numbers may be missing or infinite, and are not copied."""
    vector = as_numbers(aligned(without_column_axis(given), along, name), name)
    if vector.shape != (length,):
        raise ValueError(
            f"{name} must have one entry for each {each}, shape ({length},); got {vector.shape}"
        )
    return vector


def without_row_axis(given: Any, columns: Axes) -> Any:
    """A table of one row, the form of polars' results, as a vector for another table's columns."""
    shape: Any = getattr(given, "shape", ())
    if len(shape) != 2 or not isinstance(shape[0], int) or shape[0] != 1:
        return given
    if shape[1] == 1 and not has_labels(axes_of(given).along(1), columns.along(0)):
        return given  # one column just as well
    row = first_line(given, 0)
    return list(row.values()) if isinstance(row, dict) and not columns.has(0) else row


def has_labels(have: Any, want: Any) -> bool:
    """Whether two axes have the same labels, in any order."""
    return have is not None and want is not None and set(have) == set(want)


def aligned(other: Any, to: Axes, name: str, axis: int | None = 0) -> Any:
    """`other` in the order of some labels: a vector along `axis`, a table along all its own.

    A mapping becomes a list. Labels that are not the same ones are refused.
    """
    if isinstance(other, Mapping):
        return _listed(other, to.along(axis or 0), name)
    if not (to.labels and (own := axes_of(other)).labels):
        return other
    to = to.only(axis or 0) if len(own.labels) == 1 else to
    if _are_named(own) and _are_named(to):
        other = _with_dims(other, to.dims, name)
        own = axes_of(other)
    for k in range(len(own.labels)):
        if own.has(k) and to.has(k) and not _are_equal(have := own.along(k), want := to.along(k)):
            other = taken(other, _positions(have, want, name), k)
    return other


def _are_named(axes: Axes) -> bool:
    """Whether these are xarray's dimensions, and not under the names that it makes up."""
    return any(not str(dim).startswith("dim_") for dim in axes.dims)


def _with_dims(array: Any, dims: tuple[Any, ...], name: str) -> Any:
    if set(array.dims) != set(dims):
        raise ValueError(
            f"{name} cannot be aligned: it lies along {array.dims}, and must lie along {dims}; "
            "choose another axis, or broadcast or rename it"
        )
    return array.transpose(*dims)


def _listed(mapping: Mapping[Any, Any], want: Any, name: str) -> list[Any]:
    """A mapping's values in the order of some labels. With none, its keys are positions."""
    have, values = list(mapping), list(mapping.values())
    if want is None:
        want = list(range(len(have)))
        if set(have) != set(want):
            raise ValueError(
                f"{name} is given by label, such as {shown(have[0])}, but what it must match has "
                "no labels; pass that as a frame, or this as a list"
            )
    return [values[place] for place in _positions(have, want, name)]


def _are_equal(have: Any, want: Any) -> bool:
    if isinstance(have, list) or isinstance(want, list):
        return list(have) == list(want)
    return bool(have.equals(want))


def positions_among(have: Any, want: Any, name: str) -> Any:
    """Where each wanted label is, or -1, if some are shared. None if the order stands."""
    if have is None or want is None or _are_equal(have, want):
        return None
    if ((order := _looked_up(have, want, name)) < 0).all():
        raise _mismatch(name, "has none of the labels of what it must match", have, want)
    return order


def _looked_up(have: Any, want: Any, name: str) -> Any:
    if not (len(set(have)) == len(have) if isinstance(have, list) else have.is_unique):
        raise ValueError(
            f"{name} has repeated labels that differ from those it must match; give both the same "
            "labels in the same order, or pass an array to pair them by position"
        )
    if isinstance(have, list):
        places = {label: place for place, label in enumerate(have)}
        return np.array([places.get(label, -1) for label in want], np.intp)
    return have.get_indexer(want)


def _positions(have: Any, want: Any, name: str) -> Any:
    """Where each wanted label is."""
    order = _looked_up(have, want, name)
    if (order < 0).any():
        raise _mismatch(name, f"lacks the label {shown(want[order.argmin()])}", have, want)
    if (unused := np.flatnonzero(np.bincount(order, minlength=len(have)) == 0)).size:
        raise _mismatch(name, f"has the extra label {shown(have[unused[0]])}", have, want)
    return order


def _mismatch(name: str, fault: str, have: Any, want: Any) -> ValueError:
    """The error for labels that differ, with the likeliest remedy."""
    remedy = "Give both the same labels, or pass an array to pair them by position"
    if len(have) and len(want):
        ours, theirs = have[0], want[0]
        zones = [str(label.tzinfo) for label in (ours, theirs) if hasattr(label, "tzinfo")]
        if len(set(zones)) == 2:
            remedy = (
                f"The time zones differ: {zones[0]} here, and {zones[1]} in what it must match. "
                "Give both the same with tz_localize or tz_convert"
            )
        elif isinstance(ours, str) != isinstance(theirs, str) or len(zones) == 1:
            remedy = f"Its labels are like {shown(ours)}, not like {shown(theirs)}. {remedy}"
    return ValueError(f"{name} cannot be aligned: it {fault}. {remedy}.")
