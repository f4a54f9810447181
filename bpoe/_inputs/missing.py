"""Errors that say where a table lacks a number, by its labels, and what to do about it."""

from typing import Any

import numpy as np

from bpoe._core.types import Numbers
from bpoe._inputs.axes import UNLABELLED, Axes
from bpoe._inputs.frames import is_lazy

_NOUNS = "row", "column"


def check_finite(vector: Numbers, name: str, along: Axes = UNLABELLED) -> None:
    """Refuse NaN and infinity in a vector."""
    if not (is_finite := np.isfinite(vector)).all():
        first = int(is_finite.argmin())
        place = along.describe(0, first, "the label" if along.has(0) else "position")
        raise ValueError(f"{name} must be finite, got {vector[first]} at {place}")


def check_columns(matrix: Any, spread: Numbers, name: str, axes: Axes = UNLABELLED) -> None:
    """Refuse a dense, sparse or dask matrix if a sum over some column, `spread`, is not finite."""
    if (is_finite := np.isfinite(spread)).all():
        return
    position = int(is_finite.argmin())
    line = matrix[:, [position]]
    line = np.ravel(line.toarray() if hasattr(line, "toarray") else np.asarray(line, np.float64))
    column = axes.describe(1, position, "column")
    if np.isnan(line).any():
        fault = _gaps(line, column, axes, len(spread) > 1 and not is_finite.any())
    else:
        row = int(np.abs(line).argmax())
        fault = f"{column} has {line[row]:g} at {axes.describe(0, row, 'row')}"
        fault += ". Correct or drop that row" if np.isinf(line[row]) else ". Rescale that column"
    raise ValueError(f"{name} must be finite and below 1e150 in size, but {fault}.")


def _gaps(line: Numbers, column: str, axes: Axes, in_every_column: bool) -> str:
    """Which of a column's values are missing, and the remedy for the usual causes."""
    is_missing = np.isnan(line)
    count, first = int(is_missing.sum()), int(is_missing.argmax())
    if count == len(line):
        return f"{column} has only NaN or missing values. Drop that column"
    if first == 0 and not is_missing[1] and (in_every_column or count == 1):
        return (
            f"{column} has a NaN or missing value in the first row, which pct_change, diff and "
            "shift leave empty. Drop that row, as with .iloc[1:] or .dropna()"
        )
    if is_missing[:count].all():
        return (
            f"{column} has NaN or missing values until {axes.describe(0, count, 'row')}, as a "
            "late listing has. Keep the rows from there on, as with .dropna(), or drop the column"
        )
    return (
        f"{column} has a NaN or missing value at {axes.describe(0, first, 'row')}, and {count} in "
        "all. Drop those rows, as with .dropna(), or fill them"
    )


def first_nan(values: Any, weights: Any, axes: Axes, axis: int) -> str:
    """Where the first NaN with any weight is, in a series or table whose `axis` was moved last."""
    if values.ndim > 2:
        return ""
    values = values if is_lazy(values) else np.asarray(values)
    is_missing = np.isnan(values) if weights is None else np.isnan(values) & (weights > 0)
    places, axis = [], axis % values.ndim
    if values.ndim == 2:
        sample = int(np.asarray(is_missing.any(axis=1)).argmax())
        places, is_missing = [axes.describe(1 - axis, sample, _NOUNS[1 - axis])], is_missing[sample]
    if not is_lazy(values):
        places.append(axes.describe(axis, int(is_missing.argmax()), _NOUNS[axis]))
    return f", first in {' at '.join(places)}" if places else ""
