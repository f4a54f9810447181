"""The multipliers on their way to the optimum."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bpoe._core.compiling import jit_sums
from bpoe._core.interpreting import stands_in_for
from bpoe._core.types import Floats, Indices
from bpoe._solver.data.space import Space
from bpoe._solver.dual.box import Box

_CLEARANCE = 1e-14
_REACH = 10.0  # a cap above so many times every multiplier does not count towards the gap


class Survey(NamedTuple):
    """What one pass over a state finds."""

    mass: float
    excess: float
    """The signed multipliers' sum, less what it should be."""
    length: float
    """Of the multipliers as a vector."""
    free: int
    capped_mass: float
    violation: float
    """The largest."""
    off_path: float
    """Roughly the relative gap of the soft-margin problem at this level."""
    hinge: float
    """The sum of the hinges, each times its cap."""
    least_margins: tuple[float, float]
    """Among the rows of negative sign, and of positive."""

    @property
    def is_capped(self) -> bool:
        """Whether some multiplier is at its cap."""
        return self.capped_mass > 0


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
    """Each row's inner product with w, less its `offset`."""
    usual: Floats
    """The scores plus b, over the level, averaged over the last few rounds."""
    anchor: Floats | float = 0.0
    """What `w` holds besides that sum."""
    offset: Floats | float = 0.0
    """The linear term, less the level times the signs."""
    is_tube: bool = False
    """Whether the second half of the rows is the first, with the other sign."""

    @classmethod
    def at_rest(cls, space: Space, box: Box, has_intercept: bool, level: float) -> Self:
        w, (scores, usual) = np.zeros(space.width), np.zeros((2, space.height))
        return cls(space, box, has_intercept, level, 0.0, w, scores, usual)

    def within(self, box: Box, factor: float) -> Self:
        """A copy times `factor`, between other bounds that hold it."""
        state = replace(self, box=replace(box, a=self.box.a))
        state.scale(factor)
        return state

    def scale(self, factor: float) -> None:
        self.box.a = np.clip(factor * self.box.a, self.box.low, self.box.high)
        self.level, self.b = factor * self.level, factor * self.b
        self.w, self.scores = factor * self.w, factor * self.scores
        self.anchor = factor * self.anchor

    @property
    def gradient(self) -> Floats:
        """The dual's slope in each signed multiplier, before the intercept."""
        return self.box.sign * (self.level + self.clearance) - self.scores

    @property
    def clearance(self) -> Floats | float:
        """How far an outlier aims beyond its kink: by more than the rounding error of its score.

        In a tube it stops short of the middle, or its two hinges would push each other up.
        """
        box, space = self.box, self.space
        if space.units is None:
            return 0.0
        noise = _CLEARANCE * space.variance * np.linalg.norm(box.a * space.units)
        clearance = noise * (space.units - 1)
        if not self.is_tube:
            return clearance
        width = -(self.level + box.sign * self.offset).reshape(2, -1).sum(axis=0)
        return np.minimum(clearance, np.tile(width.clip(0.0), 2) / 4)

    def violation(self) -> Floats:
        violation = self.box.violation(self.gradient - self.b)
        return violation if self.space.units is None else violation / self.space.units

    def survey(self) -> Survey:
        box = self.box
        seen = Survey(
            *survey_of(
                box.sign, box.low, box.high, box.a, box.total, self.scores, self.level, self.b
            )
        )
        return (
            seen
            if self.space.units is None
            else seen._replace(violation=float(self.violation().max()))
        )

    def balanced_square(self, seen: Survey) -> float:
        """The square of w, as it would be with the multipliers in balance."""
        return max(self.space.square(self.w) + 2 * self.b * seen.excess, 0.0)

    def is_full(self) -> bool:
        """Whether the mass is the largest there can be, once the multipliers are in balance."""
        box = self.box
        lighter = -1 if -box.low.sum() < box.high.sum() else 1
        return box.is_capped(box.sign == lighter if self.has_intercept else True)

    def lower_level(self) -> None:
        """If all rows of a sign are capped, their kink may be so far out that it loses digits."""
        box = self.box
        for side, caps in (-1, box.low), (1, box.high):
            if self.has_intercept and box.is_capped(caps != 0):
                spare = np.min(side * (self.gradient - self.b), where=caps != 0, initial=np.inf) / 2
                if 0 < spare < self.level:
                    self.level, self.b = self.level - spare, self.b + side * spare

    def move(self, a: Floats) -> None:
        """Take new multipliers."""
        change, self.box.a = a - self.box.a, a
        # Old sums would leave their rounding behind.
        is_fresh = self.space.units is not None or np.abs(change).sum() >= self.box.mass
        w = self.space.combine(a if is_fresh else change)
        self.w = np.add(w, self.anchor if is_fresh else self.w, out=w)
        self.rescore()

    def add(self, rows: Indices, change: Box) -> None:
        """Change some multipliers. Only they are rounded, while w takes the change as it is."""
        box, whole = self.box[rows], np.zeros(self.space.height)
        whole[rows] = change.a
        ends = [change.a <= change.low, change.a >= change.high]
        moved = np.select(ends, [box.low, box.high], box.a + change.a)
        self.box.a = self.box.a.copy()
        self.box.a[rows] = np.clip(moved, box.low, box.high)
        self.w = self.w + self.space.combine(whole)
        self.rescore()

    def rescore(self) -> None:
        self.scores = self.space.project(self.w) - self.offset

    def weigh_anchor(self) -> bool:
        """Bring the anchor up to w, which moves as far again. Returns whether there is one."""
        if (anchor := self.space.anchor(self.w)) is None:
            return False
        self.w, self.anchor = self.w + (anchor - self.anchor), anchor
        self.rescore()
        return True

    def place_kinks(self) -> None:
        """Set the level and b: each sign's kink is at its free rows, or else its outermost."""
        box, margins, kinks = self.box, self.box.sign * self.scores, []
        for side in (box.sign < 0, box.sign > 0) if self.has_intercept else (True, True):
            free = side & box.free
            held = margins.max(where=side & (box.a != 0), initial=-np.inf)
            kinks.append(float(np.median(margins[free]) if free.any() else held))
        self.level, self.b = (kinks[0] + kinks[1]) / 2, (kinks[0] - kinks[1]) / 2

    def best_level(self, mass: float) -> float:
        """The level at which rows with this much cap have slack, which is the best for this w."""
        return self.box.quantile(self.box.sign * (self.scores + self.b), mass)

    def place_intercept(self) -> None:
        """Put the free rows on their kinks, on average; with none, b in the middle of its range.

        Offsets may have long tails, which would carry that away. Then b is the best for this w.
        """
        box = self.box
        if self.has_intercept and np.ndim(self.offset):
            self.b = box.quantile(self.gradient, box.high.sum() - box.total)
        elif self.has_intercept:
            self.b = intercept(box, self.gradient, self.space.units)


def intercept(box: Box, gradient: Floats, units: Floats | None) -> float:
    """The b of `State.place_intercept`. Outliers have no say, as their scores are mostly noise."""
    if units is not None:
        tame = np.flatnonzero(units == 1)
        box, gradient = box[tame], gradient[tame]
    b = intercept_of(box.low, box.high, box.a, gradient)
    return b if np.isfinite(b) else float(np.median(gradient)) if len(gradient) else 0.0


@jit_sums
def survey_of(
    sign: Floats,
    low: Floats,
    high: Floats,
    a: Floats,
    total: float,
    scores: Floats,
    level: float,
    b: float,
) -> tuple[float, float, float, int, float, float, float, float, tuple[float, float]]:
    mass = excess = square = capped = gap = hinge = reach = 0.0
    free, violation, negative, positive = 0, -np.inf, np.inf, np.inf
    for i in range(len(a)):
        is_free = (low[i] < a[i]) & (a[i] < high[i])
        mass, excess, square = mass + abs(a[i]), excess + a[i], square + a[i] ** 2
        free, capped = free + is_free, capped + abs(a[i]) * (not is_free)
        reach = max(reach, _REACH * abs(a[i]))
    for i in range(len(a)):
        margin, cap, size = sign[i] * (scores[i] + b), high[i] - low[i], abs(a[i])
        slack = level - margin
        violation = max(
            violation, slack if size < cap else -np.inf, -slack if size > 0 else -np.inf
        )
        gap += max(slack, 0.0) * min(cap - size, reach) + max(-slack, 0.0) * size
        hinge += cap * max(slack, 0.0)
        negative = min(negative, margin if low[i] < 0 else np.inf)
        positive = min(positive, margin if high[i] > 0 else np.inf)
    gap = gap / (level * mass) if mass else 1.0
    return (
        mass,
        excess - total,
        np.sqrt(square),
        free,
        capped,
        violation,
        gap,
        hinge,
        (negative, positive),
    )


@stands_in_for(survey_of)
def _plain_survey(*arguments: Any) -> Survey:
    sign, low, high, a, total, scores, level, b = arguments
    margin, cap, size, is_free = sign * (scores + b), high - low, np.abs(a), (low < a) & (a < high)
    slack, mass, room = level - margin, size.sum(), np.minimum(cap - size, _REACH * size.max())
    violation = np.append(slack[size < cap], -slack[size > 0]).max(initial=-np.inf)
    short, beyond = np.maximum(slack, 0.0), np.maximum(-slack, 0.0)
    gap = (short @ room + beyond @ size) / (level * mass) if mass else 1.0
    least = margin[low < 0].min(initial=np.inf), margin[high > 0].min(initial=np.inf)
    sums = mass, a.sum() - total, np.sqrt(a @ a), is_free.sum(), size @ ~is_free
    return Survey(*sums, violation, gap, cap @ short, least)


@jit_sums
def intercept_of(low: Floats, high: Floats, a: Floats, gradient: Floats) -> float:
    total, free, rising, falling = 0.0, 0, -np.inf, np.inf
    for i in range(len(a)):
        is_free = (low[i] < a[i]) & (a[i] < high[i])
        total, free = total + gradient[i] * is_free, free + is_free
        rising = max(rising, gradient[i] if a[i] < high[i] else -np.inf)
        falling = min(falling, gradient[i] if a[i] > low[i] else np.inf)
    return total / free if free else (rising + falling) / 2


@stands_in_for(intercept_of)
def _plain_intercept(low: Floats, high: Floats, a: Floats, gradient: Floats) -> float:
    if (is_free := (low < a) & (a < high)).any():
        return gradient[is_free].mean()
    return (gradient[a < high].max(initial=-np.inf) + gradient[a > low].min(initial=np.inf)) / 2
