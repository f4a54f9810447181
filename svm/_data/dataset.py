"""Observations in classes, split into two-class problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bpoe._core import Floats, Indices, single_threaded_blas
from bpoe._inputs import is_lazy
from svm import _inputs
from svm._data import one_vs_one
from svm._data.observations import Observations, Part

_MOST_DENSE = 1 << 20  # coefficients


@dataclass(frozen=True)
class Dataset(Observations):
    classes: NDArray[Any]
    """Those that have weight."""
    labels: Indices
    """Each row's place in `classes`; any place if the row has no weight."""
    class_weight: Floats
    """The factor that `weight` holds for each class."""
    boosts: Floats | None = None
    """The part of that factor which the caller did not ask for, if `balanced` added one."""

    @classmethod
    def of(cls, data: Observations, y: Any, class_weight: Any = None) -> Self:
        """Apply the class weights, and drop the classes that are left with no weight."""
        if is_lazy(data.X):
            from svm._data.chunked import encoded_by_blocks

            classes, labels = encoded_by_blocks(y)
        else:
            classes, labels = _inputs.encoded(_inputs.label_array(y))
        _inputs.check_length(labels, len(data.weight))
        weight, factors = (
            data.weight,
            _inputs.class_weights(class_weight, classes, labels, data.weight),
        )
        if class_weight is not None:
            weight = weight * factors[labels]
        present = np.ones(len(classes), bool) if weight.all() else np.bincount(labels, weight) > 0
        if present.sum() < 2:
            raise ValueError(
                f"y must hold at least two classes with weight; got {present.sum()} class"
            )
        if not present.all():
            labels = np.maximum(np.cumsum(present) - 1, 0)[labels]
        return cls(
            data.X, weight, data.kernel, data.columns, classes[present], labels, factors[present]
        )

    def balanced(self) -> Self:
        """The same rows and total weight, with an equal share of it for each class."""
        boosts = _inputs.class_weights("balanced", self.classes, self.labels, self.weight)
        weight, factors = self.weight * boosts[self.labels], self.class_weight * boosts
        return replace(self, weight=weight, class_weight=factors, boosts=boosts)

    @cached_property
    def sides(self) -> list[tuple[int, int]]:
        return one_vs_one.sides(len(self.classes))

    @property
    def has_sparse_normals(self) -> bool:
        is_sparse = len(self.classes) > 2 and self.kernel.is_linear and sparse.issparse(self.X)
        return is_sparse and len(self.sides) * self.X.shape[1] > _MOST_DENSE

    def boosts_of(self, side: tuple[int, int]) -> Floats | None:
        return None if self.boosts is None else self.boosts[list(side)]

    @contextmanager
    def pair(self, side: tuple[int, int], options: dict[str, Any]) -> Iterator[Part]:
        """The problem of a negative and a positive class. Among many, its errors name the two."""
        is_positive, is_whole = self.labels == side[1], len(self.classes) == 2
        chosen = None if is_whole else is_positive | (self.labels == side[0])
        sign = 2 * is_positive.view(np.int8) - np.int8(1)
        del is_positive  # a byte a row, for as long as the fit lasts
        with single_threaded_blas():
            pair = self.part(sign, options, chosen)
            try:
                yield pair
            except ValueError as error:
                if is_whole:
                    raise
                first, second = self.classes[sorted(side)].tolist()
                raise ValueError(f"For the classes {first!r} and {second!r}: {error}") from error

    def packed(self, supports: Any, values: Any) -> tuple[Indices, Floats]:
        if len(self.classes) == 2:
            return super().packed(supports, values)
        return one_vs_one.packed(supports, values, self.labels, len(self.classes))

    def unpacked(self, support: Indices, packing: Floats, index: int) -> Floats:
        if len(self.classes) == 2:
            return super().unpacked(support, packing, index)
        return one_vs_one.unpacked(support, packing, self.labels, self.sides[index])
