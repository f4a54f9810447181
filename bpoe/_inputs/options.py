"""Checks of options. Each returns the value, or names the option, what is allowed and what came."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.numbers import as_numbers

_LARGEST = float(np.finfo(float).max)


def _refusal(name: str, allowed: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {allowed}, got {value!r:.200}")


def check_choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """One of the allowed words."""
    if not (isinstance(value, str) and value in allowed):
        raise _refusal(name, f"one of {', '.join(map(repr, allowed))}", value)
    return value


def check_flag(name: str, value: Any) -> bool:
    """True or False, and nothing that only converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise _refusal(name, "True or False", value)
    return bool(value)


def check_number(
    name: str,
    value: Any,
    allowed: str,
    low: float = -_LARGEST,
    high: float = _LARGEST,
    kind: Any = Real,
) -> float:
    """A number of that kind from `low` to `high`, which `allowed` says in words."""
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        raise _refusal(name, allowed, value)
    return float(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    """An integer from `least` up."""
    check_number(name, value, f"an integer of at least {least}", least, kind=Integral)
    return int(value)


def check_numbers(name: str, values: Any, allowed: str) -> Floats:
    """One or more finite numbers in a list."""
    array = np.asarray(values)
    is_list = array.ndim == 1 and array.size and array.dtype.kind in "iuf"
    if not (is_list and np.isfinite(array).all()):
        raise _refusal(name, allowed, values)
    return array.astype(float)


def read_number(name: str, value: Any) -> float:
    """One finite number in any form that data may take, such as a decimal or a 0-d array."""
    array = as_numbers(value, name)
    if array.ndim or not np.isfinite(array):
        raise _refusal(name, "one finite number", value)
    return float(array)


def read_probability(name: str, value: Any) -> float:
    """`read_number` in [0, 1]."""
    number = read_number(name, value)
    if not 0 <= number <= 1:
        raise not_a_probability(name, number)
    return number


def not_a_probability(name: str, value: float) -> ValueError:
    """The error for a number outside [0, 1], which is often a percentage."""
    hint = f"; for {value:g}% pass {value / 100:g}" if 1 < value <= 100 else ""
    return ValueError(f"{name} must be in [0, 1], got {value}{hint}")
