"""A dask array as the data of a linear fit, and lazy predictions on one.

X stays where dask keeps it. The labels come to the client, at a byte a row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import dask
import numpy as np
from numpy.typing import NDArray

from bpoe._core.types import Indices
from bpoe._inputs.axes import UNLABELLED, Axes, axes_of, without_column_axis
from bpoe._inputs.frames import is_lazy
from bpoe._inputs.lazy import whole_rows
from bpoe._inputs.missing import check_columns
from bpoe._solver.data.chunked_rows import ChunkedRows
from svm import _inputs
from svm._data.dataset import Dataset, Pair
from svm._data.merge import Merged
from svm._dual import Kernel
from svm._problems.ends import Ends
from svm._problems.training import Training

_LINEAR = Kernel("linear", 1.0, 1, 0.0)


@dataclass(frozen=True)
class ChunkedDataset(Dataset):
    columns: Axes = UNLABELLED

    @classmethod
    def of_chunks(cls, X: Any, y: Any, sample_weight: Any, class_weight: Any, kernel: Any) -> Self:
        if kernel != "linear":
            raise ValueError(
                f'kernel must be "linear" when X is a dask array; got {kernel!r}. Map its blocks '
                "through a KernelEigenmap that is fitted to a sample, and fit a linear model."
            )
        columns = Axes((None, axes_of(X).along(1)))
        X, (classes, labels) = whole_rows(X, "X"), _encoded(y)
        if len(labels) != len(X):
            raise ValueError(f"y must have one label for each of {len(X)} rows; got {len(labels)}")
        weight = np.broadcast_to(1.0, len(labels))
        if sample_weight is None and class_weight is None and len(classes) > 1:
            return cls(X, classes, labels, weight, _LINEAR, np.ones(len(classes)), columns=columns)
        weight = _inputs.sample_weights(sample_weight, len(labels))
        data = cls.weighted(X, classes, labels, weight, class_weight, _LINEAR)
        return replace(data, columns=columns)

    def _pair(self, negative: int, positive: int, options: dict[str, Any]) -> Pair:
        """The rows of other classes stay, with no weight, since taking rows would copy X."""
        sign, weight = 2 * (self.labels == positive).view(np.int8) - np.int8(1), self.weight
        if len(self.classes) > 2:
            weight = weight * ((self.labels == negative) | (sign > 0))
        rows = ChunkedRows.of(self.X, weight, sign=sign, centred=options["fit_intercept"])
        check_columns(self.X, rows.spread, "X", self.columns)
        options = {name: value for name, value in options.items() if name != "cache_size"}
        return Pair(Ends(Training(rows, **options)), Merged(self.X, sign, weight), sign, None)


def _encoded(y: Any) -> tuple[NDArray[Any], Indices]:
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
    block = _inputs.label_array(block)
    classes, labels = _inputs.encoded(block) if len(block) else (block, np.empty(0))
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
