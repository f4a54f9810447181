"""What a model's training bPOE says about new data. The rows must be independent and alike."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from bpoe import superquantile
from bpoe._core import canonical, dual_order
from bpoe._inputs import check_number
from svm import _inputs
from svm._estimators.soft_margin import SoftMarginSVM
from svm._reading.explain import Explanation, explained, weighed
from svm._reading.losses import Reading, is_libsvm, is_linear, norm_order

__all__ = ["bpoe_bound", "error_bound"]

_SCALES = 2.0 ** (np.arange(-7, 9) / 2)  # the values of a, which may not depend on the data
_GAP = 1e-4
_TINY, _BELOW_ONE = np.finfo(float).tiny, np.nextafter(1, 0)


def bpoe_bound(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    threshold: float,
    *,
    radius: float,
    confidence: float = 0.95,
) -> float:
    """An upper bound on the bPOE of the model's normalised loss on new data.

    This is Theorem 5 of Norton, Mafusalov and Uryasev, made uniform over 16 values of its free
    scale. It is a guarantee for a `SoftMarginSVM` whose C was chosen before the data was seen. For
    the other classes it is Corollary 1, whose penalty depends on the data, and so an estimate.

    Parameters
    ----------
    model : fitted linear two-class estimator of this package
        Unweighted, with no intercept, a norm in (1, 2] and a negative ``threshold_``.
    X, y
        What the model was fitted to.
    threshold : float
        At most 0. At 0 the result bounds the error rate too.
    radius : float
        No row, seen or unseen, is larger than this in the dual of the model's norm.
    confidence : float
        The probability, over training samples, that the bound holds.

    Returns
    -------
    float
        At most 1, which says nothing.

    Raises
    ------
    ValueError
        If the model or the data is outside the theorem's hypotheses.
    """
    C = -check_number("threshold", threshold, "a finite number of at most 0", high=0)
    risk = _risk(confidence) / len(_SCALES)
    reading, explanation, R = _checked(model, X, y, radius)
    order, N = norm_order(reading.model), len(reading.sign)
    _require(not getattr(reading.model, "fit_intercept", True), "have fit_intercept=False")
    _require(1 < order <= 2, f"have a norm above 1 and at most 2; got {order:g}")
    penalty, convexity = _penalty(reading, explanation), 2 * (order - 1)
    excess = (reading.losses + C) / explanation.margin
    empirical = np.array([np.maximum(a * excess + 1, 0).mean() for a in _SCALES])
    stability = _SCALES * R * (R + C) / (convexity * penalty)
    largest = 1 + _SCALES * (R + C) / np.sqrt(penalty)
    deviation = (4 * stability + largest) * np.sqrt(-np.log(risk) / (2 * N))
    return float(np.min(empirical + deviation + 2 * stability / N, initial=1.0))


def error_bound(
    model: Any, X: ArrayLike, y: ArrayLike, *, k: float, radius: float, confidence: float = 0.95
) -> tuple[float, float]:
    """Limits on the model's error rate on new data: its training bPOE, plus or minus a term G.

    These are Theorems 3 and 4 of Norton, Mafusalov and Uryasev. If the tail starts on the right
    side of the boundary, as in every convex fit, only the upper limit says anything; otherwise only
    the lower does. The theorems do not give their constant k, so the result is not a guarantee.

    Parameters
    ----------
    model : fitted linear two-class classifier
        One of this package with the L2 norm, or scikit-learn's SVC or NuSVC; unweighted.
    X, y
        What the model was fitted to.
    k : float
        The theorems' positive constant.
    radius : float
        No row, seen or unseen, is longer than this.
    confidence : float
        The probability, over training samples, that the limits hold for the true k.

    Returns
    -------
    low, high : float
        Within [0, 1].

    Raises
    ------
    ValueError
        If the model or the data is outside the theorems' hypotheses.
    """
    k, risk = check_number("k", k, "a positive number", _TINY), _risk(confidence)
    reading, explanation, R = _checked(model, X, y, radius)
    order, N = norm_order(reading.model), len(reading.sign)
    _require(order == 2, f"have norm=2; got {order:g}")
    with np.errstate(divide="ignore", over="ignore"):  # G may be infinite
        capacity = np.square(np.divide(2 * k * (R * R + 1), explanation.margin)) * np.log2(2 * N)
    G = float(np.sqrt(max(2 / N * (capacity - 1 + np.log(2 / risk)), 0.0)))
    if explanation.margin > 0:
        return 0.0, min(explanation.bpoe + G, 1.0)
    return max(explanation.bpoe - G, 0.0), 1.0


def _risk(confidence: float) -> float:
    allowed = "a number strictly between 0 and 1"
    return 1 - check_number("confidence", confidence, allowed, _TINY, _BELOW_ONE)


def _require(holds: bool, hypothesis: str) -> None:
    if not holds:
        raise ValueError(f"For this bound, model must {hypothesis}")


def _checked(
    model: Any, X: ArrayLike, y: ArrayLike, radius: float
) -> tuple[Reading, Explanation, float]:
    """The reading and the radius, if the hypotheses that the bounds share hold."""
    reading, weight = weighed(model, X, y, None)
    model = reading.model
    _require(reading.X is X and is_linear(model), "be linear in X, with no kernel or transformer")
    _require(bool((weight == 1).all()), 'have no class weights, not even from "auto"')
    explanation = explained(reading, weight)
    if not is_libsvm(model):
        gap = getattr(model, "duality_gap_", np.inf)
        _require(gap <= _GAP, f"be optimal, with a proved gap of at most {_GAP:g}; got {gap:.2g}")
        is_own = np.isclose(model.total_weight_, len(weight)) and _is_own_tail(reading, explanation)
        _require(bool(is_own), "be fitted to this X and y, without weights")
    largest = _largest_row(X, dual_order(norm_order(model)))
    allowed = f"finite, and at least {largest:.8g}, the dual norm of the largest row of X"
    return reading, explanation, check_number("radius", radius, allowed, largest * (1 - 1e-7))


def _is_own_tail(reading: Reading, explanation: Explanation) -> bool:
    """Whether the losses have the tail that the fit reported."""
    losses = reading.losses
    expected = explanation.threshold if explanation.bpoe else -explanation.margin
    measured = superquantile(losses, max(1 - explanation.bpoe, 0.0))
    return bool(abs(measured - expected) <= 10 * _GAP * np.abs(losses).mean())


def _largest_row(X: Any, order: float) -> float:
    rows = canonical(check_array(X, order="C", ensure_all_finite=False, **_inputs.MATRIX))
    if order == 2:
        return float(row_norms(rows).max())
    sizes = abs(rows)
    largest = sizes.max()
    if order == np.inf:
        return float(largest)
    sizes /= largest
    powers = sizes.power(order) if sparse.issparse(sizes) else sizes**order
    return float(largest * powers.sum(axis=1).max() ** (1 / order))


def _penalty(reading: Reading, explanation: Explanation) -> float:
    """The lambda at which ``mean(hinge) + lambda * norm(w) ** 2`` gives the model's hyperplane."""
    model = reading.model
    if isinstance(model, SoftMarginSVM):
        return 1 / (2 * model.C_ * len(reading.sign))
    C, bpoe = -explanation.threshold, explanation.bpoe
    _require(C > 0, f"be in the convex range, with a negative threshold_; got {-C:g}")
    _require(bpoe > 0, "have some slack, or be a SoftMarginSVM; got bpoe_ = 0")
    return C * bpoe * explanation.margin / 2
