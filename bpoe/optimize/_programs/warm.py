"""A start from the optimum of a similar problem."""

from collections.abc import Sequence

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.result import Warm
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._programs.risk_program import Start

_REACH = 0.02


def warm_start(x: Floats, region: Region, risks: Sequence[Risk]) -> Start:
    """`risks` are the objective, and then the limits."""
    x = np.clip(x, region.lower, region.upper)
    quantiles = [tail.quantile(x) for risk in risks for tail in risk.tails]
    return Start(x, quantiles, Warm(_REACH))
