"""scikit-learn's SVC, and its drop-in from scikit-learn-intelex, which is built for x86-64 only."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

HAS_INTELEX = find_spec("sklearnex") is not None
PACKAGES = {"SVC": "sklearn"} | ({"intelex": "sklearnex"} if HAS_INTELEX else {})


def fit(package: str, X: Any, y: np.ndarray, **settings: Any) -> Any:
    """The SVC of "sklearn" or "sklearnex"; with `nu`, its NuSVC."""
    module = import_module(f"{package}.svm")
    return (module.NuSVC if "nu" in settings else module.SVC)(**settings).fit(X, y)


def cross_validated(X: Any, y: np.ndarray) -> GridSearchCV:
    """Five folds over 20 values of C."""
    return GridSearchCV(SVC(), {"C": np.geomspace(0.01, 1000, 20)}).fit(X, y)
