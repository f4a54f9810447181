"""A kernel's sums in twice the precision (Ogita, Rump and Oishi, 2005).

Where the margin is tiny, or the weights are huge, the scores are what little is left when the terms
of ``K @ a`` cancel.
"""

import numpy as np

from bpoe._core.compiling import jit
from bpoe._core.intrinsics import fma
from bpoe._core.types import Floats
from bpoe._measures.loops.wide import two_sum


@jit
def compensated(gram: Floats, coefficients: Floats) -> Floats:
    """``coefficients @ gram``, rounded about once."""
    total, error = np.zeros(len(gram)), np.zeros(len(gram))
    for i in range(len(gram)):
        row, factor = gram[i], coefficients[i]
        for k in range(len(row) if factor else 0):
            product = factor * row[k]
            total[k], lost = two_sum(total[k], product)
            error[k] += lost + fma(factor, row[k], -product)
    return total + error
