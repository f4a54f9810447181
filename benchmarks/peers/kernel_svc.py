"""scikit-learn's SVC, and its drop-in from scikit-learn-intelex, which is built for x86-64 only."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

HAS_INTELEX = find_spec("sklearnex") is not None


def fit(package: str, X: Any, y: np.ndarray, **settings: float) -> Any:
    """The RBF SVC of "sklearn" or "sklearnex"."""
    return import_module(f"{package}.svm").SVC(**settings).fit(X, y)
