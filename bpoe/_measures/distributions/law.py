"""Every measure of a distribution, from its quantile and from what lies beyond a point."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bpoe._core import cuts
from bpoe._core.types import Floats, Integers
from bpoe._measures.distributions.roots import crossing

Beyond = tuple[Floats, Floats]  # P(Z > x) and E[Z; Z > x]


class Source(NamedTuple):
    """What scipy knows of a distribution. A discrete one's density is its mass function."""

    name: str
    low: float
    high: float
    density: Callable[[Floats], Floats]
    sf: Callable[[Floats], Floats]
    ppf: Callable[[Floats], Floats]


class Law(ABC):
    """One distribution, with no location or scale."""

    @abstractmethod
    def measure(self, measures: Integers, targets: Floats) -> list[Floats]:
        """Each measure at all the levels or thresholds."""

    def nearest_atoms(self, points: Floats) -> Floats:
        """The nearest values that may have a probability of their own."""
        return points

    def standardised(self, thresholds: Floats, loc: Floats, scale: Floats) -> Floats:
        """Thresholds without the shift. One on a shifted atom stays on it, despite rounding."""
        points = (thresholds - loc) / scale
        atoms = self.nearest_atoms(points)
        return np.where(loc + scale * atoms == thresholds, atoms, points)


class Analytic(Law):
    """A law that is given by functions. Its mean is infinite whenever its upper tail's is."""

    source: Source
    mean: float
    top_mass = 0.0  # of the greatest value

    @abstractmethod
    def beyond(self, points: Floats) -> Beyond:
        """The probability of exceeding each finite point, and that part of the mean."""

    @abstractmethod
    def inner_quantile(self, alpha: Floats, upper: bool) -> Floats:
        """The quantile at levels strictly between 0 and 1."""

    def excess(self, points: Floats) -> Floats:
        """The mean of ``max(Z - x, 0)`` at each point x."""
        mass, part = self.beyond(points)
        return part - points * mass

    def measure(self, measures: Integers, targets: Floats) -> list[Floats]:
        if measures[0] == cuts.UPPER_BPOE and len(measures) > 1:
            return self._tail(targets)
        return [self._one(measure, targets) for measure in measures]

    def _one(self, measure: int, targets: Floats) -> Floats:
        if measure < cuts.SUPERQUANTILE:
            return self._quantile(targets, measure == cuts.UPPER_QUANTILE)
        if measure == cuts.SUPERQUANTILE:
            return self._superquantile(targets)
        if measure == cuts.POE:
            return self._poe(targets)
        is_zero = (targets >= self.source.high) & (measure == cuts.LOWER_BPOE)
        return np.where(is_zero, 0.0, self._bpoe(targets)[0])

    def _quantile(self, alpha: Floats, upper: bool) -> Floats:
        result = np.where(alpha == 0, self.source.low, self.source.high)
        inner = (alpha > 0) & (alpha < 1)
        result[inner] = self.inner_quantile(alpha[inner], upper)
        return result

    def _superquantile(self, alpha: Floats) -> Floats:
        result = np.where(alpha == 0, self.mean, self.source.high)
        inner = (alpha > 0) & (alpha < 1) & (self.mean < np.inf)
        cut, tail = self.inner_quantile(alpha[inner], False), 1 - alpha[inner]
        mass, part = self.beyond(cut)
        # The cut makes up what the tail lacks, which also cancels an error in the cut itself.
        # Far down a heavy lower tail the lack is rounding, and the cut would magnify it.
        boundary = np.where((tail < 0.9) | (np.abs(tail - mass) > 1e-14), cut * (tail - mass), 0.0)
        result[inner] = np.clip((part + boundary) / tail, cut, self.source.high)
        return result

    def _poe(self, thresholds: Floats) -> Floats:
        result = np.where(thresholds < self.source.high, 1.0, 0.0)
        inner = (thresholds >= self.source.low) & (thresholds > -np.inf) & (result > 0)
        result[inner] = np.clip(self.beyond(thresholds[inner])[0], 0, 1)
        return result

    def _bpoe(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The upper bPOE and a minimiser of its formula."""
        low, high = self.source.low, self.source.high
        is_whole = thresholds <= self.mean
        result = np.where(is_whole, 1.0, np.where(thresholds == high, self.top_mass, 0.0))
        cut = np.where(is_whole, low, high)
        inner = ~is_whole & (thresholds < high)
        wanted = thresholds[inner]
        cut[inner] = found = self._cut(wanted)
        ratio = np.where(found < wanted, self.excess(found) / (wanted - found), 0.0)
        result[inner] = np.clip(ratio, 0, 1)
        return result, cut

    def _tail(self, thresholds: Floats) -> list[Floats]:
        probability, cut = self._bpoe(thresholds)
        mean = np.clip(thresholds, self.mean, self.source.high)
        return [probability, mean, *self.minimisers(probability, cut)]

    def minimisers(self, probability: Floats, cut: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest point at which each tail may be said to start."""
        return cut, cut

    def _cut(self, thresholds: Floats) -> Floats:
        """The points beyond which the mean loss is the threshold."""

        def surplus(points: Floats) -> Floats:
            mass, part = self.beyond(points)
            return np.where(mass > 0, part / mass, points) - thresholds

        step = np.fmax(2 * surplus(thresholds), 1e-9 * np.abs(thresholds) + 1e-300)
        while True:
            start = np.maximum(thresholds - step, self.source.low)
            is_short = (surplus(start) > 0) & (start > self.source.low) & (step < 1e150)
            if not is_short.any():
                return self.solve_cut(surplus, start, thresholds)
            step = np.where(is_short, 8 * step, step)

    def solve_cut(self, surplus: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
        """Where `surplus` stops being negative, from `low` up to the thresholds `high`."""
        return crossing(surplus, low, high)
