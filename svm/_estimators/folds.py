"""The folds of a cross-validation, and a model's score on one."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import _safe_indexing  # in scikit-learn's public reference, despite its name

from bpoe._core import Floats, Indices
from svm import _inputs
from svm._data.dataset import Dataset


class Fold(NamedTuple):
    train: Indices
    test: Indices


class Given(NamedTuple):
    """The rows as a scorer gets them."""

    X: Any
    y: Any
    sample_weight: Any

    def take(self, rows: Indices) -> "Given":
        return Given(*(part if part is None else _safe_indexing(part, rows) for part in self))


def folds_of(cv: Any, data: Dataset, X: Any, groups: Any) -> list[Fold]:
    """The folds of `cv`. Each trains on every class, and tests only rows with weight."""
    y, rows, counted = data.classes[data.labels], np.arange(len(data.labels)), data.weight > 0
    if groups is not None:
        groups = np.asarray(_inputs.loaded(groups))
        cv = StratifiedGroupKFold(cv) if isinstance(cv, Integral) else cv
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(check_cv(cv, y, classifier=True).split(X, y, groups))
    is_alone = counted & (np.bincount(data.labels, counted) == 1)[data.labels]
    folds = []
    for train, test in splits:
        train, test = rows[train], rows[test]
        train = np.append(train, np.setdiff1d(rows[is_alone], train))
        seen = np.bincount(data.labels[train], counted[train], len(data.classes))
        if missing := data.classes[seen == 0].tolist():
            raise ValueError(f"cv must train on every class in each fold; one lacks {missing}")
        folds.append(Fold(train, test[(counted & ~is_alone)[test]]))
    return folds


def fold_scorer(
    search: Any, given: Given, train: Indices, test: Indices, *, ranks: bool
) -> Callable[[Any], float]:
    """Scores a model on the test rows. By default on its ranking if `ranks`, else on accuracy."""
    X, y, weight = held_out = given.take(test)
    if search.scoring is not None:
        return _Scorer(check_scoring(search, search.scoring), given, train, held_out)
    if ranks:
        is_positive = y == np.unique(y)[-1]
        if is_positive.all():
            return lambda model: np.nan
        return lambda model: _auc(_inputs.loaded(model.decision_function(X)), is_positive, weight)
    return lambda model: np.average(_inputs.loaded(model.predict(X)) == y, weights=weight)


def _auc(scores: Floats, is_positive: Any, weight: Floats) -> float:
    """scikit-learn's roc_auc_score, less its checks, which take as long as a warm fit."""
    places = np.unique(scores, return_inverse=True)[1]
    negative, positive = (
        np.bincount(places, weight * side) for side in (~is_positive, is_positive)
    )
    return float(positive @ (np.cumsum(negative) - negative / 2) / positive.sum() / negative.sum())


class _Scorer:
    """Any of scikit-learn's scorers. None says in public what it needs, so its error must tell."""

    def __init__(self, scorer: Any, given: Given, train: Indices, held_out: Given) -> None:
        self.scorer, self.given, self.train, self.held_out = scorer, given, train, held_out

    def __call__(self, model: Any) -> float:
        try:
            return self._weighted(model)
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
        X, y, weight = map(_inputs.loaded, self.given.take(self.train))
        everything = [(np.arange(len(y)),) * 2]
        calibrated = CalibratedClassifierCV(FrozenEstimator(model), cv=everything)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Since FrozenEstimator")  # which is not refitted
            return self._weighted(calibrated.fit(X, y, sample_weight=weight))

    def _weighted(self, model: Any) -> float:
        X, y, weight = self.held_out
        if weight is not None:
            try:
                return self.scorer(model, X, y, sample_weight=weight)
            except TypeError as error:
                if "sample_weight" not in str(error):
                    raise
            _inputs.warn("scoring takes no sample_weight, so it counts every held-out row alike.")
        return self.scorer(model, X, y)
