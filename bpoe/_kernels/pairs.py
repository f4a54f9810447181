"""Sums over all pairs of a negative and a positive score, in one merge of the two."""

import numpy as np

from bpoe._jit import jit
from bpoe._kernels.sums import Floats, add, weight_at


@jit
def pairs_within(
    ladder: Floats, positives: Floats, weights: Floats | None, margin: float
) -> tuple[float, float]:
    """The weight of the pairs whose positive leads by at most `margin`, and their total shortfall.

    `ladder` holds the negatives' rungs, and `positives` ascend.
    """
    mass = mass_error = shortfall = shortfall_error = 0.0
    row = len(ladder) - 1
    for i in range(len(positives)):
        score, weight = positives[i], weight_at(weights, i)
        while row >= 0 and score - ladder[np.uintp(row), 0] > margin:
            row -= 1
        if row < 0:
            break
        rung = np.uintp(row)
        lacking = ladder[rung, 2] + ladder[rung, 1] * (margin - (score - ladder[rung, 0]))
        mass, mass_error = add(mass, mass_error, weight * ladder[rung, 1])
        shortfall, shortfall_error = add(shortfall, shortfall_error, weight * lacking)
    return mass + mass_error, shortfall + shortfall_error
