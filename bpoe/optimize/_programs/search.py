"""The box around the origin that keeps every solve bounded, and the search from box to box.

A problem is searched within `BOX` units. If the box holds the optimum back, the units grow and the
box with them. If they drown what the solve found, they are fitted to it.
"""

from collections.abc import Callable

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.result import Result
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.proof import is_proved

BOX = 100.0
_MOST_BOXES = 24
_MOST_SETBACKS = 3


def search(
    solve_within: Callable[[Floats], Optimum],
    units: Floats,
    is_enough: Callable[[Optimum], bool],
    refit: Callable[[Optimum, Floats], Floats] = lambda _, units: units,
) -> Optimum:
    """Solve in one box after another, until the optimum is found or a feasible point `is_enough`.

    `refit` gives the units that suit a solve which is unproved, or which its box did not hold back.
    What is returned may be unproved.
    """
    n_iter = setbacks = 0
    for _ in range(_MOST_BOXES):
        best = solve_within(units)
        n_iter += best.n_iter
        if not best.is_global and best.result.is_feasible and is_enough(best):
            break
        last, units = units, wider(units, best.result) if best.is_held else refit(best, units)
        if (held := best.result.held) is not None and not is_proved(best.result):
            units = np.where(held[: len(units)], units, np.minimum(units, refit(best, last)))
        setbacks += not (best.is_held and is_proved(best.result))
        is_changed = best.is_held or (np.maximum(units / last, last / units) > BOX).any()
        if not is_changed or setbacks > _MOST_SETBACKS:
            break
    return best._replace(n_iter=n_iter)


def wider(units: Floats, boxed: Result) -> Floats:
    """The units of the next box. They are those of the result's first variables."""
    assert boxed.held is not None
    grown = np.where(boxed.held[: len(units)], BOX * units, units)
    return np.maximum(grown, np.abs(boxed.v[: len(units)]))
