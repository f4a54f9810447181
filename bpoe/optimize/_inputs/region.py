"""The decisions that the bounds, the budget and the linear constraints allow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linprog

from bpoe.optimize._solution import InfeasibleError
from bpoe.optimize._solver.matrix import Floats, Mask
from bpoe.optimize._solver.solve import SolverError

_ROUNDING = 1e-12
_HIGHS_INFEASIBLE = 2


class Marginals(NamedTuple):
    """The optimum's derivatives in a region's bounds, and in the binding side of each row."""

    lower: Floats
    upper: Floats
    rows: Floats


@dataclass(frozen=True)
class Region:
    """``lower <= x <= upper`` and ``low <= matrix @ x <= high``."""

    lower: Floats
    upper: Floats
    matrix: Floats
    low: Floats
    high: Floats
    budget: float | None
    """If set, the first row is the budget's."""
    heights: tuple[int, ...]
    """How many of the other rows each of the caller's constraints has."""

    @cached_property
    def equalities(self) -> Floats:
        """Rows for which ``row @ (*x, 1) == 0``."""
        return np.column_stack([self.matrix, -self.low])[self._sides[0]]

    @cached_property
    def inequalities(self) -> Floats:
        """Rows for which ``row @ (*x, 1) <= 0``."""
        _, has_high, has_low = self._sides
        above = np.column_stack([self.matrix, -self.high])[has_high]
        return np.concatenate([above, np.column_stack([-self.matrix, self.low])[has_low]])

    @cached_property
    def needed_upper(self) -> Floats:
        """The upper bounds, without those that follow from the budget and the lower bounds."""
        is_implied = (self.upper >= self._implied[1]) & (self.upper > self.lower)
        return np.where(is_implied, np.inf, self.upper)

    @cached_property
    def extent(self) -> Floats:
        """How large the bounds and the budget let each variable be."""
        lower, upper = self._implied
        return np.maximum(-np.maximum(self.lower, lower), np.minimum(self.upper, upper))

    def bounds_within(self, box: Floats) -> tuple[Floats, Floats]:
        """The bounds that the solver needs, if ``abs(x) <= box`` too."""
        box = np.where(self.extent <= box, np.inf, box)
        return np.maximum(self.lower, -box), np.minimum(self.needed_upper, box)

    def with_equality(self, row: Floats, value: float) -> Self:
        """The part in which ``row @ x == value``, as one more of the caller's constraints."""
        return replace(
            self,
            matrix=np.vstack([self.matrix, row]),
            low=np.append(self.low, value),
            high=np.append(self.high, value),
            heights=(*self.heights, 1),
        )

    def columns(self, kept: Mask) -> Self:
        """The part in which every other variable is 0."""
        lower, upper = self.lower[kept], self.upper[kept]
        return replace(self, lower=lower, upper=upper, matrix=self.matrix[:, kept])

    def directions(self, at: Floats | None = None) -> "Region":
        """The directions in which one can go for ever, or some way from the point `at`."""
        near: Floats | float = np.finfo(float).max
        near_rows, x = near, np.zeros(len(self.lower))
        if at is not None:
            x, near = at, _ROUNDING * np.abs(at).max()
            near_rows = _ROUNDING * np.abs(self.matrix) @ np.abs(x)
        values = self.matrix @ x
        return Region(
            np.where(x - self.lower <= near, 0.0, -np.inf),
            np.where(self.upper - x <= near, 0.0, np.inf),
            self.matrix,
            np.where(values - self.low <= near_rows, 0.0, -np.inf),
            np.where(self.high - values <= near_rows, 0.0, np.inf),
            None if self.budget is None else 0.0,
            self.heights,
        )

    def some_point(self, shape: Floats) -> Floats:
        """A small point of the region, given the variables' relative sizes, if there is any."""
        x = np.clip((self.budget or 0.0) * shape / shape.sum(), self.lower, self.upper)
        if self.budget is not None:
            x = self._spend(x, self.budget - x.sum())
        values = self.matrix @ x
        excess = np.maximum(self.low - values, values - self.high)
        if (excess <= _ROUNDING * (np.abs(self.matrix) @ np.abs(x))).all():
            return x
        size = max((excess / _row_sizes(self.matrix * shape)).max(), (np.abs(x) / shape).max())
        return self._nearest(x, size * shape)

    def marginals(
        self, x: Floats, slopes: Floats, of_equalities: Floats, of_inequalities: Floats
    ) -> Marginals:
        """From the solver's multipliers, and the Lagrangian's slopes without the bounds' terms."""
        is_equality, has_high, has_low = self._sides
        rows = np.zeros(len(self.low))
        rows[is_equality] -= of_equalities
        rows[has_high] -= of_inequalities[: has_high.sum()]
        rows[has_low] += of_inequalities[has_high.sum() :]
        rounding = 1e-9 * np.abs(x).max()
        lower = np.where(x <= self.lower + rounding, np.maximum(slopes, 0.0), 0.0)
        upper = np.where(x >= self.upper - rounding, np.minimum(slopes, 0.0), 0.0)
        return Marginals(lower, upper, rows)

    @cached_property
    def _sides(self) -> tuple[Mask, Mask, Mask]:
        """Which rows are equalities, and which of the others have an upper and a lower side."""
        equal = self.low == self.high
        return equal, ~equal & (self.high < np.inf), ~equal & (self.low > -np.inf)

    @cached_property
    def _implied(self) -> tuple[Floats | float, Floats | float]:
        """The bounds that the budget puts on each variable, given those of the others."""

        def rest(bounds: Floats, otherwise: float) -> Floats | float:
            if self.budget is None or not np.isfinite(bounds).all():
                return otherwise
            return self.budget - bounds.sum() + bounds

        return rest(self.upper, -np.inf), rest(self.lower, np.inf)

    def _spend(self, x: Floats, amount: float) -> Floats:
        """Spread `amount` over the variables that have room for it."""
        room = np.minimum(self.upper - x if amount > 0 else x - self.lower, abs(amount))
        if room.sum() < abs(amount) - _ROUNDING * np.abs(x).sum():
            raise InfeasibleError(
                f"the problem is infeasible: budget is {self.budget:g}, but the bounds keep sum(x) "
                f"between {self.lower.sum():g} and {self.upper.sum():g}"
            )
        return x + amount * room / max(room.sum(), abs(amount)) if amount else x

    def _nearest(self, x: Floats, units: Floats) -> Floats:
        """The point of the region nearest to `x`, which is within the bounds, in the L1 norm."""

        def moves(rows: Floats) -> tuple[Floats, Floats]:
            scaled = rows[:, :-1] * units
            sizes = _row_sizes(scaled)
            return np.hstack([scaled, -scaled]) / sizes[:, None], -rows @ np.append(x, 1) / sizes

        room = np.concatenate([(self.upper - x) / units, (x - self.lower) / units])
        result = linprog(
            np.ones(len(room)),
            *moves(self.inequalities),
            *moves(self.equalities),
            bounds=np.column_stack([np.zeros(len(room)), room]),
            options={"primal_feasibility_tolerance": 1e-10},
        )
        if result.status == _HIGHS_INFEASIBLE:
            raise InfeasibleError(
                "the problem is infeasible: no x meets the bounds, budget and constraints together"
            )
        if not result.success:
            raise SolverError(f"the constraints could not be solved: {result.message}")
        up, down = np.split(result.x, 2)
        return x + (up - down) * units


def _row_sizes(matrix: Floats) -> Floats:
    sizes = np.abs(matrix).max(axis=1)
    return np.where(sizes > 0, sizes, 1.0)
