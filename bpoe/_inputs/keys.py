"""Reading a caller's group keys, and giving the distinct ones back in the same form."""

import sys
from copy import copy
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe._core.types import Integers
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import Axes, axes_of, rows_of
from bpoe._inputs.frames import is_frame, library_of, loaded, plain_array

_MOST_PARTS = 64  # names, among which a list of parts shows its first array


def split_keys(losses: Any, by: Any) -> tuple[Any, Any]:
    """The losses without the columns that `by` names, and the keys that it stands for."""
    is_several = _is_several(by, losses)
    if not (is_several or _is_name(by) or _is_grouper(by) or _is_function(by, losses)):
        return losses, by
    parts = by if is_several else [by]
    names = [getattr(part, "key", None) if _is_grouper(part) else part for part in parts]
    used = [name for name in names if _is_name(name) and name in _column_names(losses)]
    rows = rows_of(losses, *parts)
    keys = [aligned(_part_of_key(losses, part), rows, "by") for part in parts]
    return without_columns(losses, used), _side_by_side(keys, losses, rows) if is_several else keys[
        0
    ]


def _is_name(by: Any) -> bool:
    return isinstance(by, str | Integral)


def _is_function(by: Any, losses: Any) -> bool:
    """Whether `by` gives the key of each label of a pandas index."""
    return callable(by) and not hasattr(by, "shape") and hasattr(axes_of(losses).along(0), "map")


def _is_grouper(by: Any) -> bool:
    return isinstance(by, getattr(sys.modules.get("pandas"), "Grouper", ()))


def _is_several(by: Any, losses: Any) -> bool:
    """Whether `by` lists the parts of a key. A string for each row is a key for each row."""
    if not (isinstance(by, list) and by):
        return False
    has_names = is_frame(losses) or library_of(losses) == "pandas"
    if has_names and len(by) != len(losses) and all(isinstance(part, str) for part in by):
        return True
    first = next((part for part in by[:_MOST_PARTS] if not isinstance(part, str)), None)
    is_vector = hasattr(first, "__len__") and not isinstance(first, tuple | bytes | np.generic)
    return is_vector or _is_grouper(first) or _is_function(first, losses)


def _column_names(losses: Any) -> Any:
    return axes_of(losses).along(1) if is_frame(losses) else ()


def without_columns(losses: Any, columns: list[Any]) -> Any:
    """A frame less some of its columns."""
    if not columns:
        return losses
    if library_of(losses) == "pyarrow":
        return losses.drop_columns(columns)
    return losses.drop(columns=columns) if library_of(losses) == "pandas" else losses.drop(columns)


def _part_of_key(losses: Any, part: Any) -> Any:
    """The keys that a name, a grouper or a function stands for. Keys are returned as they are."""
    if _is_grouper(part):
        return _binned(losses, part)
    if _is_function(part, losses):
        return axes_of(losses).along(0).map(part)
    if not _is_name(part):
        return loaded(part)
    if part in _column_names(losses):
        return losses[part]
    if part in getattr(index := axes_of(losses).along(0), "names", ()):
        return index.get_level_values(part)
    raise ValueError(
        "by must have one key for each row, or be a level of the index or the "
        f"name of a column of losses, got {part!r}"
    )


def _binned(losses: Any, grouper: Any) -> Any:
    """Each row's key under a ``pandas.Grouper``: with a frequency, the label of its period."""
    if library_of(losses) != "pandas":
        raise TypeError(
            "by is a pandas.Grouper, so losses must be a pandas series or frame, got "
            f"{type(losses).__name__}"
        )
    pandas = sys.modules["pandas"]
    if grouper.key is None:
        keys = losses.index.get_level_values(grouper.level or 0)
    else:
        keys = pandas.Index(_part_of_key(losses, grouper.key), name=grouper.key)
    if grouper.freq is None:
        return keys
    on_index = copy(grouper)
    on_index.key = on_index.level = None
    rows = pandas.Series(np.arange(len(keys)), keys)[keys.notna()].sort_index()
    sizes, periods = rows.groupby(on_index).size(), np.full(len(keys), -1)
    periods[rows.to_numpy()] = np.arange(len(sizes)).repeat(sizes)
    return sizes.index.take(periods, fill_value=pandas.NaT).rename(keys.name)


def _side_by_side(parts: list[Any], losses: Any, rows: Axes) -> Any:
    """The parts of a key as a frame, of the losses' library if possible, or else as records."""
    parts = [as_keys(part, len(losses)) for part in parts]
    names = [getattr(part, "name", None) or None for part in parts]
    libraries = [library_of(source) for source in (losses, *parts)]
    library = next((name for name in libraries if name in ("pandas", "polars")), None)
    if library is None:
        return np.rec.fromarrays(parts).view(np.ndarray)
    module = sys.modules[library]
    parts = [part if library_of(part) == library else np.asarray(part) for part in parts]
    if library == "pandas":
        frame = module.DataFrame({k: getattr(part, "array", part) for k, part in enumerate(parts)})
        frame.columns = module.Index(names, dtype=object)
        return frame.set_axis(rows.along(0)) if rows.has(0) else frame
    names = [
        name if name and names.count(name) == 1 else f"key_{k}" for k, name in enumerate(names)
    ]
    return module.DataFrame([module.Series(*named) for named in zip(names, parts, strict=True)])


def as_keys(by: Any, length: int) -> Any:
    """A series, a frame with a key of several parts in each row, or an array."""
    if type(by).__module__.startswith("pandas") and library_of(by) is None:  # such as a Categorical
        by = import_module("pandas").Index(by)
    if library_of(by) == "pyarrow":
        by = np.rec.fromarrays([*map(_key_array, by.columns)], names=by.column_names)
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
