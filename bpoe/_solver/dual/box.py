"""The dual's feasible set: bounds on each multiplier, and their balance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bpoe._core.types import Floats, Indices, Mask

_FULL = 1 - 1e-13


@dataclass
class Box:
    """Signed multipliers between their bounds."""

    sign: Floats
    low: Floats
    high: Floats
    a: Floats
    total: float = 0.0
    """Their sum when they are in balance."""

    @classmethod
    def empty(cls, sign: Floats, caps: Floats, total: float = 0.0) -> Self:
        low, high = np.minimum(sign * caps, 0.0), np.maximum(sign * caps, 0.0)
        return cls(sign, low, high, np.zeros(len(sign)), total)

    def __getitem__(self, rows: Indices) -> "Box":
        return Box(self.sign[rows], self.low[rows], self.high[rows], self.a[rows])

    def about_itself(self) -> "Box":
        """The box of the changes that these multipliers can make."""
        return Box(self.sign, self.low - self.a, self.high - self.a, np.zeros(len(self.a)))

    @property
    def mass(self) -> float:
        return float(self.sign @ self.a)

    @property
    def free(self) -> Mask:
        return (self.a > self.low) & (self.a < self.high)

    def is_capped(self, rows: Mask | bool) -> bool:
        """But for the last digits, which the balance may keep a multiplier short of."""
        return bool(np.all(self.sign * self.a >= _FULL * (self.high - self.low), where=rows))

    def most(self, is_balanced: bool) -> float:
        """The largest mass there can be."""
        sides = -float(self.low.sum()), float(self.high.sum())
        return 2 * min(sides) if is_balanced else sum(sides)

    def shares(self, a: Floats) -> Floats:
        """Signed multipliers as shares of their caps."""
        return np.divide(a, self.high + self.low, out=np.zeros(len(a)), where=a != 0)

    def violation(self, gradient: Floats) -> Floats:
        """Each multiplier's slope in a direction that is open to it: its KKT violation."""
        rising = np.where(self.a < self.high, gradient, -np.inf)
        return np.maximum(rising, np.where(self.a > self.low, -gradient, -np.inf))

    def with_mass(self, mass: float, is_balanced: bool) -> Floats:
        """The multipliers as near to `mass` as the free ones can take them, balanced if need be."""
        side = (self.sign > 0).astype(np.intp) * is_balanced
        slack = np.minimum(self.a - self.low, self.high - self.a)
        sums, rooms = (np.bincount(side, x, 1 + is_balanced) for x in (self.sign * self.a, slack))
        sums[-1] -= self.total
        least, most = (sums - rooms).max(), (sums + rooms).min()
        if least > most:
            totals = np.array([0.0, self.total])
            kept = np.maximum(sums.min() + totals, 0.0) / np.maximum(sums + totals, 1e-300)
            return self.a * kept[side]
        shortfall = min(max((mass - self.total) / len(sums), least), most) - sums
        moved = self.a + self.sign * slack * (shortfall / np.where(rooms, rooms, np.inf))[side]
        return np.clip(moved, self.low, self.high)

    def quantile(self, values: Floats, mass: float) -> float:
        """The least of the rows' values up to which their caps sum to `mass`."""
        order = np.argsort(values)
        sums = np.cumsum((self.high - self.low)[order])
        return float(values[order[np.searchsorted(sums, min(max(mass, 1e-300), sums[-1]))]])

    def filled(self, rows: Indices, mass: float) -> Floats:
        """Multipliers of this mass, from taking those of `rows` to their caps in turn."""
        a, caps = np.zeros(len(self.a)), (self.high - self.low)[rows]
        a[rows] = self.sign[rows] * np.clip(mass - (np.cumsum(caps) - caps), 0.0, caps)
        return a
