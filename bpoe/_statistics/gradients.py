"""The gradient of the superquantile, or of bPOE, in each loss of a sample.

It is a slope, shared among the tail's points in proportion to their weights in the tail.
"""

from math import fsum
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.cuts import LOWER_MINIMISER, UPPER_BPOE, UPPER_MINIMISER, UPPER_QUANTILE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._inputs.numbers import flat
from bpoe._inputs.samples import Samples
from bpoe._measures.loops.shares import masses_about, spread, spread_each
from bpoe._measures.search.memory import CHUNK, panels, search


class Tails(NamedTuple):
    """Each sample's tails, along the last axis."""

    probabilities: Floats  # under the normalised weights
    starts: Floats  # the least loss in each; NaN for a sample with no answer
    slopes: Floats  # the measure's, if every loss in the tail rose alike


def start_goals(name: str, targets: Any) -> Goals:
    """What `find_tails` needs, at levels or at thresholds."""
    if name == "alpha":
        return Goals.of(name, targets, UPPER_QUANTILE)
    return Goals.of(name, targets, UPPER_BPOE, LOWER_MINIMISER, UPPER_MINIMISER)


def find_tails(samples: Samples, goals: Goals) -> tuple[Tails, int]:
    """The tails of `start_goals`, and the search's status."""
    answers, status = search(samples, goals)
    if goals.name == "alpha":
        slopes = np.ones(answers.shape)
        probabilities, starts = slopes - goals.targets, answers
    else:
        probabilities, lower, starts = (answers[..., k::3] for k in range(3))
        slopes = _bpoe_slopes(probabilities, goals.targets[::3], lower, starts)
    if samples.masses is not None:
        masses = samples.masses[..., None]
        slopes = slopes if goals.name == "alpha" else np.where(probabilities < masses, slopes, 0)
        probabilities = probabilities / np.where(masses > 0, masses, 1)
    return Tails(probabilities, starts, slopes), status


def _bpoe_slopes(probabilities: Floats, thresholds: Floats, lower: Floats, upper: Floats) -> Floats:
    """bPOE over its buffer. A tail of whole points has two buffers, and takes the mean slope."""
    with np.errstate(all="ignore"):  # a whole buffer could overflow, and the ends have none
        sides = [probabilities / 2 / (thresholds / 2 - start / 2) for start in (lower, upper)]
        slopes = np.where(upper < thresholds, sides[0] / 2 + sides[1] / 2, sides[0])
    return np.where((probabilities > 0) & (probabilities < 1) & (lower > -np.inf), slopes, 0.0)


def loss_gradients(samples: Samples, tails: Tails) -> Floats:
    """The gradients, with the axes (tails, samples, losses)."""
    *shape, length = samples.values.shape
    out = np.empty((tails.starts.shape[-1], *shape, length))

    def run(panel: Any) -> None:
        values, weights = _flattened(samples.part(panel))
        for k, gradient in enumerate(out):
            probabilities, starts, slopes = (flat(part[panel][..., k]) for part in tails)
            rows = gradient[panel].reshape(-1, length)
            spread_each(values, weights, probabilities, starts, slopes, rows)

    if length <= CHUNK:
        thread_map(run, panels(tuple(shape), CHUNK // length))
    else:
        for k, *index in np.ndindex(out.shape[:-1]):
            probability, start, slope = (float(part[*index, k]) for part in tails)
            _spread_long(samples.part(tuple(index)), probability, start, slope, out[k, *index])
    out[np.isnan(tails.starts.transpose(-1, *range(len(shape))))] = np.nan
    return out


def _spread_long(
    sample: Samples, probability: float, start: float, slope: float, out: Floats
) -> None:
    """One sample, in chunks."""
    chunks = [slice(first, first + CHUNK) for first in range(0, len(out), CHUNK)]
    sums = thread_map(lambda k: masses_about(*_flattened(sample.part(k)), start), chunks)
    above, tied, total = map(fsum, zip(*sums, strict=True))

    def fill(chunk: slice) -> None:
        values, weights = _flattened(sample.part(chunk))
        spread(values, weights, start, (above, tied, total), probability * total, slope, out[chunk])

    thread_map(fill, chunks)


def _flattened(samples: Samples) -> tuple[Floats, Floats | None]:
    return flat(samples.values), None if samples.weights is None else flat(samples.weights)
