"""scikit-learn's LinearSVC."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC


def soft_margin(X: Any, y: np.ndarray, **settings: float) -> tuple[np.ndarray, float]:
    """The hinge-loss SVM's ``(w, b)``. It penalises the intercept."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LinearSVC(loss="hinge", random_state=0, **settings).fit(X, y)
    return model.coef_[0], model.intercept_[0]


def cross_validated(X: Any, y: np.ndarray) -> GridSearchCV:
    """Five folds over 20 values of C."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LinearSVC(loss="hinge", random_state=0)
        return GridSearchCV(model, {"C": np.geomspace(1e-4, 10, 20)}).fit(X, y)
