"""The measures of scipy.stats distributions."""

from typing import Any

import numpy as np

from bpoe._core.cuts import PROBABILITIES
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._measures.distributions.read import read_distribution


def measure_distribution(distribution: Any, goals: Goals, sample_weight: Any) -> list[Any]:
    """One result for each of the goals' measures. Array parameters act as a table's columns."""
    if sample_weight is not None:
        raise ValueError("sample_weight must be None when losses is a distribution")
    given, measures = goals.given.ravel(), goals.measures[: goals.width]
    with np.errstate(all="ignore"):  # far tails overflow and underflow by design
        batch = read_distribution(distribution)
        goals.check_room(*batch.loc.shape)
        answers = np.empty((*batch.loc.shape, len(given), goals.width))
        for law, members in batch.laws if given.size else ():
            loc, scale = batch.loc[members][:, None], batch.scale[members][:, None]
            targets = given[None] if goals.name == "alpha" else law.standardised(given, loc, scale)
            for k, found in enumerate(law.measure(measures, targets.ravel())):
                found = found.reshape(targets.shape)
                if measures[k] not in PROBABILITIES:
                    is_given = (found == targets) & (goals.name == "threshold")
                    found = np.where(is_given, given, loc + scale * found)
                answers[..., k][members] = found
    return results_of(goals, answers.reshape(*batch.loc.shape, len(goals.targets)))
