"""The measures straight from their definitions, and samples to try them on."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate
from math import fsum

import numpy as np
from hypothesis import strategies as st


class Exact:
    """A sample in exact fractions. Every minimum is found by trying every point."""

    def __init__(self, losses, weights=None):
        masses = Counter()
        for loss, weight in zip(losses, weights or [1] * len(losses), strict=True):
            masses[Fraction(loss)] += Fraction(weight)
        self.points = sorted(loss for loss in masses if masses[loss] > 0)
        self.chances = [masses[loss] / masses.total() for loss in self.points]
        self.levels = list(accumulate(self.chances))
        self.mean = sum(p * x for p, x in zip(self.chances, self.points, strict=True))

    def excess(self, over):
        return sum(p * max(x - over, 0) for p, x in zip(self.chances, self.points, strict=True))

    def quantile(self, alpha, kind="lower"):
        for point, level in zip(self.points, self.levels, strict=True):
            if level > alpha or (kind == "lower" and level == alpha):
                return point
        return self.points[-1]

    def superquantile(self, alpha):
        if alpha == 1:
            return self.points[-1]
        return min(g + self.excess(g) / (1 - Fraction(alpha)) for g in self.points)

    def poe(self, threshold):
        return sum(p for p, x in zip(self.chances, self.points, strict=True) if x > threshold)

    def ratios(self, threshold):
        """E[Z - g]+ / (z - g) at each point g below z."""
        return {g: self.excess(g) / (Fraction(threshold) - g) for g in self.points if g < threshold}

    def bpoe(self, threshold, kind="upper"):
        if threshold > self.points[-1] or (threshold == self.points[-1] and kind == "lower"):
            return 0
        return 1 if threshold <= self.mean else min(self.ratios(threshold).values())


class Sorted:
    """A long sample, by a plain sort. Its sums are numpy's pairwise ones, of differences."""

    def __init__(self, losses, weights=None):
        weights = np.ones(len(losses)) if weights is None else np.asarray(weights, float)
        order = np.argsort(-np.asarray(losses, float))
        order = order[weights[order] > 0]
        self.x, self.w = np.asarray(losses, float)[order], weights[order]
        self.total, self.above = self.w.sum(), np.cumsum(self.w)

    def excess(self, over):
        return np.sum(self.w * np.maximum(self.x - over, 0)) / self.total

    def quantile(self, alpha):
        """For a level that is not a cumulative probability, or is 0 or 1."""
        rank = np.searchsorted(self.above, (1 - alpha) * self.total) if alpha else len(self.x)
        return self.x[min(rank, len(self.x) - 1)]

    def superquantile(self, alpha):
        if alpha == 0:
            return fsum(self.w * self.x) / self.total
        q = self.quantile(alpha)
        return q + self.excess(q) / (1 - alpha) if alpha < 1 else q

    def poe(self, threshold):
        return self.w[self.x > threshold].sum() / self.total

    def bpoe(self, threshold):
        short = np.flatnonzero(np.cumsum(self.w * (self.x - threshold)) < 0)
        if len(short) == 0:
            return 1.0
        return self.excess(self.x[short[0]]) / (threshold - self.x[short[0]])


MEASURES = ["quantile", "superquantile", "poe", "bpoe"]

# Eighths are exact in floating point, and few enough to tie often.
eighths = st.integers(-40, 40).map(lambda k: k / 8)
levels = st.fractions(0, 1, max_denominator=60)


@st.composite
def samples(draw, values=eighths):
    """Losses with ties, and either no weights or integer ones, some of them zero."""
    losses = draw(st.lists(values, min_size=1, max_size=30))
    counts = st.lists(st.integers(0, 5), min_size=len(losses), max_size=len(losses))
    return losses, draw(st.none() | counts.filter(any))


def shapes(size, seed=0):
    """Samples whose order, ties or tails could mislead a subsample."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=size)
    spike = normal.copy()
    spike[size // 3] = 1e3 * size
    return {
        "normal": normal,
        "ascending": np.sort(normal),
        "descending": np.sort(normal)[::-1],
        "constant": np.full(size, 0.1),
        "tied": np.round(normal),
        "mostly zero": np.where(normal > 2, normal, 0.0),
        "periodic": np.arange(size) % 64 + 0.01 * normal,
        "pareto": rng.pareto(1.1, size),
        "cauchy": rng.standard_cauchy(size),
        "one spike": spike,
        "far from zero": 1e9 + normal,
    }
