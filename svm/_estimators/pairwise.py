"""Predictions from a hyperplane for each pair of classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from bpoe._core.matrix import canonical
from bpoe._core.types import Floats, Matrix
from bpoe._inputs.frames import is_lazy
from bpoe._stored import Stored
from svm import _inputs
from svm._data import one_vs_one


class PairwiseClassifier(Stored, ClassifierMixin, BaseEstimator):
    """A subclass has ``decision_function_shape``, and fits `classes_`, `coef_` and `intercept_`."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Score each row. On a dask array or dataframe the result is a lazy dask array.

        With two classes this is ``X @ w + b``, which is positive for ``classes_[1]``. With more it
        is as in scikit-learn's SVC: a column for each class, or for each pair if
        ``decision_function_shape`` is "ovo".
        """
        if is_lazy(X):
            return self._lazily("decision_function", X)
        scores = self._scores(self._new_rows(X))
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return scores
        return one_vs_one.decision(scores, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class on whose side each row lies; of many, the one that wins most pairs."""
        if is_lazy(X):
            return self._lazily("predict", X)
        scores = self._scores(self._new_rows(X))
        return self.classes_[one_vs_one.winners(scores, len(self.classes_))]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the weight that `predict` puts in the right class."""
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        predicted, sample_weight = map(_inputs.loaded, (self.predict(X), sample_weight))
        return accuracy_score(_inputs.label_array(y), predicted, sample_weight=sample_weight)

    @property
    def penalty(self) -> str:
        """The norm in scikit-learn's words. On "l1", SelectFromModel keeps every column in use."""
        return f"l{vars(self)['norm']:g}"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_rows(self, X: Any) -> Matrix:
        """X as `_scores` takes it. A plain array may still hold entries that are not finite."""
        check_is_fitted(self, "intercept_")
        if _inputs.is_plain_matrix(X) and self._has_same_columns(X):
            return X
        return canonical(_inputs.matrix(self, X, reset=False))

    def _has_same_columns(self, X: Matrix) -> bool:
        """Whether a matrix with no column names matches the one that was fitted."""
        return X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_")

    def _scores(self, X: Matrix) -> Floats:
        """A column for each pair. Finite scores vouch for the columns of X that they use."""
        with np.errstate(invalid="ignore"):
            scores = X @ self.coef_.T
            scores += self.intercept_
            if not (self.coef_.any(axis=0).all() and np.isfinite(scores.sum())):
                assert_all_finite(X, input_name="X")
        return scores

    def _lazily(self, method: str, X: Any) -> Any:
        """The method on each block of a dask array, by a copy that a later fit does not change."""
        from bpoe._inputs.lazy import header
        from svm._data.chunked import by_blocks

        check_is_fitted(self, "intercept_")
        validate_data(self, header(X), reset=False, skip_check_array=True)
        model = _inputs.nameless(self)
        for name in ("support_", "dual_coef_", "_streams"):  # large, and of no use to the workers
            vars(model).pop(name, None)
        return by_blocks(getattr(model, method), X)
