"""A sample that is sorted once and asked many times."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.cuts import SAW_CANCELLATION, SAW_NAN, SAW_VALUE
from bpoe._core.types import Floats, Numbers
from bpoe._inputs.axes import axes_of
from bpoe._inputs.goals import Goals
from bpoe._inputs.labels import results_of
from bpoe._inputs.numbers import flat
from bpoe._inputs.samples import NanPolicy, read_samples
from bpoe._measures.goals import Found, check_status, tail_goals
from bpoe._measures.loops.cumulative import (
    cumulative_sums,
    mark_moments,
    mend_means,
    search_cumulative,
)
from bpoe._measures.methods import Measures
from bpoe._measures.search.masses import normalised, restored
from bpoe._measures.search.scaling import Sizes, mended, needs_mending, times_power
from bpoe._measures.search.sorting import sorted_samples
from bpoe._measures.tail import Tail
from bpoe._stored import State


class Empirical(Measures):
    """The empirical distribution of a sample: one sort, then O(log N) for each query.

    It keeps its own copy, so later changes to `losses` do not reach it.

    Parameters
    ----------
    losses : array-like
        One sample, or a table with one in each column. Larger is worse.
    sample_weight : array-like or LikelihoodRatios, optional
        Non-negative weights on any scale, shaped like `losses` or one for each row.
    nan_policy : {"raise", "omit", "propagate"}, default "raise"
        Whether a NaN is an error, is left out, or makes its sample's results NaN.

    Examples
    --------
    >>> sample = Empirical(range(1, 11))
    >>> sample.superquantile(0.75), sample.bpoe(8)
    (9.2, 0.5)
    """

    __module__ = "bpoe"

    _weighted: tuple[Floats, Numbers] | None = None  # the sorted points, if they have weights
    _masses: Floats | None = None  # of each sample, if its weights are likelihood ratios

    def __init__(
        self, losses: Any, *, sample_weight: Any = None, nan_policy: NanPolicy = "raise"
    ) -> None:
        samples = read_samples(losses, sample_weight, 0, nan_policy, ratios=True)
        values, weights = sorted_samples(samples.values, samples.weights)
        self._shape, self._labels = values.shape[:-1], samples.labels
        if weights is not None:
            self._weighted = values, weights
        if samples.masses is not None:
            self._masses = np.array(samples.masses)
        self._cumulative: list[Floats] = []
        status = 0
        for sample in np.ndindex(self._shape):
            masses = None if weights is None else flat(weights[sample])
            cumulative, saw_nan = cumulative_sums(flat(values[sample]), masses)
            self._cumulative.append(
                cumulative[:0] if saw_nan and not samples.omit_nan else cumulative
            )
            status |= SAW_NAN * saw_nan | SAW_VALUE * (len(cumulative) > 0)
        check_status(status, samples, axes_of(losses))

    def tail(self, *, alpha: ArrayLike | None = None, threshold: ArrayLike | None = None) -> Tail:
        """The tail at each level or threshold; see `bpoe.tail`."""
        return Tail(*self._measure(tail_goals(alpha, threshold)))

    def _to_state(self) -> State:
        caches = "_marked", "_scaled", "_sizes"
        return {name: value for name, value in super()._to_state().items() if name not in caches}

    def _measure(self, goals: Goals) -> list[Any]:
        answers, status = found = self._search(goals)
        if needs_mending(status, self._weighted and self._weighted[1]):
            answers = mended(found, self._search_scaled, goals, *self._sizes)
        answers = answers if self._masses is None else restored(answers, goals, self._masses)
        return results_of(goals, answers, self._labels)

    def _search(self, goals: Goals) -> Found:
        goals.check_room(len(self._cumulative))
        answers, status = np.empty((len(self._cumulative), len(goals.targets))), 0
        for row, cumulative in enumerate(self._cumulative):
            own = goals if self._masses is None else normalised(goals, self._masses.flat[row])
            arguments = cumulative, own.measures, own.targets, answers[row]
            status |= (noticed := search_cumulative(*arguments))
            if noticed & SAW_CANCELLATION:
                if row not in self._marked:
                    self._marked[row] = self._mark(row)
                values, weights, marks = self._marked[row]
                mend_means(values, weights, 0, len(values), marks, *arguments)
        return answers.reshape(*self._shape, len(goals.targets)), status

    def _search_scaled(self, exponent: int, goals: Goals) -> Found:
        if exponent and exponent not in self._scaled:
            self._scaled[exponent] = self._times_power(exponent)
        return (self._scaled[exponent] if exponent else self)._search(goals)

    def _times_power(self, exponent: int) -> "Empirical":
        """These samples times ``2 ** exponent``."""
        twin, points = Empirical.__new__(Empirical), map(self._points, range(len(self._cumulative)))
        twin._shape, twin._masses, twin._cumulative = self._shape, self._masses, []
        for cumulative, (values, weights) in zip(self._cumulative, points, strict=True):
            breakpoints = cumulative_sums(flat(times_power(values, exponent)), weights)[0]
            twin._cumulative.append(breakpoints if len(cumulative) else cumulative)
        if self._weighted is not None:
            twin._weighted = times_power(self._weighted[0], exponent), self._weighted[1]
        return twin

    @cached_property
    def _scaled(self) -> dict[int, "Empirical"]:
        """What `_times_power` gave for each exponent that was needed."""
        return {}

    @cached_property
    def _sizes(self) -> tuple[Sizes, Sizes | None]:
        """Of the losses, and of their weights."""
        losses = Sizes.joined([Sizes.of(cumulative[:, 0]) for cumulative in self._cumulative])
        return losses, None if self._weighted is None else Sizes.of(self._weighted[1])

    @cached_property
    def _marked(self) -> dict[int, tuple[Floats, Floats, Floats]]:
        """What `_mark` gave for each sample that has needed it."""
        return {}

    def _mark(self, row: int) -> tuple[Floats, Floats, Floats]:
        """A sample's sorted points with their moments."""
        values, weights = self._points(row)
        return values, weights, mark_moments(values, weights, 0, len(values))

    def _points(self, row: int) -> tuple[Floats, Floats]:
        """A sample's sorted points and weights. Counts can be read back from its sums."""
        if self._weighted is None:
            breakpoints = self._cumulative[row]
            values, weights = breakpoints[::-1, 0], np.diff(breakpoints[:, 1], prepend=0)[::-1]
        else:
            values, weights = (part[np.unravel_index(row, self._shape)] for part in self._weighted)
        return flat(values), flat(weights)
