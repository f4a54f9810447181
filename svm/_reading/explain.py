"""Which buffered probability a fitted SVM minimised."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC

import bpoe
from bpoe._core import Floats, Stored, dense
from svm import _inputs
from svm._reading.losses import Reading, is_libsvm, unwrapped
from svm._reading.tails import has_tail, tail_losses, tail_share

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
        The distance from the boundary to either margin. The tail starts at the loss ``-margin``,
        so for a regression it is minus epsilon.
    kind : {"margins", "residuals", "scores"}
        What the losses are made of: for a classifier, a regression and a one-class SVM. With the
        last two, `threshold` is the superquantile that was minimised, and `bpoe` its tail's share.
    """

    __module__ = "svm"

    threshold: float
    bpoe: float
    margin: float
    kind: str = "margins"

    def __str__(self) -> str:
        if self.kind == "residuals":
            return (
                "The model minimises the superquantile of its residuals: the worst "
                f"{self.bpoe:.1%} of the training weight misses by {self.threshold:.4g} on "
                f"average, and the rest by at most {0 - self.margin:.4g}."
            )
        if self.kind == "scores":
            return (
                f"The model maximises the mean normalised score of the lowest {self.bpoe:.1%} of "
                f"the training weight. That is {-self.threshold:.4g}, and the boundary is at "
                f"{self.margin:.4g}."
            )
        if not self.bpoe:
            return f"bPOE is 0: no training row has a margin below {self.margin:.4g}."
        return (
            f"The model minimises bPOE at the threshold {self.threshold:.4g}: the worst "
            f"{self.bpoe:.1%} of the training weight has a mean margin of {-self.threshold:.4g}."
        )


def explain(
    model: Any, X: ArrayLike, y: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None
) -> Explanation:
    """The threshold at which a fitted SVM minimised bPOE, and the bPOE that it reached.

    That threshold is the superquantile of its `normalized_losses` at the level ``1 - bpoe``. A
    regression or a one-class SVM minimised that superquantile, plus its penalty.

    Parameters
    ----------
    model : fitted estimator
        A two-class classifier, SVR, NuSVR or OneClassSVM: this package's, or scikit-learn's with
        a positive semi-definite kernel. It may end a pipeline or be the best of a search. The
        reading of scikit-learn's is as accurate as their ``tol``.
    X, y, sample_weight
        What the model was fitted to. Class weights are taken from the model.

    Returns
    -------
    Explanation

    Raises
    ------
    ValueError
        If w = 0, there are more than two classes, or the model's multipliers do not
        belong to this data and these weights.
    """
    return read(model, X, y, sample_weight)[0]


def read(
    model: Any, X: ArrayLike, y: Any, sample_weight: ArrayLike | None
) -> tuple[Explanation, Floats, Floats]:
    """The explanation, with the rows' losses and their weights."""
    _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
    model, X = unwrapped(model, X)
    if not has_tail(model):
        reading, weight = weighed(model, X, y, sample_weight)
        return explained(reading, weight), reading.losses, weight
    losses, start, kind = tail_losses(model, X, y)
    weight = _inputs.sample_weights(sample_weight, len(losses))
    nu = tail_share(model, losses, start, weight)
    tail = bpoe.tail(losses, alpha=1 - nu, sample_weight=weight)
    start = float(tail.quantile) if start is None else start
    return Explanation(float(tail.superquantile), nu, -start, kind), losses, weight


def normalized_losses(model: Any, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
    """Each row's distance beyond the boundary: ``-y f(x) / norm(w)``.

    A loss is positive for a misclassified row, and its negative is the geometric margin. Distances
    are in the dual of the model's norm, and for a kernel in its feature space. They are
    from the hyperplane that was optimised, the middle of the margin, also where a model's ``cut_``
    has moved its predictions.

    For a one-class SVM it is minus the row's score over the norm of w. For a support vector
    regression it is the size of the residual, in the units of y. If that has a `quantile`, the
    distance from each edge of the tube is weighted as in its loss.

    Parameters
    ----------
    model : fitted estimator
        A two-class classifier of this package, scikit-learn's SVC or NuSVC, or any other with
        ``coef_``; or this package's or scikit-learn's SVR, NuSVR or OneClassSVM. It may end a
        pipeline or be the best of a search.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Any rows, except that scikit-learn's model with a precomputed or callable kernel needs those
        it was fitted to.
    y : array-like of shape (n_samples,)
        Labels from ``model.classes_``, or targets. A one-class SVM needs none.

    Returns
    -------
    ndarray of shape (n_samples,)
        Ready for `bpoe.bpoe` and the other measures.

    Raises
    ------
    ValueError
        If w = 0 or the model has more than two classes.
    """
    inner, rows = unwrapped(model, X)
    _inputs.check_row_labels(X=X, y=y)
    return tail_losses(inner, rows, y)[0] if has_tail(inner) else Reading.of(inner, rows, y).losses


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
    share = _libsvm_bpoe(reading, weight) if is_libsvm(model) else model.bpoe_
    return Explanation(threshold, float(share), margin_level(model) / reading.length)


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
