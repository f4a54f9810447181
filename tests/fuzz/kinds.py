"""The kinds of data: functions that spoil a clean table, whatever its units.

Each takes a random generator and the table, which it leaves as it is.
"""

from typing import NamedTuple

import numpy as np


class Spoiled(NamedTuple):
    table: np.ndarray
    """Of the same shape as the clean one."""
    weights: np.ndarray | None = None
    nasty: tuple[int, ...] = ()
    """The columns without which the table is tame."""


def well_scaled(rng, table):
    return Spoiled(table, rng.uniform(0.5, 2, len(table)) if rng.random() < 0.3 else None)


def ties(rng, table):
    step = table.std() * rng.choice([0.25, 1.0])
    return Spoiled(step * np.round(table / step))


def duplicates(rng, table):
    """Repeated rows, and at times a repeated column."""
    table = table.copy()
    copies = rng.random(len(table)) < rng.choice([0.2, 0.7])
    table[copies] = table[rng.integers(len(table), size=copies.sum())]
    if table.shape[1] > 2 and rng.random() < 0.3:
        table[:, -1] = table[:, 0]
    return Spoiled(table)


def extreme_weights(rng, table):
    """Up to twelve orders of magnitude apart, and a few of them 0."""
    weights = 10 ** (rng.choice([2, 4, 6]) * rng.uniform(-1, 1, len(table)))
    weights[2:][rng.random(len(table) - 2) < 0.05] = 0.0
    return Spoiled(table, weights)


def scales_apart(rng, table):
    """Columns up to 1e14 apart: a few large ones, a few small ones, or each with its own unit."""
    width, orders = table.shape[1], rng.choice([6, 8, 11, 14])
    powers = np.zeros(width)
    if rng.random() < 0.3:
        powers = orders * (rng.random(width) - rng.random())
    else:
        powers[_some_columns(rng, width)] = orders * rng.choice([1, 1, -1])
    return Spoiled(table * 10**powers, nasty=tuple(np.flatnonzero(powers > 2).tolist()))


def identifiers(rng, table):
    """A column of serial numbers, of random identifiers, or of times from days to nanoseconds."""
    table, height, column = table.copy(), len(table), int(rng.integers(table.shape[1]))
    seconds = 1.7e9 + np.round(rng.uniform(0, rng.choice([3e3, 3e7]), height))
    choices = [
        10.0 ** rng.integers(3, 13) + np.arange(height),
        rng.integers(10 ** rng.integers(6, 19), size=height),
        *(seconds * unit for unit in (1 / 86400, 1, 1e3, 1e6, 1e9)),
    ]
    table[:, column] = choices[rng.integers(len(choices))]
    return Spoiled(table, nasty=(column,))


def huge_cell(rng, table):
    table, (row, column) = table.copy(), rng.integers(table.shape).tolist()
    table[row, column] = table.std() * rng.choice([-1, 1]) * 10.0 ** rng.choice([6, 8, 10, 12])
    return Spoiled(table, nasty=(column,))


def shifted(rng, table):
    return Spoiled(table + rng.choice([-1e6, 1e6]))


def collinear(rng, table):
    """The last columns are mixtures of the first, but for float32 or a rounding to decimals."""
    table, kept = table.copy(), (table.shape[1] + 1) // 2
    mixed = tuple(range(kept, table.shape[1]))
    table[:, kept:] = table[:, :kept] @ rng.dirichlet(np.ones(kept), len(mixed)).T
    if rng.random() < 0.5:
        return Spoiled(table.astype(np.float32).astype(float), nasty=mixed)
    return Spoiled(table.round(rng.choice([6, 8, 10])), nasty=mixed)


def _some_columns(rng, width):
    return rng.choice(width, rng.integers(1, min(max(width // 2, 1), 3) + 1), replace=False)


WELL_SCALED = {kind.__name__: kind for kind in (well_scaled, ties, duplicates)}
"""No case of these may go unsolved."""

KINDS = WELL_SCALED | {
    kind.__name__: kind
    for kind in (extreme_weights, scales_apart, identifiers, huge_cell, shifted, collinear)
}


def kind_of(seed):
    """The name of a seed's kind. Consecutive seeds take the kinds in turn."""
    return list(KINDS)[seed % len(KINDS)]
