"""The forms of `bounds`: one pair, a pair for each variable, or two sides."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from bpoe._core.types import Floats
from bpoe._inputs.aligning import has_labels
from bpoe._inputs.axes import axes_of, without_column_axis
from bpoe._inputs.frames import library_of, loaded
from bpoe._inputs.numbers import as_numbers
from bpoe.optimize._inputs.arguments import Names, is_number
from bpoe.optimize._solution import InfeasibleError

_OPEN = -np.inf, np.inf


def read_bounds(
    bounds: Any, width: int, names: Names, *, has_budget: bool
) -> tuple[Floats, Floats]:
    """The lower and the upper bound of each variable. With a budget, None means long-only."""
    if bounds is None and not has_budget:
        raise ValueError(
            "bounds must be given when budget is None: pass bounds=(None, None) to leave x free, "
            "as for a hedge or a regression, or bounds=(0, None) to keep it non-negative"
        )
    bounds = (0, None) if bounds is None else loaded(bounds)
    if _are_sides(bounds, width):
        names = names if names.axes.has(0) else Names(*map(without_column_axis, bounds))
        lower, upper = (_read_side(bounds[k], k, width, names) for k in range(2))
    else:
        lower, upper = _read_pairs(bounds, width, names).T.copy()
    for word, side in ("lower", lower), ("upper", upper):
        if np.isnan(side).any():
            raise ValueError(
                f"bounds has a blank for the {word} bound of "
                f"{names.describe(np.isnan(side).argmax())}; fill it with a number, or with "
                f"{'-inf' if side is lower else 'inf'} for no bound"
            )
    check_sides(lower, upper, "bounds", names.describe)
    return lower, upper


def check_sides(low: Floats, high: Floats, name: str, describe: Callable[[int], str]) -> None:
    """Refuse sides between which no number lies."""
    is_empty = (low > high) | (low == np.inf) | (high == -np.inf)
    if is_empty.any():
        i = int(is_empty.argmax())
        raise InfeasibleError(
            f"the problem is infeasible: {name} keeps {describe(i)} at least {low[i]:g} and at "
            f"most {high[i]:g}"
        )


def _are_sides(bounds: Any, width: int) -> bool:
    """Whether this is ``(lower, upper)``. Two plain sequences are two variables' pairs."""
    if not (isinstance(bounds, tuple | list) and len(bounds) == 2):
        return False
    plain = [not (is_number(side) or axes_of(side).labels or library_of(side)) for side in bounds]
    if width == 2 and any(plain) and any(side is None for side in bounds):
        raise ValueError(
            f"bounds could be two sides or a pair for each of the 2 variables, got {bounds}; write "
            "(None, None) for a free variable, or -inf or inf for an open side"
        )
    return not all(plain)


def _read_side(side: Any, k: int, width: int, names: Names) -> Floats:
    """Side k, with NaN for a blank. A None that the caller wrote is no bound."""
    if is_number(side):
        bound = as_numbers(side, "bounds")
        return np.full(width, np.where(np.isnan(bound), _OPEN[k], bound), np.float64)
    name = f"bounds[{k}]"
    if isinstance(side, Mapping):
        side = names.align_rows(name, side)
    if isinstance(side, list | tuple):
        side = [_OPEN[k] if value is None else value for value in side]
    return names.read_unchecked(name, side, width)


def _read_pairs(bounds: Any, width: int, names: Names) -> Floats:
    """A row for each variable, with NaN for a blank in a labelled table."""
    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    axes, variables = axes_of(bounds), names.axes.along(0)
    if isinstance(bounds, Mapping) or (len(axes.labels) == 1 and _is_by_label(bounds, variables)):
        pairs = np.array([_read_pair(pair) for pair in names.align_rows("bounds", bounds)])
    elif has_labels(axes.along(1), variables) and not has_labels(axes.along(0), variables):
        pairs = as_numbers(names.align_columns("bounds", bounds), "bounds").T
    elif len(axes.labels) == 2:
        pairs = as_numbers(names.align_rows("bounds", bounds), "bounds")
    else:
        pairs = as_numbers(bounds, "bounds")
        pairs = np.where(np.isnan(pairs), _OPEN, pairs) if pairs.shape[-1:] == (2,) else pairs
    if pairs.shape not in [(2,), (1, 2), (width, 2)]:
        raise ValueError(
            f"bounds must be one (lower, upper) pair, a pair for each of the {width} variables, or "
            f"scipy.optimize.Bounds(lower, upper); got shape {pairs.shape}"
        )
    return np.broadcast_to(pairs.astype(np.float64), (width, 2))


def _is_by_label(series: Any, variables: Any) -> bool:
    """Whether a series has an entry for each variable, and is not itself one pair."""
    entries = np.asarray(series)
    return not all(map(is_number, entries)) or has_labels(axes_of(series).along(0), variables)


def _read_pair(pair: Any) -> Floats:
    if is_number(pair) or len(pair) != 2 or isinstance(pair, Mapping):
        raise ValueError(
            f"bounds by label must hold a (lower, upper) pair for each variable, got {pair}; for "
            "upper bounds alone, pass bounds=(0, upper)"
        )
    sides = [none if side is None else side for side, none in zip(pair, _OPEN, strict=True)]
    return as_numbers(sides, "bounds")
