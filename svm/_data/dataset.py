"""A user's rows, labels and weights, checked once and split into two-class problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpoe._core.blas import single_threaded_blas
from bpoe._core.matrix import canonical
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data.rows import Rows
from svm import _inputs
from svm._data import one_vs_one
from svm._data.merge import Merged, merge_rows
from svm._dual import Kernel, kernel_ends, linear_ends
from svm._problems.ends import Ends


@dataclass(frozen=True)
class Pair:
    """The problem of telling two of the classes apart."""

    ends: Ends
    merged: Merged
    sign: NDArray[np.int8]
    """Of the rows before they were merged."""
    position: Indices | None
    """Where those rows stand in X. None if they are all of it."""
    boosts: Floats | None = None
    """The negative and the positive class's entry in `Dataset.boosts`."""

    def support(self, shares: Floats, factor: float = 1.0) -> tuple[Indices, Floats]:
        """The rows of X that have a share, and for each ``factor * sign * weight * share``."""
        support, signed = self.merged.multipliers(shares if factor else 0 * shares)
        signed *= factor
        signed *= self.sign[support]
        return (support if self.position is None else self.position[support]), signed

    def gathered(self, values: Floats) -> Floats:
        """For each merged row, the sum of the values of the rows of X that it holds."""
        values, merged = values if self.position is None else values[self.position], self.merged
        if merged.source is None:
            return values
        return np.bincount(merged.source, values * (merged.portion > 0))


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    """The rows; for a precomputed kernel, their numbers."""
    classes: NDArray[Any]
    """Those that have weight."""
    labels: Indices
    """Each row's place in `classes`; any place if the row has no weight."""
    weight: Floats
    kernel: Kernel
    class_weight: Floats
    """The factor that `weight` holds for each class."""
    boosts: Floats | None = None
    """The part of that factor which the caller did not ask for, if `balanced` added one."""

    @classmethod
    def of(
        cls,
        X: Matrix,
        y: NDArray[Any],
        sample_weight: ArrayLike | None,
        class_weight: dict[Any, float] | str | None,
        kernel: tuple[Any, Any, Any, Any] = ("linear", 1.0, 1, 0.0),
    ) -> Self:
        """From an X and y that scikit-learn has converted, and the arguments of `Kernel.of`."""
        classes, labels = _inputs.encoded(y)
        weight = _inputs.sample_weights(sample_weight, len(labels))
        X = canonical(X)
        resolved = Kernel.of(*kernel, X, weight)
        return cls.weighted(resolved.points(X), classes, labels, weight, class_weight, resolved)

    @classmethod
    def weighted(
        cls,
        X: Matrix,
        classes: NDArray[Any],
        labels: Indices,
        weight: Floats,
        class_weight: dict[Any, float] | str | None,
        kernel: Kernel,
    ) -> Self:
        """Apply the class weights, and drop the classes that are left with no weight."""
        factors = _inputs.class_weights(class_weight, classes, labels, weight)
        if class_weight is not None:
            weight *= factors[labels]
        present = np.bincount(labels, weight) > 0
        if present.sum() < 2:
            raise ValueError(
                f"y must hold at least two classes with weight; got {present.sum()} class"
            )
        if not present.all():
            labels = np.maximum(np.cumsum(present) - 1, 0)[labels]
        return cls(X, classes[present], labels, weight, kernel, factors[present])

    def balanced(self) -> Self:
        """The same rows and total weight, with an equal share of it for each class."""
        boosts = _inputs.class_weights("balanced", self.classes, self.labels, self.weight)
        weight, factors = self.weight * boosts[self.labels], self.class_weight * boosts
        return replace(self, weight=weight, class_weight=factors, boosts=boosts)

    @cached_property
    def sides(self) -> list[tuple[int, int]]:
        return one_vs_one.sides(len(self.classes))

    @contextmanager
    def pair(self, side: tuple[int, int], options: dict[str, Any]) -> Iterator[Pair]:
        """The problem of a negative and a positive class. Among many, its errors name the two."""
        with single_threaded_blas():
            pair = self._pair(*side, options)
            if self.boosts is not None:
                pair = replace(pair, boosts=self.boosts[list(side)])
            try:
                yield pair
            except ValueError as error:
                if len(self.classes) == 2:
                    raise
                first, second = self.classes[sorted(side)].tolist()
                raise ValueError(f"For the classes {first!r} and {second!r}: {error}") from error

    def _pair(self, negative: int, positive: int, options: dict[str, Any]) -> Pair:
        X, labels, weight, position = self.X, self.labels, self.weight, None
        if len(self.classes) > 2:
            position = np.flatnonzero((labels == negative) | (labels == positive))
            X, labels, weight = X[position], labels[position], weight[position]
        sign = 2 * (labels == positive).view(np.int8) - np.int8(1)
        merged = merge_rows(X, sign, weight)
        if not self.kernel.is_linear:
            ends = kernel_ends(self.kernel, merged.X, merged.sign, merged.weight, **options)
            return Pair(ends, merged, sign, position)
        rows = Rows.of(merged.X, merged.weight, sign=merged.sign, centred=options["fit_intercept"])
        dropped = merged.source is not None and not weight.all()  # the merge drops such rows
        if dropped or not np.isfinite(rows.spread).all():  # an error numbers the rows as X does
            _inputs.checked(Rows.of(self.X, self.weight))
        return Pair(linear_ends(_inputs.checked(rows), **options), merged, sign, position)
