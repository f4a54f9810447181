"""Linear terms: a vector or a table of coefficients, and the sums over groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bpoe._inputs.aligning import without_row_axis
from bpoe._inputs.axes import Axes, axes_of, without_column_axis
from bpoe._inputs.numbers import as_numbers, is_null
from bpoe.optimize._inputs.arguments import is_number
from bpoe.optimize._inputs.variables import Variables, filled, finite_entries, kept
from bpoe.optimize._terms.algebra import Term
from bpoe.optimize._terms.reading import Reading


@dataclass(frozen=True, eq=False, repr=False)
class Linear(Term):
    """``coefficients @ x``.

    Parameters
    ----------
    coefficients : array-like of shape (variables,) or (rows, variables), or dict
        A dict may leave variables out. A table gives one value a row, for constraints.

    Examples
    --------
    >>> Linear([1, 2, 3])([1, 0, 1])
    4.0
    """

    __module__ = "bpoe.optimize"
    _is_linear = True

    coefficients: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficients", kept(self.coefficients))
        finite_entries("coefficients", self.coefficients)
        if len(self._shape) not in (1, 2):
            raise ValueError(f"coefficients must be a vector or a table, got shape {self._shape}")

    @property
    def _shape(self) -> tuple[int, ...]:
        given = self.coefficients
        return (len(given),) if isinstance(given, Mapping) else np.shape(given)

    @property
    def _has_rows(self) -> bool:
        """A table of one row is a vector, as polars gives them, unless that row has a label."""
        shape = self._shape
        return len(shape) == 2 and (shape[0] != 1 or axes_of(self.coefficients).has(0))

    def _vectors(self) -> tuple[Any, ...]:
        return (self.coefficients,)

    def _read(self, variables: Variables) -> Reading:
        given = self.coefficients
        if isinstance(given, Mapping):
            given = filled("coefficients", given, variables.axes, variables.width, 0.0)
        if len(self._shape) == 1:
            return Reading.linear(variables.vector("coefficients", given))
        table = as_numbers(variables.align_columns("coefficients", given), "coefficients")
        variables.check_width("coefficients", table.shape[1])
        if not self._has_rows:
            return Reading.linear(table[0].astype(np.float64))
        return Reading.linear(table.astype(np.float64), rows=Axes((axes_of(given).along(0),)))

    def __repr__(self) -> str:
        is_short = isinstance(self.coefficients, Mapping) and len(self.coefficients) <= 3
        return f"Linear({self.coefficients if is_short else '...'})"


@dataclass(frozen=True, eq=False)
class Whole(Term):
    """`Linear`, for a shorthand's argument, which has its own name and may leave nothing out."""

    _is_linear = True

    given: Any
    name: str

    def _vectors(self) -> tuple[Any, ...]:
        return ([self.given] if is_number(self.given) else without_column_axis(self.given),)

    def _read(self, variables: Variables) -> Reading:
        return Reading.linear(variables.read(self.name, self.given, variables.width))


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Term):
    """The sum of x in each group, for constraints.

    Compare it with a number, for every group, or with a dict or series of some groups.

    Parameters
    ----------
    keys : array-like of shape (variables,), or dict
        Each variable's group, such as its sector.

    Examples
    --------
    >>> Groups(["oil", "health", "oil"])([0.25, 0.5, 0.25])
    {'oil': 0.5, 'health': 0.5}
    """

    __module__ = "bpoe.optimize"
    _is_linear = True

    keys: Any

    def __post_init__(self) -> None:
        keys = kept(without_column_axis(self.keys))
        if is_number(keys):
            raise ValueError(f"keys must have each variable's group, got {keys!r:.200}")
        if isinstance(keys, list | tuple):
            keys = np.fromiter(keys, object, len(keys))
        object.__setattr__(self, "keys", keys)

    @property
    def _has_rows(self) -> bool:
        return True

    def _vectors(self) -> tuple[Any, ...]:
        return (self.keys,)

    def _read(self, variables: Variables) -> Reading:
        keys = variables.align_rows("keys", without_row_axis(self.keys, variables.axes))
        if not isinstance(keys, list):
            keys = keys.to_list() if hasattr(keys, "to_list") else np.asarray(keys).tolist()
        if len(keys) != variables.width or any(isinstance(key, list) for key in keys):
            raise ValueError(
                f"keys must have one entry for each variable, shape ({variables.width},); got "
                f"{np.shape(self.keys)}"
            )
        places: dict[Any, int] = {}
        for k, key in enumerate(keys):
            if is_null(key) or key != key:
                raise ValueError(
                    f"keys has no group for {variables.describe(k)}; give it one, such as 'other'"
                )
            places.setdefault(key, len(places))
        is_member = np.arange(len(places))[:, None] == [places[key] for key in keys]
        return Reading.linear(is_member.astype(np.float64), rows=Axes((list(places),)))

    def __repr__(self) -> str:
        name = getattr(self.keys, "name", None)
        return f"Groups({name if name and isinstance(name, str) else '...'})"
