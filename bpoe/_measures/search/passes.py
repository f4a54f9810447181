"""Exact cuts in long samples, by passes that neither sort nor copy them.

A subsample brackets each cut. One pass sums what lies above the bracket and copies what lies
inside, and the cut is found in that copy. A bracket that misses still narrows the search, so luck
decides the number of passes but never the answer.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from math import inf, nan, prod, sqrt

import numpy as np

from bpoe._core.cuts import (
    POE,
    SAW_NAN,
    TOP,
    Breakpoint,
    Goal,
    answer,
    reached,
    status_of,
    step_down,
)
from bpoe._core.quickselect import select
from bpoe._core.types import Floats
from bpoe._inputs.goals import Goals
from bpoe._inputs.numbers import for_loop
from bpoe._measures.goals import Found
from bpoe._measures.loops.brackets import (
    EXCESS_HIGH,
    EXCESS_INSIDE,
    INSIDE,
    NAN_MASS,
    ON_HIGH,
    ON_LOW,
    OVER_HIGH,
    TOTAL,
    likely_bracket,
)
from bpoe._measures.loops.wide import cancels, wide_mean
from bpoe._measures.search.chunks import Bracket, Filtered, Points

# A pass over all the data: it takes brackets, and the most points to copy for each.
Pass = Callable[[Sequence[Bracket], int], Filtered]

BUDGET = 2**23  # points copied in one pass, over all brackets
CAPPED = 16  # the largest points of a subsample, which may be freaks
TRUSTED_MISSES = 2  # after these the subsample is only used to bisect


def share_of_budget(parts: int) -> int:
    """The most points to hold for each of several samples or brackets."""
    return max(BUDGET // max(parts, 1), 2**13)


def subsample_limit(shape: tuple[int, ...]) -> int:
    """The most points to draw from each of an array of samples."""
    return share_of_budget(8 * prod(shape))


class _Search:
    """One goal's cut: it lies below `above`, and at or above `floor` once that has mass."""

    def __init__(
        self, measure: int, target: float, subsample: Points, omit_nan: bool, width: float
    ) -> None:
        self.width = width
        self.above, self.floor = TOP, Breakpoint(-inf, 0.0, 0.0)
        self._adopt(subsample)
        self.mass = float(np.sum(subsample.weights))  # between the two; estimated until a pass
        self.goal, self.omit_nan = Goal(measure, target, self.mass), omit_nan
        self.over_floor, self.misses, self.status = inf, 0, 0
        self.answer: float | None = None
        self.cancelled: Breakpoint | None = None  # the cut, once its mean must be summed again

    def _adopt(self, subsample: Points) -> None:
        self.subsample = subsample
        self.few = self.width * sqrt(len(subsample.values))

    def _span(self, low: float, high: float) -> tuple[int, int]:
        """The positions of the subsample's points strictly between two values."""
        values = self.subsample.values
        return int(values.searchsorted(low, "right")), int(values.searchsorted(high, "left"))

    def propose(self, sample: tuple[int, ...]) -> Bracket:
        """What the next pass should find."""
        if self.cancelled:
            return Bracket(sample, self.cancelled.value, self.cancelled.value, is_wide=True)
        return Bracket(sample, *self._next_ends())

    def _next_ends(self) -> tuple[float, float]:
        """A bracket's ends; or, where it would hold too much, one value to sum at."""
        if self.goal.measure == POE:
            return self.goal.target, self.goal.target
        values = self.subsample.values
        low, high = self._likely_ends(values)
        first, stop = self._span(low, high)
        if stop - first <= self.few:
            return low, high
        knot = float(values[(first + stop) // 2])
        if self.above == TOP and self.floor.mass == 0:
            # A subsample misjudges the sum of a heavy tail, so get that exactly, from as close
            # above the cut as is safe. Capping the largest points errs on that side.
            capped = np.minimum(values, values[-CAPPED:][0])
            knot = min(self._likely_ends(capped)[1], float(values[stop - 1]))
        return knot, knot

    def _likely_ends(self, values: Floats) -> tuple[float, float]:
        if len(values) == 0 or self.misses >= TRUSTED_MISSES:
            return self.floor.value, self.above.value
        low, high = likely_bracket(values, self.subsample.weights, self.goal, self.above, self.mass)
        high = max(high, self._span(-inf, inf)[0])  # nothing can be summed over -inf
        return (
            float(values[low]) if low >= 0 else self.floor.value,
            float(values[high]) if high < len(values) else self.above.value,
        )

    def update(self, bracket: Bracket, sums: list[float], inside: Points) -> None:
        """Take in a pass: answer, or narrow the search. `inside` is overwritten."""
        self.goal = self.goal._replace(total=sums[TOTAL])
        self.status = SAW_NAN if sums[NAN_MASS] > 0 else 0
        over = Breakpoint(bracket.high, sums[OVER_HIGH], sums[EXCESS_HIGH])
        high = over._replace(mass=over.mass + sums[ON_HIGH])
        if self.goal.total == 0 or (self.status and not self.omit_nan):
            self.answer = nan
        elif high.value < self.above.value and self.goal.measure != POE and self._reached(over):
            self.misses += bracket.low < bracket.high
            self._narrow(self.above, high, over.mass)
        elif self.goal.measure == POE or self._reached(high):
            self._finish(over, high)
        elif bracket.low == bracket.high:
            self._narrow(high, self.floor, self.over_floor)
        else:
            self._look_inside(high, bracket.low, sums, inside)

    def _look_inside(self, high: Breakpoint, end: float, sums: list[float], inside: Points) -> None:
        over = step_down(high, end, sums[INSIDE], sums[EXCESS_INSIDE])
        low = over._replace(mass=over.mass + sums[ON_LOW])
        if end > self.floor.value and not self._reached(low):
            self.misses += 1
            self._narrow(low, self.floor, self.over_floor)
            return
        floor = low if sums[ON_LOW] > 0 else low._replace(mass=0.0)
        if inside.stride == 1:
            points = for_loop(inside.values), inside.values, inside.weights
            self._finish(*select(*points, self.goal, high, floor))
        else:
            self._adopt(inside.sorted())
            self.misses = 0
            self._narrow(high, floor, over.mass)

    def _reached(self, at: Breakpoint) -> bool:
        return reached(self.goal, at)

    def _narrow(self, above: Breakpoint, floor: Breakpoint, over_floor: float) -> None:
        self.above, self.floor, self.over_floor = above, floor, over_floor
        self.mass = min(over_floor, self.goal.total) - above.mass
        self.subsample = self.subsample.take(slice(*self._span(floor.value, above.value)))

    def _finish(self, above: Breakpoint, cut: Breakpoint) -> None:
        self.answer = answer(self.goal, above, cut)
        self.status |= status_of(self.goal, above, cut)
        if cancels(self.goal, cut, self.answer):
            self.answer, self.cancelled = None, cut


def search_by_passes(
    run_pass: Pass,
    subsamples: list[Points],
    shape: tuple[int, ...],
    goals: Goals,
    omit_nan: bool,
    width: float = 6.0,
) -> Found:
    """Answer every goal for each of an array of samples, given a subsample of each.

    A bracket is copied if it holds at most `width` times the root of its subsample's size. The
    median's holds 3.5 times.
    """
    pairs = list(zip(goals.measures.tolist(), goals.targets.tolist(), strict=True))
    searches = [
        (sample, _Search(measure, target, points, omit_nan, width))
        for sample, points in zip(np.ndindex(shape), map(Points.sorted, subsamples), strict=True)
        for measure, target in pairs
    ]
    while waiting := [(sample, search) for sample, search in searches if search.answer is None]:
        asked = [search.propose(sample) for sample, search in waiting]
        users = Counter(asked)
        rows = {bracket: row for row, bracket in enumerate(users)}
        sums, inside, moments = run_pass(list(rows), share_of_budget(len(rows)))
        for (_, search), bracket in zip(waiting, asked, strict=True):
            if search.cancelled:
                search.answer = wide_mean(search.goal, search.cancelled, moments[bracket])
                continue
            points = inside[rows[bracket]]
            points = points if users[bracket] == 1 else deepcopy(points)
            search.update(bracket, sums[rows[bracket]].tolist(), points)
    answers: Floats = np.array([search.answer for _, search in searches], np.float64)
    status = np.bitwise_or.reduce([0, *(search.status for _, search in searches)])
    return answers.reshape(*shape, len(pairs)), int(status)
