"""One tail, seen from its level and from its threshold."""

from dataclasses import dataclass
from typing import Any

from bpoe._stored import Stored


@dataclass(frozen=True)
class Tail(Stored):
    """The worst outcomes of a sample, described from both sides.

    Each field is a float for one sample and one level or threshold, and otherwise has the shape
    and labels that the measures return.

    Attributes
    ----------
    probability : float or array
        The weight of the tail: ``1 - alpha``, or the upper bPOE of the threshold.
    superquantile : float or array
        The mean loss in the tail.
    quantile, upper_quantile : float or array
        The lower and upper quantiles at level ``1 - probability``, where the tail starts. Every
        value between them minimises the formulas of the superquantile and of bPOE.
    """

    __module__ = "bpoe"

    probability: Any
    superquantile: Any
    quantile: Any
    upper_quantile: Any
