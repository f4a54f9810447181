"""A kernel's feature space, cut down to its leading directions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.validation import check_is_fitted

from bpoe._core import Floats, Indices, Matrix, Stored, check_memory
from bpoe._inputs import check_choice, check_count
from bpoe._solver import not_psd
from svm import _inputs
from svm._data.kernel import Kernel

_MOST_EXACT_ROWS = 1500
_ROWS_PER_LANDMARK = 10  # in the sample from which the Nystroem solver finds the directions
_LANCZOS_SHARE = 1 / 10  # of the eigenvalues; for more, finding them all is faster
_TIE = 1e-9
_INDEFINITE = 1e-6  # beyond the rounding of a matrix that was computed in float32


@dataclass(repr=False, eq=False)
class KernelEigenmap(Stored, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Features whose inner products are the best low-rank match to a kernel.

    With ``K = V @ diag(L) @ V.T`` on the training rows, a row x becomes ``k(x) @ V / sqrt(L)``, for
    the largest eigenvalues L. A linear estimator after it is a kernel model, in any norm and at any
    C. Unlike kernel PCA, the kernel is not centred.

    Parameters
    ----------
    n_components : int
        The number of features. Those beyond the rank of the kernel's matrix are 0.
    kernel : "rbf", "poly", "linear", "precomputed" or callable
        It must be positive semi-definite. A callable takes two matrices of rows.
    gamma, degree, coef0
        As in scikit-learn's SVC. ``gamma="scale"`` respects the sample weights.
    solver : "auto", "exact" or "nystroem"
        "exact" forms the whole kernel matrix. "nystroem" works in the span of some random rows, the
        landmarks, and never does. "auto" is exact for up to 1,500 rows, or `n_landmarks` if more.
    n_landmarks : int or None
        For "nystroem": at least `n_components`, and by default four times that plus 100.
    random_state : int, RandomState or None
        Draws the landmarks.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        In falling order; estimates under "nystroem".
    landmarks_ : ndarray or sparse matrix
        The training rows that were kept; for a precomputed kernel, a column of their numbers.
    projection_ : ndarray of shape (n_landmarks, n_components)
        The features are ``k(X, landmarks_) @ projection_``.
    gamma_ : float
    """

    __module__ = "svm"

    n_components: int
    kernel: str | Callable[[Matrix, Matrix], Matrix] = "rbf"
    _: KW_ONLY
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    solver: str = "auto"
    n_landmarks: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the leading directions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            For a precomputed kernel, its square matrix. A dask collection is loaded whole.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        self._fit(_inputs.loaded(X), sample_weight)
        return self

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """`fit`, and then the features of the same rows."""
        X = _inputs.loaded(X)
        if self._fit(X, sample_weight) == len(self.projection_) and sample_weight is None:
            return self.projection_ * self.eigenvalues_  # as K @ V is V * L
        return self.transform(X)

    def transform(self, X: ArrayLike) -> Floats:
        """The features, a dense array of shape (n_samples, n_components).

        For a precomputed kernel, X holds its values between the new and the training rows.
        A dask collection is loaded whole.
        """
        check_is_fitted(self, "projection_")
        X = _inputs.loaded(X)
        kernel = Kernel(self.kernel, self.gamma_, self.degree, self.coef0)
        return kernel.times(self._matrix(X, reset=False), self.landmarks_, self.projection_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> int:
        """Set the fitted attributes, and return the number of rows."""
        count = check_count("n_components", self.n_components)
        _inputs.check_row_labels(X=X, sample_weight=sample_weight)
        matrix = self._matrix(X, reset=True)
        weight = _inputs.sample_weights(sample_weight, matrix.shape[0])
        kernel = Kernel.of(self.kernel, self.gamma, self.degree, self.coef0, matrix, weight)
        rows = np.flatnonzero(weight)
        size = self._count_landmarks(count, len(rows))
        _check_room(count, min(size, len(rows)), len(rows))
        if size < len(rows):
            random = check_random_state(self.random_state)
            rows, values, projection = _nystroem(kernel, matrix, weight, count, size, random)
        else:
            values, projection = _exact(kernel, matrix, rows, weight[rows], count)
        missing = (0, count - len(values))
        self.eigenvalues_ = np.pad(values, missing)
        self.projection_ = np.pad(projection, [(0, 0), missing])
        self.landmarks_, self.gamma_ = kernel.points(matrix)[rows], kernel.gamma
        return len(weight)

    def _matrix(self, X: ArrayLike, *, reset: bool) -> Matrix:
        matrix = _inputs.table(self, X, reset=reset)
        assert_all_finite(matrix, input_name="X")
        return matrix

    def _count_landmarks(self, count: int, height: int) -> int:
        solver = check_choice("solver", self.solver, ("auto", "exact", "nystroem"))
        size = 4 * count + 100
        if self.n_landmarks is not None:
            size = check_count("n_landmarks", self.n_landmarks)
        if size < count:
            raise ValueError(f"n_landmarks must be at least n_components = {count}; got {size}")
        is_exact = solver == "exact" or (solver == "auto" and height <= _MOST_EXACT_ROWS)
        return height if is_exact else size


def _check_room(count: int, landmarks: int, height: int) -> None:
    """The kernel is held between the landmarks and a sample of the rows."""
    sampled = min(_ROWS_PER_LANDMARK * landmarks, height)
    remedy = 'Use solver="nystroem", with a smaller n_landmarks or n_components.'
    check_memory((sampled, landmarks), "The kernel matrix", remedy)
    check_memory((landmarks, count), "The projection", "Lower n_components.")


def _exact(
    kernel: Kernel, X: Matrix, rows: Indices, weight: Floats, count: int
) -> tuple[Floats, Floats]:
    """The eigenvalues of the weighted kernel matrix of `rows`, and the projection."""
    root, points = np.sqrt(weight)[:, None], kernel.points(X)[rows]
    # Given the same rows twice, a kernel works out only one triangle.
    gram = kernel.matrix(X[rows] if kernel.kind == "precomputed" else points, points)
    if (weight != 1).any():
        gram *= root
        gram *= root.T
    if not np.isfinite(gram).all():
        raise ValueError("kernel must be finite on X, but it overflows. Scale X, or lower gamma.")
    values, vectors = _leading(gram, count, is_psd=kernel.is_surely_psd)
    return values, vectors * _signs(vectors / root) * root / np.sqrt(values)


def _nystroem(
    kernel: Kernel, X: Matrix, weight: Floats, count: int, size: int, random: np.random.RandomState
) -> tuple[Indices, Floats, Floats]:
    """The landmarks, and the leading directions of a larger sample within the landmarks' span."""
    rows = np.flatnonzero(weight)
    landmarks = np.sort(random.choice(len(weight), size, replace=False, p=weight / weight.sum()))
    sample = np.sort(random.permutation(rows)[: _ROWS_PER_LANDMARK * size])
    _, basis = _exact(kernel, X, landmarks, np.ones(size), size)
    features = kernel.times(X[sample], kernel.points(X)[landmarks], basis)
    features *= np.sqrt(weight[sample] * (weight.sum() / weight[sample].sum()))[:, None]
    values, rotation = _leading(features.T @ features, count, is_psd=True)
    return landmarks, values, basis @ (rotation * _signs(rotation))


def _leading(matrix: Floats, count: int, *, is_psd: bool) -> tuple[Floats, Floats]:
    """At most `count` eigenvalues that stand above rounding, largest first, and their vectors."""
    size, scale = len(matrix), np.abs(matrix.diagonal()).sum()
    if is_psd and scale > 0 and max(count, 2) <= _LANCZOS_SHARE * size:
        values, vectors = _lanczos(matrix, count)
    else:
        values, vectors = np.linalg.eigh(matrix)
    largest = values.max(initial=0.0)
    if not is_psd and max(-values[0], np.abs(matrix - matrix.T).max()) > _INDEFINITE * largest:
        raise not_psd()
    noise = max(size * np.finfo(float).eps * largest, -2 * values.min(initial=0.0))
    order = np.argsort(-values)[: min(count, np.count_nonzero(values > noise))]
    return values[order], vectors[:, order]


def _lanczos(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` leading eigenpairs; or all of them, if some are equal or nearly so.

    ARPACK stalls on a cluster of eigenvalues, and finds the copies of a repeated one only through
    rounding. So it may miss some, and with a looser tolerance it would miss them all.
    """
    size = len(matrix)
    # The symmetric product reads half the matrix, and takes its transpose without a copy.
    product = LinearOperator(matrix.shape, partial(dsymv, 1.0, matrix.T), dtype=float)
    start = np.random.default_rng(0).standard_normal(size)
    fresh = count // 2 + 10  # products between restarts
    with suppress(ArpackError):
        values, vectors = eigsh(product, count, v0=start, ncv=count + fresh, maxiter=size // fresh)
        clear = np.sort(values[values > _TIE * values.max()])
        if (np.diff(clear) > _TIE * clear[1:]).all():
            return values, vectors
    return np.linalg.eigh(matrix)


def _signs(vectors: Floats) -> Floats:
    """The signs that make each column's entry of largest size positive."""
    return np.where(vectors.max(axis=0, initial=0) >= -vectors.min(axis=0, initial=0), 1.0, -1.0)
