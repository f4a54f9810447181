"""The measures of a generalised Pareto tail, in closed form."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bpoe._core import cuts
from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Mask


class Pareto(NamedTuple):
    """``P(loss > threshold + y) = share * (1 + shape * y / scale) ** (-1 / shape)`` for y >= 0.

    The parameters may be arrays, which broadcast against the methods' arguments.
    """

    threshold: float
    share: Any
    shape: Any
    scale: Any

    @property
    def mean_excess(self) -> Any:
        """The mean distance from the threshold to the losses above it."""
        return self._over_rest(self.scale)

    def quantile(self, tail: Any) -> Floats:
        """The loss that is exceeded with probability `tail`."""
        with np.errstate(divide="ignore", over="ignore"):
            odds = np.divide(self.share, tail)
            return self.threshold + self.scale * special.boxcox(odds, self.shape)

    def superquantile(self, tail: Any) -> Floats:
        """The mean of the worst `tail`."""
        with np.errstate(divide="ignore", over="ignore"):
            spread = self.scale * np.divide(self.share, tail) ** self.shape
            return self.quantile(tail) + self._over_rest(spread)

    def poe(self, losses: Any) -> Floats:
        """The probability of exceeding each loss."""
        return self._beyond(losses - self.threshold) * (losses < self.quantile(0.0))

    def bpoe(self, means: Any) -> Floats:
        """The probability of the tail with each mean."""
        within = self._beyond(self._start(means)) * (means < self.quantile(0.0))
        return np.where(self.shape < 1, within, 1.0)

    def collapse(self, losses: Floats) -> Floats:
        """A sample with those above the threshold at their mean, all that a wider tail sees."""
        return np.where(losses > self.threshold, self.threshold + self.mean_excess, losses)

    def holds(self, measure: int, targets: Floats) -> Mask:
        """Whether the measure's tail at each level or threshold lies wholly in this one."""
        if measure <= cuts.SUPERQUANTILE:
            return (1 - targets < self.share - 2 * SUM_ROUNDING) | (self.share == 1)
        if measure == cuts.POE:
            return targets >= self.threshold
        return (targets >= self.threshold + self.mean_excess) & (self.shape < 1)

    def measure(self, measure: int, targets: Floats) -> Floats:
        """One of the measures of `cuts`, at levels or thresholds that lie in this tail."""
        if measure < cuts.SUPERQUANTILE:
            return self.quantile(1 - targets)
        if measure == cuts.SUPERQUANTILE:
            return self.superquantile(1 - targets)
        if measure in cuts.PROBABILITIES:
            return self.poe(targets) if measure == cuts.POE else self.bpoe(targets)
        losses = targets if measure == cuts.TAIL_MEAN else self.threshold + self._start(targets)
        return np.minimum(losses, self.quantile(0.0))

    def _over_rest(self, value: Any) -> Floats:
        """``value / (1 - shape)``, a mean that is infinite from a shape of 1."""
        with np.errstate(all="ignore"):
            return np.where(self.shape < 1, np.divide(value, 1 - self.shape), np.inf)

    def _start(self, means: Any) -> Floats:
        """The excess at which the tail with each mean starts."""
        with np.errstate(over="ignore", invalid="ignore"):
            return (1 - self.shape) * (means - self.threshold) - self.scale

    def _beyond(self, excess: Floats) -> Floats:
        with np.errstate(all="ignore"):
            steps = excess / self.scale
            logs = np.log1p(np.maximum(self.shape * steps, -1)) / self.shape
            return np.minimum(self.share * np.exp(-np.where(self.shape == 0, steps, logs)), 1)
