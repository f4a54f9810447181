"""Labels beside a dask array, which come to the client at a byte a row, and lazy predictions."""

from collections.abc import Callable
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from bpoe._core import Indices
from bpoe._inputs import is_lazy, whole_rows, without_column_axis
from svm import _inputs


def encoded_by_blocks(y: Any) -> tuple[NDArray[Any], Indices]:
    """The sorted classes and each row's place among them, in one pass and in small integers."""
    y = without_column_axis(y) if is_lazy(y) else y
    if is_lazy(y) and y.ndim != 1:
        raise ValueError(f"y must have one label for each row; got shape {y.shape}")
    if is_lazy(y):
        parts = dask.compute(*map(dask.delayed(_encoded_block), y.to_delayed()))
    else:
        parts = (_encoded_block(y),)
    parts = tuple(part for part in parts if len(part[1])) or parts
    classes = np.unique(np.concatenate([own for own, _ in parts]))
    kind = np.min_scalar_type(-2 * len(classes))
    places = [np.searchsorted(classes, own).astype(kind)[labels] for own, labels in parts]
    return classes, np.concatenate(places)


def _encoded_block(block: Any) -> tuple[NDArray[Any], Indices]:
    classes, labels = _inputs.encoded(_inputs.label_array(block))
    return classes, labels.astype(np.min_scalar_type(len(classes)))


def by_blocks(method: Callable[[Any], NDArray[Any]], X: Any) -> Any:
    """A lazy array of `method`, which maps rows to results, on each block of X's rows."""
    X = whole_rows(X, "X", sized=False)
    empty = method(np.zeros((1, X.shape[1])))[:0]
    return X.map_blocks(
        lambda block: method(block) if len(block) else empty,
        meta=empty,
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=[1] if empty.ndim == 1 else [],
    )
