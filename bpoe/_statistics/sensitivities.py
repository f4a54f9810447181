"""How the superquantile and bPOE of ``losses @ positions`` depend on each position."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.cuts import LOWER_MINIMISER, UPPER_BPOE, UPPER_MINIMISER, UPPER_QUANTILE
from bpoe._core.docstrings import filled_with
from bpoe._inputs.goals import Goals
from bpoe._measures.goals import bpoe_goals, superquantile_goals
from bpoe._statistics.book import read_book

_SHARED_DOCS = {
    "book": """losses : array-like or frame of shape (n_scenarios, n_positions)
        The loss of one unit of each position in each scenario.
    positions : array-like of shape (n_positions,)
        The units held, of either sign. Labels are aligned with the columns of `losses`.""",
    "sample_weight": """sample_weight : array-like of shape (n_scenarios,), optional
        Non-negative weights on any scale. Labels are aligned with the rows of `losses`.""",
}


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
    goals = superquantile_goals(alpha)
    book = read_book(losses, positions, sample_weight)
    goals.check_room(len(book.positions))
    starts = book.measure(Goals.of("alpha", goals.targets, UPPER_QUANTILE))
    means = map(book.tail_mean, 1 - goals.targets, starts)
    return book.labelled([book.positions * mean for mean in means], goals)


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
    thresholds = book.at_the_maximum(goals.targets)
    wanted = Goals.of("threshold", thresholds, UPPER_BPOE, LOWER_MINIMISER, UPPER_MINIMISER)
    goals.check_room(len(book.positions))
    gradients = np.zeros((len(thresholds), len(book.positions)))
    for k, (probability, *starts) in enumerate(book.measure(wanted).reshape(-1, 3).tolist()):
        if 0 < probability < 1:
            half = book.tail_mean(probability, starts[1]) / 2  # a whole buffer could overflow
            buffers = [thresholds[k] / 2 - start / 2 for start in starts if start < thresholds[k]]
            gradients[k] = probability * sum(half / buffer for buffer in buffers) / len(buffers)
    return book.labelled(gradients, goals)
