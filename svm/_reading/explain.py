"""Which buffered probability a fitted SVM minimised."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC

from bpoe._core import Floats, Stored, dense
from svm import _inputs
from svm._reading.losses import Reading, is_libsvm

_NEAR_MARGIN = 0.25  # libsvm's margins are inexact, by more than its tolerance on unscaled data


@dataclass(frozen=True)
class Explanation(Stored):
    """An SVM read as the minimiser of a buffered probability.

    Attributes
    ----------
    threshold : float
        The model minimises the bPOE of its normalised losses at this threshold, so it is the
        EC-SVM at ``C = -threshold``.
    bpoe : float
        That least bPOE: the share of the training weight whose losses average the threshold. It is
        0 if no row is inside the margin.
    margin : float
        The distance from the boundary to either margin. The tail starts at the loss ``-margin``.
    """

    __module__ = "svm"

    threshold: float
    bpoe: float
    margin: float

    def __str__(self) -> str:
        if not self.bpoe:
            return f"bPOE is 0: no training row has a margin below {self.margin:.4g}."
        return (
            f"The model minimises bPOE at the threshold {self.threshold:.4g}: the worst "
            f"{self.bpoe:.1%} of the training weight has a mean margin of {-self.threshold:.4g}."
        )


def explain(
    model: Any, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Explanation:
    """The threshold at which a fitted SVM minimised bPOE, and the bPOE that it reached.

    Parameters
    ----------
    model : fitted two-class classifier
        One of this package, or scikit-learn's SVC or NuSVC with a positive semi-definite kernel.
        It may end a pipeline or be the best of a search. The reading of scikit-learn's is as
        accurate as their ``tol``.
    X, y, sample_weight
        What the model was fitted to. Class weights are taken from the model.

    Returns
    -------
    Explanation

    Raises
    ------
    ValueError
        If w = 0, there are more than two classes, or the multipliers of an SVC or NuSVC do not
        belong to this data and these weights.
    """
    return explained(*weighed(model, X, y, sample_weight))


def weighed(
    model: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Reading, Floats]:
    """The reading, and each row's sample weight times the class weight that the fit applied."""
    _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
    reading = Reading.of(model, X, y)
    model, labels = reading.model, (reading.sign > 0).astype(np.intp)
    weight = _inputs.sample_weights(sample_weight, len(labels))
    if is_libsvm(model):
        factors = model.class_weight_ if isinstance(model, SVC) else np.ones(2)  # NuSVC uses none
    elif hasattr(model, "class_weight_"):
        factors = model.class_weight_
    else:
        class_weight = getattr(model, "class_weight", None)
        factors = _inputs.class_weights(class_weight, model.classes_, labels, weight)
    return reading, weight * factors[labels]


def explained(reading: Reading, weight: Floats) -> Explanation:
    threshold, model = threshold_of(reading), reading.model
    bpoe = _libsvm_bpoe(reading, weight) if is_libsvm(model) else model.bpoe_
    return Explanation(threshold, float(bpoe), margin_level(model) / reading.length)


def threshold_of(reading: Reading) -> float:
    model = reading.model
    if is_libsvm(model):
        return -reading.length / float(_multipliers(model).sum())
    if not hasattr(model, "threshold_"):
        raise TypeError(
            "model must be an estimator of this package, or scikit-learn's SVC or NuSVC; got "
            f"{type(model).__name__}, which does not minimise bPOE"
        )
    return float(model.threshold_)


def margin_level(model: Any) -> float:
    """The value of ``y f(x)`` on the margin."""
    return float(getattr(model, "margin_level_", 1.0))


def _multipliers(model: Any) -> Floats:
    return np.abs(np.ravel(dense(model.dual_coef_)))


def _libsvm_bpoe(reading: Reading, weight: Floats) -> float:
    """The multipliers' sum, as a share of the most that it could be."""
    model, multipliers = reading.model, _multipliers(reading.model)
    unit = model.C if isinstance(model, SVC) else multipliers.sum() / (model.nu * weight.sum())
    caps, slack = unit * weight, 1 - reading.margins
    if len(caps) != model.shape_fit_[0] or not _is_optimal(multipliers, caps, slack, model.tol):
        raise ValueError(
            f"X, y and sample_weight must be those that the {type(model).__name__} was fitted to, "
            "but its multipliers are not optimal for those given. If they are the same, its fit "
            "stopped early: lower its tol, or standardise X."
        )
    has_slack = _among(caps[(slack > 1e-6) & (weight > 0)], multipliers).any()
    return float(multipliers.sum() / caps.sum()) if has_slack else 0.0


def _is_optimal(multipliers: Floats, caps: Floats, slack: Floats, tol: float) -> bool:
    """Whether rows inside the margin have a full multiplier and those outside it none.

    Rows are not paired with multipliers, as ``support_`` does not count rows of weight zero.
    """
    near = max(_NEAR_MARGIN, 2 * tol)
    inside, reached = caps[(slack > near) & (caps > 0)], caps[slack > -near]
    return bool(
        _among(inside, multipliers).all()
        and inside.sum() * (1 - 1e-6) <= multipliers.sum() <= reached.sum() * (1 + 1e-6)
        and multipliers.max() <= caps.max() * (1 + 1e-6)
    )


def _among(values: Floats, pool: Floats) -> Floats:
    """Which of the values are in the pool, to rounding."""
    below, above = np.searchsorted(np.sort(pool), [values * (1 - 1e-6), values * (1 + 1e-6)])
    return below < above
