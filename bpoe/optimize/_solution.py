"""What an optimiser returns, and how it says that there is nothing to return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._measures.tail import Tail
from bpoe._stored import Stored, StoredError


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
    """The objective comes ever closer to `infimum` as the decision grows, and never reaches it."""

    __module__ = "bpoe"

    def __init__(self, message: str, infimum: float = np.nan) -> None:
        super().__init__(message)
        self.infimum = infimum


@dataclass(frozen=True, eq=False)
class Multipliers(Stored):
    """The rate at which the optimal value changes as each constraint's bound rises.

    The signs are those of ``linprog``'s marginals: at least 0 for a lower bound, at most 0 for an
    upper bound, and 0 for a bound that does not bind.

    Attributes
    ----------
    budget : float or None
        None if there is no budget.
    lower, upper : array or None
        For each variable's bounds, labelled like ``x``. None if the problem takes no bounds.
    constraints : tuple of array
        For each ``LinearConstraint``, one number a row: that of the side which binds.
    limits : tuple of float
        For each limit's ``at_most``.
    """

    __module__ = "bpoe"

    budget: float | None = None
    lower: Any = None
    upper: Any = None
    constraints: tuple[Floats, ...] = ()
    limits: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(Stored):
    """An optimal decision, with the proof of how good it is.

    Attributes
    ----------
    x : array
        The decision, labelled by the columns if the losses are a frame.
    value : float
        The objective, computed from `x`.
    lower_bound : float
        No feasible decision has a smaller objective.
    gap : float
        ``value - lower_bound``, relative to `value`, or to the problem's own scale where `value` is
        near 0.
    is_global : bool
        Whether `x` is proved to be a global optimum.
    tail : Tail or None
        The tail of the losses of `x`. Under limits it is the first limit's, and None without any.
    mean_loss : float or None
        The mean of the same losses. On a frontier with ``mean_losses`` it is ``mean_losses @ x``.
    limit_tails : tuple of Tail
        The tail of each limit's losses, at its level or threshold.
    multipliers : Multipliers
        What each constraint costs.
    n_iter : int
        The solver's rounds. Each takes about one pass over the scenarios.
    """

    __module__ = "bpoe"

    x: Any
    value: float
    lower_bound: float
    gap: float
    is_global: bool
    tail: Tail | None
    mean_loss: float | None = None
    limit_tails: tuple[Tail, ...] = field(default=(), repr=False)
    multipliers: Multipliers = field(default_factory=Multipliers, repr=False)
    n_iter: int
