"""The losses whose superquantile a support vector regression or a one-class SVM minimised."""

from typing import Any

import numpy as np
from sklearn import svm as libsvm

from bpoe._core import Floats, dense
from svm import _inputs
from svm._estimators.one_class import OneClassSVM
from svm._estimators.svr import BaseSVR
from svm._reading.losses import length_of

_BLUR = 1e-3  # of the losses' mean size: those this near to the tail's start may lie on either side


def has_tail(model: Any) -> bool:
    return _is_one_class(model) or isinstance(model, BaseSVR | libsvm.SVR | libsvm.NuSVR)


def _is_one_class(model: Any) -> bool:
    return isinstance(model, OneClassSVM | libsvm.OneClassSVM)


def tail_losses(model: Any, X: Any, y: Any) -> tuple[Floats, float | None, str]:
    """The losses, the one at which the tail starts if the model knows it, and their kind."""
    if _is_one_class(model):
        scores, offset = _inputs.loaded(model.decision_function(X)), float(model.offset_[0])
        length = length_of(model, np.ones(len(scores)), scores)
        if not length > 0:
            raise ValueError("model has w = 0: it gives every row the same score")
        return -(scores + offset) / length, -offset / length, "scores"
    predicted = _inputs.loaded(model.predict(X))
    residuals = _inputs.targets(y, len(predicted)) - predicted
    if getattr(model, "nu", 0):
        return np.abs(residuals), getattr(model, "epsilon_", None), "residuals"
    tau, epsilon = getattr(model, "quantile", 0.5), float(model.epsilon)
    beyond = np.maximum(tau * (residuals - epsilon), (1 - tau) * (-residuals - epsilon))
    return epsilon + 2 * beyond, epsilon, "residuals"


def tail_share(model: Any, losses: Floats, start: float | None, weight: Floats) -> float:
    """nu; or for an SVR, the sum of its multipliers as a share of the most that it could be."""
    nu, total = getattr(model, "nu", 0), weight.sum()
    if not nu:
        signed, tau = np.ravel(dense(model.dual_coef_)), getattr(model, "quantile", 0.5)
        nu = np.sum(signed / (tau - (signed < 0))) / (2 * model.C * total)
    is_own = len(losses) == model.shape_fit_[0]
    if is_own and start is not None:
        blur = _BLUR * np.abs(losses).mean() + 10 * (model.tol or 0) * (not _is_one_class(model))
        beyond, reached = weight @ (losses > start + blur), weight @ (losses >= start - blur)
        is_own = beyond * (1 - 1e-4) <= nu * total <= reached * (1 + 1e-4)
    if not is_own:
        raise ValueError(
            f"X, y and sample_weight must be those that the {type(model).__name__} was fitted to, "
            "but its tail does not fit those given. If they are the same, its fit stopped early: "
            "lower its tol, or standardise X."
        )
    return min(float(nu), 1.0)
