"""One tail, seen from its level and from its threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bpoe._inputs.goals import Goals
from bpoe._kernels.sums import Floats
from bpoe._labels import Labels


@dataclass(frozen=True)
class Tail:
    """The worst outcomes of a sample, described from both sides.

    Each field is a float for one sample and one level or threshold, and otherwise has the shape
    and labels that the measures return.

    Attributes
    ----------
    probability : float or array
        The weight of the tail: ``1 - alpha``, or the upper bPOE of the threshold.
    superquantile : float or array
        The mean loss in the tail.
    quantile, upper_quantile : float or array
        The lower and upper quantiles at level ``1 - probability``, where the tail starts. Every
        value between them minimises the formulas of the superquantile and of bPOE.
    """

    __module__ = "bpoe"

    probability: Any
    superquantile: Any
    quantile: Any
    upper_quantile: Any


def results_of(
    goals: Goals, answers: Floats, labels: Labels | None = None, axis: int | None = 0
) -> list[Any]:
    """A search's answers as one result for each measure, or for each field of a `Tail`."""
    if goals.width == answers.ndim == 1 and not goals.shape:
        return answers.tolist()
    results = goals.split(answers)
    if goals.name == "alpha" and goals.width > 1:
        levels = goals.given.reshape(goals.shape + (1,) * (answers.ndim - 1))
        results.insert(0, np.where(np.isnan(results[-1]), np.nan, 1 - levels))
    if labels is not None:
        results = [labels.reduced(result, goals, axis) for result in results]
    return [result if np.ndim(result) else float(result) for result in results]
