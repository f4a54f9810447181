"""The SVMs' problems as points on one path.

For a given `level`, the multipliers that minimise ``square / 2 - level * mass`` within their caps
solve a soft-margin problem. Here `mass` is their sum, and `square` the squared norm of their
signed sum of rows. Each form says at which mass it lies on that path, how a point of the path
scales to its own plane, and what bound the multipliers prove. Along the path
``d(square) / 2 = level * d(mass)``, and the norm is convex in the mass.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf, sqrt
from typing import ClassVar

import numpy as np

from bpoe._core.types import Floats
from svm._dual.space import Space
from svm._problems.formulation import Formulation
from svm._problems.training import ROUNDING

_EXACT = 1e-13  # a constraint that holds to this share holds but for rounding


@dataclass(frozen=True)
class Form(ABC):
    has_fixed_level: ClassVar[bool] = False

    factor: float
    """Multiplies the weighted hinge sum."""

    @abstractmethod
    def first_level(self, most: float, caps: Floats, space: Space) -> float:
        """A guess from the largest mass and the caps."""

    @abstractmethod
    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        """The objective at a plane, and the factor that first scales it to this problem."""

    @abstractmethod
    def bound(self, mass: float, square: float) -> float:
        """The dual's value; minus infinity if the multipliers are not feasible in it."""

    def clear_level(self, margin: float, length: float) -> float:
        """A level at which a plane with this least margin has no hinge, after rounding."""
        return (1 - 1e-14) * margin

    def window(self, level: float, mass: float, square: float, tol: float) -> tuple[float, float]:
        """The masses that are feasible and lose at most `tol`, as far as this point can tell."""
        return -inf, inf

    def is_beyond(self, mass: float, square: float) -> bool:
        """Whether this point of the path has more mass than the form's."""
        return False

    def takes_all(self, most: float) -> bool:
        """Whether the form asks for the largest mass, which every high enough level gives."""
        return False

    def growth(self, mass: float, square: float) -> float:
        """The factor that takes multipliers to the form, were there no caps. It may be infinite."""
        return 1.0

    def surplus(self, mass: float) -> float:
        """What the multipliers are divided by to be those of this problem."""
        return 1.0

    def sharpness(self, level: float, mass: float, square: float) -> float:
        """How clearly the path crosses the form here, from 0 where they run together to 1."""
        return 1.0


@dataclass(frozen=True)
class Squared(Form):
    """``penalty * norm(w)**2 / 2`` and hinges at level 1."""

    has_fixed_level: ClassVar[bool] = True

    penalty: float

    def first_level(self, most: float, caps: Floats, space: Space) -> float:
        return self.penalty / self.factor

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        return self.penalty * (length / level) ** 2 / 2 + self.factor * hinge / level, 1 / level

    def bound(self, mass: float, square: float) -> float:
        return self.factor * (mass - self.factor * square / (2 * self.penalty))


@dataclass(frozen=True)
class Conic(Form):
    """``factor * radius * norm(w)`` and hinges at level ``1 + C * norm(w)``.

    The dual has the largest mass whose norm is at most ``radius + C * mass``.
    """

    radius: float
    C: float

    def first_level(self, most: float, caps: Floats, space: Space) -> float:
        return space.looseness * (self.radius + self.C * most / 2) ** 2 / most

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        unit = level - self.C * length
        if unit <= ROUNDING * level:  # below that, the objective is one rounding error over another
            return inf, 1 / level
        return self.factor * (self.radius * length + hinge) / unit, 1 / unit

    def clear_level(self, margin: float, length: float) -> float:
        """The objective jumps at the widest margin. A C that is there to rounding has no slack."""
        level, least = super().clear_level(margin, length), self.C * length * (1 + 2 * ROUNDING)
        return least if level < least < level * (1 + 4 * ROUNDING) else level

    def bound(self, mass: float, square: float) -> float:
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
        excess = sqrt(square) - self.C * mass * (1 - ROUNDING)
        return inf if excess <= 0 else self.radius / excess or 1.0

    def sharpness(self, level: float, mass: float, square: float) -> float:
        return 1 - self.C * sqrt(square) / level


@dataclass(frozen=True)
class Tail(Form):
    """Minus a free level and hinges at it, on the ball of that `radius`. The mass is fixed."""

    radius: float

    def first_level(self, most: float, caps: Floats, space: Space) -> float:
        return space.variance * min(float(caps.mean()), 0.03 / self.factor)

    def primal(self, level: float, length: float, hinge: float) -> tuple[float, float]:
        value = self.factor * hinge - level
        is_real = length > 0 and abs(value) > _EXACT * level  # else scaling would magnify rounding
        scale = self.radius / length if is_real else 0.0
        return scale * value, scale

    def bound(self, mass: float, square: float) -> float:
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


def form_of(problem: Formulation) -> Form | None:
    """None for the problems that are not on the path: the linear programs, and any cost on w."""
    factor = problem.factor or 1 / problem.training.total
    if problem.tangent or np.any(problem.cost_w):
        return None
    if problem.radius:
        return Tail(factor, problem.radius)
    if problem.square:
        return Squared(factor, max(problem.square.values()))
    radius, C = problem.cost.get("t", 0.0) / factor, problem.level.get("t", 0.0)
    return Conic(factor, radius, C) if radius or C else None
