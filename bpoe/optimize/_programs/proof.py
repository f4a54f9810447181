"""A solve that either proves its answer or fails, and names the column to blame."""

from collections.abc import Sequence

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import Axes
from bpoe._solver.data.blame import blame
from bpoe._solver.data.rows import Rows
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Result, SolverError, Warm
from bpoe._solver.routing import solve

BOX = 100.0
"""A problem is searched within so many units of the origin."""
PROMISED_GAP = 1e-8
_GAP = PROMISED_GAP / 2  # leaves room for rounding when the value is computed again from x


def attempt(formulation: Formulation, warm: Warm | None = None) -> Result:
    return solve(formulation.problem, formulation.start, warm=warm, tol=_GAP)


def is_proved(result: Result) -> bool:
    """Whether it is the optimum: everywhere or, if it `is_boxed`, in its box."""
    return result.gap <= _GAP


def proved(formulation: Formulation, axes: Axes, warm: Warm | None = None) -> Result:
    """`axes` label the variables."""
    if not is_proved(result := attempt(formulation, warm)):
        raise unproved(result.gap, [hinge.rows for hinge in formulation.problem.hinges], axes)
    return result


def unproved(gap: float, tables: Sequence[Rows], axes: Axes) -> SolverError:
    columns = Axes((None, axes.along(0)))
    reasons = (blame(rows.probe, columns, "the losses") for rows in tables)
    return SolverError(
        f"no optimum could be proved in float64: the best gap was {gap:.2g}."
        f"{next(filter(None, reasons), '')} Tighter bounds on x may help."
    )


def wider(units: Floats, boxed: Result) -> Floats:
    """The units of the next box. They are those of the result's first variables."""
    assert boxed.held is not None
    grown = np.where(boxed.held[: len(units)], BOX * units, units)
    return np.maximum(grown, np.abs(boxed.v[: len(units)]))
