"""scikit-learn's LinearSVC."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC


def soft_margin(X: np.ndarray, y: np.ndarray, *, C: float) -> tuple[np.ndarray, float]:
    """The hinge-loss SVM's ``(w, b)`` at the default settings, which penalise the intercept."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LinearSVC(loss="hinge", C=C, random_state=0).fit(X, y)
    return model.coef_[0], model.intercept_[0]
