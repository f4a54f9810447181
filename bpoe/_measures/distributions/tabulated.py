"""The laws with no closed form: continuous, on the integers, or on listed values."""

from collections.abc import Callable

import numpy as np

from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats, Integers
from bpoe._inputs.numbers import flat
from bpoe._measures.distributions.law import Beyond, Law, Source
from bpoe._measures.distributions.panels import (
    Sums,
    integrate_density,
    integrate_survival,
    sum_masses,
)
from bpoe._measures.distributions.roots import crossing, first_integer
from bpoe._measures.distributions.table import NOTHING, Table
from bpoe._measures.loops.cumulative import cumulative_sums, search_cumulative

LOWEST_LEVEL = 1e-4  # below it, totals from the top have fewer digits than scipy's quantile


class Continuous(Table):
    """A law with a density."""

    mass_tolerance = 1e-9

    def snap(self, points: Floats) -> Floats:
        return points

    def sums(self, start: Floats, stop: Floats) -> Sums:
        sums = np.array(integrate_density(self.source, start, stop))
        is_narrow = stop - start < 1e-4 * np.maximum(np.abs(start), self.scale)
        is_rough = is_narrow & ~(sums[2] <= np.minimum(1e-15 + 1e-13 * sums[0], 1))
        if is_rough.any():
            rough = start[is_rough], stop[is_rough]
            sums[:, is_rough] = integrate_survival(self.source, *rough, self.scale)
        return Sums(*sums)

    def inner_quantile(self, alpha: Floats, upper: bool) -> Floats:
        result = self._starts(1 - alpha)[int(upper)]
        is_small = (alpha < LOWEST_LEVEL) | ((np.abs(result) < 1e-4 * self.scale) & (alpha < 0.99))
        is_small &= self.source.density(result * (1 + 1e-9)) > 0
        result[is_small] = self.source.ppf(alpha[is_small])
        return result

    def minimisers(self, probability: Floats, cut: Floats) -> tuple[Floats, Floats]:
        is_inner = (probability > NOTHING) & (probability < 1 - LOWEST_LEVEL)
        lower, upper = self._starts(probability)
        return np.where(is_inner, lower, cut), np.where(is_inner, upper, cut)

    def _starts(self, probability: Floats) -> Floats:
        """The first and last point at which each tail starts: one point, or the ends of a gap."""
        nudge = 1e-12 * np.minimum(probability, 1 - probability) + SUM_ROUNDING * probability
        wanted = np.concatenate([probability + nudge, probability - nudge])
        ends = crossing(lambda points: wanted - self.beyond(points)[0], *self.bracket(wanted))
        ends = ends.reshape(2, -1)
        middle = ends.mean(axis=0)
        return np.where(self.source.density(middle) == 0, ends, middle)


class Lattice(Table):
    """A law on the integers."""

    # scipy's masses are this rough for large counts; dividing by their total cancels most of it.
    mass_tolerance = 1e-6

    def __init__(self, source: Source) -> None:
        median = float(source.ppf(np.array(0.5)))
        if source.density(np.array(median)) == 1 and source.sf(np.array(median)) == 0:
            source = source._replace(low=median, high=median)  # as for a binomial with p = 0
        super().__init__(source)
        self.top_mass = float(source.density(np.array(source.high))) if source.high < np.inf else 0

    @property
    def floor(self) -> float:
        return self.source.low - 1

    def nearest_atoms(self, points: Floats) -> Floats:
        return np.round(points)

    def snap(self, points: Floats) -> Floats:
        return np.ceil(points)

    def sums(self, start: Floats, stop: Floats) -> Sums:
        return sum_masses(self.source, start, stop)

    def beyond(self, points: Floats) -> Beyond:
        return super().beyond(np.floor(points))

    def inner_quantile(self, alpha: Floats, upper: bool) -> Floats:
        result = self._start(1 - alpha, SUM_ROUNDING, upper)
        is_small = alpha < LOWEST_LEVEL
        result[is_small] = self.source.ppf(alpha[is_small] * (1 + (1e-13 if upper else -1e-13)))
        return result

    def minimisers(self, probability: Floats, cut: Floats) -> tuple[Floats, Floats]:
        is_inner = (probability > NOTHING) & (probability < 1 - LOWEST_LEVEL)
        lower, upper = (self._start(probability, 0.0, upper) for upper in (False, True))
        return np.where(is_inner, lower, cut), np.where(is_inner, upper, cut)

    def solve_cut(self, surplus: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
        return first_integer(surplus, np.floor(low), np.ceil(high) - 1)

    def _start(self, probability: Floats, rounding: float, upper: bool) -> Floats:
        """Where each tail starts. One within rounding of whole values counts as made of them."""
        slack = np.minimum(rounding + 1e-13 * probability, probability / 2)
        wanted = probability - slack if upper else probability + slack
        below, last = self.bracket(wanted)
        return first_integer(lambda points: wanted - self.beyond(points)[0], below + 1, last)


class Listed(Law):
    """A law on ascending values with given probabilities, which is a weighted sample."""

    def __init__(self, values: Floats, probabilities: Floats) -> None:
        self._values = values
        self._cumulative = cumulative_sums(flat(values), flat(probabilities))[0]

    def nearest_atoms(self, points: Floats) -> Floats:
        middles = self._values[:-1] / 2 + self._values[1:] / 2
        return self._values[middles.searchsorted(points)]

    def measure(self, measures: Integers, targets: Floats) -> list[Floats]:
        answers = np.empty((len(measures), len(targets)))
        for measure, out in zip(measures, answers, strict=True):
            search_cumulative(self._cumulative, np.full(len(targets), measure), flat(targets), out)
        return list(answers)
