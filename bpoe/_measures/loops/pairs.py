"""Sums over all pairs of a negative and a positive score, in one merge of the two."""

import numpy as np

from bpoe._core.compiling import jit
from bpoe._core.cuts import gap
from bpoe._core.sums import add, weight_at
from bpoe._core.types import Floats


@jit
def pairs_within(
    cumulative: Floats, positives: Floats, weights: Floats | None, margin: float
) -> tuple[float, float]:
    """The weight of the pairs whose positive leads by at most `margin`, and their total lag.

    `cumulative` holds the negatives' sums, and `positives` ascend. The margin enters no sum, since
    it may dwarf every difference that it admits.
    """
    mass = lag = lead = (0.0, 0.0)
    row = len(cumulative) - 1
    for i in range(len(positives)):
        score, weight = positives[i], weight_at(weights, i)
        while row >= 0 and score - cumulative[np.uintp(row), 0] > margin:
            row -= 1
        if row < 0:
            break
        at = np.uintp(row)
        lowest, pairs = cumulative[at, 0], weight * cumulative[at, 1]
        mass = add(*mass, pairs)
        lag = add(*lag, weight * cumulative[at, 2] + pairs * gap(lowest, score))
        lead = add(*lead, pairs * gap(score, lowest))
    return mass[0] + mass[1], (lag[0] - lead[0]) + (lag[1] - lead[1])
