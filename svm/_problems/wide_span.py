"""The span of far more features than rows, with no matrix of a row and a column for each."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.utils.extmath import row_norms

from bpoe._core import Floats, Matrix, cached_property, check_memory, dense, is_dense, standardized
from bpoe._solver import Factors, Rows, factors_of
from svm._problems.narrow_span import LinearProgram, Span
from svm._problems.training import Hyperplane, TrainingData

_DEPENDENT = 1e-10  # of the longest row; or of its square, where only products of rows are known
_UNEVEN = 1e4
_UNUSED = 1e-9


class WideSpan:
    """Has the methods of `Span`, which does the work on the rows in an orthonormal basis."""

    def __init__(self, training: TrainingData) -> None:
        self.training, rows = training, training.rows
        counted = np.flatnonzero(rows.weight)
        unscaled = np.ones(training.width), np.ones(len(counted)), np.empty((len(counted), 0))
        matrix = standardized(rows.matrix[counted], rows.centre, *unscaled)
        shortest = int(row_norms(matrix, squared=True).argmin())
        self.origin = dense(matrix[shortest : shortest + 1])[0] * training.fit_intercept
        if is_dense(matrix) or _is_uneven(matrix):
            check_memory(matrix.shape, "A basis of the rows", "Standardise the columns.")
            factors = factors_of(dense(matrix) - self.origin, _DEPENDENT)
        else:
            factors = _sparse_factors(matrix, self.origin)
        self.basis, self.coordinates, order = factors
        self.order, self.rank = counted[order], self.coordinates.shape[1]

    @cached_property
    def inner(self) -> Span:
        rows = self.training.rows
        restated = np.zeros((rows.shape[0], self.rank))
        restated[self.order] = self.coordinates
        rows = Rows.of(restated, rows.weight, sign=rows.sign)
        return Span(replace(self.training, rows=rows, method="primal"))

    def project(self, w: Floats) -> Floats:
        return self._up(self._down(w)) if self.rank else np.zeros(w.shape)

    def normal(self, point: Floats) -> Floats:
        return self._up(self.inner.normal(point))

    def point(self, w: Floats) -> Floats:
        return self.inner.point(self._down(w))

    def whitened(self, slope: Floats) -> Floats:
        return self.inner.whitened(self._down(slope))

    def solve(
        self, program: LinearProgram, slope: Floats, start: Hyperplane | None
    ) -> Hyperplane | None:
        plane = self.inner.solve(program, self._down(slope), start and self._lowered(start))
        return plane and self._raised(plane)

    def projected(self, plane: Hyperplane) -> Hyperplane:
        return self._raised(self._lowered(plane))

    def touching_plane(self, overlap: Hyperplane) -> Hyperplane | None:
        """Rows that are independent of all the others can have a margin of 1, and those of 0."""
        if not self.rank:
            return None
        square, rest = np.split(self.coordinates, [self.rank])
        mixes = solve_triangular(square, rest.T, trans="T", lower=True)
        is_free = np.abs(mixes).max(axis=1, initial=0.0) < _UNUSED
        plane: Hyperplane | None
        if is_free.any():
            scores = is_free * self.training.rows.sign[self.order[: self.rank]]
            w = solve_triangular(square, scores, lower=True)
            plane = replace(overlap, w=w, b=0.0, level=0.0, value=0.0)
        else:
            plane = self.inner.touching_plane(self._lowered(overlap))
        return plane and self._raised(plane)

    def _down(self, w: Floats) -> Floats:
        return (self.basis.T @ w.T).T

    def _up(self, coordinates: Floats) -> Floats:
        return (self.basis @ coordinates.T).T

    def _lowered(self, plane: Hyperplane) -> Hyperplane:
        return replace(plane, w=self._down(plane.w), b=plane.b + float(self.origin @ plane.w))

    def _raised(self, plane: Hyperplane) -> Hyperplane:
        w = self._up(plane.w)
        return replace(plane, w=w, b=plane.b - float(self.origin @ w))


def _is_uneven(matrix: Matrix) -> bool:
    """Whether the products of sparse rows would lose some of their entries."""
    sizes = np.abs(matrix.data[matrix.data != 0])
    return bool(len(sizes) and sizes.max() > _UNEVEN * np.quantile(sizes, 0.1))


def _sparse_factors(matrix: Matrix, origin: Floats) -> Factors:
    """From the products of the rows. The basis stays a combination of them, and so sparse."""
    remedy = "Use fewer rows, or a parameter in the convex range."
    check_memory((matrix.shape[0],) * 2, "The products of the rows of X", remedy)
    products, along = dense(matrix @ matrix.T), matrix @ origin
    noise = _DEPENDENT * products.diagonal().max()
    products -= along[:, None]
    products -= along - origin @ origin
    is_constant = products.diagonal().max() <= noise  # LAPACK takes any positive first pivot
    factor, order, rank, _ = lapack.dpstrf(products.T, tol=noise, lower=True, overwrite_a=True)
    rank, order = 0 if is_constant else rank, order - 1
    coordinates = np.tril(factor[:, :rank])

    def solved(vectors: Floats, trans: str = "N") -> Floats:
        return solve_triangular(coordinates[:rank], vectors, trans, lower=True, check_finite=False)

    back = partial(solved, trans="T")
    inverse = LinearOperator((rank, rank), solved, back, solved, float, back)
    shift = aslinearoperator(np.ones((rank, 1))) @ aslinearoperator(origin[None])
    basis = inverse @ (aslinearoperator(matrix[order[:rank]]) - shift)
    return Factors(basis.T, coordinates, order)
