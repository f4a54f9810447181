"""Confidence intervals for the four measures."""

from math import ceil, inf, log, nextafter
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.cuts import LOWER_QUANTILE, POE, SAW_NAN, SAW_VALUE, SUPERQUANTILE, UPPER_BPOE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats
from bpoe._inputs.axes import axes_of
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.numbers import flat
from bpoe._inputs.options import check_choice, check_flag, check_number
from bpoe._inputs.samples import NanPolicy, Samples, read_samples
from bpoe._inputs.times import time_order
from bpoe._measures.goals import check_status, one_target
from bpoe._measures.loops.band import Confidence
from bpoe._measures.search.memory import CHUNK
from bpoe._statistics.bounds import Series, bound
from bpoe._statistics.dependence import dependence_of

_MEASURES = {
    "alpha": {"superquantile": SUPERQUANTILE, "quantile": LOWER_QUANTILE},
    "threshold": {"bpoe": UPPER_BPOE, "poe": POE},
}


def confidence_interval(
    losses: Any,
    *,
    alpha: ArrayLike | None = None,
    threshold: ArrayLike | None = None,
    measure: Literal["superquantile", "quantile", "bpoe", "poe"] | None = None,
    sample_weight: Any = None,
    independent: bool = False,
    confidence: float = 0.95,
    max_loss: float | None = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> tuple[Any, Any]:
    """An interval for a measure at a level, or at a threshold: give one of the two.

    The losses are taken as a series from one distribution, and the interval widens if neighbouring
    ones depend on each other. It allows for the part of the tail that the sample has not seen, so
    it reaches further up than down, and it widens as the tail thins: with too few points to
    extrapolate from, up to ``inf`` or to bPOE 1.

    Parameters
    ----------
    losses : array-like, series, frame or ParetoTail
        Finite real numbers, of which larger is worse, in the order of time or with a time index.
    alpha : float or array-like, optional
        Levels in [0, 1].
    threshold : float or array-like, optional
        Thresholds, in the units of the losses.
    measure : str, optional
        "superquantile" or "quantile" at a level, and "bpoe" or "poe" at a threshold. The first is
        the default.
    sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale. Each row with a weight is one draw, so expand counts of
        repeated draws with `numpy.repeat` instead.
    independent : bool, default False
        Whether the draws are known to be independent, so that their order says nothing.
    confidence : float, default 0.95
        In [0.5, 1). It holds for each interval alone.
    max_loss : float, optional
        The greatest loss that is possible, if one is known. It replaces the extrapolation.
    axis : int or None, default 0
        The axis along which each sample lies. None takes all the losses as one sample, row by row.
    nan_policy : {"raise", "omit", "propagate"}, default "raise"
        Whether a NaN is an error, is left out, or makes its sample's interval NaN.

    Returns
    -------
    low, high : float or array
        Each is shaped and labelled like the measure itself.

    Examples
    --------
    >>> low, high = confidence_interval(range(1000), alpha=0.95)
    >>> low < 974.5 < high
    True
    """
    goals = _read_goals(alpha, threshold, measure)
    level = _read_confidence(confidence, max_loss)
    check_flag("independent", independent)
    if hasattr(type(losses), "_as_losses"):  # a sample with a fitted tail
        return losses._as_losses(sample_weight, max_loss)._interval(goals, confidence, independent)
    samples = read_samples(losses, sample_weight, axis, nan_policy, ratios=True, by_rows=True)
    *shape, length = samples.values.shape
    goals.check_room(*shape, 2)
    bounds = np.full((*shape, 2, len(goals.targets)), np.nan)
    order = slice(None) if independent else _time_order(samples, axis)
    spoiling = 0 if samples.omit_nan else SAW_NAN

    def run(indices: list[tuple[int, ...]]) -> int:
        status = 0
        for index in indices:
            series, noticed = _series(samples, index, order, independent)
            status |= noticed
            if goals.targets.size and noticed & SAW_VALUE and not noticed & spoiling:
                bound(series, goals, level, bounds[index])
        return status

    indices, step = list(np.ndindex(*shape)), max(CHUNK // length, 1)
    parts = [indices[start : start + step] for start in range(0, len(indices), step)]
    status = np.bitwise_or.reduce([0, *thread_map(run, parts)])
    check_status(status, samples, axes_of(losses), axis)
    low, high = (results_of(goals, bounds[..., side, :], samples.labels, axis) for side in (0, 1))
    return low[0], high[0]


def _read_goals(alpha: ArrayLike | None, threshold: ArrayLike | None, measure: str | None) -> Goals:
    name, given = one_target(alpha, threshold)
    allowed = _MEASURES[name]
    chosen = next(iter(allowed)) if measure is None else measure
    check_choice(f"measure, with {name},", chosen, allowed)
    return Goals.of(name, given, allowed[chosen])


def _read_confidence(confidence: float, max_loss: float | None) -> Confidence:
    allowed = "in [0.5, 1), such as 0.95"
    miss = (1 - check_number("confidence", confidence, allowed, 0.5, nextafter(1, 0))) / 2
    fewest = ceil(-2.7 * log(miss))  # 10 at 95%
    given = inf if max_loss is None else max_loss
    greatest = check_number("max_loss", given, "a number or None", high=inf)
    return Confidence(-NormalDist().inv_cdf(miss), miss, fewest, greatest)


def _time_order(samples: Samples, axis: int | None) -> Any:
    """The order of each sample's entries by a pandas time index, if they lie along one."""
    labels = samples.labels
    if labels is None or (axis is None and labels.columns is not None):
        return slice(None)
    return time_order(labels.along(axis or 0))


def _series(
    samples: Samples, index: tuple[int, ...], order: Any, is_independent: bool
) -> tuple[Series, int]:
    """One sample without what is NaN or has no weight, and the status of that."""
    values: Floats = flat(samples.values[index][order])
    weights = None if samples.weights is None else flat(samples.weights[index][order])
    is_nan = np.isnan(values)
    is_missing = is_nan if weights is None else is_nan & (weights > 0)
    saw_nan, mass, size = bool(is_missing.any()), None, len(values)
    if saw_nan or weights is not None:
        kept = ~is_nan if weights is None else ~is_nan & (weights > 0)
        values, weights = values[kept], None if weights is None else weights[kept]
    if samples.masses is None:
        size = len(values)
    else:
        mass, size = float(samples.masses[index]), size - samples.omit_nan * int(is_nan.sum())
    status = SAW_NAN * saw_nan | SAW_VALUE * (len(values) > 0)
    dependence = None if is_independent else dependence_of(values)
    return Series(values, weights, size, mass, dependence), status
