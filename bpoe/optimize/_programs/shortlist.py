"""The variables that a frontier's next point is likely to hold."""

import numpy as np

from bpoe._core.types import Mask
from bpoe.optimize._programs.optimum import Optimum

_LOOKAHEAD = 4  # points
_WORTH_A_COPY = 0.7


def revised(kept: Mask, needed: Mask, before: Optimum, last: Optimum) -> Mask:
    """Leave out the variables whose multipliers will stay positive, if they are many.

    Those `needed` always stay. With the last point's, they must make the next feasible.
    """
    now, change = last.marginals.lower, last.marginals.lower - before.marginals.lower
    wanted = needed | (last.x != 0) | (np.minimum(now, now + _LOOKAHEAD * change) <= 0)
    is_stale = (~kept & ((now + change < 0) | (last.x != 0))).any()
    return wanted if is_stale or wanted.sum() < _WORTH_A_COPY * kept.sum() else kept
