"""What a state proves: a plane's true objective, against the bound from feasible multipliers."""

from dataclasses import replace
from math import inf, sqrt
from typing import NamedTuple

from bpoe._core.tolerances import LAST_DIGITS
from bpoe._core.types import Floats
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.dual.large_columns import AnchoredSpace
from bpoe._solver.dual.objectives import Objective, Shifted
from bpoe._solver.dual.state import State, Survey

_NEAR = 1e-3  # the share of the mass that the free multipliers may be asked to make up


class Primal(NamedTuple):
    value: float
    scale: float
    """Takes the state's w, and the next two, to the problem's own plane."""
    b: float
    level: float


class Dual(NamedTuple):
    bound: float
    """A value that the optimum is not below."""
    a: Floats
    """The signed multipliers that prove it."""


def primal(state: State, seen: Survey, objective: Objective) -> Primal:
    """The state's plane or, if that is better, the same normal with no row inside its margin."""
    length, (negative, positive) = sqrt(state.space.square(state.w)), seen.least_margins
    found = Primal(
        *objective.primal(state.level, length, seen.hinge + state.box.total * state.b),
        state.b,
        state.level,
    )
    if min(negative, positive) <= 0 or objective.base:
        return found
    shift = (negative - positive) / 2 if state.has_intercept else 0.0
    level = objective.clear_level(min(negative - shift, positive + shift), length)
    return min(found, Primal(*objective.primal(level, length, 0.0), state.b + shift, level))


def shifted_hinge(state: State, objective: Shifted, constants: Floats) -> float:
    """`Survey.hinge` from w itself, as the base may have drowned the state's scores."""
    box, levels = state.box, objective.unit * constants + (state.level - objective.base)
    slack = levels - box.sign * (state.space.project(state.w) + state.b)
    return float((box.high - box.low) @ slack.clip(0.0))


def dual(state: State, seen: Survey, objective: Objective, constants: Floats, tol: float) -> Dual:
    """From the state's multipliers, made feasible."""
    box, space, w, a, mass = state.box, state.space, state.w, state.box.a, seen.mass
    is_apart = isinstance(space, LinearSpace)  # a kernel's w holds the multipliers themselves
    if is_apart and seen.off_path <= tol and mass:
        low, high = objective.window(state.level, mass, state.balanced_square(seen), tol / 10)
        if not low <= mass <= high and abs(high - mass) < _NEAR * mass:
            mass = (low + high) / 2
    if mass != seen.mass or (state.has_intercept and abs(seen.excess) > LAST_DIGITS * mass):
        a = box.with_mass(mass, state.has_intercept)
        mass, w = float(box.sign @ a), w if is_apart else w + space.combine(a - box.a)
    if isinstance(space, AnchoredSpace):
        a = space.aligned(replace(box, a=a), w, state.has_intercept)
        mass = float(box.sign @ a)
    if state.has_intercept and not is_balanced(a.sum() - box.total, mass):
        return Dual(-inf, a)
    linear = float((box.sign * a) @ constants)
    return Dual(
        objective.bound(mass, space.proved_square(a, w), linear), a / objective.surplus(mass)
    )


def is_balanced(excess: float, mass: float) -> bool:
    """Whether the multipliers meet the intercept's equality, but for rounding."""
    return abs(excess) <= 100 * LAST_DIGITS * mass
