"""The likelihood of a generalised Pareto law: its maximum, and the laws that come close to it.

With t = shape / scale fixed, log(1 + t y) / t is exponential with mean `scale`. So the best scale
is that mean, and only t needs a search. With the excesses y in units of their largest, t > -1, and
the search runs over the ``bend`` log(1 + t), which may be any number. Shapes stop at -1, below
which the likelihood has no bound.
"""

from collections.abc import Callable
from math import expm1, log

import numpy as np
from scipy import special
from scipy.optimize import brentq

from bpoe._core.types import Floats

FLATTEST, STEEPEST = -30.0, 700.0  # the bends of a uniform law, to rounding, and of overflow
BENDS, TURNS = 24, 48  # on each side of the best bend, and around each bend


class Likelihood:
    """That of some positive excesses, at its local maximum nearest the exponential law."""

    def __init__(self, excesses: Floats) -> None:
        self._unit = float(excesses.max())
        self._excesses = excesses / self._unit
        self._bend = _first_root(self._slope, 0.0, 1 if self._slope(0.0) > 0 else -1)
        ratio, scale = expm1(self._bend), self._mean(self._bend)
        if self._bend == FLATTEST:
            ratio, scale = -1.0, 1.0
        self.shape, self.scale = ratio * scale, scale * self._unit

    def _mean(self, bend: float) -> float:
        ratio = expm1(bend)
        values = np.log1p(ratio * self._excesses) if ratio else self._excesses
        return float(values.sum()) / len(values) / (ratio or 1.0)

    def _slope(self, bend: float) -> float:
        """Of the mean log-likelihood in the bend, with the scale at its best."""
        ratio, count = expm1(bend), len(self._excesses)
        if abs(ratio) < 1e-8:
            total = float(self._excesses.sum())
            return float(np.square(self._excesses).sum()) / (2 * total) - total / count
        terms = ratio * self._excesses
        shape, rate = (
            float(np.log1p(terms).sum()) / count,
            float((terms / (1 + terms)).sum()) / count,
        )
        return (1 - rate / shape - rate) * (1 + ratio) / ratio

    def _cost(self, bend: float) -> float:
        """Minus twice the log-likelihood, at the best scale that keeps the shape from -1 up."""
        ratio, mean = expm1(bend), self._mean(bend)
        scale = mean if ratio * mean >= -1 else -1 / ratio
        return 2 * len(self._excesses) * (log(scale) + ratio * mean + mean / scale)

    def region(self, deviance: float, size: int | None) -> tuple[Floats, Floats, Floats]:
        """Shares, shapes and scales over the surface where twice the log-likelihood is that lower.

        The share is binomial in `size` draws; with None it is 1. A measure's range over these laws
        is its profile-likelihood interval, to about a thousandth of the width.
        """
        count, ceiling = len(self._excesses), self._cost(self._bend) + deviance
        bends = self._bends(ceiling)
        ratios, means = np.expm1(bends)[:, None], np.array([*map(self._mean, bends)])[:, None]
        spare = np.maximum(ceiling - 2 * count * (np.log(means) + ratios * means + 1), 0)
        turns = np.linspace(0, 2 * np.pi, TURNS, endpoint=False) if size else np.array([0, np.pi])

        def stretching(logs: Floats) -> Floats:
            return 2 * count * (logs + np.expm1(-logs))

        scales = means * np.exp(_inverse(stretching, np.sqrt(spare) * np.cos(turns), count))
        scales = np.where(ratios * scales < -1, 1 / np.maximum(-ratios, 1e-300), scales)
        left = spare - stretching(np.log(scales / means))
        kept = left > -0.01 * deviance
        roots = (np.sqrt(np.maximum(left, 0)) * np.sign(np.sin(turns)))[kept]
        # The best law joins them, since at a shape of -1 it is on the surface's edge.
        shares = _shares(np.append(roots, 0), count, size or count)
        shapes = np.append((ratios * scales)[kept], self.shape)
        return shares, shapes, np.append(scales[kept] * self._unit, self.scale)

    def _bends(self, ceiling: float) -> Floats:
        """All that cost no more, closer together at the two ends."""

        def room(bend: float) -> float:
            return ceiling - self._cost(bend)

        steps = np.sin(np.linspace(0, np.pi / 2, BENDS + 1)[1:])
        ends = np.array([_first_root(room, self._bend, way) for way in (-1, 1)])
        if self._bend == FLATTEST:  # the likelihood is level there, and falls near the far end
            return np.append(FLATTEST, ends[1] + (FLATTEST - ends[1]) * (1 - steps) ** 2)
        return np.append(self._bend, self._bend + np.outer(ends - self._bend, steps))


def _first_root(function: Callable[[float], float], start: float, way: int) -> float:
    """The nearest bend on one side at which the sign changes, or the last there is."""
    is_positive, step = function(start) > 0, 0.25
    while start != (STEEPEST if way > 0 else FLATTEST):
        end = min(max(start + way * step, FLATTEST), STEEPEST)
        if (function(end) > 0) != is_positive:
            return float(brentq(function, start, end, xtol=1e-13))
        start, step = end, 1.25 * step
    return start


def _inverse(deviance: Callable[[Floats], Floats], roots: Floats, information: float) -> Floats:
    """Where a deviance, which is about ``information * x ** 2``, has these signed square roots."""
    reach = (np.abs(roots).max() + 0.1) / np.sqrt(information)
    points = np.linspace(-1, 1, 401) * (reach + reach**2)
    return np.interp(roots, np.sign(points) * np.sqrt(np.abs(deviance(points))), points)


def _shares(roots: Floats, count: int, size: int) -> Floats:
    """The binomial probabilities at which `count` of `size` has these signed root deviances."""
    if count == size:
        return np.exp(-np.square(np.minimum(roots, 0)) / (2 * size))
    odds = log(count / (size - count))

    def deviance(shift: Floats) -> Floats:
        hits, misses = size * special.expit(odds + shift), size * special.expit(-odds - shift)
        return 2 * (special.kl_div(count, hits) + special.kl_div(size - count, misses))

    return special.expit(odds + _inverse(deviance, roots, count * (1 - count / size)))
