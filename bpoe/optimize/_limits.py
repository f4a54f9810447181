"""Limits on risk, for `minimize_cost`: shorthands for a term compared with a bound."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from bpoe._inputs.options import read_number, read_probability
from bpoe._stored import Stored
from bpoe.optimize._docs import documented
from bpoe.optimize._terms.algebra import Constraint
from bpoe.optimize._terms.tails import Bpoe, Superquantile


@documented
@dataclass(frozen=True, eq=False)
class SuperquantileLimit(Stored):
    """The constraint ``superquantile(losses @ x + offset, alpha) <= at_most``.

    Parameters
    ----------
    %(losses)s
    alpha : float
        A level in [0, 1]; 0.95 means the worst 5%%. At 1 every scenario must meet the limit.
    at_most : float
        The largest superquantile allowed, in the units of the losses.
    %(offset)s
    %(sample_weight)s
    """

    __module__ = "bpoe"

    losses: Any = field(repr=False)
    alpha: float
    at_most: float
    _: KW_ONLY
    offset: Any = field(default=None, repr=False)
    sample_weight: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", read_probability("alpha", self.alpha))
        object.__setattr__(self, "at_most", read_number("at_most", self.at_most))

    def _constraint(self) -> Constraint:
        data = {"offset": self.offset, "sample_weight": self.sample_weight}
        return Superquantile(self.losses, self.alpha, **data) <= self.at_most


@documented
@dataclass(frozen=True, eq=False)
class BpoeLimit(Stored):
    """The constraint ``bpoe(losses @ x + offset, threshold, kind="lower") <= at_most``.

    It allows the same x as a superquantile of at most `threshold` at level ``1 - at_most``, except
    that ``at_most=1`` is no constraint.

    Parameters
    ----------
    %(losses)s
    threshold : float
        The loss that counts as failure.
    at_most : float
        The largest buffered probability allowed, in [0, 1]. At 0 no scenario may exceed the
        threshold.
    %(offset)s
    %(sample_weight)s
    """

    __module__ = "bpoe"

    losses: Any = field(repr=False)
    threshold: float
    at_most: float
    _: KW_ONLY
    offset: Any = field(default=None, repr=False)
    sample_weight: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", read_number("threshold", self.threshold))
        object.__setattr__(self, "at_most", read_probability("at_most", self.at_most))

    def _constraint(self) -> Constraint:
        data = {"offset": self.offset, "sample_weight": self.sample_weight}
        return Bpoe(self.losses, self.threshold, **data) <= self.at_most
