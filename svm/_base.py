"""What the estimators share: scikit-learn's contract around one two-class fit."""

import warnings
from abc import ABCMeta, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bpoe.optimize._blas import single_threaded_blas
from bpoe.optimize._matrix import Floats
from bpoe.optimize._rows import Rows
from svm import _inputs
from svm._ends import Ends
from svm._merge import merge_rows
from svm._training import Plane, Training


class Fit(NamedTuple):
    """A plane, scaled as in the estimator's own problem, and how that problem reads it."""

    plane: Plane
    parameter: float
    objective: float
    multiplier: float
    """A row's multiplier is this times its weight and its share."""
    threshold: float
    bpoe: float


class BaseSVM(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass names its parameter and solves its problem."""

    _parameter: str
    norm: float
    fit_intercept: bool
    class_weight: dict[Any, float] | str | None
    tol: float
    max_iter: int
    random_state: int | np.random.RandomState | None

    @abstractmethod
    def _solve(self, ends: Ends) -> Fit: ...

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the hyperplane.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Labels of two classes.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        options = self._options()
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        X, y = validate_data(self, X, y, ensure_all_finite=False, **_inputs.MATRIX)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weight = _inputs.sample_weights(sample_weight, len(labels))
        weight *= _inputs.class_weights(self.class_weight, classes, labels, weight)[labels]
        present = np.flatnonzero(np.bincount(labels, weight))
        if len(present) != 2:
            raise ValueError(f"y must hold two classes with weight; got {len(present)} class(es)")
        sign = np.where(labels == present[1], np.int8(1), np.int8(-1))
        merged = merge_rows(_inputs.canonical(X), sign, weight)
        rows = Rows.of(merged.X, merged.weight, sign=merged.sign, centred=options["fit_intercept"])
        if merged.source is not None or not np.isfinite(rows.spread).all():
            _inputs.check_entries(X, rows.spread)  # else the spreads vouch for every entry
        with single_threaded_blas():
            fit = self._solve(Ends(Training(rows, **options)))
        multipliers = merged.spread(fit.multiplier * fit.plane.shares * rows.weight)
        self._store(fit, rows.centre, sign * multipliers)
        self.classes_ = classes[present]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """``X @ w + b``, which is positive for ``classes_[1]``."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return X @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class on whose side of the hyperplane each row lies."""
        side = (self.decision_function(X) > 0).astype(np.intp)
        return self.classes_[side]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags

    def _options(self) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, int) or seed < 0:
            seed = check_random_state(seed).randint(2**31)
        return {
            "norm": _inputs.number("norm", self.norm, "a number from 1 to numpy.inf", 1, np.inf),
            "fit_intercept": _inputs.flag("fit_intercept", self.fit_intercept),
            "tol": _inputs.number("tol", self.tol, "a positive number", np.finfo(float).tiny),
            "max_iter": _inputs.count("max_iter", self.max_iter),
            "seed": seed,
        }

    def _store(self, fit: Fit, centre: Floats, dual: Floats) -> None:
        plane = fit.plane
        if not plane.gap <= self.tol:
            warnings.warn(
                f"The proved gap is {plane.gap:.2g}, above tol = {self.tol:g}. Raise max_iter "
                f"(now {self.max_iter}), or tol if it is near the rounding error of the data.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.coef_ = plane.w[None]
        self.intercept_ = np.array([plane.b - centre @ plane.w])
        self.support_ = np.flatnonzero(dual)
        self.dual_coef_ = dual[self.support_][None]
        self.objective_ = float(fit.objective)
        self.duality_gap_ = float(plane.gap)
        self.is_global_ = bool(plane.is_global and plane.gap <= self.tol)
        self.threshold_ = float(fit.threshold)
        self.bpoe_ = float(fit.bpoe)
        self.n_iter_ = int(plane.n_iter)
        setattr(self, f"{self._parameter}_", float(fit.parameter))
