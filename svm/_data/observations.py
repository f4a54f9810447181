"""A user's rows and weights, checked once, and the part of them that one problem takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bpoe._core import Floats, Indices, Matrix
from bpoe._inputs import Axes, axes_of, check_columns, is_lazy
from bpoe._solver import Rows
from svm import _inputs
from svm._data.kernel import Kernel
from svm._data.merge import Merged, merge_rows
from svm._problems.ends import ConvexRange
from svm._problems.training import TrainingData
from svm._problems.verdicts import beyond_kernels

LINEAR = "linear", 1.0, 1, 0.0
_MARKED = 30  # with more columns than this for each entry, sorting the entries is quicker


@dataclass(frozen=True)
class Part:
    """Some of the rows, signed and merged, as one problem takes them."""

    ends: ConvexRange
    merged: Merged
    sign: NDArray[np.int8]
    """Of the rows before they were merged."""
    position: Indices | None
    """Where those rows stand in X. None if they are all of it."""
    columns: Indices | None = None
    """If set, the only columns of X that it holds. Its normal then goes among `SparseNormals`."""

    def support(self, shares: Floats, factor: float = 1.0) -> tuple[Indices, Floats]:
        """The rows of X that have a share, and for each ``factor * sign * weight * share``."""
        support, signed = self.merged.multipliers(shares if factor else 0 * shares)
        signed *= factor
        signed *= self.sign[support]
        return (support if self.position is None else self.position[support]), signed

    def joint_support(self, *shares: Floats) -> tuple[Indices, Floats]:
        """`support` for several sets of shares: the rows that have any, and each set's values."""
        supports = [self.support(each) for each in shares]
        rows = np.unique(np.concatenate([support for support, _ in supports]))
        values = np.zeros((len(shares), len(rows)))
        for own, (support, signed) in zip(values, supports, strict=True):
            own[np.searchsorted(rows, support)] = signed
        return rows, values

    def gathered(self, values: Floats) -> Floats:
        """For each merged row, the sum of the values of the rows of X that it holds."""
        values, merged = values if self.position is None else values[self.position], self.merged
        if merged.source is None:
            return values
        return np.bincount(merged.source, values * (merged.portion > 0))


@dataclass(frozen=True)
class Observations:
    X: Matrix
    """The rows, in memory or in a dask array; for a precomputed kernel, their numbers."""
    weight: Floats
    kernel: Kernel
    columns: Axes
    """What errors call the columns of a dask frame. Those in memory were checked as they came."""

    @property
    def has_sparse_normals(self) -> bool:
        """Whether a dense normal for each part would be large, and mostly 0."""
        return False

    def part(self, y: NDArray[Any], options: dict[str, Any], chosen: Any | None = None) -> Part:
        """All the rows, or those that the mask `chosen` marks. `y` is each one's sign or target."""
        X, weight, position, centred = self.X, self.weight, None, options["fit_intercept"]
        if is_lazy(X):
            return self._chunked_part(y, weight if chosen is None else weight * chosen, options)
        if chosen is not None:
            position = np.flatnonzero(chosen)
            X, y, weight = X[position], y[position], weight[position]
        X, columns = _used_columns(X) if self.has_sparse_normals else (X, None)
        merged = merge_rows(X, y, weight)
        kernel, options = self.kernel, dict(options, columns=columns)
        if not kernel.is_linear:
            if options["norm"] != 2:
                raise beyond_kernels(f"norm is {options['norm']:g}")
            # Inner products of monomials would be the kernel's values again.
            options.update(source=merged.X, method="auto" if kernel.origin is None else "primal")
        rows = kernel.rows(
            merged.X, merged.weight, _signs(merged.y), centred, options.pop("cache_size")
        )
        if kernel.is_linear:
            dropped = merged.source is not None and not weight.all()  # the merge drops such rows
            if dropped or not np.isfinite(rows.spread).all():  # an error numbers the rows as X does
                _inputs.checked(Rows.of(self.X, self.weight))
            _inputs.checked(rows)
        return Part(
            ConvexRange(TrainingData(rows, **options)), merged, _signs(y), position, columns
        )

    def _chunked_part(self, y: NDArray[Any], weight: Floats, options: dict[str, Any]) -> Part:
        """The other rows stay, with no weight, since taking rows would copy X."""
        from bpoe._solver import ChunkedRows

        sign = _signs(y)
        rows = ChunkedRows.of(self.X, weight, sign=sign, centred=options["fit_intercept"])
        check_columns(self.X, rows.spread, "X", self.columns)
        options = {name: value for name, value in options.items() if name != "cache_size"}
        return Part(
            ConvexRange(TrainingData(rows, **options)), Merged(self.X, y, weight), sign, None
        )

    def packed(self, supports: Any, values: Any) -> tuple[Indices, Floats]:
        """The problems' support rows, and a column of their values for each row."""
        return supports[0], values[0][None]

    def unpacked(self, support: Indices, packing: Floats, index: int) -> Floats:
        """One problem's value for each row, from `packed`. Rows beyond these are dropped."""
        return np.bincount(support, packing[index], len(self.weight))[: len(self.weight)]


def _used_columns(X: Matrix) -> tuple[Matrix, Indices]:
    """Sparse rows without their empty columns, and those that are left: at least one."""
    if X.shape[1] > _MARKED * X.size:
        columns, places = np.unique(X.indices, return_inverse=True)
    else:
        is_used, place = np.zeros(X.shape[1], bool), np.empty(X.shape[1], X.indices.dtype)
        is_used[X.indices] = True
        columns = np.flatnonzero(is_used).astype(place.dtype)
        place[columns] = np.arange(len(columns))
        places = place.take(X.indices)
    columns = columns if len(columns) else np.zeros(1, columns.dtype)
    parts = X.data, places.astype(columns.dtype), X.indptr
    return sparse.csr_array(parts, shape=(X.shape[0], len(columns))), columns


def _signs(y: NDArray[Any]) -> NDArray[np.int8]:
    """Rows with real targets are all positive."""
    return y if y.dtype == np.int8 else np.ones(len(y), np.int8)


def observations(X: Any, sample_weight: ArrayLike | None, kernel: Any = LINEAR) -> Observations:
    """From an X that `_inputs.table` has read, and the kernel's four keywords."""
    columns = Axes((None, axes_of(X).along(1)))
    if not is_lazy(X):
        weight = _inputs.sample_weights(sample_weight, X.shape[0])
        kind, gamma, degree, coef0 = kernel
        resolved = Kernel.of(kind, gamma, degree, coef0, X, weight)
        return Observations(resolved.points(X), weight, resolved, columns)
    if kernel[0] != "linear":
        raise ValueError(
            f'kernel must be "linear" when X is a dask array; got {kernel[0]!r}. Map its blocks '
            "through a KernelEigenmap that is fitted to a sample, and fit a linear model."
        )
    from bpoe._inputs import whole_rows

    X = whole_rows(X, "X")
    weight = np.broadcast_to(1.0, len(X))  # which takes no memory
    if sample_weight is not None:
        weight = _inputs.sample_weights(sample_weight, len(X))
    return Observations(X, weight, Kernel(*LINEAR), columns)
