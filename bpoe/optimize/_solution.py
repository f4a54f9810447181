"""What an optimiser returns, and how it says that there is nothing to return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bpoe._measures.tail import Tail
from bpoe._stored import Stored, StoredError
from bpoe.optimize._printing import binding, holdings


class NoSolutionError(StoredError, ValueError):
    """The problem has no minimiser. The subclass says why."""

    __module__ = "bpoe"


class InfeasibleError(NoSolutionError):
    """No decision meets every constraint."""

    __module__ = "bpoe"


class UnboundedError(NoSolutionError):
    """The objective falls without limit."""

    __module__ = "bpoe"


class NotAttainedError(NoSolutionError):
    """The objective comes ever closer to `infimum` as the decision grows, and never reaches it.

    For `maximize_ratio`, `infimum` is the value that the ratio nears from below.
    """

    __module__ = "bpoe"

    def __init__(self, message: str, infimum: float = np.nan) -> None:
        super().__init__(message)
        self.infimum = infimum


@dataclass(frozen=True, eq=False)
class Multipliers(Stored):
    """The rate at which the optimal value changes as each constraint's bound rises.

    The signs are those of ``linprog``'s marginals: at least 0 for a lower bound, at most 0 for an
    upper bound, and 0 for a bound that does not bind. For `maximize_ratio` they are the opposite.

    Attributes
    ----------
    budget : float or None
        None if there is no budget.
    lower, upper : array or None
        For each variable's bounds, labelled like ``x``. None if the problem takes no bounds.
    constraints : tuple
        For each constraint, in the order given. A term with one value has a number. `Groups` and a
        table have one for each group or row, by label. A ``LinearConstraint`` has an array, with
        that of the side which binds.
    limits : tuple of float
        For each limit's ``at_most``.
    """

    __module__ = "bpoe"

    budget: float | None = None
    lower: Any = None
    upper: Any = None
    constraints: tuple[Any, ...] = ()
    limits: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(Stored):
    """An optimal decision, with the proof of how good it is. It prints as a short report.

    Attributes
    ----------
    x : array
        The decision, labelled by the columns if the losses are a frame.
    value : float
        The objective, computed from `x`.
    lower_bound : float
        No feasible decision has a smaller objective. For `maximize_ratio` it is `value`.
    upper_bound : float or None
        For `maximize_ratio`: no feasible decision has a larger ratio.
    gap : float
        From `value` to the bound, relative to `value`, or to the problem's own scale where `value`
        is near 0.
    is_global : bool
        Whether `x` is proved to be a global optimum.
    tail : Tail or None
        The tail of the losses of `x`: the objective's first, or else the first limit's.
    mean_loss : float or None
        The mean of the same losses. On a frontier with ``mean_losses`` it is ``mean_losses @ x``.
    limit_tails : tuple of Tail
        The tail of each limit or constraint that has one, at its level or threshold.
    multipliers : Multipliers
        What each constraint costs.
    binding : tuple of (str, float)
        The constraints that cost anything, but for the bounds, each with its multiplier.
    n_iter : int
        The solver's rounds. Each takes about one pass over the scenarios.
    """

    __module__ = "bpoe"

    x: Any
    value: float
    lower_bound: float
    upper_bound: float | None = field(default=None, repr=False)
    gap: float
    is_global: bool
    tail: Tail | None
    mean_loss: float | None = None
    limit_tails: tuple[Tail, ...] = field(default=(), repr=False)
    multipliers: Multipliers = field(default_factory=Multipliers, repr=False)
    binding: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    n_iter: int

    def __str__(self) -> str:
        proof = "proved optimal" if self.is_global else "not proved optimal"
        headline = f"value {self.value:.6g}, {proof} (gap {self.gap:.0e})"
        bounds = self.multipliers.lower, self.multipliers.upper
        return "\n".join([headline, *holdings(self.x, *bounds), *binding(self.binding)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
