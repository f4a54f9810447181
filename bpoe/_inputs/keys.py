"""Reading a caller's group keys, and giving the distinct ones back in the same form."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._inputs.frames import is_frame, library_of, plain_array
from bpoe._kernels.sums import Integers


def split_keys(losses: Any, by: Any) -> tuple[Any, Any]:
    """Take the keys out of a frame, when `by` names one of its columns or a list of them."""
    if not is_frame(losses) or library_of(losses) == "pyarrow":
        return losses, by
    is_names = isinstance(by, list) and len(by) != len(losses) and set(map(type, by)) == {str}
    if not (isinstance(by, str) or is_names):
        return losses, by
    for name in by if is_names else [by]:
        if name not in losses.columns:
            raise ValueError(
                f"by must be one key for each of {len(losses)} rows or the name of a column of "
                f"losses, got {name!r}"
            )
    rest = losses.drop(columns=by) if library_of(losses) == "pandas" else losses.drop(by)
    return rest, losses[by]


def as_keys(by: Any, length: int) -> Any:
    """A series, a frame with a key of several parts in each row, or an array."""
    if type(by).__module__.startswith("pandas") and library_of(by) is None:  # such as a Categorical
        by = import_module("pandas").Index(by)
    keys = by if library_of(by) in ("pandas", "polars") else _key_array(by)
    if keys.shape[: 1 if is_frame(keys) else None] != (length,) or 0 in keys.shape:
        raise ValueError(f"by must have one key for each of {length} rows, got shape {keys.shape}")
    return keys


def _key_array(by: Any) -> NDArray[Any]:
    """numpy's array, unless it made text of NaN, or floats of integers too long for them."""
    keys = by if isinstance(by, np.ndarray) else plain_array(by)
    if isinstance(by, np.ndarray) or keys.ndim != 1:
        return keys
    is_mixed = keys.dtype.kind == "U" and not all(isinstance(key, str) for key in by)
    if is_mixed or (keys.dtype.kind == "f" and (np.abs(keys) >= 2.0**53).any()):
        return np.array(by.to_pylist() if hasattr(by, "to_pylist") else by, object)
    return keys


def keys_at(by: Any, rows: Integers) -> Any:
    """The keys of some rows, as an array, a pandas index, or a polars series or frame."""
    if library_of(by) != "pandas":
        return np.asarray(by[rows]) if library_of(by) is None else by[rows]
    pandas, keys = import_module("pandas"), by.take(rows)
    return pandas.MultiIndex.from_frame(keys) if is_frame(by) else pandas.Index(keys)
