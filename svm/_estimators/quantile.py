"""Linear quantile regression."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core import single_threaded_blas
from bpoe._inputs import check_number
from svm import _inputs
from svm._data.observations import Observations
from svm._estimators.callbacks import with_callbacks
from svm._estimators.regressor import BaseRegressor
from svm._fits.levels import fit_levels
from svm._fits.regression import Regression


@dataclass(repr=False, eq=False)
class QuantileRegressor(BaseRegressor):
    """The linear function that a given share of the targets lie below.

    It minimises the weighted mean of ``max(quantile * r, (quantile - 1) * r)`` for the residuals
    r, plus ``alpha * norm(w)``. That is scikit-learn's problem, with no penalty by default.

    Parameters
    ----------
    quantile : float or array-like
        The level, strictly between 0 and 1. With several, each gets a column in `predict`.
    alpha : float
        The penalty, at least 0.
    norm : float
        The p of the norm, from 1 to ``numpy.inf``. With 1, unused coefficients are exactly 0.
    fit_intercept, tol, max_iter, warm_start
        As in `ECSVM`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_levels, n_features)
    intercept_, objective_ : float, or ndarray of shape (n_levels,)
    duality_gap_ : float, or ndarray of shape (n_levels,)
        Proved, and relative to the objective.
    n_iter_ : int, or ndarray of shape (n_levels,)

    Examples
    --------
    >>> X, y = [[0], [0], [0], [1], [1], [1]], [1, 2, 9, 3, 5, 6]
    >>> QuantileRegressor([0.5, 0.9]).fit(X, y).predict([[0], [1]]).round(9)
    array([[2., 9.],
           [5., 6.]])
    """

    __module__ = "svm"

    quantile: float | ArrayLike = 0.5
    _: KW_ONLY
    alpha: float = 0.0
    norm: float = 1

    @with_callbacks
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each level, starting from its neighbour.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        options, data = self._options(), self._observations(X, y, sample_weight)
        with self._fit_task(0, X, y, sample_weight), single_threaded_blas():
            self._fit(data, self._regression(data, y, options)[1])
        return self

    def _fit(self, data: Observations, regression: Regression) -> None:
        levels, training = _inputs.levels(self.quantile), regression.training
        alpha = check_number("alpha", self.alpha, "a finite number of at least 0", 0)
        starts = [self._last_plane(training, index, len(levels)) for index in range(len(levels))]
        fits = fit_levels(regression, levels, alpha, starts)
        self._check_gap(data, max(plane.gap for plane in fits))
        self.coef_ = self._by_level([plane.w for plane in fits])
        self.intercept_ = self._by_level(
            [plane.b - training.rows.centre @ plane.w for plane in fits]
        )
        self.objective_ = self._by_level([plane.value for plane in fits])
        self.duality_gap_ = self._by_level([plane.gap for plane in fits])
        self.n_iter_ = self._by_level([plane.n_iter for plane in fits])

    def _by_level(self, values: list[Any]) -> Any:
        return np.array(values) if np.ndim(self.quantile) else values[0]
