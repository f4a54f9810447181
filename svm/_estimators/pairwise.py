"""Predictions from a hyperplane for each pair of classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import gen_batches

from bpoe._core import Floats, Matrix, check_memory, is_dense, single_threaded_blas
from bpoe._inputs import is_lazy
from svm import _inputs
from svm._data import one_vs_one
from svm._data.champions import champions
from svm._estimators.model import Model

_BATCH = 1 << 21  # scores
_FEW_PAIRS, _FEW_ROWS = 10, 50  # with no more of either, a knockout spares nothing


class PairwiseClassifier(ClassifierMixin, Model):
    """A subclass has ``decision_function_shape``, and fits `classes_`."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Score each row. On a dask array or dataframe the result is a lazy dask array.

        With two classes this is ``X @ w + b``, which is positive for ``classes_[1]``. With more it
        is as in scikit-learn's SVC: a column for each class, or for each pair if
        ``decision_function_shape`` is "ovo".
        """
        if is_lazy(X):
            return self._lazily("decision_function", X)
        X, count = self._new_rows(X), len(self.classes_)
        if self.decision_function_shape == "ovo" and count > 2:
            check_memory((X.shape[0], len(self.intercept_)), "The scores", "Pass fewer rows of X.")
            return self._in_batches(X, lambda scores, _: scores)
        return self._in_batches(X, one_vs_one.decision)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class on whose side each row lies; of many, the one that wins most pairs."""
        if is_lazy(X):
            return self._lazily("predict", X)
        rows, count = self._new_rows(X), len(self.classes_)
        is_large = len(self.intercept_) > _FEW_PAIRS and rows.shape[0] > _FEW_ROWS
        if not (is_large and is_dense(rows) and "coef_" in vars(self)):
            return self.classes_[self._in_batches(rows, one_vs_one.winners)]
        winners = champions(rows, self.coef_, self.intercept_, count)
        if len(unclear := np.flatnonzero(winners < 0)):
            with single_threaded_blas():
                winners[unclear] = self._in_batches(rows[unclear], one_vs_one.winners)
        return self.classes_[winners]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the weight that `predict` puts in the right class."""
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        predicted, sample_weight = map(_inputs.loaded, (self.predict(X), sample_weight))
        return accuracy_score(_inputs.label_array(y), predicted, sample_weight=sample_weight)

    def _in_batches(self, X: Matrix, read: Callable[[Floats, int], Any]) -> Any:
        """What `read` makes of the pairs' scores, of which many classes have too many to hold."""
        count, step = len(self.classes_), max(_BATCH // len(self.intercept_), 64)
        if count == 2 or X.shape[0] <= step:
            return read(self._scores(X), count)
        batches = gen_batches(X.shape[0], step)
        return np.concatenate([read(self._scores(X[rows]), count) for rows in batches])


def cut_score(model: Any) -> Any:
    """What a model's cut took from the scores of the hyperplane that it fitted."""
    return model.cut_ * model.norm_ if hasattr(model, "cut_") else 0.0
