"""The labels of a series or frame, and results in the shape and labels of their losses."""

from dataclasses import dataclass, replace
from importlib import import_module
from math import isnan
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.frames import columns_of, is_frame, library_of
from bpoe._inputs.goals import Goals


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
        if len(goals.shape) > 1:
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


def results_of(
    goals: Goals, answers: Floats, labels: Labels | None = None, axis: int | None = 0
) -> list[Any]:
    """A search's answers as one result for each measure, or for each field of a `Tail`."""
    lacks_probability = goals.name == "alpha" and goals.width > 1
    if answers.ndim == 1 and not goals.shape:
        results = answers.tolist()
        if lacks_probability:
            results.insert(0, np.nan if isnan(results[-1]) else 1 - goals.targets.item(0))
        return results
    results = goals.split(answers)
    if lacks_probability:
        levels = goals.given.reshape(goals.shape + (1,) * (answers.ndim - 1))
        results.insert(0, np.where(np.isnan(results[-1]), np.nan, 1 - levels))
    if labels is not None:
        results = [labels.reduced(result, goals, axis) for result in results]
    return results


def _polars_rows(rows: Floats, columns: list[str]) -> Any:
    """A short, wide frame. Transposing is many times quicker than building each column."""
    polars = import_module("polars")
    if rows.size == 0:
        return polars.DataFrame(schema=dict.fromkeys(columns, float))
    return polars.DataFrame(rows.T, orient="row").transpose(column_names=columns)


def _polars_names(goals: Goals, columns: list[str] | None, name: str | None) -> list[str]:
    if not goals.shape:
        return [name or "value"] if columns is None else columns
    if len(set(goals.given.tolist())) < len(goals.given):
        raise ValueError(f"{goals.name} must not repeat a value, as each names a polars column")
    prefixes = [""] if columns is None else [f"{column} " for column in columns]
    return [f"{prefix}{target}" for target in goals.given.tolist() for prefix in prefixes]


def _key_arrays(keys: Any) -> dict[Any, Any]:
    if library_of(keys) is None:
        return {name: keys[name] for name in keys.dtype.names or ()} or {None: keys}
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
