"""Any container of numbers as an array, and arrays in the form that compiled loops take."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bpoe._core.capacity import check_loadable
from bpoe._core.types import Numbers
from bpoe._inputs.frames import (
    columns_of,
    frame_array,
    is_frame,
    is_lazy_table,
    library_of,
    plain_array,
    series_array,
)
from bpoe._inputs.loops import gather_rows

NATIVE = np.dtype(np.float64), np.dtype(np.float32)  # what loops can read without a conversion


def as_numbers(data: Any, name: str) -> Numbers:
    """An array of real numbers with NaN for what is missing. A real array is not copied."""
    if type(data) is not np.ndarray:
        if is_lazy_table(data):
            data = data.compute()
        if is_frame(data):
            return _frame_numbers(data, name)
        if library_of(data):
            return series_numbers(data.name, data, name)
        if isinstance(data, Mapping):
            raise _not_numbers(name, "a mapping; make a frame or a series of it")
        if _has_mask(data):
            return np.where(data.mask, np.float32("nan"), as_numbers(data.filled(0), name))
        check_loadable(data, name)
        data = _as_array(data.toarray() if hasattr(data, "toarray") else data, name)
    if data.dtype.kind in "fiub":
        return data
    if data.dtype.kind != "O":
        raise _not_numbers(name, f"dtype {data.dtype}")
    floats = (_as_float(item, name) for item in data.flat)
    return np.fromiter(floats, np.float64, data.size).reshape(data.shape)


def for_loop(array: Numbers, dtype: DTypeLike = np.float64) -> Numbers:
    """Contiguous, flat and read-only, since numba would compile again for each other form."""
    view = np.ascontiguousarray(array, dtype).ravel()
    view.setflags(write=False)
    return view


def flat(array: Numbers, dtype: DTypeLike = np.float64) -> Numbers:
    """`for_loop` of one sample or of several."""
    if are_interleaved(array):
        out = np.empty(array.shape, dtype)
        gather_rows(array, out)  # several times quicker than numpy's copy
        array = out
    return for_loop(array, dtype)


def are_interleaved(samples: Any) -> bool:
    """Whether these are the columns of a C-ordered table of floats, which `flat` copies quickly."""
    if not (isinstance(samples, np.ndarray) and samples.ndim == 2 and samples.dtype in NATIVE):
        return False
    return len(samples) > 1 and abs(samples.strides[0]) < abs(samples.strides[1])


def _frame_numbers(frame: Any, name: str) -> Numbers:
    if (array := frame_array(frame)) is not None:
        return array
    columns = [column_numbers(*named, name) for named in columns_of(frame)]
    return np.array(columns).reshape(frame.shape[::-1]).T


def column_numbers(label: Any, series: Any, name: str) -> Numbers:
    """`series_numbers` of one of a frame's columns, where dates or names are often left in."""
    try:
        return series_numbers(label, series, name)
    except TypeError as error:
        raise TypeError(
            f"{error}. Drop that column, make it the index, or convert it to numbers."
        ) from None


def series_numbers(label: Any, series: Any, name: str) -> Numbers:
    """`as_numbers` of one column, which errors call by its label."""
    name = name if label in (None, "") else f"column {label!r} of {name}"
    array = as_numbers(series_array(series), name)
    if array.ndim != 1:
        raise _not_numbers(name, "nested values")
    return array


def is_null(item: Any) -> bool:
    """Whether this is None or ``pandas.NA``."""
    return item is None or type(item).__name__ == "NAType"


def _not_numbers(name: str, found: str) -> TypeError:
    """The error for text, dates, complex numbers and the like."""
    return TypeError(f"{name} must hold real numbers, got {found}")


def _as_array(data: Any, name: str) -> NDArray[Any]:
    try:
        array = plain_array(data)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.ndim > 1 and isinstance(data, list | tuple) and any(map(_has_mask, data)):
        return np.array([as_numbers(row, name) for row in data])  # numpy drops the rows' masks
    return array


def _has_mask(data: Any) -> bool:
    """The attribute is tried first, since naming ``np.ma`` imports it."""
    return hasattr(data, "_mask") and isinstance(data, np.ma.MaskedArray)


def _as_float(item: Any, name: str) -> float:
    if isinstance(item, Real | Decimal | np.bool_) and not isinstance(item, np.timedelta64):
        return float(item)
    if is_null(item):
        return np.nan
    if type(item).__module__ == "bpoe":
        raise _not_numbers(name, f"a {type(item).__name__}, which this function does not take")
    raise _not_numbers(name, f"{item!r:.40} of type {type(item).__name__}")
