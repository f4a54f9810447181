"""Where to cut the scores of a plane that was fitted to balanced classes."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bpoe._core import Floats
from svm._problems.training import Hyperplane, TrainingData

_FARTHEST = 8  # margins; a score beyond counts as that, so that no outlier moves the cut
_BINS = 64  # to a margin
_SCORES = np.linspace(-_FARTHEST, _FARTHEST, 2 * _FARTHEST * _BINS + 1)
_LONGEST_ODDS = 30.0  # that the curve is fitted at; Bayes' rule shifts it the rest of the way
_RIDGE = 0.01  # on the slope, for each unit of the lighter class, as the scores may separate
_STEPS = 50


def even_odds(training: TrainingData, plane: Hyperplane, boosts: Floats) -> float:
    """The score at which the classes are equally likely, under their weights over `boosts`."""
    rows = training.rows
    scores = training.margins(plane.w, plane.b) * rows.sign / plane.level
    return plane.level * even_score(score_counts(scores, rows.sign, rows.weight) / boosts[:, None])


def score_counts(scores: Floats, sign: NDArray[np.int8], weight: Floats) -> Floats:
    """The negative and the positive class's weight in each bin. The margins are at -1 and 1."""
    bins = np.rint(_BINS * (np.clip(scores, -_FARTHEST, _FARTHEST) + _FARTHEST)).astype(np.intp)
    size = len(_SCORES)
    return np.bincount(bins + size * (sign > 0), weight, 2 * size).reshape(2, size)


def even_score(counts: Floats) -> float:
    """Where a logistic curve through `score_counts` gives even odds.

    That is steadier than the cut with the fewest errors, which a few rare rows would decide.
    """
    totals = counts.sum(axis=1)
    capped = np.minimum(totals / totals.min(), _LONGEST_ODDS)
    slope, offset = _logistic(_SCORES, counts * (capped / totals)[:, None])
    offset += np.diff(np.log(totals / capped))[0]
    return float(
        -offset / slope if abs(offset) < _FARTHEST * slope else -np.sign(offset) * _FARTHEST
    )


def _logistic(scores: Floats, counts: Floats) -> Floats:
    """The slope and offset of the log odds of ``counts[1]`` to ``counts[0]``, by Newton steps."""
    design, total = np.stack([scores, np.ones(len(scores))]), counts.sum(axis=0)
    ridge = np.diag([_RIDGE, 0.0])
    line = np.array([0.0, np.log(counts[1].sum() / counts[0].sum())])
    for _ in range(_STEPS):
        chance = expit(line @ design)
        gradient = design @ (total * chance - counts[1]) + ridge @ line
        hessian = (design * (total * chance * (1 - chance))) @ design.T + ridge
        step = np.linalg.lstsq(hessian, gradient)[0]
        line -= step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return line
