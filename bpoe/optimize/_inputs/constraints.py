"""From a caller's budget, bounds and constraints to a region."""

from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from bpoe._core.types import Floats
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import read_number
from bpoe.optimize._inputs.arguments import Names
from bpoe.optimize._inputs.bounds import check_sides, read_bounds
from bpoe.optimize._inputs.region import Region


def read_region(budget: Any, bounds: Any, constraints: Any, width: int, labels: Names) -> Region:
    """Check the arguments of a problem in `width` variables."""
    blocks = [
        _read_constraint(constraint, f"constraints[{i}]", width)
        for i, constraint in enumerate(one_or_many("constraints", constraints, LinearConstraint))
    ]
    heights = tuple(map(len, blocks))
    if budget is not None:
        budget = read_number("budget", budget)
        blocks.insert(0, np.append(np.ones(width), [budget, budget])[None])
    table = np.concatenate([np.empty((0, width + 2)), *blocks])
    lower, upper = read_bounds(bounds, width, labels, has_budget=budget is not None)
    matrix, low, high = table[:, :-2], table[:, -2], table[:, -1]
    return Region(lower, upper, matrix, low, high, budget, heights, labels.axes)


def one_or_many(name: str, given: Any, *kinds: type) -> list[Any]:
    """None, one object of these kinds, or several, as a list."""
    is_many = np.iterable(given) and not isinstance(given, str | dict)
    items = list(given) if is_many else [] if given is None else [given]
    for item in items:
        if not isinstance(item, kinds):
            allowed = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(f"{name} must be one or more {allowed}, got {type(item).__name__}")
    return items


def _read_constraint(constraint: LinearConstraint, name: str, width: int) -> Floats:
    """Its rows, each followed by its lower and its upper side."""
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
    return table
