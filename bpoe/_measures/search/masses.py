"""Answers under likelihood ratios, from searches that normalise their weights.

With S the ratios' mean, a probability is S times the normalised one, and a tail of probability p is
the normalised tail of p / S.
"""

from collections.abc import Callable

import numpy as np

from bpoe._core.cuts import PROBABILITIES
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._inputs.ratios import normalised_level
from bpoe._inputs.samples import Samples
from bpoe._measures.goals import Found


def normalised(goals: Goals, mass: float) -> Goals:
    """What to ask of the normalised weights."""
    if goals.name != "alpha":
        return goals
    return goals._replace(targets=normalised_level(goals.targets, mass))


def restored(answers: Floats, goals: Goals, masses: Floats) -> Floats:
    """The normalised answers of samples, along the last axis, as those of their ratios."""
    if goals.name == "alpha":
        return answers
    is_probability = (goals.measures[:, None] == PROBABILITIES).any(axis=1)
    scaled = np.minimum(np.where(is_probability, answers, 0) * masses[..., None], 1)
    return np.where(is_probability, scaled, answers)


def search_with_masses(
    search: Callable[[Samples, Goals], Found], samples: Samples, masses: Floats, goals: Goals
) -> Found:
    """Search the samples together, or if their normalised levels differ, one at a time."""
    if goals.name != "alpha" or masses.size < 2 or masses.min() == masses.max():
        answers, status = search(samples, normalised(goals, masses.max(initial=0)))
        return restored(answers, goals, masses), status
    goals.check_room(*masses.shape)
    answers, status = np.empty((*masses.shape, len(goals.targets))), 0
    for index in np.ndindex(masses.shape):
        weights = samples.weights
        weights = weights if weights is None or weights.ndim == 1 else weights[index]
        sample = samples._replace(values=samples.values[index], weights=weights)
        answers[index], noticed = search(sample, normalised(goals, float(masses[index])))
        status |= noticed
    return answers, status
