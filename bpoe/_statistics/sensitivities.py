"""How the superquantile and bPOE of ``losses @ positions`` depend on each position."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bpoe._inputs.aligning import read_by_column
from bpoe._inputs.goals import Goals, bpoe_goals, superquantile_goals
from bpoe._inputs.numbers import Numbers, flat
from bpoe._inputs.samples import read_samples
from bpoe._kernels.cuts import ROUNDING
from bpoe._kernels.sums import Floats
from bpoe._labels import Labels, results_of
from bpoe._measures.functions import tail

BLOCK = 2**17  # entries that are converted or gathered at a time


def contributions(
    losses: Any, positions: Any, alpha: ArrayLike, *, sample_weight: Any = None
) -> Any:
    """Each position's share of the superquantile of ``losses @ positions``. The shares sum to it.

    A share is the position's mean loss over the portfolio's tail, which is Euler's allocation.
    Scenarios that tie on the tail's boundary count in part, in proportion to their weights.

    Parameters
    ----------
    losses : array-like or frame of shape (n_scenarios, n_positions)
        The loss of one unit of each position in each scenario.
    positions : array-like of shape (n_positions,)
        The units held, of either sign. Labels are aligned with the columns of `losses`.
    alpha : float or array-like
        Levels in [0, 1]; 0.95 means the worst 5%.
    sample_weight : array-like of shape (n_scenarios,), optional
        Non-negative weights on any scale. Labels are aligned with the rows of `losses`.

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
    book = _read_book(losses, positions, sample_weight)
    tails = tail(book.totals, alpha=goals.targets, sample_weight=book.weights)
    starts = zip(tails.probability, tails.upper_quantile, strict=True)
    return book.labelled([book.positions * book.tail_mean(*start) for start in starts], goals)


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
    losses : array-like or frame of shape (n_scenarios, n_positions)
        The loss of one unit of each position in each scenario.
    positions : array-like of shape (n_positions,)
        The units held, of either sign. Labels are aligned with the columns of `losses`.
    threshold : float or array-like
        Thresholds, in the units of the losses.
    sample_weight : array-like of shape (n_scenarios,), optional
        Non-negative weights on any scale. Labels are aligned with the rows of `losses`.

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
    book = _read_book(losses, positions, sample_weight)
    tails = tail(book.totals, threshold=goals.targets, sample_weight=book.weights)
    gradients = np.zeros((len(goals.targets), len(book.positions)))
    for k in np.flatnonzero((tails.probability > 0) & (tails.probability < 1)):
        buffers = goals.targets[k] - np.array([tails.quantile[k], tails.upper_quantile[k]])
        mean = book.tail_mean(tails.probability[k], tails.upper_quantile[k])
        gradients[k] = tails.probability[k] * np.mean(mean / buffers[buffers > 0, None], axis=0)
    return book.labelled(gradients, goals)


class _Book(NamedTuple):
    """Positions, their losses in each scenario, and the total of each scenario."""

    losses: Numbers
    positions: Floats
    weights: Floats | None
    totals: Floats  # -inf where the weight is 0
    labels: Labels | None

    def tail_mean(self, probability: float, start: float) -> Floats:
        """Each column's mean over the tail that has this probability and this least total."""
        rows, is_tied = self._tail_rows(start)
        shares = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if not is_tied.all():
            total = len(self.totals) if self.weights is None else self.weights.sum()
            lacking = probability * total - shares[~is_tied].sum()
            shares[is_tied] *= np.clip(lacking / shares[is_tied].sum(), 0, 1)
        shares /= shares.sum()
        blocks = _blocks(len(rows), len(self.positions))
        return np.sum([shares[block] @ self.losses[rows[block]] for block in blocks], axis=0)

    def _tail_rows(self, start: float) -> tuple[Numbers, Numbers]:
        """The scenarios from `start` up, and which of them equal it but for rounding in a total."""
        slack = self._rounding(np.argmax(self.totals == start))
        window = 1e6 * slack + 1e-9 * (self.totals.max() - start)
        rows = np.flatnonzero(self.totals >= start - window)
        over = self.totals[rows] - start
        is_tied = over == 0
        near = np.flatnonzero(~is_tied & (over <= window))
        is_tied[near] = np.abs(over[near]) <= slack + self._rounding(rows[near])
        is_in = is_tied | (over > 0)
        return rows[is_in], is_tied[is_in]

    def _rounding(self, rows: Any) -> Any:
        return ROUNDING * (np.abs(self.losses[rows], dtype=np.float64) @ np.abs(self.positions))

    def labelled(self, rows: Any, goals: Goals) -> Any:
        """One row for each level or threshold, in the form that the measures return."""
        answers = np.reshape(rows, (len(goals.targets), len(self.positions))).T
        return results_of(goals, answers, self.labels)[0]


def _read_book(losses: Any, positions: Any, sample_weight: Any) -> _Book:
    samples = read_samples(losses, sample_weight, 0, "raise")
    table = samples.values.T
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(
            f"losses must have shape (n_scenarios, n_positions), got {np.shape(losses)}"
        )
    if np.ndim(sample_weight) > 1:
        raise ValueError(
            f"sample_weight must have shape {table.shape[:1]}, got {np.shape(sample_weight)}"
        )
    held = read_by_column(
        "positions", positions, table.shape[1], samples.labels, "column of losses"
    )
    weights = None if samples.weights is None else flat(samples.weights[0])
    return _Book(table, held, weights, _totals(table, held, weights), samples.labels)


def _totals(table: Numbers, held: Floats, weights: Floats | None) -> Floats:
    blocks = [slice(None)] if table.dtype == np.float64 else _blocks(*table.shape)
    totals = np.empty(len(table))
    with np.errstate(invalid="ignore", over="ignore"):
        for block in blocks:
            totals[block] = table[block] @ held
    is_sound = np.isfinite(totals)
    if weights is not None:
        is_sound |= weights == 0
        totals[weights == 0] = -np.inf
    if not is_sound.all():
        row = is_sound.argmin()
        raise ValueError(f"losses must be finite, but the total of row {row} is {totals[row]}")
    return totals


def _blocks(rows: int, columns: int) -> list[slice]:
    step = max(BLOCK // columns, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]
