"""Whether a solve proves its answer and, where none does, which column is to blame."""

from collections.abc import Iterable, Sequence
from itertools import chain

from bpoe._inputs.axes import Axes
from bpoe._solver.data.blame import blame
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.formulation import Formulation
from bpoe._solver.result import Result, SolverError, Warm
from bpoe.optimize._programs.risk import Risk

PROMISED_GAP = 1e-8
_GAP = PROMISED_GAP / 2  # leaves room for rounding when the value is computed again from x


def attempt(formulation: Formulation, warm: Warm | None = None) -> Result:
    return solve(formulation.problem, formulation.start, warm=warm, tol=_GAP)


def is_proved(result: Result) -> bool:
    """Whether it is the optimum: everywhere or, if it `is_boxed`, in its box."""
    return result.gap <= (_GAP if result.is_boxed else PROMISED_GAP)


def proved(formulation: Formulation, axes: Axes, warm: Warm | None = None) -> Result:
    """`axes` label the variables."""
    if not is_proved(result := attempt(formulation, warm)):
        raise unproved(result.gap, [], axes, [hinge.rows for hinge in formulation.problem.hinges])
    return result


def unproved(
    gap: float, risks: Sequence[Risk], axes: Axes, losses: Iterable[Rows] = ()
) -> SolverError:
    """The blame is sought in the risks' own data, and in any further `losses`."""
    columns, tails = Axes((None, axes.along(0))), [tail for risk in risks for tail in risk.tails]
    reasons = chain(
        (blame(rows.probe, columns, "the losses") for rows in [*(t.rows for t in tails), *losses]),
        (blame(form.table(), columns, "a Quadratic") for risk in risks for form in risk.forms),
    )
    best = f": the best gap was {gap:.2g}" if PROMISED_GAP < gap < 1 else ""
    return SolverError(
        f"no optimum could be proved in float64{best}.{next(filter(None, reasons), '')} "
        "Tighter bounds on x may help."
    )
