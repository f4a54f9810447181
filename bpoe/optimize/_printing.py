"""The lines of a solution's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bpoe._inputs.axes import axes_of

_MOST_LINES = 12


def holdings(x: Any, of_lower: Any, of_upper: Any) -> list[str]:
    """The largest entries of x that are not 0, given the multipliers of their bounds."""
    values, labels = np.ravel(x), axes_of(x).along(-1)
    notes = np.full(len(values), "", object)
    for word, multipliers in ("lower", of_lower), ("upper", of_upper):
        if multipliers is not None:
            notes[np.ravel(multipliers) != 0] = f"at its {word} bound"
    held = [k for k in np.argsort(-np.abs(values), kind="stable") if values[k]]
    rows = [(f"x[{k}]" if labels is None else str(labels[k]), values[k], notes[k]) for k in held]
    return [f"holdings ({len(held)} of {len(values)}):", *_table(rows)]


def binding(constraints: Sequence[tuple[str, float]]) -> list[str]:
    rows = [(name, multiplier, "") for name, multiplier in constraints]
    return ["binding, with their multipliers:", *_table(rows)] if rows else []


def _table(rows: Sequence[tuple[str, float, str]]) -> list[str]:
    shown = rows[:_MOST_LINES]
    width = max((len(name) for name, _, _ in shown), default=0)
    lines = [f"  {name:{width}}  {number:< 11.4g}{note}".rstrip() for name, number, note in shown]
    return lines + [f"  and {len(rows) - len(shown)} more"] * (len(rows) > len(shown))
