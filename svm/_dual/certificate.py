"""What a state proves: a plane's true objective, against the bound from feasible multipliers."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from bpoe.optimize._solver.matrix import Floats
from svm._dual.form import Form
from svm._dual.space import LinearSpace
from svm._dual.state import State

_CLEAR = 1 - 1e-14  # a level this far below the least margin leaves no hinge after rounding


class Primal(NamedTuple):
    value: float
    scale: float
    """Takes the state's w, and the next two, to the problem's own plane."""
    b: float
    level: float


def primal(state: State, form: Form) -> Primal:
    """The state's plane or, if that is better, the same normal with no row inside its margin."""
    box, length = state.box, sqrt(state.space.square(state.w))
    caps, margins = box.high - box.low, box.sign * (state.scores + state.b)
    hinge = float(caps @ np.maximum(state.level - margins, 0.0))
    found = Primal(*form.primal(state.level, length, hinge), state.b, state.level)
    if margins.min(where=caps > 0, initial=np.inf) <= 0:
        return found
    negative, positive = (margins[side].min() for side in (box.low < 0, box.high > 0))
    shift = (negative - positive) / 2 * state.has_intercept
    level = _CLEAR * min(negative - shift, positive + shift)
    return min(found, Primal(*form.primal(level, length, 0.0), state.b + shift, level))


def bound(state: State, form: Form) -> tuple[float, Floats]:
    """A value that the optimum is not below, and the shares of the multipliers that prove it."""
    space, w, a = state.space, state.w, state.balanced()
    if isinstance(space, LinearSpace):  # a kernel's w holds the multipliers; this one only follows
        w = space.combine(np.arange(len(a)), a)
    mass = float(state.box.sign @ a)
    return form.bound(mass, space.square(w)), state.box.shares(a) / form.surplus(mass)
