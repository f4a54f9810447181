"""Buffered AUC, without forming the pairs."""

from collections.abc import Callable
from math import frexp
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.threads import thread_map
from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Mask, Numbers
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import rows_of
from bpoe._inputs.frames import loaded, plain_array
from bpoe._inputs.missing import check_finite
from bpoe._inputs.numbers import as_numbers, flat
from bpoe._inputs.samples import weight_scale
from bpoe._measures.loops.cumulative import cumulative_sums, pairs_within
from bpoe._measures.search.memory import CHUNK
from bpoe._measures.search.sorting import sorted_samples


def buffered_auc(
    y_true: Any, y_score: Any, *, sample_weight: Any = None, pos_label: Any = None
) -> float:
    """One minus the bPOE at 0 of a negative's score less a positive's, over all such pairs.

    AUC counts the pairs that are ranked wrongly. Buffered AUC also counts the narrowest correct
    ones, until together they break even, so it is at most AUC and falls with the size of the
    errors. It is 1 when the classes are strictly separated, and 0 when the positives' mean score is
    no higher than the negatives'. Shifting or stretching the scores leaves it as it is, but other
    monotone maps do not.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Labels of two classes.
    y_score : array-like of shape (n_samples,)
        Finite scores, higher for the positive class. Labels are aligned with those of `y_true`.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights on any scale. A pair's weight is the product of its two.
    pos_label : optional
        The positive class. By default it is the greater label, as in ``roc_auc_score``.

    Returns
    -------
    float

    Examples
    --------
    >>> round(buffered_auc([1, 1, 1, 0, 0], [2, 4, 6, 1, 3]), 4)
    0.6667
    """
    y_true, y_score = loaded(y_true), loaded(y_score)
    labels = rows_of(y_true, y_score)
    is_positive = _read_classes(aligned(y_true, labels, "y_true"), pos_label)
    scores = _vector(aligned(y_score, labels, "y_score"), "y_score", len(is_positive))
    weights = None
    if sample_weight is not None:
        given = aligned(sample_weight, labels, "sample_weight")
        weights = _vector(given, "sample_weight", len(is_positive))
        weight_scale(weights.min(), weights.max(keepdims=True))
        kept = weights > 0
        check_finite(np.where(kept, scores, 0), "y_score", labels)
        is_positive, scores, weights = is_positive[kept], scores[kept], weights[kept]
        if is_positive.all() or not is_positive.any():
            raise ValueError("sample_weight is all zero in one class: both need some weight")
    else:
        check_finite(scores, "y_score", labels)
    return 1 - _bpoe_of_pairs(scores * _unit(scores), weights, is_positive)


def _unit(scores: Floats) -> float:
    """A power of two that takes the scores to where their weighted sums keep every digit."""
    largest = max(scores.max(), -scores.min())
    return 2.0 ** min(800 - frexp(largest)[1], 1000)


def _vector(data: Any, name: str, length: int) -> Floats:
    numbers = as_numbers(data, name)
    if numbers.shape not in ((length,), (length, 1)):
        hint = "; of predict_proba, pass the positive class's column" * (name == "y_score")
        raise ValueError(
            f"{name} must have shape {(length,)} to match y_true, got {numbers.shape}"
            + hint * (numbers.ndim == 2)
        )
    return flat(numbers)


def _read_classes(y_true: Any, pos_label: Any) -> Mask:
    """Which labels are of the positive class."""
    y = plain_array(y_true)
    if y.size == 0 or y.shape[1:] not in ((), (1,)) or y.ndim == 0:
        raise ValueError(f"y_true must have shape (n_samples,) and not be empty, got {y.shape}")
    y = y.ravel()
    try:
        is_first = y == y[0]
        classes = sorted(y[[0, is_first.argmin()]].tolist())
    except TypeError:
        raise ValueError("y_true must hold labels of one type, with none missing") from None
    if np.ma.is_masked(y_true) or (y != y).any() or (y.dtype == object and None in y):
        raise ValueError("y_true must hold labels of one type, with none missing")
    if is_first.all() or not (is_first | (y == y[is_first.argmin()])).all():
        raise ValueError(f"y_true must hold two classes, got {len(set(y.tolist()))}")
    if pos_label is not None and pos_label not in classes:
        raise ValueError(f"pos_label must be one of {classes}, got {pos_label!r}")
    return is_first if y[0] == (classes[1] if pos_label is None else pos_label) else ~is_first


class _Pairs(NamedTuple):
    """The pairs up to a margin: their probability, and their part of the mean error.

    A pair's error is the negative's score less the positive's.
    """

    margin: float
    mass: float
    error: float

    def formula(self, margin: float) -> float:
        """E[error + margin]+ / margin at their own margin, and a lower bound at any other."""
        return self.mass + self.error / margin


def _bpoe_of_pairs(scores: Floats, weights: Floats | None, is_positive: Numbers) -> float:
    def ascending(members: Numbers) -> tuple[Floats, Any]:
        rows = np.flatnonzero(members)
        masses = None if weights is None else weights[rows]
        return sorted_samples(scores[rows], None if masses is None else masses / masses.max())

    classes = ~is_positive, is_positive
    sides = thread_map(ascending, classes) if len(scores) > CHUNK else map(ascending, classes)
    (negatives, negative_weights), (positives, positive_weights) = sides
    cumulative = cumulative_sums(negatives, negative_weights)[0]
    total = cumulative[-1, 1] * (len(positives) if weights is None else positive_weights.sum())

    def within(margin: float) -> _Pairs:
        mass, error = pairs_within(cumulative, positives, positive_weights, margin)
        return _Pairs(margin, mass / total, error / total)

    # Means about one of the scores keep their digits however far from zero the scores lie.
    lead = np.average(positives - negatives[0], weights=positive_weights)
    return _least_formula(within, _Pairs(np.inf, 1.0, cumulative[-1, 2] / cumulative[-1, 1] - lead))


def _least_formula(within: Callable[[float], _Pairs], wide: _Pairs) -> float:
    """Minimise bPOE's formula, which is convex and piecewise linear in 1 / margin.

    Each set of pairs is one of its pieces, and its error is the slope. The two that flank the
    minimum meet at a lower bound, and trying that margin either attains the bound or finds a closer
    piece. While the pieces are many, secant steps towards a slope of 0 get there sooner.
    """
    if wide.error >= 0:
        return 1.0
    narrow = last = within(0.0)
    if narrow.error == 0:
        return float(narrow.mass)
    least, secant = 1.0, np.nan
    while narrow.mass < wide.mass:
        meeting = (narrow.error - wide.error) / (wide.mass - narrow.mass)
        if least <= narrow.formula(meeting) * (1 + SUM_ROUNDING):
            break
        found = within(secant if narrow.margin < secant < wide.margin else meeting)
        least = min(least, found.formula(found.margin))
        if found.margin == meeting and not narrow.mass < found.mass < wide.mass:
            break
        narrow, wide = (found, wide) if found.error > 0 else (narrow, found)
        secant, last = _secant(last, found), found
    return float(least)


def _secant(last: _Pairs, found: _Pairs) -> float:
    """The margin at which the error would be 0, or NaN if the last step did not halve it."""
    if not abs(found.error) < abs(last.error) / 2:
        return np.nan
    return found.margin + (found.margin - last.margin) * (found.error / (last.error - found.error))
