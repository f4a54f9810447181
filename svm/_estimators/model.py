"""What every fitted model does: it scores new rows, in memory or lazily."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted

from bpoe._core import Floats, Matrix, Stored
from svm import _inputs


class Model(Stored, BaseEstimator):
    """A subclass fits `coef_` and `intercept_`, with a row and an entry for each hyperplane."""

    @property
    def penalty(self) -> str:
        """The norm in scikit-learn's words. On "l1", SelectFromModel keeps every column in use."""
        return f"l{self.get_params().get('norm', 2):g}"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self, "intercept_")
        return _inputs.table(self, X, reset=False)

    def _scores(self, X: Matrix) -> Floats:
        """A column for each hyperplane. Finite scores vouch for the columns of X that they use."""
        with np.errstate(invalid="ignore"):
            scores = X @ self.coef_.T
            scores += self.intercept_
            if not (np.atleast_2d(self.coef_).any(axis=0).all() and np.isfinite(scores.sum())):
                assert_all_finite(X, input_name="X")
        return scores

    def _lazily(self, method: str, X: Any) -> Any:
        """The method on each block of a dask array, by a copy that a later fit does not change."""
        from svm._data.chunked import by_blocks

        X, model = self._new_rows(X), _inputs.nameless(self)
        for name in ("support_", "dual_coef_", "_streams"):  # large, and of no use to the workers
            vars(model).pop(name, None)
        return by_blocks(getattr(model, method), X)
