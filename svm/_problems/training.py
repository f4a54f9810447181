"""Two classes of rows, and the hyperplanes that are fitted to them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bpoe._core import NEGLIGIBLE, Floats, Indices, Matrix, cached_property, dual_order, vector_norm
from bpoe._inputs import Axes
from bpoe._solver import DUAL_METHODS, KernelRows, Rows, Warm, blame, is_wide

_RESIDUE = 1e-13  # of the largest coefficient: what rounding leaves of one that went back to 0


@dataclass(frozen=True)
class Hyperplane:
    """A solution whose row i has the hinge ``max(level - y_i * (w @ (x_i - centre) + b), 0)``."""

    w: Floats
    b: float
    level: float
    value: float
    """The objective, in the terms of whatever problem was solved."""
    gap: float
    shares: Floats
    """Each row's multiplier, as a share of its weight."""
    n_iter: int
    is_global: bool = True
    warm: Warm | None = None
    """What the primal solver can reuse when it starts from this plane."""
    bound: float = -np.inf
    """A value that the optimum is proved not to be below, as the solver left it."""

    def scaled(self, factor: float) -> Self:
        return replace(self, w=factor * self.w, b=factor * self.b, level=factor * self.level)


@dataclass(frozen=True)
class TrainingData:
    """What every problem of one fit shares. The rows' signs are the labels."""

    rows: Rows
    norm: float
    fit_intercept: bool
    tol: float
    max_iter: int
    seed: int
    search: str = "auto"
    """How the non-convex range is searched: "auto", "local" or "global"."""

    method: str = "auto"
    """See `solve`."""
    source: Matrix | None = None
    """If the rows lie in a kernel's space, those that they came from."""
    columns: Indices | None = None
    """If the rows hold only some columns of X, their numbers there."""

    @property
    def is_kernel(self) -> bool:
        """Whether the rows have no columns, so that w is held as a sum of them."""
        return isinstance(self.rows, KernelRows)

    @property
    def is_dual(self) -> bool:
        """Whether the dual engine takes the problems that bound the norm."""
        return self.method in DUAL_METHODS or (
            self.method == "auto" and is_wide(self.rows, self.norm)
        )

    @property
    def faint(self) -> float:
        """A search for a margin gives up below this share of the typical spread."""
        return 0.0 if self.is_kernel else 1e-7

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def total(self) -> float:
        return float(self.rows.totals.sum())

    @cached_property
    def nu_max(self) -> float:
        return 2 * float(self.rows.totals.min()) / self.total if self.fit_intercept else 1.0

    @property
    def majority(self) -> int:
        """The sign of the heavier class."""
        return 1 if self.rows.totals[1] > self.rows.totals[0] else -1

    @cached_property
    def typical_spread(self) -> float:
        """The middle one of the varying columns' spreads, unless the largest dwarfs it."""
        spreads = np.sort(self.rows.size[self.rows.size > 0])
        return float(max(spreads[len(spreads) // 2], 1e-4 * spreads[-1])) if len(spreads) else 1.0

    @property
    def usual_square(self) -> float:
        """The squared length of a usual row."""
        sizes = self.rows.size[:1] if self.is_kernel else self.rows.size
        return float(sizes @ sizes) or 1.0

    @cached_property
    def deviations(self) -> Floats:
        """The columns' standard deviations; without an intercept, their root mean squares."""
        mean = self.rows.sums.sum(axis=0) / self.total * self.fit_intercept
        return np.sqrt(np.maximum(self.rows.spread**2 - mean**2, 0.0))

    @cached_property
    def mean_difference(self) -> Floats:
        """Half the difference of the class means; without an intercept, the mean of y x."""
        negative, positive = self.rows.sums
        if not self.fit_intercept:
            return (positive - negative) / self.total
        return (positive / self.rows.totals[1] - negative / self.rows.totals[0]) / 2

    @cached_property
    def mean_distance(self) -> float:
        """The dual norm of `mean_difference`, which C_max cannot exceed."""
        if self.is_kernel:  # it would cost a pass over the whole kernel
            return np.inf
        return vector_norm(self.mean_difference, dual_order(self.norm))

    @property
    def blame(self) -> str:
        """A sentence on the column that is likeliest to defeat float64, if there is one."""
        return blame(
            self.rows.probe if self.source is None else self.source, Axes((None, self.columns))
        )

    def resume(self, multipliers: Floats) -> None:
        """Start the dual from those of an earlier fit, on any scale. They change only the time."""
        weight = self.rows.weight
        shares = np.divide(multipliers, weight, out=np.zeros(len(weight)), where=weight > 0)
        if shares.any():
            shares /= shares.max()
            self.rows.cache.shares = np.where(shares > 1 - NEGLIGIBLE, 1.0, shares)

    def own_shares(self, plane: Hyperplane) -> Floats:
        """With a kernel, each row's coefficient in w, over its sign and weight.

        The plane's shares were made feasible for the bound, so they give only nearly the same w.
        """
        rows, own = self.rows, plane.w[: self.rows.shape[0]]
        is_used = (plane.shares != 0) | (np.abs(own) > _RESIDUE * np.abs(own).max())
        counted = is_used & (rows.weight > 0)
        return np.divide(rows.sign * own, rows.weight, out=np.zeros(len(own)), where=counted)

    def length(self, w: Floats) -> float:
        return self.rows.norm(w, self.norm)

    def margins(self, w: Floats, b: float = 0.0) -> Floats:
        return self.rows.sign * (self.rows.project(w) + b)

    def usual_score(self, plane: Hyperplane) -> float:
        """The median size of the rows' scores, where that is not 0.

        At nu_max, b may run off with the level at no cost. So it counts only among the scores.
        """
        scores = self.rows.project(plane.w)[self.rows.weight > 0]
        b = np.clip(plane.b, -scores.max(), -scores.min()) * self.fit_intercept
        sizes = np.abs(scores + b)
        return float(np.median(sizes) or sizes.mean())

    def distance(self, first: Hyperplane, second: Hyperplane) -> float:
        """About how far a row's score differs between two planes."""
        change = (first.w - second.w) * self.rows.spread
        return float(np.sqrt(change @ change + (first.b - second.b) ** 2))

    def mass(self, plane: Hyperplane) -> float:
        """The sum of the multipliers, over the total weight."""
        return float(self.rows.weight @ plane.shares) / self.total

    def widest_tail(self, plane: Hyperplane) -> float:
        """The most that `mass` can be if the multipliers grow in proportion, within their caps."""
        return self.mass(plane) / (float(plane.shares.max()) or 1.0)

    def mean_hinge(self, plane: Hyperplane) -> float:
        slack = np.maximum(plane.level - self.margins(plane.w, plane.b), 0.0)
        return float(self.rows.weight @ slack) / self.total

    def kink_intervals(self, plane: Hyperplane) -> Floats:
        """For each class, negative first, how far down and up its kink can move at no cost.

        A kink may lie anywhere above the rows with a multiplier and below those with room for more.
        """
        rows = self.rows
        pinned = rows.sign[(plane.shares > 0) & (plane.shares < 1) & (rows.weight > 0)]
        if len(set(pinned.tolist())) > self.fit_intercept:
            return np.zeros((2, 2))
        excess = self.margins(plane.w, plane.b) - plane.level
        counted = rows.weight > 0
        sides = [rows.sign < 0, rows.sign > 0] if self.fit_intercept else [counted, counted]
        below = np.where(counted & (plane.shares > 0), excess, -np.inf)
        above = np.where(counted & (plane.shares < 1), excess, np.inf)
        intervals = np.array([[below[side].max(), above[side].min()] for side in sides])
        return np.where(intervals[:, :1] < intervals[:, 1:], intervals, 0.0)

    def centred(self, plane: Hyperplane) -> Hyperplane:
        """The plane with each class's kink in the middle of its interval, or at the finite end."""
        negative, positive = (middle(*interval) for interval in self.kink_intervals(plane))
        b, level = plane.b + (negative - positive) / 2, plane.level + (negative + positive) / 2
        return replace(plane, b=b, level=level)

    def with_central_intercept(self, plane: Hyperplane) -> Hyperplane:
        """The plane with b in the middle of its interval, for a problem that fixes the level."""
        if not self.fit_intercept:
            return plane
        (low, high), (down, up) = self.kink_intervals(plane)
        low, high = max(low, -up), min(high, -down)
        return replace(plane, b=plane.b + middle(low, high)) if low < high else plane

    def at_margin(
        self, plane: Hyperplane | None, C: float, known: float | None = None
    ) -> Hyperplane | None:
        """A plane scaled to the level ``1 + C * norm(w)``, if it then has less bPOE than ``w = 0``.

        `known` is a value that the optimum is known not to exceed. It spares a pass over the rows.
        """
        if plane is None or (unit := plane.level - C * self.length(plane.w)) <= 0:
            return None
        plane = plane.scaled(1 / unit)
        value = self.mean_hinge(plane) if known is None else known
        return replace(plane, value=value) if value < self.nu_max * (1 - 1e-7) else None


def leads(start: Hyperplane | None) -> list[Floats]:
    """The normals that a start suggests to the non-convex search."""
    return [start.w] if start else []


def middle(low: float, high: float) -> float:
    """The middle of an interval, or its finite end."""
    return high if low == -np.inf else low if high == np.inf else (low + high) / 2
