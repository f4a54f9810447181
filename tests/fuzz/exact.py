"""Arithmetic with no rounding error, or with one rounding at the end."""

from fractions import Fraction
from math import fsum

import numpy as np

ROUNDING = 1e-12
"""A claim may be that of data which differs from the given by this share of each entry."""


def fractions(values):
    """An array of objects that equal the floats exactly."""
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, float))


def _halves(values):
    """Two floats of 26 bits that sum to each value, so that their products are exact."""
    spread = (2.0**27 + 1) * values
    high = spread - (spread - values)
    return high, values - high


def affine(matrix, vector, offset=0.0):
    """``matrix @ vector + offset``, with each row correctly rounded."""
    matrix, vector = np.atleast_2d(np.asarray(matrix, float)), np.asarray(vector, float)
    used = vector != 0
    parts = [left * right for left in _halves(matrix[:, used]) for right in _halves(vector[used])]
    terms = np.column_stack([*parts, np.broadcast_to(offset, len(matrix))])
    return np.array([fsum(row) for row in terms.tolist()])


def dot(first, second):
    """The correctly rounded inner product."""
    return float(affine(first, second)[0])


def allowance(matrix, vector, offset=0.0):
    """The most that `affine` changes when every entry changes by `ROUNDING` of itself."""
    return ROUNDING * (np.abs(matrix) @ np.abs(vector) + np.abs(offset))


def superquantile(losses, weights, tail):
    """The mean of the largest losses that hold the share `tail` of the weight; at 0, their maximum.

    The sums are exact, and the result is rounded once.
    """
    order = [i for i in np.argsort(-losses).tolist() if weights[i]]
    if not tail:
        return float(losses[order[0]])
    whole = room = Fraction(tail) * sum(map(Fraction, weights.tolist()))
    total = Fraction(0)
    for i in order:
        taken = min(Fraction(weights[i]), room)
        total, room = total + taken * Fraction(losses[i]), room - taken
        if not room:
            break
    return float(total / whole)
