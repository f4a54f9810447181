"""Where each measure cuts a sample, and its value there.

Walk down from the largest loss. Each distinct value is a `Breakpoint` of the cumulative sums, and
`reached` turns from false to true exactly once on the way. The first breakpoint reached is the cut
(the last, if none is), and `answer` reads the measure from it and from the one above. Sums hold
only non-negative differences, so they keep their digits however far from zero the sample lies.
The measures' `wide` mends means near zero.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.compiling import jitable
from bpoe._core.tolerances import SUM_ROUNDING

# Measures at a level.
LOWER_QUANTILE, UPPER_QUANTILE, SUPERQUANTILE = range(3)
# Measures at a threshold. The last three describe the tail whose probability is bPOE.
POE, UPPER_BPOE, LOWER_BPOE, LOWER_MINIMISER, UPPER_MINIMISER, TAIL_MEAN = range(3, 9)
PROBABILITIES = POE, UPPER_BPOE, LOWER_BPOE  # the others are in the units of the losses
# Checks cut where SUPERQUANTILE, UPPER_BPOE and LOWER_MINIMISER do, and answer with `_fault`.
LEVEL_CHECK, UPPER_CHECK, LOWER_CHECK = -1, 9, 10

# What a search noticed, as bits of its status.
SAW_NAN, SAW_VALUE, SAW_INFINITE_SUM, SAW_CANCELLATION, SAW_UNDERFLOW = 1, 2, 4, 8, 16

HUGE = 2.0**860  # no sum of smaller losses overflows
TINY = 2.0**-900  # no larger sum has lost digits to underflow


class Goal(NamedTuple):
    """A measure, its level or threshold, and the total weight of the sample."""

    measure: int
    target: float
    total: float


class Breakpoint(NamedTuple):
    """A value, the weight at or above it, and the weighted sum of what exceeds it."""

    value: float
    mass: float
    excess: float


TOP = Breakpoint(np.inf, 0.0, 0.0)


@jitable
def gap(high: float, low: float) -> float:
    """The positive part of a difference, which is 0 between equal infinities."""
    return high - low if high > low else 0.0


@jitable
def step_down(above: Breakpoint, value: float, mass: float, excess: float) -> Breakpoint:
    """The breakpoint at `value`, given the mass and excess of the points from there to `above`."""
    carried = above.mass * gap(above.value, value) if above.mass > 0 else 0.0
    return Breakpoint(value, above.mass + mass, above.excess + (carried + excess))


@jitable
def _slack(goal: Goal, mass: float) -> float:
    """How far a tail's weight may lie from `mass` and still count as equal to it."""
    if goal.measure <= SUPERQUANTILE:
        return SUM_ROUNDING * (2.0 - goal.target) * goal.total
    return min(SUM_ROUNDING * goal.total, 1e-13 * mass)  # a tiny bPOE keeps its relative accuracy


@jitable
def tail_mass(goal: Goal, at: Breakpoint) -> float:
    """The weight of the goal's tail if `at` is its cut; anywhere else, an upper bound."""
    if goal.measure <= SUPERQUANTILE:
        return (1.0 - goal.target) * goal.total
    if at.excess == 0 and at.value == goal.target < np.inf:
        return at.mass
    if at.excess == np.inf or at.value >= goal.target:
        return np.inf
    return at.excess / (goal.target - at.value)


@jitable
def reached(goal: Goal, at: Breakpoint) -> bool:
    """Whether the cut lies at or above this breakpoint."""
    if at.mass == 0:
        return False
    if at.value == -np.inf:
        return True
    if goal.measure == POE:
        return at.value <= goal.target
    spare, slack = at.mass - tail_mass(goal, at), _slack(goal, at.mass)
    if goal.measure <= SUPERQUANTILE and (goal.target == 0 or goal.target == 1):
        return goal.target == 1  # the extremes, however little they weigh
    is_lower_minimiser = goal.measure == LOWER_MINIMISER or goal.measure == LOWER_CHECK
    if goal.measure == LOWER_QUANTILE or is_lower_minimiser:
        return spare > slack
    return spare >= -slack


@jitable
def snapped_mass(goal: Goal, cut: Breakpoint) -> float:
    """The weight of the tail, made exactly that of whole points when it is so to rounding."""
    mass = tail_mass(goal, cut)
    return cut.mass if mass >= cut.mass - _slack(goal, cut.mass) else mass


@jitable
def _is_finite(at: Breakpoint) -> bool:
    return at.excess < np.inf and (at.value < np.inf or at.mass == 0)


@jitable
def _tail_mean(goal: Goal, above: Breakpoint, cut: Breakpoint) -> float:
    if cut.value == -np.inf:
        return -np.inf if _is_finite(above) else np.nan
    return cut.value + cut.excess / snapped_mass(goal, cut) if cut.excess > 0 else cut.value


@jitable
def _threshold_tail(goal: Goal, above: Breakpoint, cut: Breakpoint) -> tuple[float, float, float]:
    """The probability, mean and least loss of the tail at a threshold."""
    if cut.value == -np.inf < goal.target and above.mass > 0 and _is_finite(above):
        return above.mass / goal.total, goal.target, above.value  # -inf enters with no weight
    if not tail_mass(goal, cut) <= cut.mass + _slack(goal, cut.mass):
        return 1.0, _tail_mean(goal, above, cut), cut.value
    mean = goal.target if cut.excess > 0 else cut.value
    return _share(snapped_mass(goal, cut), goal.total), mean, cut.value


@jitable
def _share(mass: float, total: float) -> float:
    """A probability. Sums of the same weights in two orders may differ by rounding."""
    return 1.0 if mass >= total * (1.0 - SUM_ROUNDING) else mass / total


@jitable
def answer(goal: Goal, above: Breakpoint, cut: Breakpoint) -> float:
    """The goal's measure, from its cut and the last breakpoint that was not reached."""
    measure = goal.measure
    if measure == SUPERQUANTILE:
        return _tail_mean(goal, above, cut)
    if measure == LEVEL_CHECK or measure >= UPPER_CHECK:
        return float(_fault(above, cut))
    if measure == POE:
        return _share(above.mass, goal.total)
    if measure < SUPERQUANTILE or measure == LOWER_MINIMISER:
        return cut.value
    probability, mean, least = _threshold_tail(goal, above, cut)
    if measure == TAIL_MEAN:
        return mean
    if measure == UPPER_MINIMISER:
        return least
    at_maximum = goal.target == np.inf or (cut.excess == 0 and cut.value == goal.target)
    return 0.0 if measure == LOWER_BPOE and at_maximum else probability


@jitable
def _fault(above: Breakpoint, cut: Breakpoint) -> int:
    """Whether the sums at a cut may have overflowed or underflowed, as a bit of the status."""
    negative = cut.mass * gap(0.0, cut.value)  # which `wide` may sum
    at = above if cut.value == -np.inf else cut
    if (above.excess if cut.value == -np.inf else cut.excess + negative) == np.inf:
        return SAW_INFINITE_SUM
    is_tiny = above.mass > 0 and at.excess + above.mass * abs(at.value) < TINY
    return SAW_UNDERFLOW if is_tiny else 0


@jitable
def status_of(goal: Goal, above: Breakpoint, cut: Breakpoint) -> int:
    """The status of an answer, which has a `_fault` only if it rests on a sum of losses."""
    uses_excess = goal.measure == SUPERQUANTILE or goal.measure > POE
    return SAW_VALUE | _fault(above, cut) if uses_excess else SAW_VALUE
