"""Confidence intervals for the measures of a sample with a fitted tail."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bpoe._core import cuts
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._measures.functions import bpoe, superquantile
from bpoe._statistics.dependence import dependence_of, score_factor, variance_factors
from bpoe._statistics.intervals import confidence_interval
from bpoe._statistics.pareto.law import Pareto
from bpoe._statistics.pareto.likelihood import Likelihood

BATCH = 64  # targets at a time, each under thousands of laws


class Plausible(NamedTuple):
    """The laws over which a measure's least value is its lower bound, and those for its upper."""

    lower: Pareto
    upper: Pareto


def plausible_laws(
    excesses: Floats, threshold: float, size: int | None, confidence: float, inflation: float = 1.0
) -> Plausible:
    """By profile likelihood, for `size` draws that count as ``size / inflation`` independent ones.

    The fitted shape is biased downwards, so a plain upper bound is too low in 6% of samples of 60
    excesses, not 2.5%. It gets 2 / sqrt(count) more standard errors, as simulation suggests.
    """
    likelihood, score = Likelihood(excesses), -NormalDist().inv_cdf((1 - confidence) / 2)
    scores = score, score + 2 / np.sqrt(len(excesses) / inflation)
    regions = (likelihood.region(inflation * score**2, size) for score in scores)
    return Plausible(*(Pareto(threshold, *region) for region in regions))


def _allowing_for_dependence(
    losses: Floats, law: Pareto, confidence: float, independent: bool
) -> Plausible:
    """Bursts of losses blur the tail's share and scale far more than its shape."""
    is_above, dependence = losses > law.threshold, None if independent else dependence_of(losses)
    excesses = losses[is_above] - law.threshold
    inflation = min(variance_factors(dependence, np.array([law.threshold]))[0], len(excesses))
    laws = plausible_laws(excesses, law.threshold, len(losses), confidence, inflation)
    if dependence is None:
        return laws
    # The shape's score, with the scale fitted, is about this polynomial in exponential quantiles.
    _, places, ties = np.unique(excesses, return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - ties / 2)[places]
    quantiles, scores = -np.log1p(-ranks / len(ranks)), np.zeros(len(losses))
    scores[is_above] = quantiles**2 / 2 - 2 * quantiles + 1
    if (own := score_factor(dependence, scores)) >= inflation:
        return laws
    nearer = plausible_laws(excesses, law.threshold, None, confidence, own)
    return Plausible(*map(_with_shapes_of, laws, nearer))


def _with_shapes_of(laws: Pareto, others: Pareto) -> Pareto:
    """Those of the laws whose shape lies among the others'."""
    kept = (laws.shape >= others.shape.min()) & (laws.shape <= others.shape.max())
    return Pareto(laws.threshold, *(parameter[kept] for parameter in laws[1:]))


def interval(
    losses: Floats, law: Pareto, goals: Goals, confidence: float, independent: bool
) -> Floats:
    """The lower and upper bounds of one measure."""
    bounds = np.empty((2, len(goals.targets)))
    if not bounds.size:
        return bounds
    measure = int(goals.measures[0])
    laws = _allowing_for_dependence(losses, law, confidence, independent)
    uses_mean = measure in (cuts.SUPERQUANTILE, cuts.UPPER_BPOE)
    if law.shape >= 1:  # errors are then measured from the least mean that is plausible
        least = laws.lower.mean_excess.argmin()
        law = law._replace(shape=laws.lower.shape[least], scale=laws.lower.scale[least])
    is_fitted = law.holds(measure, goals.targets) | (uses_mean and law.shape >= 1)
    fitted = np.flatnonzero(is_fitted)
    for start in range(0, len(fitted), BATCH):
        batch = fitted[start : start + BATCH]
        bounds[0, batch] = laws.lower.measure(measure, goals.targets[batch, None]).min(axis=1)
        bounds[1, batch] = laws.upper.measure(measure, goals.targets[batch, None]).max(axis=1)
    if not is_fitted.all():
        body = Goals.of(goals.name, goals.targets[~is_fitted], measure)
        options: dict[str, Any] = {
            body.name: body.targets,
            "confidence": confidence,
            "independent": independent,
        }
        if uses_mean:
            bounds[:, ~is_fitted] = _with_mean_excess(losses, law, laws, body, options)
        else:
            options["measure"] = "quantile" if goals.name == "alpha" else "poe"
            bounds[:, ~is_fitted] = confidence_interval(losses, **options)
    return bounds


def _with_mean_excess(
    losses: Floats, law: Pareto, laws: Plausible, goals: Goals, options: dict[str, Any]
) -> Floats:
    """Bounds for tails that start below the threshold, which take only its mean from the law.

    The sample's error with that mean known, and the error of that mean, add in their squares.
    """
    measure, targets = superquantile if goals.name == "alpha" else bpoe, goals.targets
    collapsed, is_above = law.collapse(losses), losses > law.threshold
    estimate = measure(collapsed, targets)
    sampled = confidence_interval(collapsed, max_loss=collapsed.max(), **options)
    excesses, stretched, moved = losses[is_above] - law.threshold, losses.copy(), []
    for mean in laws.lower.mean_excess.min(), laws.upper.mean_excess.max():
        stretched[is_above] = law.threshold + excesses / excesses.mean() * mean
        moved.append(measure(stretched, targets))
    bounds = estimate + [[-1], [1]] * np.hypot(sampled - estimate, moved - estimate)
    return bounds if goals.name == "alpha" else bounds.clip(0, 1)
