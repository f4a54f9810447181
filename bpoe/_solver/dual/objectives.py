"""The objectives that the dual takes, as points on one path.

For a given `level`, the multipliers that minimise ``square / 2 - level * mass`` within their caps
solve a soft-margin problem. Here `mass` is their sum, and `square` the squared norm of their signed
sum of rows. Each objective says at which mass it lies on that path, how a point of the path scales
to its own hyperplane, and what bound the multipliers prove. Along the path
``d(square) / 2 = level * d(mass)``, and the norm is convex in the mass.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import inf, sqrt

from bpoe._core.tolerances import NEGLIGIBLE
from bpoe._core.types import Floats

_EXACT = 1e-13  # a constraint that holds to this share holds but for rounding


@dataclass(frozen=True)
class Objective(ABC):
    factor: float
    """Multiplies the weighted hinge sum."""
    base: float = field(default=0.0, kw_only=True)
    """The part of the path's level that the problem's own level lacks."""

    @property
    def has_fixed_level(self) -> bool:
        return False

    @property
    @abstractmethod
    def least_spread(self) -> float:
        """Columns that vary less than this are held back by the norm, not by the data."""

    @abstractmethod
    def first_level(self, most: float, caps: Floats, variance: float, looseness: float) -> float:
        """A guess from the largest mass and the caps."""

    @abstractmethod
    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        """The objective at a plane, and the factor that first scales it to this problem."""

    @abstractmethod
    def bound(self, mass: float, square: float, linear: float) -> float:
        """The dual's value; minus infinity if the multipliers are not feasible in it.

        `linear` is their sum with each row's constant.
        """

    def clear_level(self, margin: float, length: float) -> float:
        """A level at which a plane with this least margin has no hinge, after rounding."""
        return (1 - 1e-14) * margin

    def window(self, level: float, mass: float, square: float, tol: float) -> tuple[float, float]:
        """The masses that are feasible and lose at most `tol`, as far as this point can tell."""
        return -inf, inf

    def is_beyond(self, mass: float, square: float) -> bool:
        """Whether this point of the path has more mass than the objective's."""
        return False

    def takes_all(self, most: float) -> bool:
        """Whether it asks for the largest mass, which every high enough level gives."""
        return False

    def growth(self, mass: float, square: float) -> float:
        """The factor that takes multipliers to the objective, but for the caps; maybe infinite."""
        return 1.0

    def surplus(self, mass: float) -> float:
        """What the multipliers are divided by to be those of this problem."""
        return 1.0

    def sharpness(self, level: float, mass: float, square: float) -> float:
        """How clearly the path crosses the objective here, from 0 where they run together to 1."""
        return 1.0


@dataclass(frozen=True)
class Ridge(Objective):
    """``penalty * norm(w)**2 / 2`` and hinges at level 1."""

    penalty: float

    @property
    def has_fixed_level(self) -> bool:
        return True

    @property
    def least_spread(self) -> float:
        return sqrt(self.penalty)

    def first_level(self, most: float, caps: Floats, variance: float, looseness: float) -> float:
        return self.penalty / self.factor

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        return self.penalty * (length / level) ** 2 / 2 + self.factor * hinge / level, 1 / level

    def bound(self, mass: float, square: float, linear: float) -> float:
        return self.factor * (linear - self.factor * square / (2 * self.penalty))


@dataclass(frozen=True)
class Shifted(Ridge):
    """The same penalty, with a constant of its own in each hinge, or a cost on b or on the level.

    Nothing here scales with the level. The path's level starts at a `base` as large as the
    constants, which is taken from them, so that it still measures the scores.
    """

    mass: float | None
    """What a free level's cost fixes; None if the level is fixed."""

    @property
    def has_fixed_level(self) -> bool:
        return self.mass is None

    @property
    def unit(self) -> float:
        """The path's w over the problem's."""
        return self.penalty / self.factor

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        return super().primal(self.unit, length, hinge - (self.mass or 0.0) * (level - self.base))

    def bound(self, mass: float, square: float, linear: float) -> float:
        if self.mass and mass < self.mass * (1 - _EXACT):
            return -inf
        return super().bound(mass, square / self.surplus(mass) ** 2, linear / self.surplus(mass))

    def window(self, level: float, mass: float, square: float, tol: float) -> tuple[float, float]:
        return (self.mass * (1 - _EXACT / 2), self.mass * (1 + tol)) if self.mass else (-inf, inf)

    def surplus(self, mass: float) -> float:
        return max(mass / self.mass, 1.0) if self.mass else 1.0


@dataclass(frozen=True)
class Cone(Objective):
    """``factor * radius * norm(w)`` and hinges at level ``1 + C * norm(w)``.

    The dual has the largest mass whose norm is at most ``radius + C * mass``.
    """

    radius: float
    C: float

    @property
    def least_spread(self) -> float:
        return max(self.C, self.factor * self.radius)

    def first_level(self, most: float, caps: Floats, variance: float, looseness: float) -> float:
        return looseness * (self.radius + self.C * most / 2) ** 2 / most

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        unit = level - self.C * length
        if (
            unit <= NEGLIGIBLE * level
        ):  # below that, the objective is one rounding error over another
            return inf, 1 / level
        return self.factor * (self.radius * length + hinge) / unit, 1 / unit

    def clear_level(self, margin: float, length: float) -> float:
        """The objective jumps at the widest margin. A C that is there to rounding has no slack."""
        level, least = super().clear_level(margin, length), self.C * length * (1 + 2 * NEGLIGIBLE)
        return least if level < least < level * (1 + 4 * NEGLIGIBLE) else level

    def bound(self, mass: float, square: float, linear: float) -> float:
        return -inf if self.is_beyond(mass, square) else self.factor * mass

    def window(self, level: float, mass: float, square: float, tol: float) -> tuple[float, float]:
        length = sqrt(square)
        excess, slope = length - self.radius - self.C * mass, level - self.C * length
        root = mass - excess * length / slope if slope > 0 else inf if excess <= 0 else 0.0
        root = min(max(root, mass / 2), 2 * mass)
        return root * (1 - tol), root

    def is_beyond(self, mass: float, square: float) -> bool:
        return square > ((self.radius + self.C * mass) * (1 + _EXACT)) ** 2

    def growth(self, mass: float, square: float) -> float:
        excess = sqrt(square) - self.C * mass * (1 - NEGLIGIBLE)
        return inf if excess <= 0 else self.radius / excess or 1.0

    def sharpness(self, level: float, mass: float, square: float) -> float:
        return 1 - self.C * sqrt(square) / level


@dataclass(frozen=True)
class Ball(Objective):
    """Minus a free level and hinges at it, on the ball of that `radius`. The mass is fixed."""

    radius: float

    @property
    def least_spread(self) -> float:
        return 1 / self.radius

    def first_level(self, most: float, caps: Floats, variance: float, looseness: float) -> float:
        return variance * min(float(caps.mean()), 0.03 / self.factor)

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        value = self.factor * hinge - level
        is_real = length > 0 and abs(value) > _EXACT * level  # else scaling would magnify rounding
        scale = self.radius / length if is_real else 0.0
        return scale * value, scale

    def bound(self, mass: float, square: float, linear: float) -> float:
        is_feasible = self.factor * mass >= 1 - _EXACT  # any more is scaled away
        return -self.radius * sqrt(square) / mass if is_feasible else -inf

    def window(self, level: float, mass: float, square: float, tol: float) -> tuple[float, float]:
        slack = tol * min(square * self.factor / level, 1.0)
        return (1 - _EXACT / 2) / self.factor, (1 + slack) / self.factor

    def is_beyond(self, mass: float, square: float) -> bool:
        return self.factor * mass > 1

    def takes_all(self, most: float) -> bool:
        return self.factor * most <= 1 + 10 * _EXACT

    def growth(self, mass: float, square: float) -> float:
        return 1 / (self.factor * mass)

    def surplus(self, mass: float) -> float:
        return self.factor * mass if self.factor * mass > 1 + _EXACT else 1.0
