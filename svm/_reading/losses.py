"""A fitted two-class model's losses, in the units of its rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bpoe._core import Floats, dense, vector_norm
from svm import _inputs
from svm._estimators.pairwise import cut_score


class Reading(NamedTuple):
    """A classifier on some labelled rows."""

    model: Any
    """The classifier itself, taken out of any search or pipeline."""
    X: Any
    """The rows as it sees them."""
    sign: Floats
    margins: Floats
    """``y f(x)``, from the middle of the margin, wherever the model cuts."""
    length: float
    """The norm of w."""

    @classmethod
    def of(cls, model: Any, X: ArrayLike, y: Any) -> Self:
        _inputs.check_row_labels(X=X, y=y)
        model, X = unwrapped(model, X)
        sign = _signs(model, y)
        scores = _inputs.loaded(model.decision_function(X))
        check_consistent_length(scores, sign)
        length = length_of(model, sign, scores)
        if not length > 0:
            raise ValueError("model has w = 0: it predicts one class, and has no margins to read")
        return cls(model, X, sign, sign * (scores + cut_score(model)), length)

    @property
    def losses(self) -> Floats:
        return -self.margins / self.length


def unwrapped(model: Any, X: Any) -> tuple[Any, Any]:
    """The classifier inside any searches and pipelines, and the rows as they reach it."""
    check_is_fitted(model)
    if isinstance(model, Pipeline):
        return unwrapped(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_, X)
    return model, X


def is_libsvm(model: Any) -> bool:
    return isinstance(model, SVC | NuSVC | SVR | NuSVR | OneClassSVM)


def is_linear(model: Any) -> bool:
    return getattr(model, "kernel", "linear") == "linear"


def norm_order(model: Any) -> float:
    return float(getattr(model, "norm", 2))


def normal(model: Any) -> Floats:
    """A linear model's w. scikit-learn stores it sparse after a fit to sparse rows."""
    return np.ravel(dense(model.coef_))


def _signs(model: Any, y: ArrayLike) -> Floats:
    if not (hasattr(model, "classes_") and hasattr(model, "intercept_")):
        raise TypeError(
            f"model must be an SVM or a linear classifier; got {type(model).__name__}, which has "
            "no classes or no intercept. explain and normalized_losses also read an SVR, a NuSVR "
            "and a OneClassSVM."
        )
    if len(model.classes_) != 2:
        raise ValueError(
            f"model must have two classes; got {len(model.classes_)}. Fit it to one pair of them."
        )
    labels = _inputs.label_array(y)
    negative, positive = (labels == label for label in model.classes_)
    if not (known := negative | positive).all():
        raise ValueError(
            f"y must hold only the model's classes, {model.classes_.tolist()}; "
            f"got {labels[~known][:1].tolist()[0]!r}"
        )
    return 2.0 * positive - 1


def length_of(model: Any, sign: Floats, scores: Floats) -> float:
    if not is_libsvm(model):
        if is_linear(model):
            return vector_norm(normal(model), norm_order(model))
        return float(np.squeeze(model.norm_))
    dual = np.ravel(dense(model.dual_coef_))
    if is_linear(model):
        square = float(normal(model) @ normal(model))
    else:
        square = float(dual @ (_support_scores(model, sign, scores) - model.intercept_[0]))
    # Where the optimum is w = 0, libsvm stops at a w that is only its own error. The scores are
    # then level to within its tolerance, and the tail's mean margin is far smaller still.
    spread = np.ptp(scores)
    is_noise = spread < 10 * model.tol and square < 1e-3 * spread * np.abs(dual).sum()
    return 0.0 if is_noise else max(square, 0.0) ** 0.5


def _support_scores(model: Any, sign: Floats, scores: Floats) -> Floats:
    """The decision function of scikit-learn's kernel model at its own support vectors."""
    if model.kernel == "sigmoid" or (model.kernel == "poly" and model.coef0 < 0):
        raise ValueError(
            "model must have a positive semi-definite kernel, or w has no norm; "
            f"got kernel={model.kernel!r} with coef0={model.coef0:g}"
        )
    if model.kernel == "precomputed" or callable(model.kernel):
        _check_training_rows(model, sign)
        return scores[model.support_]
    return _inputs.nameless(model).decision_function(model.support_vectors_)


def _check_training_rows(model: Any, sign: Floats) -> None:
    count = len(sign)
    signs = np.sign(np.ravel(dense(model.dual_coef_)))
    if count != model.shape_fit_[0] or not np.array_equal(sign[model.support_], signs):
        raise ValueError(
            f"X and y must be the {model.shape_fit_[0]} rows that the model was fitted to, as "
            f"{type(model).__name__} keeps no support vectors for this kernel; got {count} others"
        )
