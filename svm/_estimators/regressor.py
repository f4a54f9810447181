"""What a regressor adds to the base: real targets, and predictions of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from bpoe._core import Floats
from bpoe._inputs import is_lazy
from svm import _inputs
from svm._data.observations import Observations, Part
from svm._estimators.base import ExactModel
from svm._fits.regression import Regression


class BaseRegressor(RegressorMixin, ExactModel):
    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function at each row. On a dask array or dataframe it is a lazy dask array."""
        if is_lazy(X):
            return self._lazily("predict", X)
        return self._scores(self._new_rows(X))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R squared; with several levels, their mean."""
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        predicted, sample_weight = map(_inputs.loaded, (self.predict(X), sample_weight))
        targets = _inputs.targets(y, len(predicted))
        targets = np.broadcast_to(targets, predicted.T.shape).T
        return r2_score(targets, predicted, sample_weight=sample_weight)

    def _regression(
        self, data: Observations, y: Any, options: dict[str, Any]
    ) -> tuple[Part, Regression]:
        part = data.part(_inputs.targets(y, len(data.weight)), options)
        return part, Regression(part.ends.training, part.merged.y)
