"""Answers at any scale of the losses, although a search's sums can overflow or underflow.

A search says whether any sum did. A second one then asks which answers rest on such a sum, and only
those are taken from a search of the losses times a power of two. So a huge loss never costs another
sample, group or window its tiny ones.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bpoe._core import cuts
from bpoe._core.cuts import HUGE, SAW_INFINITE_SUM, SAW_UNDERFLOW, TINY
from bpoe._core.types import Floats, Numbers
from bpoe._inputs.goals import Goals
from bpoe._inputs.samples import Samples
from bpoe._measures.goals import Found
from bpoe._measures.search.masses import search_with_masses

SHRINK, MAGNIFY = -164, 700  # exponents: the first brings any loss below HUGE

# Searches the losses times 2 ** exponent, for thresholds and answers in those units.
ScaledSearch = Callable[[int, Goals], Found]

_CHECKS = {
    cuts.SUPERQUANTILE: cuts.LEVEL_CHECK,
    cuts.UPPER_BPOE: cuts.UPPER_CHECK,
    cuts.LOWER_BPOE: cuts.UPPER_CHECK,
    cuts.UPPER_MINIMISER: cuts.UPPER_CHECK,
    cuts.TAIL_MEAN: cuts.UPPER_CHECK,
    cuts.LOWER_MINIMISER: cuts.LOWER_CHECK,
}


class Sizes(NamedTuple):
    """The least and the greatest absolute value among numbers that are finite and not 0."""

    least: float
    greatest: float

    @classmethod
    def of(cls, array: Any) -> "Sizes":
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        parts = []
        for block in np.nditer(np.asarray(array), flags, buffersize=2**15):
            sizes = np.abs(block, dtype=np.float64)
            sizes = sizes[(sizes > 0) & (sizes < np.inf)]
            parts.append(cls(float(sizes.min(initial=np.inf)), float(sizes.max(initial=0))))
        return cls.joined(parts)

    @classmethod
    def joined(cls, parts: "list[Sizes]") -> "Sizes":
        least, greatest = zip((np.inf, 0.0), *parts, strict=True)
        return cls(min(least), max(greatest))


def times_power(values: Any, exponent: int) -> Any:
    """Numbers times ``2 ** exponent``, in float64. Those too large for that become infinite."""
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(np.asarray(values, np.float64), exponent)


def search_samples(
    method: Callable[[Samples, Goals], Found],
    samples: Samples,
    goals: Goals,
    sizes_of: Callable[[Any], Sizes] = Sizes.of,
    scaled: Callable[[Any, int], Any] = times_power,
) -> Found:
    """Run a search of samples, and mend the answers whose sums left the range of a float."""
    if samples.masses is not None:
        again = partial(search_samples, method, sizes_of=sizes_of, scaled=scaled)
        return search_with_masses(again, samples._replace(masses=None), samples.masses, goals)
    found = method(samples, goals)
    if not needs_mending(found[1], samples.weights):
        return found

    def search(exponent: int, goals: Goals) -> Found:
        values = scaled(samples.values, exponent) if exponent else samples.values
        return method(samples._replace(values=values), goals)

    weights = None if samples.weights is None else sizes_of(samples.weights)
    return mended(found, search, goals, sizes_of(samples.values), weights), found[1]


def needs_mending(status: int, weights: Numbers | None) -> bool:
    """Whether a sum may have left the range. Without weights, nothing is small enough to vanish."""
    return bool(status & (SAW_INFINITE_SUM | SAW_UNDERFLOW * (weights is not None)))


def mended(
    found: Found, search: ScaledSearch, goals: Goals, losses: Sizes, weights: Sizes | None
) -> Floats:
    """A search's answers, with those that overflowed or underflowed found again."""
    (answers, status), at = found, partial(_in_own_units, search)
    if status & SAW_INFINITE_SUM and losses.greatest > HUGE:
        is_lost = _saw(SAW_INFINITE_SUM, search, 0, goals)
        answers = np.where(is_lost, at(SHRINK, goals)[0], answers)
    if weights is None or losses.least * weights.least / max(weights.greatest, 1) > TINY:
        return answers
    is_lost = np.ones(answers.shape, bool)
    for exponent in 0, MAGNIFY:  # after two steps, no product of a loss and a weight is tiny
        if status & SAW_UNDERFLOW:
            is_lost &= _saw(SAW_UNDERFLOW, search, exponent, goals)
            again, status = at(exponent + MAGNIFY, goals)
            answers = np.where(is_lost & np.isfinite(again), again, answers)
    return answers


def _saw(fault: int, search: ScaledSearch, exponent: int, goals: Goals) -> Numbers:
    """Which answers rest on a sum with this fault."""
    checks = np.array([_CHECKS.get(measure, measure) for measure in goals.measures.tolist()])
    faults, _ = search(exponent, _scaled(goals, exponent)._replace(measures=checks))
    return (faults == fault) & (checks != goals.measures)


def _in_own_units(search: ScaledSearch, exponent: int, goals: Goals) -> Found:
    answers, status = search(exponent, _scaled(goals, exponent))
    is_probability = np.isin(goals.measures, cuts.PROBABILITIES)
    return np.where(is_probability, answers, times_power(answers, -exponent)), status


def _scaled(goals: Goals, exponent: int) -> Goals:
    is_level = goals.name == "alpha"
    return goals if is_level else goals._replace(targets=times_power(goals.targets, exponent))
