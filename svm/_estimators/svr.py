"""Support vector regression, with a tube of given width or of given share outside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from bpoe._core import Floats, Matrix, single_threaded_blas
from bpoe._inputs import check_number
from svm import _inputs
from svm._estimators.base import KernelModel
from svm._estimators.callbacks import with_callbacks
from svm._estimators.regressor import BaseRegressor
from svm._problems.regression import Tube


@dataclass(repr=False, eq=False, kw_only=True)
class BaseSVR(BaseRegressor, KernelModel):
    kernel: str | Callable[..., Any] = "rbf"
    C: float = 1.0

    def _tube(self) -> Tube:
        """The loss, with no penalty yet."""
        raise NotImplementedError

    @with_callbacks
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the function and its tube.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        C = check_number("C", self.C, "a positive number, from 1e-100 to 1e100", 1e-100, 1e100)
        tube, options, data = self._tube(), self._options(), self._observations(X, y, sample_weight)
        with self._fit_task(0, X, y, sample_weight), single_threaded_blas():
            part, regression = self._regression(data, y, options)
            training = regression.training
            tube = tube._replace(penalty=1 / (2 * C * training.total))
            self._warm_shares(data, part, [2 * C * tube.quantile, 2 * C * (tube.quantile - 1)])
            plane = regression.fit(tube, self._last_plane(training, 0, 1))
            plane = regression.centred(plane, tube)
            numbers = {"objective_": plane.value / tube.penalty, "epsilon_": float(plane.level)}
            self._store_one(data, self._solved(part, plane, 2 * C, numbers))
        return self

    def _scores(self, X: Matrix) -> Floats:
        return super()._scores(X)[:, 0]


@dataclass(repr=False, eq=False, kw_only=True)
class SVR(BaseSVR):
    """Support vector regression: scikit-learn's SVR, for any quantile and, if linear, any norm.

    It minimises ``norm(w)**2 / 2 + 2 * C * sum(s * loss)`` for the weights s. The loss of a
    residual r is ``quantile * max(r - epsilon, 0) + (1 - quantile) * max(-r - epsilon, 0)``.

    Parameters
    ----------
    C : float
        Positive; a larger one regularises less.
    epsilon : float
        Half the width of the tube inside which a residual costs nothing, in the units of y.
    quantile : float
        Strictly between 0 and 1. With ``epsilon=0`` this is kernel quantile regression.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
    gamma, degree, coef0, cache_size, norm, fit_intercept, tol, max_iter, warm_start
        As in `ECSVM`.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shapes (1, n_features) and (1,)
        With a kernel there is no ``coef_``, but there are ``support_vectors_`` and ``gamma_``.
    support_, dual_coef_, n_support_ : ndarray of shapes (n_support,), (1, n_support) and (1,)
        The rows on or outside the tube, and their multipliers, which have their residuals' signs.
    epsilon_ : float
        Half the width of the tube.
    objective_ : float
    duality_gap_ : float
        Proved, and relative to the objective.
    n_iter_ : int

    Examples
    --------
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.coef_.round(6), model.intercept_.round(6)
    (array([[1.5]]), array([0.5]))
    """

    __module__ = "svm"

    epsilon: float = 0.1
    quantile: float = 0.5

    def _tube(self) -> Tube:
        epsilon = check_number("epsilon", self.epsilon, "a finite number of at least 0", 0)
        return Tube(_inputs.level(self.quantile), 0.0, 2, epsilon)


@dataclass(repr=False, eq=False, kw_only=True)
class NuSVR(BaseSVR):
    """scikit-learn's NuSVR: the function whose largest residuals have the least mean.

    It minimises ``norm(w)**2 / 2 + C * nu * sum(s) * superquantile(abs(r), 1 - nu)`` for the
    weights s and the residuals r. The other keywords and the attributes are those of `SVR`, and
    ``epsilon_`` is the quantile at which that tail starts.

    Parameters
    ----------
    nu : float
        The share of the weight in the tail: above 0, and at most 1.
    C : float
        Positive; a larger one regularises less.
    """

    __module__ = "svm"

    nu: float = 0.5

    def _tube(self) -> Tube:
        return Tube(0.5, 0.0, 2, nu=_inputs.share("nu", self.nu))
