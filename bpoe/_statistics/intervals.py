"""Confidence intervals for the superquantile and bPOE."""

from math import ceil, frexp, inf, ldexp, log, nextafter
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.cuts import SAW_NAN, SAW_VALUE, SUPERQUANTILE, UPPER_BPOE
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats
from bpoe._inputs.axes import axes_of
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.options import check_number
from bpoe._inputs.samples import NanPolicy, read_samples
from bpoe._measures.functions import bpoe
from bpoe._measures.goals import check_status, tail_goals
from bpoe._measures.loops.band import Confidence, bound_sample
from bpoe._measures.search.memory import CHUNK

LONG = 2**14  # points, from which it pays to sort only the top of a sample


def confidence_interval(
    losses: Any,
    *,
    alpha: ArrayLike | None = None,
    threshold: ArrayLike | None = None,
    confidence: float = 0.95,
    max_loss: float | None = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "raise",
) -> tuple[Any, Any]:
    """An interval for the superquantile at a level, or for bPOE at a threshold: give one.

    The losses are taken as independent draws from one distribution. The interval allows for the
    part of the tail that the sample has not seen, so it reaches further up than down, and it widens
    as the tail thins: with too few points to extrapolate from, up to ``inf`` or to bPOE 1.

    Parameters
    ----------
    losses : array-like, series or frame
        Finite real numbers, of which larger is worse.
    alpha : float or array-like, optional
        Levels in [0, 1], for intervals on the superquantile.
    threshold : float or array-like, optional
        Thresholds, for intervals on bPOE.
    confidence : float, default 0.95
        In [0.5, 1). It holds for each interval alone.
    max_loss : float, optional
        The greatest loss that is possible, if one is known. It replaces the extrapolation.
    axis : int or None, default 0
        The axis along which each sample lies. None takes all the losses as one sample.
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
    goals = tail_goals(alpha, threshold)
    goals = Goals.of(goals.name, goals.given, UPPER_BPOE if alpha is None else SUPERQUANTILE)
    level = _read_confidence(confidence, max_loss)
    if hasattr(type(losses), "_as_losses"):  # a sample with a fitted tail
        return losses._as_losses(None, max_loss)._interval(goals, confidence, True)
    samples = read_samples(losses, None, axis, nan_policy)
    *shape, length = samples.values.shape
    rows = samples.values.reshape(-1, length)
    goals.check_room(len(rows), 2)
    bounds = np.full((len(rows), 2, len(goals.targets)), np.nan)
    step = max(CHUNK // length, 1)

    def run(start: int) -> int:
        panel, status = slice(start, start + step), 0
        copies = np.array(rows[panel], np.float64, order="C")
        if length < LONG:
            copies.sort()
        for sample, out in zip(copies, bounds[panel], strict=True):
            depth = length if length < LONG else _sort_top(sample, goals)
            size = int(sample.searchsorted(np.nan))
            status |= SAW_NAN * (size < length) | SAW_VALUE * (size > 0)
            if size == length or (size and samples.omit_nan):
                _bound(sample[:size], depth, goals, level, out)
        return status

    status = np.bitwise_or.reduce([0, *thread_map(run, range(0, len(rows), step))])
    check_status(status, samples, axes_of(losses), axis)
    low, high = (bounds[:, side].reshape(*shape, len(goals.targets)) for side in (0, 1))
    return (
        results_of(goals, low, samples.labels, axis)[0],
        results_of(goals, high, samples.labels, axis)[0],
    )


def _read_confidence(confidence: float, max_loss: float | None) -> Confidence:
    allowed = "in [0.5, 1), such as 0.95"
    miss = (1 - check_number("confidence", confidence, allowed, 0.5, nextafter(1, 0))) / 2
    fewest = ceil(-2.7 * log(miss))  # 10 at 95%
    given = inf if max_loss is None else max_loss
    greatest = check_number("max_loss", given, "a number or None", high=inf)
    return Confidence(-NormalDist().inv_cdf(miss), miss, fewest, greatest)


def _sort_top(sample: Floats, goals: Goals) -> int:
    """Sort enough of the largest losses to hold every cut that may matter, and say how many."""
    size = len(sample)
    if goals.targets.size:
        lowest = goals.targets.min()
        widest = (
            1 - lowest if goals.name == "alpha" else bpoe(sample, lowest, nan_policy="propagate")
        )
        if widest < 0.25:
            depth = int(2 * widest * size + 16 * size**0.5)
            sample.partition(size - depth)
            sample[-depth:].sort()
            if sample[-depth] < sample[-depth // 2] and sample[-1] < inf:  # no long tie, no NaN
                return depth
    sample.sort()
    return size


def _bound(ascending: Floats, depth: int, goals: Goals, level: Confidence, out: Floats) -> None:
    """Bound one sample, which is overwritten, in units that keep its cubes finite."""
    least, most = ascending[0] if depth >= len(ascending) else ascending.min(), ascending[-1]
    if least == -inf or most == inf:
        raise ValueError(f"losses must be finite, got {least if least == -inf else most}")
    if most > level.max_loss:
        raise ValueError(
            f"max_loss must be at least the largest loss, {most}, got {level.max_loss}"
        )
    farthest = max(-least, most, level.max_loss * 2.0**-200 if level.max_loss < inf else 0, 1e-300)
    scale, at_levels = ldexp(1, -frexp(farthest)[1]), goals.name == "alpha"
    ascending *= scale
    with np.errstate(over="ignore"):
        targets = goals.targets if at_levels else goals.targets * scale
        scaled = level._replace(max_loss=level.max_loss * scale)
        bound_sample(ascending, depth, targets, at_levels, scaled, out)
        if at_levels:
            out /= scale
