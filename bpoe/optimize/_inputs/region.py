"""The decisions that the bounds, the budget and the linear constraints allow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bpoe._core.types import Floats, Mask
from bpoe._inputs.axes import Axes
from bpoe._solver.certificate import FEASIBLE
from bpoe._solver.terms import Term, Variable
from bpoe.optimize._inputs.scenarios import exact_dot
from bpoe.optimize._solution import InfeasibleError

_MOST_NAMED = 6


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
    row_names: tuple[Callable[[], str], ...]
    """Each row as the caller wrote it, to be put into words when it is needed."""
    axes: Axes
    """The variables' labels."""

    def describe(self, variable: int) -> str:
        return self.axes.describe(0, variable, "column")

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

    def constraints(self, x: Variable, one: Term | float = 1.0) -> dict[str, Any]:
        """The rows as a `Formulation`'s keywords, with their constants multiplied by `one`."""
        blocks = {"inequalities": self.inequalities, "equalities": self.equalities}
        return {name: [rows[:, :-1] @ x + rows[:, -1] * one] for name, rows in blocks.items()}

    @cached_property
    def needed_lower(self) -> Floats:
        """The lower bounds; but 0 where the budget and the others' upper bounds imply just that.

        Otherwise the budget's rounding would let a wild column go below 0, and count.
        """
        return np.where((self._implied[0] == 0) & (self.lower < 0), 0.0, self.lower)

    @cached_property
    def needed_upper(self) -> Floats:
        """The upper bounds, without those that follow from the budget and `needed_lower`."""
        is_implied = self.upper >= self._rest(self.needed_lower, np.inf)
        return np.where(is_implied & (self.upper > self.needed_lower), np.inf, self.upper)

    @cached_property
    def extent(self) -> Floats:
        """How large the bounds and the budget let each variable be."""
        lower, upper = self._implied
        return np.maximum(-np.maximum(self.lower, lower), np.minimum(self.upper, upper))

    def within_extent(self, sizes: Floats) -> Floats:
        """Positive sizes, cut down to the `extent` wherever that is not 0."""
        return np.where(self.extent > 0, np.minimum(sizes, self.extent), sizes)

    def box(self, sizes: Floats) -> Floats:
        """The `sizes` within which to search; infinite where the region ends sooner."""
        return np.where(self.extent <= sizes, np.inf, sizes)

    def names(self, rows: Mask, variables: Mask) -> list[str]:
        """Some rows, and the bounds on some variables, in a few words."""
        chosen, held = np.flatnonzero(rows), np.flatnonzero(variables).tolist()
        names = [self.row_names[i]() for i in chosen[:_MOST_NAMED]]
        if len(chosen) > _MOST_NAMED:
            names.append(f"{len(chosen) - _MOST_NAMED} more rows")
        if len(held) > _MOST_NAMED:
            names.append("the bounds")
        elif held:
            names.append(f"the bounds on {', '.join(map(self.describe, held))}")
        return names

    def contains(self, x: Floats, rounding: float = FEASIBLE) -> bool:
        """Whether x meets every row, but for rounding."""
        values = self.matrix @ x
        excess = np.maximum(self.low - values, values - self.high)
        return bool((excess <= rounding * (np.abs(self.matrix) @ np.abs(x))).all())

    def with_equalities(self, rows: Floats, value: float, name: str = "") -> Self:
        """The part in which ``rows @ x == value``."""
        values = np.full(len(rows), value)
        return replace(
            self,
            matrix=np.vstack([self.matrix, rows]),
            low=np.append(self.low, values),
            high=np.append(self.high, values),
            row_names=self.row_names + (lambda: name,) * len(rows),
        )

    def around(self, x: Floats) -> Self:
        """The moves that lead from x, a point of the region, to another."""
        values, is_equality = self.matrix @ x, self._sides[0]
        left = np.zeros(len(values))  # what x's rounding leaves of each equality
        left[is_equality] = [-exact_dot(row, np.append(x, 1.0)) for row in self.equalities]
        return replace(
            self,
            lower=self.lower - x,
            upper=self.upper - x,
            low=np.where(is_equality, left, np.minimum(self.low - values, 0.0)),
            high=np.where(is_equality, left, np.maximum(self.high - values, 0.0)),
            budget=None if self.budget is None else float(left[0]),
        )

    def directions(self, at: Floats | None = None) -> "Region":
        """The directions in which one can go for ever, or some way from the point `at`."""
        near: Floats | float = np.finfo(float).max
        near_rows, x = near, np.zeros(len(self.lower))
        if at is not None:
            x, near = at, FEASIBLE * np.abs(at).max()
            near_rows = FEASIBLE * np.abs(self.matrix) @ np.abs(x)
        values = self.matrix @ x
        return Region(
            np.where(x - self.lower <= near, 0.0, -np.inf),
            np.where(self.upper - x <= near, 0.0, np.inf),
            self.matrix,
            np.where(values - self.low <= near_rows, 0.0, -np.inf),
            np.where(self.high - values <= near_rows, 0.0, np.inf),
            None if self.budget is None else 0.0,
            self.row_names,
            self.axes,
        )

    def spread_budget(self, shape: Floats) -> Floats:
        """A small point that meets the bounds and the budget, given the variables' sizes."""
        x = np.clip((self.budget or 0.0) * shape / shape.sum(), self.lower, self.upper)
        return x if self.budget is None else self._spend(x, self.budget - x.sum())

    def marginals(
        self, x: Floats, slopes: Floats, of_equalities: Floats, of_inequalities: Floats
    ) -> Marginals:
        """From the solver's multipliers, and the Lagrangian's slopes without the bounds' terms."""
        is_equality, has_high, has_low = self._sides
        rows = np.zeros(len(self.low))
        rows[is_equality] -= of_equalities
        rows[has_high] -= of_inequalities[: has_high.sum()]
        rows[has_low] += of_inequalities[has_high.sum() :]
        if implied := slopes.max(where=self.needed_lower > self.lower, initial=0.0):
            slopes, rows[0] = slopes - implied, rows[0] + implied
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
        return self._rest(self.upper, -np.inf), self._rest(self.lower, np.inf)

    def _rest(self, bounds: Floats, otherwise: float) -> Floats | float:
        if self.budget is None or not np.isfinite(bounds).all():
            return otherwise
        return self.budget - bounds.sum() + bounds

    def _spend(self, x: Floats, amount: float) -> Floats:
        """Spread `amount` over the variables that have room for it."""
        room = np.minimum(self.upper - x if amount > 0 else x - self.lower, abs(amount))
        if room.sum() < abs(amount) - FEASIBLE * np.abs(x).sum():
            raise InfeasibleError(
                f"the problem is infeasible: budget is {self.budget:g}, but the bounds keep sum(x) "
                f"between {self.lower.sum():g} and {self.upper.sum():g}"
            )
        return x + amount * room / max(room.sum(), abs(amount)) if amount else x
