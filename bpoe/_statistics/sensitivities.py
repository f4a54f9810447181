"""How the superquantile and bPOE depend on each loss, and on each position of a book."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.capacity import check_memory
from bpoe._core.docstrings import filled_with
from bpoe._inputs.axes import axes_of
from bpoe._inputs.frames import loaded
from bpoe._inputs.samples import NanPolicy, read_samples
from bpoe._measures.goals import bpoe_goals, check_status, one_target
from bpoe._statistics.book import contributions_if_plain, read_book
from bpoe._statistics.gradients import find_tails, loss_gradients, start_goals

_SHARED_DOCS = {
    "book": """losses : array-like or frame of shape (n_scenarios, n_positions)
        The loss of one unit of each position in each scenario.
    positions : array-like of shape (n_positions,)
        The units held, of either sign. Labels are aligned with the columns of `losses`.""",
    "sample_weight": """sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale, one for each row of `losses`. Labels are aligned.""",
}


def tail_weights(
    losses: Any,
    *,
    alpha: ArrayLike | None = None,
    threshold: ArrayLike | None = None,
    sample_weight: Any = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The gradient in each loss of the superquantile at a level, or of bPOE at a threshold.

    Times the Jacobian of any model's losses, it is the measure's gradient in that model's inputs.
    It is 0 outside the tail. A superquantile's weights sum to 1, and those of bPOE to bPOE over its
    buffer. Where the measure has a kink, it is the subgradient that `bpoe_gradient` describes.

    Parameters
    ----------
    losses : array-like, series or frame
        Real numbers, of which larger is worse.
    alpha, threshold : float or array-like
        Exactly one: levels in [0, 1], or thresholds.
    sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale, shaped like `losses` or 1-D along `axis`.
    axis : int or None, default 0
        The axis along which each sample lies. None takes all the losses as one sample.
    nan_policy : {"raise", "omit", "propagate"}, default "raise"
        Whether a NaN is an error, has the weight 0, or makes all of its sample's weights NaN.

    Returns
    -------
    array, series or frame
        Shaped and labelled like `losses`. An array of levels or thresholds adds its axes in front,
        or for pandas and polars adds columns.

    Examples
    --------
    >>> tail_weights([4, 1, 3, 2, 0], alpha=0.5).tolist()
    [0.4, 0.0, 0.4, 0.2, 0.0]
    """
    goals, losses = start_goals(*one_target(alpha, threshold)), loaded(losses, "losses")
    samples = read_samples(losses, sample_weight, axis, nan_policy, ratios=True, by_rows=True)
    remedy = f"Pass fewer values of {goals.name} in each call."
    check_memory((*goals.shape, *samples.values.shape), "The weights", remedy)
    tails, status = find_tails(samples, goals)
    check_status(status, samples, axes_of(losses), axis)
    gradients = loss_gradients(samples, tails)
    if axis is not None and samples.values.ndim > 1:
        gradients = np.moveaxis(gradients, -1, 1 + axis % samples.values.ndim)
    result = gradients.reshape(goals.shape + np.shape(losses))
    return result if samples.labels is None else samples.labels.by_row(result, goals)


@filled_with(_SHARED_DOCS)
def contributions(
    losses: Any, positions: Any, alpha: ArrayLike, *, sample_weight: Any = None
) -> Any:
    """Each position's share of the superquantile of ``losses @ positions``. The shares sum to it.

    A share is the position's mean loss over the portfolio's tail, which is Euler's allocation.
    Scenarios that tie on the tail's boundary count in part, in proportion to their weights.

    Parameters
    ----------
    %(book)s
    alpha : float or array-like
        Levels in [0, 1]; 0.95 means the worst 5%%.
    %(sample_weight)s

    Returns
    -------
    array of shape (n_positions,)
        Labelled if `losses` is a frame. The axes of several levels come first.

    Examples
    --------
    >>> contributions([[4, 0], [0, 2], [1, -1], [0, 0]], [1, 1], 0.5).tolist()
    [2.0, 1.0]
    """
    goals = start_goals("alpha", alpha)
    shares = contributions_if_plain(losses, positions, goals) if sample_weight is None else None
    if shares is not None:
        return shares
    book = read_book(losses, positions, sample_weight)
    return book.labelled(book.positions * book.gradients(goals), goals)


@filled_with(_SHARED_DOCS)
def bpoe_gradient(
    losses: Any, positions: Any, threshold: ArrayLike, *, sample_weight: Any = None
) -> Any:
    """The gradient of ``bpoe(losses @ positions, threshold)`` with respect to the positions.

    It is bPOE times each column's mean over the tail, divided by the buffer: the distance from the
    tail's start to the threshold. It is 0 where bPOE is 0 or 1.

    bPOE of a sample has kinks. Scenarios that tie on the tail's boundary count in proportion to
    their weights, and a tail of whole scenarios gives the mean of the two one-sided gradients. At
    the maximum, where bPOE jumps, it is the gradient on the side where the loss exceeds the
    threshold.

    Parameters
    ----------
    %(book)s
    threshold : float or array-like
        Thresholds, in the units of the losses.
    %(sample_weight)s

    Returns
    -------
    array of shape (n_positions,)
        Labelled if `losses` is a frame. The axes of several thresholds come first.

    Examples
    --------
    >>> bpoe_gradient([[4, 0], [0, 2], [1, -1], [0, 0]], [1, 1], 3.5).round(3).tolist()
    [0.667, 0.111]
    """
    goals = bpoe_goals(threshold, "upper")
    book = read_book(losses, positions, sample_weight)
    wanted = start_goals("threshold", book.at_the_maximum(goals.targets))
    return book.labelled(book.gradients(wanted), goals)
