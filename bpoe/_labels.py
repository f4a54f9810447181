"""The labels of a series or frame: aligning other arguments to them, and labelling results."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from bpoe._inputs.frames import columns_of, is_frame, library_of
from bpoe._inputs.goals import Goals
from bpoe._kernels.sums import Floats


@dataclass(frozen=True)
class Labels:
    """What a pandas or polars object says about its values. A series has no `columns`."""

    library: str
    rows: Any  # pandas' index; for polars, None or a frame of keys
    columns: Any
    name: Any = None

    def along(self, axis: int) -> Any:
        """The labels of one axis, or None if it has none."""
        return self.rows if self.columns is None or axis in (0, -2) else self.columns

    def with_keys(self, keys: Any) -> "Labels":
        """These labels with group keys, of any library, in place of the rows."""
        convert = _pandas_keys if self.library == "pandas" else _polars_keys
        return replace(self, rows=convert(keys))

    def series(self, values: Floats, axis: int = 0) -> Any:
        """One value for each label of an axis. For polars' columns, that is a frame of one row."""
        library = import_module(self.library)
        if self.library == "pandas":
            return library.Series(values, self.along(axis), name=self.name, copy=False)
        if self.along(axis) is None:
            return library.Series(self.name, values)
        return _polars_rows(values[None], self.columns)

    def reduced(self, result: Any, goals: Goals, axis: int | None) -> Any:
        """Label what a measure leaves once `axis` is gone, unless the targets have many axes."""
        if np.ndim(result) == 0 or len(goals.shape) > 1:
            return result
        if self.columns is None or axis is None:
            return Labels(self.library, self._targets(goals), None, self.name).series(result)
        kept = 1 if axis in (0, -2) else 0
        if not goals.shape:
            return self.series(result, kept)
        if self.library == "pandas":
            return import_module("pandas").DataFrame(result, self._targets(goals), self.along(kept))
        return _polars_rows(result, self.columns) if kept else self.by_row(result, goals, True)

    def by_row(self, result: Floats, goals: Goals, is_series: bool = False) -> Any:
        """Label a result with axes (targets, rows, columns), keeping its rows as the rows."""
        if len(goals.shape) > 1:
            return result
        columns = None if is_series else self.columns
        table = (
            result if not goals.shape else np.moveaxis(result, 0, 1).reshape(result.shape[1], -1)
        )
        if self.library == "polars":
            return self._polars_table(table, _polars_names(goals, columns, self.name))
        if table.ndim == 1:
            return self.series(table)
        pandas = import_module("pandas")
        if goals.shape:
            targets = self._targets(goals)
            columns = targets if columns is None else _pandas_product(targets, columns)
        return pandas.DataFrame(table, self.rows, columns, copy=False)

    def _targets(self, goals: Goals) -> Any:
        if self.library == "pandas":
            return import_module("pandas").Index(goals.given, name=goals.name)
        return None

    def _polars_table(self, table: Floats, names: list[str]) -> Any:
        if self.rows is None and table.ndim == 1:
            return self.series(table)
        values = import_module("polars").DataFrame(
            table.reshape(len(table), -1), names, orient="row"
        )
        if self.rows is None:
            return values
        return self.rows.rename(lambda key: f"{key}_key" if key in names else key).hstack(values)


def labels_of(data: Any) -> Labels | None:
    """The labels of a pandas or polars series or frame; None for anything else."""
    library = library_of(data)
    if library not in ("pandas", "polars") or (library == "pandas" and not hasattr(data, "index")):
        return None
    rows = data.index if library == "pandas" else None
    if len(data.shape) == 1:
        return Labels(library, rows, None, data.name)
    return Labels(library, rows, data.columns)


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


def _polars_rows(rows: Floats, columns: list[str]) -> Any:
    """A short, wide frame. Transposing is many times quicker than building each column."""
    polars = import_module("polars")
    if rows.size == 0:
        return polars.DataFrame(schema=dict.fromkeys(columns, float))
    return polars.DataFrame(rows.T, orient="row").transpose(column_names=columns)


def _polars_names(goals: Goals, columns: list[str] | None, name: str | None) -> list[str]:
    if not goals.shape:
        return [name or "value"] if columns is None else columns
    prefixes = [""] if columns is None else [f"{column} " for column in columns]
    return [f"{prefix}{target}" for target in goals.given.tolist() for prefix in prefixes]


def _key_arrays(keys: Any) -> dict[Any, Any]:
    if library_of(keys) is None:
        return {None: keys}
    table = keys if is_frame(keys) else keys.to_frame()
    return {name: np.asarray(column) for name, column in columns_of(table)}


def _pandas_keys(keys: Any) -> Any:
    if library_of(keys) == "pandas":
        return keys
    arrays = _key_arrays(keys)
    index = import_module("pandas").MultiIndex.from_arrays([*arrays.values()], names=[*arrays])
    return index if len(arrays) > 1 else index.get_level_values(0)


def _polars_keys(keys: Any) -> Any:
    if library_of(keys) == "polars":
        return keys if is_frame(keys) else keys.to_frame(keys.name or "key")
    columns = {
        str(name or "key"): array.tolist() if array.dtype == object else array
        for name, array in _key_arrays(keys).items()
    }
    return import_module("polars").DataFrame(columns)


def _pandas_product(targets: Any, columns: Any) -> Any:
    """A MultiIndex of every target with every column, which may have several levels itself."""
    tiled = columns[np.tile(np.arange(len(columns)), len(targets))]
    levels = [tiled.get_level_values(level) for level in range(tiled.nlevels)]
    return import_module("pandas").MultiIndex.from_arrays([targets.repeat(len(columns)), *levels])
