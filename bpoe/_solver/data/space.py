"""What the solver needs of the rows: their sums, and their inner products."""

from abc import ABC, abstractmethod
from math import isqrt

import numpy as np

from bpoe._core.cached import cached_property
from bpoe._core.capacity import machine_memory
from bpoe._core.types import Floats, Indices

_FEWEST = 16
_FAR, _OUTLYING = 1e3, 1e7  # a row's square, over the median


class Space(ABC):
    """The rows as vectors. Those that `combine` returns may be scaled and added."""

    looseness: float
    """A first guess at the level, over the least it could be. Only the time depends on it."""
    is_refined = False
    """Whether its sums keep the digits that cancel, and those that a multiplier cannot hold."""

    def __init__(self, height: int, width: int, cache_size: float) -> None:
        self.height, self.width, self.cache_size = height, width, cache_size
        cache_size = min(cache_size, machine_memory() / 2**21)  # half the memory, in megabytes
        self.capacity = min(max(isqrt(int(min(cache_size * 2**16, height**2))), _FEWEST), height)
        """The side of the largest block that fits in the cache together with its factor."""
        self.held: Indices = np.empty(0, np.intp)
        """The rows of the last block."""
        self._gram: Floats = np.empty((0, 0))

    @property
    @abstractmethod
    def mean_square(self) -> float:
        """Roughly that of the rows' distance from their centre; positive."""

    @property
    @abstractmethod
    def squares(self) -> Floats:
        """Each row's inner product with itself."""

    @cached_property
    def units(self) -> Floats | None:
        """If some rows dwarf the rest: how many times too long each is, and 1 for the others."""
        squares = self.squares
        positive = squares[squares > 0] if squares.any() else np.ones(1)
        usual = float(np.partition(positive, middle := (len(positive) - 1) // 2)[middle])
        if not squares.max() > _OUTLYING * usual:
            return None
        return np.where(squares > _FAR * usual, np.sqrt(squares / usual), 1.0)

    @cached_property
    def variance(self) -> float:
        """`mean_square`, but for any rows that dwarf the rest."""
        if self.units is None:
            return self.mean_square
        return float(self.squares.mean(where=self.units == 1))

    @abstractmethod
    def combine(self, coefficients: Floats) -> Floats:
        """The sum of the rows, each times its coefficient. Those with none cost nothing."""

    @abstractmethod
    def project(self, w: Floats) -> Floats:
        """Every row's inner product with `w`."""

    @abstractmethod
    def square(self, w: Floats) -> float:
        """The squared norm of `w`."""

    @abstractmethod
    def proved_square(self, a: Floats, w: Floats) -> float:
        """The square that a bound may use for the multipliers `a`, which are near those of `w`."""

    def is_rounding(self, a: Floats, w: Floats) -> bool:
        """Whether the sum of rows for `a` is known to be 0, but for rounded products."""
        return False

    def can_refine(self, a: Floats, errors: Floats) -> bool:
        """Whether it can be `refined`, and no score then owes more than `errors` to rounding."""
        return False

    def refined(self, a: Floats) -> "Space":
        """This space with `is_refined` set, for multipliers near to `a`."""
        raise NotImplementedError

    def anchor(self, w: Floats) -> Floats | None:
        """The part of `w` that no multipliers are to supply, in a space that has such a part."""
        return None

    def original(self, w: Floats) -> Floats:
        """A vector of this space as the caller knows it."""
        return w

    @abstractmethod
    def gram(self, rows: Indices) -> Floats:
        """The inner products among some rows, given in rising order."""

    def block(self, rows: Indices) -> Floats:
        """`gram`, which is kept until other rows are asked for."""
        if len(rows) != len(self.held) or (len(rows) < self.height and (rows != self.held).any()):
            self.held, self._gram = rows[:0], np.empty((0, 0))  # never two blocks at once
            self.held, self._gram = rows, self.gram(rows)
        return self._gram

    def vouch(self) -> None:  # noqa: B027
        """Raise if the last block shows that these are no inner products."""
