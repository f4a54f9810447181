"""A convex function of the decision: what is minimised, or kept below a limit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.terms import HARD_CAP, Term
from bpoe.optimize._inputs.scenarios import Scenarios
from bpoe.optimize._inputs.worst_of import WorstOf
from bpoe.optimize._programs.parts import Form, Kinks, TailMean
from bpoe.optimize._programs.unknowns import Unknowns

_LEAST_SCALE = 1e-5  # of the linear part
_ROOM = 1e-3
_ON_KINK = 1e-14


@dataclass(frozen=True)
class Risk:
    """``linear @ x + level``, plus each of its parts times that part's factor."""

    linear: Floats
    level: float = 0.0
    tails: tuple[TailMean, ...] = ()
    kinks: tuple[Kinks, ...] = ()
    forms: tuple[Form, ...] = ()
    name: str = ""
    """What an error calls it, if it is a limit."""

    @classmethod
    def superquantile(cls, scenarios: Scenarios, probability: float) -> Self:
        """The mean loss in the worst `probability` of the scenarios: the maximum, if that is 0."""
        if probability == 1 and isinstance(scenarios, WorstOf):
            linear, level, excess = scenarios.over_one_piece()
            mean = TailMean(excess.rows, excess.total, excess.offset_size, is_whole=True)
            return cls(linear, level, (mean,))
        if probability == 1:
            return cls(scenarios.means, scenarios.level)
        rows, mass = scenarios.rows, probability * scenarios.total
        if rows.weight.max() > HARD_CAP * mass:
            with np.errstate(divide="ignore", over="ignore"):
                caps = np.minimum(rows.weight / np.where(rows.weight > 0, mass, 1.0), HARD_CAP)
            rows, mass = rows.reweighted(caps), 1.0
        tail = TailMean(rows, mass, scenarios.offset_size)
        return cls(rows.centre, scenarios.level, (tail,))

    def __add__(self, other: "Risk") -> "Risk":
        parts = self.tails + other.tails, self.kinks + other.kinks, self.forms + other.forms
        return Risk(self.linear + other.linear, self.level + other.level, *parts)

    def __mul__(self, factor: float) -> "Risk":
        def scaled(parts: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(replace(part, factor=factor * part.factor) for part in parts if factor)

        parts = scaled(self.tails), scaled(self.kinks), scaled(self.forms)
        return Risk(factor * self.linear, factor * self.level, *parts)

    @property
    def parts(self) -> tuple[TailMean | Kinks | Form, ...]:
        return *self.tails, *self.kinks, *self.forms

    def term(self, at: Unknowns, scale: float) -> Term:
        """The risk over `scale`."""
        term = (self.linear @ at.x + self.level * at.one) / scale
        if len(self.parts) == len(self.tails) == 1:
            return term + self.tails[0].term(at, scale, is_alone=True)
        return sum((part.term(at, scale) for part in self.parts), term)

    def value(self, x: Floats) -> float:
        parts = sum(part.factor * part.value(x) for part in self.parts)
        return float(self.linear @ x + self.level + parts)

    def terms(self, x: Floats) -> float:
        """About the sum of the sizes of what makes up its value, outliers and all."""
        outlying = sum(tail.factor * (tail.rows.spread @ np.abs(x)) for tail in self.tails)
        curved = sum((np.sqrt(f.curvatures) @ (abs(x) + abs(f.centre))) ** 2 for f in self.forms)
        return float(self.sizes @ abs(x) + outlying + curved + self.offset_size + abs(self.level))

    @cached_property
    def sizes(self) -> Floats:
        """How much each variable moves it, but for its forms."""
        parts: tuple[TailMean | Kinks, ...] = *self.tails, *self.kinks
        return sum((part.factor * part.sizes for part in parts), np.abs(self.linear))

    @property
    def centres(self) -> Floats:
        """How far from 0 each variable is at the centre of any of its forms."""
        return np.abs([0 * self.linear, *(form.centre for form in self.forms)]).max(axis=0)

    @property
    def offset_size(self) -> float:
        """That of the constants inside its parts."""
        parts: tuple[TailMean | Kinks, ...] = *self.tails, *self.kinks
        return max((part.factor * part.offset_size for part in parts), default=0.0)

    def less(self, amount: float) -> Self:
        return replace(self, level=self.level - amount)

    def far_away(self) -> Self:
        """Its rate of growth in a direction x along which its forms are flat."""
        tails = tuple(part.far_away() for part in self.tails)
        kinks = tuple(part.far_away() for part in self.kinks)
        return replace(self, level=0.0, tails=tails, kinks=kinks, forms=())

    def between(self, lower: Floats, upper: Floats) -> Self:
        """The same risk within these bounds, without the kinks that no x there can cross."""
        linear, level, kinks = self.linear, self.level, []
        for part in self.kinks:
            is_passed = part.places <= lower
            slopes = part.factor * part.sizes * is_passed
            linear, level = linear + slopes, level - float(slopes @ part.places)
            if (sizes := part.sizes * (~is_passed & (part.places < upper))).any():
                kinks.append(replace(part, sizes=sizes))
        return replace(self, linear=linear, level=level, kinks=tuple(kinks)) if self.kinks else self

    def near(self, x: Floats, rounding: float) -> Self:
        """A risk below this one, with the same value and slopes at x, and no forms."""
        risk = replace(self.between(x - rounding, x + rounding), forms=())
        for form in self.forms:
            slopes = form.factor * form.slopes(x)
            level = risk.level + form.factor * form.value(x) - float(slopes @ x)
            risk = replace(risk, linear=risk.linear + slopes, level=level)
        return risk

    def snapped(self, x: Floats) -> Floats:
        """Entries within rounding of a kink or a centre are put on it, so that no trade shows."""
        for part in self.kinks:
            is_near = np.abs(x - part.places) <= _ON_KINK * np.abs(x)
            x = np.where(is_near & (part.sizes > 0), part.places, x)
        for form in self.forms:
            is_near = np.abs(x - form.centre) <= _ON_KINK * np.abs(x)
            x = min(x, np.where(is_near, form.centre, x), key=form.value) if is_near.any() else x
        return x

    @cached_property
    def common(self) -> float:
        """What the entries of `linear` share, if that dwarfs their differences; else 0.

        Under a budget it is a constant. Taking it out of numbers so close is exact.
        """
        low, high = float(self.linear.min()), float(self.linear.max())
        return low if high - low < 0.01 * abs(low) else 0.0

    def under(self, budget: float | None) -> Self:
        """The same risk wherever x sums to `budget`, with the `common` part moved to the level."""
        if budget is None or not self.common:
            return self
        level = self.level + self.common * budget
        return replace(self, linear=self.linear - self.common, level=level)

    def scale(self, units: Floats) -> float:
        """How much it varies, over the scenarios or else over x, when x is of size `units`."""
        linear = float((np.abs(self.linear) * units).max())
        spread = max((part.factor * part.spread(units) for part in self.parts), default=0.0)
        if spread and self.tails:
            return max(spread, _LEAST_SCALE * linear)
        return max(spread, linear) or abs(self.level) or 1.0

    def scale_as_limit(self, units: Floats) -> float:
        """`scale`; or a share of its room, if no x of about that size comes near to using it."""
        curved = sum(form.factor * form.spread(units + self.centres) for form in self.forms)
        used = self.sizes @ units + self.offset_size + len(units) ** 2 * curved
        return max(self.scale(units), _ROOM * float(-self.level - used))


def lower_median(sizes: Floats) -> float:
    """A usual one of the sizes that are not 0, which no wild one affects; 0 if there is none."""
    sizes = np.sort(sizes[sizes > 0])
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0.0
