"""What a term becomes once its arguments are aligned with the variables of a problem."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import Axes
from bpoe._measures.tail import Tail
from bpoe.optimize._programs.risk import Risk

_BROKEN = 3e-10  # of its terms


class Measured(NamedTuple):
    """A term at some x, computed by its own formula."""

    value: Any
    tail: Tail | None = None
    mean_loss: float | None = None
    doubts: tuple[str, ...] = ()
    """Why the value may say little of the truth."""


class Reading(NamedTuple):
    risk: Risk
    measure: Callable[[Floats], Measured]
    rows: Axes | None = None
    """Set if the term has several values. The risk's linear part then has a row for each."""

    @classmethod
    def linear(cls, slopes: Floats, level: float = 0.0, rows: Axes | None = None) -> "Reading":
        return cls(Risk(slopes, level), lambda x: Measured(slopes @ x + level), rows)


class Limit(NamedTuple):
    """A constraint that is not linear."""

    risk: Risk
    """It must be at most 0."""
    measure: Callable[[Floats], Measured]
    slope: Callable[[Measured], float] = lambda _: 1.0
    """How fast the risk falls as the caller's bound rises."""
    clearance: Callable[[Floats], float] = lambda _: 0.0
    """How far to tighten it, if a rounding error at this x could break it by far more."""
    bound: float = np.inf
    """That on the measured value, if the risk is their difference."""

    def is_broken(self, x: Floats, found: Measured) -> bool:
        """By far more than a solve's rounding."""
        return bool(
            found.value > self.bound and found.value - self.bound > _BROKEN * self.risk.terms(x)
        )


def no_limit(width: int) -> Risk:
    return Risk(np.zeros(width), -1.0)
