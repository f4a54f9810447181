"""Fits that between them reach the estimators' loops, with the usual types of argument."""

from typing import Any

import numpy as np
from scipy import sparse

from bpoe._core import Calls, Floats, run_compiled
from bpoe._inputs import check_flag
from svm._estimators.ecsvm import ECSVM
from svm._estimators.enusvm import ENuSVM
from svm._estimators.nusvm import NuSVM
from svm._estimators.one_class import OneClassSVM
from svm._estimators.quantile import QuantileRegressor
from svm._estimators.soft_margin import SoftMarginSVM
from svm._estimators.streaming import StreamingECSVM
from svm._estimators.svr import SVR


def _scores(
    model: Any, height: int, width: int, *, is_sparse: bool = False, classes: int = 2
) -> Floats:
    """Fit a model to noisy data of this shape, and score many rows and a few."""
    random = np.random.default_rng(0)
    X: Any = random.normal(size=(height, width))
    y = X[:, 0] + random.normal(size=height)
    if is_sparse:
        X = sparse.csr_array(
            X
            * (
                (np.abs(X) > (1.6 if width < height else 2.6))
                | (np.arange(width) == np.arange(height)[:, None] % width)
            )
        )
    model.fit(X, y.argsort().argsort() * classes // height if classes else y)
    score = getattr(model, "decision_function", model.predict)
    return np.append(score(X), score(X[:2]))


def _fit(cls: type, options: dict[str, Any], height: int, width: int, **data: Any) -> Any:
    return lambda: _scores(cls(**options), height, width, **data)


def _sorted_stream(form: Any) -> Floats:
    """The plane of a stream that is sorted by class, and overflows its sample."""
    X, y = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) // 300
    model = StreamingECSVM(0.03, cache_size=0.08).partial_fit(form(X + y[:, None]), y)
    return np.append(model.coef_, model.intercept_)


_RBF = {"kernel": "rbf"}
_FORGETFUL = {"max_iter": 2, "cache_size": 0.02}

CALLS: Calls = {
    "a small fit": _fit(ECSVM, {}, 60, 3),
    "a long fit": _fit(ECSVM, {}, 6000, 2),
    "a soft margin": _fit(SoftMarginSVM, {}, 60, 3),
    "the L1 norm": _fit(ECSVM, {"norm": 1}, 60, 3),
    "many classes": _fit(SoftMarginSVM, {}, 60, 3, classes=3),
    "a knockout": lambda: SoftMarginSVM().fit(np.eye(6), range(6)).predict(np.eye(6)[[1, 4] * 30]),
    "sparse rows": _fit(ECSVM, {}, 100, 12, is_sparse=True),
    "a full column": lambda: ECSVM().fit(sparse.csr_array(np.tri(6)), [0, 0, 0, 1, 1, 1]).coef_,
    "wide rows": _fit(NuSVM, {}, 40, 60),
    "wide sparse rows": _fit(NuSVM, {}, 40, 700, is_sparse=True),
    "no intercept": _fit(NuSVM, {"fit_intercept": False}, 40, 60),
    "a kernel": _fit(ECSVM, _RBF, 60, 3),
    "a kernel and many classes": _fit(SoftMarginSVM, _RBF, 60, 3, classes=3),
    "a kernel on sparse rows": _fit(NuSVM, _RBF, 60, 12, is_sparse=True),
    "a kernel on wide sparse rows": _fit(NuSVM, _RBF, 40, 700, is_sparse=True),
    "a kernel of one's own": _fit(NuSVM, {"kernel": lambda A, B: (A @ B.T + 1) ** 2}, 60, 3),
    "a kernel whose values cancel": _fit(NuSVM, {"nu": 0.9, "gamma": 1e-11, **_RBF}, 60, 3),
    "a non-convex fit": _fit(ENuSVM, {"nu": 0.1}, 30, 2),
    "a stream": _fit(StreamingECSVM, {"max_iter": 5}, 60, 3),
    "a stream beyond its memory": _fit(StreamingECSVM, _FORGETFUL, 600, 3),
    "a sparse stream": _fit(StreamingECSVM, {"max_iter": 5}, 60, 12, is_sparse=True),
    "a sorted stream": lambda: _sorted_stream(np.asarray),
    "a sorted sparse stream": lambda: _sorted_stream(sparse.csr_array),
    "regression": _fit(QuantileRegressor, {}, 61, 3, classes=0),
    "regression with a kernel": _fit(SVR, _RBF, 60, 3, classes=0),
    "one class": _fit(OneClassSVM, {}, 60, 3),
}


def precompile(*, progress: bool = True) -> None:
    """Compile the estimators now, and save them in numba's cache; see `bpoe.precompile`.

    Parameters
    ----------
    progress : bool, default True
        Whether to show a progress bar.
    """
    run_compiled("svm", CALLS, check_flag("progress", progress))
