"""Confidence intervals for the measures of a sample with a fitted tail."""

from statistics import NormalDist
from typing import Any

import numpy as np

from bpoe._core import cuts
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._measures.functions import tail
from bpoe._statistics.intervals import confidence_interval
from bpoe._statistics.pareto.law import Pareto
from bpoe._statistics.pareto.likelihood import Likelihood

BATCH = 64  # targets at a time, each under thousands of laws


def deviance_at(confidence: float) -> float:
    """The chi-squared quantile of one degree of freedom."""
    return NormalDist().inv_cdf((1 - confidence) / 2) ** 2


def plausible_laws(losses: Floats, threshold: float, deviance: float) -> Pareto:
    """Those at this deviance from the best fit above the threshold."""
    excesses = losses[losses > threshold] - threshold
    return Pareto(threshold, *Likelihood(excesses).region(deviance, len(losses)))


def interval(
    losses: Floats, law: Pareto, goals: Goals, confidence: float, independent: bool
) -> Floats:
    """The lower and upper bounds of one measure, by profile likelihood where the law holds."""
    bounds = np.empty((2, len(goals.targets)))
    if not bounds.size:
        return bounds
    measure, deviance = int(goals.measures[0]), deviance_at(confidence)
    laws = plausible_laws(losses, law.threshold, deviance)
    uses_mean = measure in (cuts.SUPERQUANTILE, cuts.UPPER_BPOE)
    if law.shape >= 1:  # errors are then measured from the least mean that is plausible
        least = laws.mean_excess.argmin()
        law = law._replace(shape=laws.shape[least], scale=laws.scale[least])
    is_fitted = law.holds(measure, goals.targets) | (uses_mean and law.shape >= 1)
    fitted = np.flatnonzero(is_fitted)
    for start in range(0, len(fitted), BATCH):
        batch = fitted[start : start + BATCH]
        values = laws.measure(measure, goals.targets[batch, None])
        bounds[:, batch] = values.min(axis=1), values.max(axis=1)
    if not is_fitted.all():
        body = Goals.of(goals.name, goals.targets[~is_fitted], measure)
        options = {body.name: body.targets, "confidence": confidence}
        if uses_mean:
            bounds[:, ~is_fitted] = _with_mean_excess(losses, law, laws, body, options)
        else:
            bounds[:, ~is_fitted] = confidence_interval(losses, **options)
    return bounds


def _with_mean_excess(
    losses: Floats, law: Pareto, laws: Pareto, goals: Goals, options: dict[str, Any]
) -> Floats:
    """Bounds for tails that start below the threshold, which take only its mean from the law.

    The sample's error with that mean known, and the error of that mean, add in their squares.
    """
    collapsed = law.collapse(losses)
    sampled = np.array(confidence_interval(collapsed, max_loss=collapsed.max(), **options))
    found = tail(collapsed, **{goals.name: options[goals.name]})
    if goals.name == "alpha":
        estimate, lever, most = found.superquantile, found.probability, np.inf
    else:
        estimate, lever, most = found.probability, found.superquantile - found.quantile, 1.0
    means = laws.mean_excess
    errors = law.share * (np.array([[means.min()], [means.max()]]) - law.mean_excess) / lever
    low, high = estimate + [[-1], [1]] * np.hypot(sampled - estimate, errors)
    return np.array([low if goals.name == "alpha" else np.maximum(low, 0), np.minimum(high, most)])
