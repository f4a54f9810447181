"""Importance-sampling weights, and how they differ from weights on any scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._inputs.frames import loaded
from bpoe._inputs.numbers import as_numbers
from bpoe._stored import Stored


@dataclass(frozen=True, eq=False)
class LikelihoodRatios(Stored):
    """Importance-sampling weights, to pass as `sample_weight`.

    They are divided by the number of draws, and not by their sum as other weights are. The sum is
    ruled by a few draws far from the tail, whose noise would enter every result.

    Parameters
    ----------
    ratios : array-like
        For each draw, its true density over the density that it was drawn from, in any form that
        `sample_weight` takes. A draw whose ratio is 0 still counts as a draw.

    Examples
    --------
    >>> from bpoe import poe
    >>> poe([1, 2, 3, 4], 3, sample_weight=LikelihoodRatios([2, 1, 0.5, 0.125]))
    0.03125

    """

    __module__ = "bpoe"

    ratios: Any

    def __post_init__(self) -> None:
        if self.ratios is None:
            raise TypeError("ratios must hold real numbers, got None")


def unwrapped(sample_weight: Any) -> tuple[Any, bool]:
    """The weights as they were given, and whether they are likelihood ratios."""
    if isinstance(sample_weight, LikelihoodRatios):
        return sample_weight.ratios, True
    return sample_weight, False


def weights_and_mass(sample_weight: Any) -> tuple[Any, float]:
    """One sample's weights, still to be aligned and checked, and the probability that they hold.

    That is the mean of likelihood ratios, and 1 for any other weights. A probability is this mass
    times the normalised one, and a level is its `normalised_level`.
    """
    weights, are_ratios = unwrapped(sample_weight)
    if not are_ratios:
        return weights, 1.0
    listed = list(weights.values()) if isinstance(weights, dict) else loaded(weights)
    ratios = as_numbers(listed, "sample_weight")
    return weights, float(mean_ratios(ratios, ratios, False, None))


def mean_ratios(losses: Any, ratios: Any, omit_nan: bool, axis: int | None) -> Any:
    """The mean ratio of each sample, in numpy's arrays or dask's. An omitted loss is no draw."""
    is_drawn = losses == losses if omit_nan else np.ones_like(ratios, bool)
    kept = ratios * is_drawn if omit_nan else ratios
    return kept.sum(axis, dtype=np.float64) / np.maximum(is_drawn.sum(axis), 1)


def normalised_level(alpha: Any, mass: float) -> Any:
    """The level at which normalised weights have the tail that holds ``1 - alpha`` of `mass`."""
    if not 0 < mass < np.inf or mass == 1:  # the weights' own checks refuse the others
        return alpha
    if (widest := 1 - np.min(alpha, initial=1)) > mass + SUM_ROUNDING:
        raise ValueError(
            f"alpha must be at least {1 - mass:.12g}, got {1 - widest:.12g}: the likelihood ratios "
            f"average {mass:.6g}, so the draws hold less probability than that tail. Draw more "
            "widely, or pass the ratios as plain weights to normalise them"
        )
    return np.maximum(1 - (1 - alpha) / mass, 0.0)
