"""scikit-learn's SVC, and its drop-in from scikit-learn-intelex, which is built for x86-64 only."""

import platform
from importlib import import_module
from typing import Any

import numpy as np

HAS_INTELEX = platform.machine().lower() in ("x86_64", "amd64") and platform.system() != "Darwin"


def fit(package: str, X: Any, y: np.ndarray, **settings: float) -> Any:
    """The RBF SVC of "sklearn" or "sklearnex"."""
    return import_module(f"{package}.svm").SVC(**settings).fit(X, y)
