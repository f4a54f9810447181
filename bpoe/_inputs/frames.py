"""Reading the arrays out of pandas, polars and Arrow objects, without importing any of them.

Each library is asked directly: a common schema of a wide frame costs as much as a measure.
"""

import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._core.capacity import check_loadable

_CONTAINERS = {
    "pandas": ("Series", "DataFrame", "Index"),
    "polars": ("Series", "DataFrame"),
    "pyarrow": ("Table", "RecordBatch"),
}
_PLAIN = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt32", "UInt16", "UInt8"}


def library_of(data: Any) -> str | None:
    """The library whose series or frame this is, if any."""
    return _library_of_type(data.__class__)


@lru_cache(256)
def _library_of_type(kind: type) -> str | None:
    for library, names in _CONTAINERS.items():
        module = sys.modules.get(library)
        if any(issubclass(kind, getattr(module, name, ())) for name in names):
            return library
    return None


def is_lazy(data: Any) -> bool:
    """Whether this is a dask collection."""
    return type(data).__module__.startswith(("dask.", "dask_expr."))


def is_lazy_table(data: Any) -> bool:
    """Whether this is a dask dataframe or series."""
    return is_lazy(data) and hasattr(data, "divisions")


def loaded(data: Any, name: str = "A dask array") -> Any:
    """A dask collection as its like in memory, labels and all, and anything else as it is."""
    if not is_lazy(data):
        return data
    check_loadable(data, name)
    return data.compute()


def is_xarray(data: Any) -> bool:
    """Whether this is one of xarray's labelled arrays."""
    return isinstance(data, getattr(sys.modules.get("xarray"), "DataArray", ()))


def plain_array(data: Any) -> NDArray[Any]:
    """``numpy.asarray``, except that a null in an Arrow dictionary column stays missing."""
    if type(data) is getattr(sys.modules.get("pyarrow"), "ChunkedArray", None):
        is_dictionary = hasattr(data.type, "index_type")
        return np.asarray(data.cast(data.type.value_type) if is_dictionary else data)
    if library_of(data) == "pyarrow" and data.num_columns:
        return np.column_stack([plain_array(column) for column in data.columns])
    return np.asarray(data)


def is_frame(data: Any) -> bool:
    """Whether this is a table of named columns."""
    return library_of(data) is not None and len(data.shape) == 2


def columns_of(frame: Any) -> Iterator[tuple[Any, Any]]:
    """Each column's label and series."""
    if library_of(frame) == "pandas":
        return frame.items()
    if library_of(frame) == "polars":
        return ((series.name, series) for series in frame)
    return zip(frame.column_names, frame.columns, strict=True)


def chunks_of(series: Any) -> list[Any]:
    """The series that a polars column is stored as, unless they are too short to be worth it."""
    if library_of(series) == "polars" and 1 < series.n_chunks() <= len(series) // 2**13:
        return [chunk for chunk in series.get_chunks() if len(chunk)]
    return [series]


def series_array(series: Any) -> NDArray[Any]:
    """A column's values. Numbers come with NaN for nulls, and are not copied if they have none."""
    if library_of(series) == "polars":
        kind, polars = series.dtype, sys.modules["polars"]
        if not is_plain(kind) and (kind.is_numeric() or kind in (polars.Boolean, polars.Null)):
            series = series.cast(float)
        if series.null_count() and series.dtype.is_float():
            series = series.fill_null(np.nan)  # several times quicker than to_numpy's own filling
        return series.to_numpy()
    if library_of(series) == "pandas" and _is_nullable(series.dtype):
        dtype = np.float32 if series.dtype.type is np.float32 else np.float64
        return series.to_numpy(dtype, na_value=np.nan)
    return plain_array(series.to_numpy() if library_of(series) == "pandas" else series)


def frame_array(frame: Any) -> NDArray[Any] | None:
    """All the values in one step, if every column holds plain numbers."""
    if library_of(frame) == "pandas":
        kinds = set(frame.dtypes.values)
        if kinds and all(isinstance(k, np.dtype) and k.kind in "fiub" for k in kinds):
            return frame.to_numpy(np.result_type(*kinds))
    if library_of(frame) == "polars":
        kinds = frame.dtypes
        if kinds and all(is_plain(kind) for kind in set(map(type, kinds))):
            return frame.to_numpy()
    return None


def _is_nullable(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def is_plain(polars_dtype: Any) -> bool:
    """Whether numpy has this polars type of number, and can mix it with any other such."""
    return polars_dtype.base_type().__name__ in _PLAIN
