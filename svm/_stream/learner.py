"""Subgradient steps on two classes, corrected from a memory for as long as they need it.

The steps are accurate once hundreds of rows for each column have had a hinge. Before that, as on
short or nearly separable streams, the few rows that decide the optimum fit in a memory, and its
exact minimum is the better model. The memory is reviewed each time it fills, which happens a
logarithmic number of times and at rows that do not depend on where the stream is cut.

Both take the rows to come in random order. Where they do not, a reservoir stands for the stream.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bpoe._core import Floats, Indices, Matrix, expect, single_threaded_blas, storage
from svm._stream import method
from svm._stream.loops import Stream, end_batch, visit
from svm._stream.memory import Memory, narrow, new_memory, offsets, resized, reweighed, sift
from svm._stream.objective import MeanHinge, SignedRows
from svm._stream.order import Order, new_order, watch
from svm._stream.origin import Origin, new_origin
from svm._stream.reservoir import Reservoir, new_reservoir, offer
from svm._stream.visits import one_pass

_VISIT_ENTRIES = 20  # what an interpreted visit costs besides its row
_FEWEST_ROWS = 16  # a memory of fewer is of no use
_ROWS_PER_COLUMN, _SPARE_ROWS = 80, 2000  # more would only slow the solver
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 4.0
_EDGE_SHARE, _MOST_CROSSED, _ON_KINK = 1 / 8, 0.25, 1e-3
_LENGTH_TOLERANCE = 0.1
_CLEARLY_BETTER = 0.8  # than w = 0, as a share of its value
_PASSES_THAT_COUNT = 5
_AMPLE_ROWS_PER_COLUMN = 10  # about seven are the fewest that hold the optimum
_LEAST_COVERED = 2 / 3  # of the stream's weight, for a memory that began late to stand for it
_SAMPLED_PER_COLUMN, _FEWEST_SAMPLED = 50, 25  # rows in a reservoir: ample, and to be relied on
_OVERFIT = 1.5  # over a sample's depth, about twice what its own minimum gains by chance

# The evidence, in rows with a hinge for each variable, at which the steps ...
_GUIDING = 25  # may choose the rows to keep
_SETTLED = 300  # need no correction


class Budget(NamedTuple):
    """The bytes of rows that a memory may keep. Wide rows get more than the least."""

    least: float
    most: float
    sampled: float
    """The bytes of a reservoir, over those of a memory."""

    def of(self, store: Memory | Reservoir, ample_rows: int) -> float:
        count, size = store.size
        ample = ample_rows * size / max(count, 1)
        return min(max(ample, self.least), self.most)


@dataclass
class Learner:
    """The state for one pair of classes. The memory is None once it has been given up."""

    objective: MeanHinge
    stream: Stream
    origin: Origin
    order: Order
    memory: Memory | None
    reservoir: Reservoir | None = None
    lacks_room: bool = False
    """Whether the memory has just been given up, though the steps still need it."""

    @classmethod
    def new(cls, objective: MeanHinge, width: int) -> Self:
        memory = new_memory(width, _FEWEST_ROWS, 0)
        return cls(objective, method.new_stream(width), new_origin(width), new_order(width), memory)

    @classmethod
    def restored(cls, objective: MeanHinge, state: dict[str, Any]) -> Self:
        """From what `state` returned. An array that a load has left read-only is copied."""

        def parts(kind: Any) -> Any:
            arrays = map(state.__getitem__, kind._fields)
            return kind(*[array if array.flags.writeable else array.copy() for array in arrays])

        memory = parts(Memory) if "ledger" in state else None
        reservoir = parts(Reservoir) if "held" in state else None
        return cls(objective, parts(Stream), parts(Origin), parts(Order), memory, reservoir)

    def state(self) -> dict[str, Any]:
        """Plain arrays, by name. No two of the parts may share one."""
        state: dict[str, Any] = {}
        for part in self.stream, self.origin, self.order, self.memory, self.reservoir:
            state.update(zip(part._fields, part, strict=True) if part else ())
        return state

    def without_rows(self, plane: Floats) -> Self:
        """A copy that holds no row, and goes on from `plane`, which `result` gave."""
        blank = self.memory and new_memory(len(plane) - 1, _FEWEST_ROWS, 0)
        twin = type(self)(self.objective, *deepcopy((self.stream, self.origin, self.order)), blank)
        end_batch(twin.stream, *self.objective[:2])  # a short batch's gradient is a single row
        if not np.array_equal(plane, self._average):
            if sample := self.stand_in():
                twin._follow(plane, sample)
            elif self.memory and self._is_covered:
                twin._follow(plane, self.memory.summary())
        return twin

    def reweighed(self, before: Floats, after: Floats) -> Self:
        """As if the classes had been weighted by `after`, not `before`. It shares the rows."""
        if not self.weight or np.array_equal(before, after):
            return replace(self)
        positive = min(self.stream.tally["positive"][0] / self.weight, 1.0)
        shares = np.array([1 - positive, positive])
        memory = self.memory and reweighed(self.memory, before, after, shares)
        reservoir = self.reservoir and self.reservoir.reweighed(after / before)
        stream = method.reweighed(self.stream, after / before)
        return replace(self, stream=stream, memory=memory, reservoir=reservoir)

    def stand_in(self) -> SignedRows | None:
        """All the rows, if they were kept; or else a sample, if their order misleads the steps."""
        if self.memory and self._is_whole:
            return self.memory.summary()
        return None if self.order.is_random else self._sample()

    @property
    def is_misled(self) -> bool:
        """Whether the rows are out of random order, and too few are kept to make up for it."""
        return not (self._is_whole or self._is_well_sampled or self.order.is_random)

    @property
    def _is_whole(self) -> bool:
        return bool(self.memory and self.memory.is_whole and self._is_covered)

    @property
    def _is_well_sampled(self) -> bool:
        if not (self.reservoir and self.reservoir.covers(self._totals)):
            return False
        is_ample = self.reservoir.size[0] >= _FEWEST_SAMPLED * (self._width + 1)
        return is_ample or not self.reservoir.bars.any()

    @property
    def _width(self) -> int:
        return len(self.origin.centre)

    @property
    def _totals(self) -> Floats:
        """The weights of the negative and of the positive class."""
        positive = self.stream.tally["positive"][0]
        return np.array([max(self.weight - positive, 0.0), positive])

    @property
    def enough(self) -> int:
        """So many rows of each class fix the plane."""
        return _ROWS_PER_COLUMN * len(self.stream.iterate) + _SPARE_ROWS

    @property
    def is_long(self) -> bool:
        """Whether more than `enough` rows have been seen."""
        return bool(self.stream.tally["rows"][0] > self.enough)

    @property
    def _average(self) -> Floats:
        """The steps' plane."""
        return self.origin.plane(self.stream.average, -1)

    @property
    def _is_covered(self) -> bool:
        """Whether a memory has sifted most of the stream. One that was stored starts afresh."""
        sifted = self.memory.ledger["weight"][0] if self.memory else 0.0
        return bool(sifted > _LEAST_COVERED * self.weight)

    @property
    def weight(self) -> float:
        """That of all the rows seen."""
        return float(self.stream.tally["weight"][0])

    @property
    def constant(self) -> float:
        """The least mean hinge of w = 0 on those rows."""
        positive = float(self.stream.tally["positive"][0] / self.weight)
        return 2 * min(positive, 1 - positive) if self.objective.fit_intercept else 1.0

    def learn(self, X: Matrix, signed: Floats, order: Indices, budget: Budget) -> None:
        """Take in the rows in `order`, which need not be random."""
        self._offer(X, signed, order, budget)
        self._take(X, signed, order, budget)

    def _offer(self, X: Matrix, signed: Floats, order: Indices, budget: Budget) -> None:
        """Show the rows to the test of their order, and to the reservoir."""
        parts, width = storage(X), self._width
        watch(*parts, signed, order, *self.order)
        self.reservoir = (self.reservoir or new_reservoir(width)) if budget.most else None
        while self.reservoir and len(order):
            first = self.order.counts["rows"][0] - len(order) + 1
            order = order[offer(*parts, signed, order, first, width, *self.reservoir) :]
            if len(order):
                size = budget.sampled * budget.of(self.reservoir, _SAMPLED_PER_COLUMN * (width + 1))
                self.reservoir = self.reservoir.with_room(width, 4 * self.enough, size)

    def _take(self, X: Matrix, signed: Floats, order: Indices, budget: Budget) -> None:
        if not budget.most:
            self.memory = None
        while len(order):
            done = sift(*storage(X), signed, order, self.memory) if self.memory else len(order)
            self._step_through(X, signed, order[:done])
            order = order[done:]
            if self.memory and len(order):
                with single_threaded_blas():
                    self._make_room(self.memory, budget)

    def make_passes(
        self, data: SignedRows, count: int, shuffler: np.random.Generator, budget: Budget
    ) -> None:
        """Take in the data `count` times. If it is long, one pass shows whether to keep rows."""
        X, signed, visits = one_pass(data.X, data.signed)
        expect(count * len(visits) * (X.size / X.shape[0] + _VISIT_ENTRIES), sift, visit)
        needed = _SETTLED / min(count, _PASSES_THAT_COUNT)
        is_long = count > 2 and not self.weight and data.depth >= needed
        if budget.most and is_long and self.objective.norm == 2:  # at corners the steps need help
            self._step_through(X, signed, shuffler.permutation(visits))
            count -= 1
            if self._evidence(data, _CLEARLY_BETTER) >= needed:
                self.memory = None
            else:  # the steps are too short by now to follow a correction
                self.stream, self.origin = method.new_stream(X.shape[1]), new_origin(X.shape[1])
        for _ in range(count):
            self._take(X, signed, shuffler.permutation(visits), budget)

    def result(self) -> tuple[Floats, float]:
        """The best plane known, and an estimate of its mean hinge. The state is not changed."""
        plane, mean = self._result_if_random()
        if self._is_whole or not self.weight:
            return plane, mean
        is_random = self.order.is_random
        if (is_random and mean < self.constant) or not (sample := self._sample()):
            return plane, mean
        exact = self.objective.minimiser(sample)
        if exact is None and self._is_well_sampled and sample.has_both_classes:
            return self._flat()
        if is_random:
            return plane, mean
        mean = self.objective.value(plane, sample)
        if exact is None:
            return plane, mean
        assert self.reservoir
        least = self.objective.value(exact, sample)
        chance = _OVERFIT / sample.depth * self.reservoir.bars.any()
        return (exact, least) if mean - least > min(chance, least) else (plane, mean)

    def _sample(self) -> SignedRows | None:
        """The reservoir's rows, if they were drawn from the whole stream."""
        if self.reservoir and self.reservoir.size[0] and self.reservoir.covers(self._totals):
            return self.reservoir.sample(self._totals, self._width)
        return None

    def _flat(self) -> tuple[Floats, float]:
        """The best plane with w = 0, and its mean hinge."""
        b = np.sign(self._totals @ [-1, 1]) * self.objective.fit_intercept
        return np.append(np.zeros(self._width), b), self.constant

    def _result_if_random(self) -> tuple[Floats, float]:
        if self.memory and self._is_covered:
            summary = self.memory.summary()
            if self.memory.is_whole or self._evidence(summary) < _SETTLED:
                plane = self._correction(self.memory, summary)
                if plane is not None:
                    return plane, self.objective.value(plane, summary)
                if self.memory.is_whole and summary.has_both_classes:
                    return self._flat()
        return self._average, method.recent_objective(self.stream)

    def result_on(self, data: SignedRows, may_correct: bool) -> tuple[Floats, float]:
        """`result` with its true mean hinge, or the exact minimum if the steps fell short of it."""
        plane, objective = self.result()[0], self.objective
        residuals = objective.residuals(plane, data)
        value = data.mean(np.maximum(residuals, 0))
        may_correct = may_correct and not (self.memory and self.memory.is_whole)
        if may_correct and (
            value >= self.constant or self.lacks_room or objective.lags(residuals, data)
        ):
            exact = objective.minimiser(data)
            if exact is not None:
                method.move_to(self.stream, self.origin, exact, objective.norm)
                return exact, objective.value(exact, data)
        return self._flat() if value > self.constant or not plane[:-1].any() else (plane, value)

    def _step_through(self, X: Matrix, signed: Floats, order: Indices) -> None:
        method.learn(self.stream, self.origin, X, signed, order, *self.objective)

    def _make_room(self, memory: Memory, budget: Budget) -> None:
        size = budget.of(memory, _AMPLE_ROWS_PER_COLUMN * len(memory.guide))
        self.memory = self._with_room(memory, size)
        if self.memory is None and _LEAST_GROWTH * memory.size[1] > size:
            summary = memory.summary()
            is_sorted = not (summary.has_both_classes and self.order.is_random)
            is_replaced = is_sorted and self._is_well_sampled
            self.lacks_room = not is_replaced and self._evidence(summary) < _GUIDING

    def _with_room(self, memory: Memory, budget: float) -> Memory | None:
        """A full memory made larger, or else narrower; None if it is needless or too small."""
        count, size = memory.size
        # Only the lighter class, and as many rows again, tell of w.
        telling = count * self.constant
        if (typical := memory.ledger["typical"][0]) > 0:  # rows of uneven weight count for fewer
            telling *= min(self.weight / self.stream.tally["rows"][0] / typical, 1.0)
        factor = min(budget / size, max(self.enough / (telling or 1), 1), _MOST_GROWTH)
        if factor >= _LEAST_GROWTH:
            return resized(memory, factor)
        if count < _FEWEST_ROWS or (guide := self._guide(memory)) is None:
            return None
        narrow(memory, guide, self.objective.level(guide), self.stream.preconditioner)
        narrower = resized(memory, factor)
        return narrower if narrower and 0 < narrower.size[0] < count else None

    def _guide(self, memory: Memory) -> Floats | None:
        """The plane about which to narrow the memory. The steps go on from a correction."""
        summary = memory.summary()
        is_exact = memory.is_whole and self._is_covered
        if not is_exact and (evidence := self._evidence(summary)) >= _GUIDING:
            return self._average if evidence < _SETTLED else None
        plane = self._correction(memory, summary)
        if plane is not None and self._is_covered:
            self._follow(plane, summary)
        return plane

    def _follow(self, plane: Floats, summary: SignedRows) -> None:
        """Move the steps to a correction, if they can go on from there."""
        # With less than one hinge for each variable the plane fits noise, and may be far too long.
        if self.objective.value(plane, summary) * summary.depth >= 1:
            method.move_to(self.stream, self.origin, plane, self.objective.norm)

    def _evidence(self, sample: SignedRows, share: float = 1.0) -> float:
        """The rows with a hinge under the steps' average, for each variable; 0 if it is far off.

        It must come below `share` of the value of w = 0, near which the steps can linger. And it
        must have the right length, which they are slowest to learn. At the best length, the mean
        hinge equals the share of the rows that have one.
        """
        hinges = np.maximum(self.objective.residuals(self._average, sample), 0)
        value, active = sample.mean(hinges), sample.mean(hinges > 0)
        bar = share * self.constant
        is_near = value < bar and abs(value - active) < _LENGTH_TOLERANCE * active
        return active * sample.depth if is_near else 0.0

    def _correction(self, memory: Memory, summary: SignedRows) -> Floats | None:
        """The minimum of the memory's objective, if it can stand for the stream's."""
        plane = self.objective.minimiser(summary)
        if plane is None or memory.is_whole:
            return plane
        # If the rows at the band's edge reach the kink, so do many of those beyond it.
        before, after = offsets(memory), self.objective.residuals(plane, summary)
        edge = np.argsort(-np.abs(before))[: int(_EDGE_SHARE * len(before)) + 1]
        crossed = np.mean(after[edge] * np.sign(before[edge]) < _ON_KINK)
        return plane if crossed <= _MOST_CROSSED else None
