"""Linear regression of the mean beyond a quantile."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from bpoe._core import single_threaded_blas
from svm import _inputs
from svm._estimators.callbacks import with_callbacks
from svm._estimators.quantile import QuantileRegressor
from svm._estimators.regressor import BaseRegressor
from svm._fits.least_squares import LeastSquares


@dataclass(repr=False, eq=False)
class SuperquantileRegressor(BaseRegressor):
    """The conditional superquantile (CVaR, expected shortfall): the mean of y above its quantile.

    It fits the quantile q(x), and then regresses ``q + max(y - q, 0) / (1 - quantile)`` on x by
    least squares (He, Tan and Zhou, 2023). For the lower tail, negate y and the predictions.

    Parameters
    ----------
    quantile : float or array-like
        The level, strictly between 0 and 1. With several, each gets a column in `predict`.
    fit_intercept, tol, max_iter, warm_start
        As in `ECSVM`. The last three are for the first step.

    Attributes
    ----------
    quantile_model_ : QuantileRegressor
        The first step.
    coef_, intercept_
        Shaped as in `QuantileRegressor`.
    objective_, duality_gap_, n_iter_
        Those of the first step. The second is a linear system.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, [1, 2, 3, 9, 2, 4, 6, 8]
    >>> SuperquantileRegressor(0.5).fit(X, y).predict([[0], [1]]).round(9)
    array([6., 7.])
    """

    __module__ = "svm"

    quantile: float | ArrayLike = 0.95
    norm: ClassVar[float] = 1  # type: ignore[misc]

    @with_callbacks
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the quantile, then the mean beyond it. The arguments are `QuantileRegressor`'s."""
        options, data = self._options(), self._observations(X, y, sample_weight)
        first: QuantileRegressor = copy(vars(self).get("quantile_model_", QuantileRegressor()))
        first.set_params(**self.get_params(deep=False))
        _inputs.share_columns(self, first)
        with self._fit_task(0, X, y, sample_weight), single_threaded_blas():
            regression = self._regression(data, y, options)[1]
            first._fit(data, regression)
            squares, rows, planes = LeastSquares(regression.training), regression.training.rows, []
            for level, w, b in zip(
                _inputs.levels(self.quantile),
                np.atleast_2d(first.coef_),
                np.ravel(first.intercept_),
                strict=True,
            ):
                excess = np.maximum(regression.y - (b + rows.centre @ w) - rows.project(w), 0.0)
                planes.append(np.append(w, b) + squares.fit(excess / (1 - level)))
        self.quantile_model_ = first
        self.coef_ = first._by_level([plane[:-1] for plane in planes])
        self.intercept_ = first._by_level([plane[-1] for plane in planes])
        self.objective_, self.duality_gap_ = first.objective_, first.duality_gap_
        self.n_iter_ = first.n_iter_
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # it does not aim at the mean of y
        return tags
