"""The multipliers on their way to the optimum."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bpoe.optimize._solver.matrix import Floats, Indices, Mask
from svm._dual.space import Space


@dataclass
class Box:
    """Multipliers times their labels, between their bounds."""

    sign: Floats
    low: Floats
    high: Floats
    a: Floats

    def __getitem__(self, rows: Indices) -> "Box":
        return Box(self.sign[rows], self.low[rows], self.high[rows], self.a[rows])

    @property
    def mass(self) -> float:
        return float(self.sign @ self.a)

    @property
    def free(self) -> Mask:
        return (self.a > self.low) & (self.a < self.high)

    def most(self, is_balanced: bool) -> float:
        """The largest mass there can be."""
        sides = -float(self.low.sum()), float(self.high.sum())
        return 2 * min(sides) if is_balanced else sum(sides)

    def shares(self, a: Floats) -> Floats:
        """Signed multipliers as shares of their caps."""
        return np.divide(a, self.high + self.low, out=np.zeros(len(a)), where=a != 0)

    def urges(self, pull: Floats) -> tuple[Floats, Floats]:
        """What each row gains by rising and by falling; minus infinity if it cannot."""
        rising = np.where(self.a < self.high, pull, -np.inf)
        return rising, np.where(self.a > self.low, -pull, -np.inf)


@dataclass
class State:
    """Row i has the hinge ``max(level - sign[i] * (scores[i] + b), 0)``."""

    space: Space
    box: Box
    has_intercept: bool
    level: float
    b: float
    w: Floats
    """The sum of the rows, each times its signed multiplier."""
    scores: Floats
    usual: Floats
    """The scores plus b, over the level, averaged over the last few rounds."""

    @classmethod
    def at_rest(cls, space: Space, box: Box, has_intercept: bool, level: float) -> Self:
        w, (scores, usual) = np.zeros(space.width), np.zeros((2, space.height))
        return cls(space, box, has_intercept, level, 0.0, w, scores, usual)

    def within(self, box: Box, factor: float) -> Self:
        """This state times `factor`, between other bounds that hold it."""
        return replace(
            self,
            box=replace(box, a=factor * self.box.a),
            level=factor * self.level,
            b=factor * self.b,
            w=factor * self.w,
            scores=factor * self.scores,
        )

    @property
    def pull(self) -> Floats:
        """The dual's slope in each signed multiplier, before the intercept."""
        return self.box.sign * self.level - self.scores

    def urge(self) -> Floats:
        """How hard each multiplier is pulled in a direction that is open to it."""
        return np.maximum(*self.box.urges(self.pull - self.b))

    def off_path(self) -> float:
        """Roughly the relative gap of the soft-margin problem at this level."""
        box, pull = self.box, self.pull - self.b
        if not (mass := box.mass):
            return 1.0
        room = np.where(pull > 0, box.high, box.low) - box.a
        reach = 10 * np.abs(box.a).max()  # caps far above every multiplier do not count
        return float(np.clip(room, -reach, reach) @ pull) / (self.level * mass)

    def balanced(self) -> Floats:
        """The multipliers, with the heavier class's scaled down if the two must sum to the same."""
        a = self.box.a
        excess = a.sum()
        if not self.has_intercept or abs(excess) <= 1e-15 * self.box.mass:
            return a
        heavier = a * excess > 0
        movable = heavier & self.box.free
        if abs(a @ movable) < 2 * abs(excess):
            movable = heavier
        return a * (1 - movable * min(excess / (a @ movable), 1.0))

    def lower_level(self) -> None:
        """If a whole class is at its caps, its kink may be far out, where scores lose digits."""
        box = self.box
        for side, caps in (-1, box.low), (1, box.high):
            if self.has_intercept and np.all(box.a == caps, where=caps != 0):
                spare = np.min(side * (self.pull - self.b), where=caps != 0, initial=np.inf) / 2
                if 0 < spare < self.level:
                    self.level, self.b = self.level - spare, self.b + side * spare

    def move(self, rows: Indices, a: Floats) -> None:
        """Give some rows new multipliers."""
        change, w = a - self.box.a[rows], self.w
        self.box.a[rows] = a
        if np.abs(change).sum() > self.box.mass:  # the old sums would leave their rounding behind
            rows, change, w = np.arange(self.space.height), self.box.a, np.zeros_like(w)
        moved = np.flatnonzero(change)
        self.w = w + self.space.combine(rows[moved], change[moved])
        self.scores = self.space.project(self.w)
        if self.has_intercept:
            self.b = self._intercept()

    def _intercept(self) -> float:
        """Puts the free rows on their kinks, on average; with none, the middle of its interval."""
        pull, free = self.pull, self.box.free
        if free.any():
            return float(pull[free].mean())
        rising, falling = self.box.urges(pull)
        return float(rising.max() - falling.max()) / 2
