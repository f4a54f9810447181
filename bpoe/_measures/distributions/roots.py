"""Where rising functions cross zero, for many brackets at once.

scipy's elementwise solver spends milliseconds on a call, several times what a closed form needs.
"""

from collections.abc import Callable

import numpy as np

from bpoe._core.tolerances import SUM_ROUNDING
from bpoe._core.types import Floats

Rising = Callable[[Floats], Floats]

MOST_STEPS = 200


def crossing(rising: Rising, low: Floats, high: Floats) -> Floats:
    """The root in each bracket, or the end nearer to it, by the Anderson-Bjorck secant method."""
    at_low, at_high = rising(low), rising(high)
    new = np.where(at_low >= 0, low, high)
    old, at_old, at_new = np.where(at_high <= 0, new, low), at_low, at_high
    for step in range(MOST_STEPS):
        width, tolerance = old - new, 4 * SUM_ROUNDING * np.abs(new) + 1e-18 * (high - low)
        is_open = (np.abs(width) > 2 * tolerance) & (at_new != 0)
        if not is_open.any():
            break
        share = 0.5 if step > 8 and step % 2 else at_new / (at_new - at_old)
        least = tolerance / np.abs(width)
        trial = np.where(is_open, new + width * np.fmin(np.fmax(share, least), 1 - least), new)
        at_trial = rising(trial)
        crossed = is_open & ((at_trial < 0) != (at_new < 0))
        damping = 1 - at_trial / at_new
        at_old = np.where(crossed, at_new, at_old * np.where(damping > 0, damping, 0.5))
        old, new, at_new = np.where(crossed, new, old), trial, at_trial
    return new


def first_integer(rising: Rising, low: Floats, high: Floats) -> Floats:
    """The least integer in each bracket at which the function is not negative, or else the last."""
    below = low - 1
    while True:
        middle = np.floor(below / 2 + high / 2)
        is_open = (below < middle) & (middle < high)
        if not is_open.any():
            return high
        reached = rising(middle) >= 0
        below = np.where(is_open & ~reached, middle, below)
        high = np.where(is_open & reached, middle, high)
