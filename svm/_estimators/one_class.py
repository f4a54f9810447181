"""The one-class SVM."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from bpoe._core import Floats, single_threaded_blas
from bpoe._inputs import is_lazy
from svm import _inputs
from svm._estimators.base import KernelModel
from svm._estimators.callbacks import with_callbacks
from svm._problems.regression import least_novelty
from svm._problems.training import Hyperplane, TrainingData

_CLEARANCE = 1e-12  # of the scores, which predictions round differently


@dataclass(repr=False, eq=False, kw_only=True)
class OneClassSVM(OutlierMixin, KernelModel):
    """scikit-learn's OneClassSVM: the scores whose lowest share `nu` have the greatest mean.

    It minimises ``norm(w)**2 / 2 + nu * sum(s) * superquantile(-scores, 1 - nu)`` for the weights
    s. A row whose score is below that tail's start, ``offset_``, is an outlier.

    Parameters
    ----------
    nu : float
        The share of the weight in the tail: above 0, and at most 1. No more than that share of
        the training rows lies outside the boundary.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
    gamma, degree, coef0, cache_size, norm, tol, max_iter, warm_start
        As in `ECSVM`.

    Attributes
    ----------
    offset_, intercept_ : ndarray of shape (1,)
        The nu-quantile of the training scores, and its negative.
    norm_ : float
        The norm of w.
    coef_, support_, support_vectors_, dual_coef_, n_support_, objective_, duality_gap_, n_iter_
        As in `SVR`. The multipliers sum to nu times the total weight.

    Examples
    --------
    >>> OneClassSVM(nu=0.2, gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]])
    array([ 1, -1])
    """

    __module__ = "svm"

    nu: float = 0.5
    kernel: str | Callable[..., Any] = "rbf"
    fit_intercept: ClassVar[bool] = False  # type: ignore[misc]

    @with_callbacks
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the boundary.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        nu, options = _inputs.share("nu", self.nu), self._options()
        data = self._observations(X, None, sample_weight)
        with self._fit_task(0, X, y, sample_weight), single_threaded_blas():
            part = data.part(np.ones(len(data.weight), np.int8), options)
            training = part.ends.training
            self._warm_shares(data, part, [1.0])
            mass, start = nu * training.total, self._last_plane(training, 0, 1)
            start = start and replace(start, level=self.offset_[0]).scaled(1 / mass)
            plane = _enclosing(training, least_novelty(training, nu, start)).scaled(mass)
            numbers = {"objective_": mass**2 * plane.value, "norm_": training.length(plane.w)}
            self._store_one(data, self._solved(part, replace(plane, b=-plane.level), 1.0, numbers))
        if not plane.value:
            _inputs.warn(
                "The optimum is w = 0, so every row gets the same score. This model parts the rows "
                'from the origin, which lies among them: use kernel="rbf", or do not centre X.'
            )
        self.offset_: Floats = -self.intercept_
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each row's score less ``offset_``: negative for an outlier. It is lazy on dask."""
        if is_lazy(X):
            return self._lazily("decision_function", X)
        return self._scores(self._new_rows(X))[:, 0]

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each row's score. The lower, the more unusual."""
        return self.decision_function(X) + self.offset_[0]

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """1 for a row inside the boundary or on it, and -1 for an outlier."""
        return 2 * (self.decision_function(X) >= 0) - 1


def _enclosing(training: TrainingData, plane: Hyperplane) -> Hyperplane:
    """With the level in the middle of its interval, and every row on the boundary inside it."""
    scores, level = training.margins(plane.w), training.centred(plane).level
    level = scores.min(where=(plane.shares < 1) & (training.rows.weight > 0), initial=level)
    return replace(plane, level=level - _CLEARANCE * abs(level))
