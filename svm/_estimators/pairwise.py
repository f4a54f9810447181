"""Predictions from a hyperplane for each pair of classes."""

from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from bpoe._core import Floats
from bpoe._inputs import is_lazy
from svm import _inputs
from svm._data import one_vs_one
from svm._estimators.model import Model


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


def cut_score(model: Any) -> Any:
    """What a model's cut took from the scores of the hyperplane that it fitted."""
    return model.cut_ * model.norm_ if hasattr(model, "cut_") else 0.0
