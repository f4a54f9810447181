"""From a caller's budget, bounds and linear constraints to a region."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint

from bpoe._core.types import Floats
from bpoe._inputs.aligning import as_vector
from bpoe._inputs.axes import Axes, axes_of, first_line, without_column_axis
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import read_number
from bpoe.optimize._inputs.arguments import is_number
from bpoe.optimize._inputs.bounds import check_sides, read_bounds
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._inputs.variables import Variables, filled


class Block(NamedTuple):
    """The rows of one of the caller's constraints."""

    table: Floats
    """Each row, followed by its lower and its upper side."""
    name: Callable[[int], str]
    attach: Callable[[Floats], Any]
    """Gives the rows' multipliers the constraint's shape and labels."""


def read_region(budget: Any, bounds: Any, blocks: Sequence[Block], variables: Variables) -> Region:
    width = variables.width
    if budget is not None:
        budget = read_number("budget", budget)
        row = np.append(np.ones(width), [budget, budget])
        blocks = [Block(row[None], lambda _: "the budget", float), *blocks]
    table = np.concatenate([np.empty((0, width + 2)), *(block.table for block in blocks)])
    names = tuple(partial(block.name, i) for block in blocks for i in range(len(block.table)))
    lower, upper = read_bounds(bounds, width, variables, has_budget=budget is not None)
    matrix, low, high = table[:, :-2], table[:, -2], table[:, -1]
    return Region(lower, upper, matrix, low, high, budget, names, variables.axes)


def one_or_many(name: str, given: Any, allowed: str, kinds: tuple[type, ...]) -> list[Any]:
    """None, one object of these kinds, or several, as a list."""
    is_many = np.iterable(given) and not isinstance(given, str | dict)
    items = list(given) if is_many else [] if given is None else [given]
    for item in items:
        if not isinstance(item, kinds):
            raise TypeError(f"{name} must be one or more {allowed}; got {type(item).__name__}")
    return items


def read_linear_constraint(constraint: LinearConstraint, name: str, width: int) -> Block:
    matrix = as_numbers(constraint.A, f"{name}.A")
    if matrix.shape[1] != width:
        raise ValueError(
            f"{name}.A must have a column for each of the {width} variables, got shape "
            f"{matrix.shape}"
        )
    table = np.column_stack([matrix, constraint.lb, constraint.ub]).astype(np.float64)
    if np.isnan(table).any() or np.isinf(matrix).any():
        raise ValueError(f"{name} must have a finite A, and no NaN in lb or ub")
    check_sides(table[:, -2], table[:, -1], name, "row {}".format)
    return Block(table, lambda i: f"row {i} of " * (len(table) > 1) + name, np.asarray)


def read_sides(bound: Any, relation: str, rows: Axes, count: int, by_label: bool) -> Floats:
    """The lower and upper side of each row. One that a labelled bound leaves out has neither."""
    own = axes_of(bound)
    is_row = rows.has(0) and own.has(1) and not own.has(0) and len(bound) == 1  # as polars has them
    bound = first_line(bound, 0) if is_row else without_column_axis(bound)
    labels = axes_of(bound).along(0) if rows.has(0) and not isinstance(bound, Mapping) else None
    if labels is not None and len(set(labels)) == len(labels):
        bound = dict(zip(labels, as_numbers(bound, "the bound"), strict=True))
    if isinstance(bound, Mapping):
        bound = filled("the bound", bound, rows, count, np.nan)
    elif is_number(bound):
        bound = np.full(count, bound)
    elif by_label:
        raise ValueError(
            "the bound on Groups must be a number, or a dict or series by group, since groups have "
            f"no order; got {type(bound).__name__}"
        )
    values = as_vector("the bound", bound, count, rows, "row")[:, None]
    is_side = np.array([relation != "<=", relation != ">="]) & ~np.isnan(values)
    return np.where(is_side, values, [-np.inf, np.inf])
