"""ReHLine."""

import warnings

import numpy as np
from rehline import plq_Ridge_Classifier
from sklearn.exceptions import ConvergenceWarning


def soft_margin(X: np.ndarray, y: np.ndarray, **settings: float) -> tuple[np.ndarray, float]:
    """The hinge-loss SVM's ``(w, b)``. It penalises the intercept."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = plq_Ridge_Classifier(loss={"name": "svm"}, **settings).fit(X, y)
    return np.ravel(model.coef_), np.ravel(model.intercept_)[0]
