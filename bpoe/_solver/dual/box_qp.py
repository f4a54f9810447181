"""A problem as the dual sees it: a box-constrained quadratic program.

    minimise  a'Ka / 2 - p'a   subject to   0 <= sign * a <= caps,   and perhaps  sum(a) = total

K holds the rows' inner products. Row i of the primal has the hinge
``max(constant[i] + level - sign[i] * (x[i] @ w + b), 0)``, so ``p = sign * (constant + level)``.
An intercept b brings the equality, whose total is b's cost. A level that is not fixed brings a
condition on the mass, ``sum(sign * a)``, which `objectives` states.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.dual.objectives import Ball, Cone, Objective, Ridge, Shifted
from bpoe._solver.problem import Problem
from bpoe._solver.result import NormalizedDuals, Result


class Solution(NamedTuple):
    w: Floats
    b: float
    level: float
    value: float
    bound: float
    gap: float
    shares: Floats
    """Each row's multiplier over its cap."""
    n_iter: int

    def scaled(self, factor: float) -> Self:
        return self._replace(w=factor * self.w, b=factor * self.b, level=factor * self.level)


class _Role(NamedTuple):
    """An extra variable, which times `gain` is the intercept or the level."""

    place: int
    gain: float


@dataclass(frozen=True)
class BoxQP:
    """The vectors run through the rows once for each hinge."""

    problem: Problem
    rows: Rows
    objective: Objective
    sign: Floats
    caps: Floats
    constants: Floats
    total: float | None
    roles: dict[str, _Role]

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """None for any other problem: a linear program, or one that constrains w or prices it."""
        if not _is_unconstrained(problem):
            return None
        sign, caps, terms = _stacked(problem)
        if (roles := _roles(problem, sign, terms)) is None:
            return None
        first = problem.hinges[0]
        factor = first.factor * abs(first.gain)
        costs = {
            name: float(problem.linear[0, problem.width + place]) / gain
            for name, (place, gain) in roles.items()
        }
        if not (objective := _objective(problem, factor, terms, costs)):
            return None
        total = costs["intercept"] / factor if "intercept" in costs else None
        return cls(problem, first.rows, objective, sign, caps, terms[-1], total, roles)

    @property
    def has_intercept(self) -> bool:
        return self.total is not None

    @property
    def is_plain(self) -> bool:
        """Whether there is one hinge, and p is the level times the signs."""
        return len(self.problem.hinges) == 1 and not isinstance(self.objective, Shifted)

    def result(self, found: Solution, method: str) -> Result:
        problem, none = self.problem, np.empty(0)
        extra = np.zeros(len(problem.units) - problem.width)
        if problem.norm is not None:
            extra[0] = _radius(problem) or self.rows.norm(found.w, problem.norm)
        for name, (place, gain) in self.roles.items():
            extra[place] = (found.b if name == "intercept" else found.level) / gain
        shares = [
            NormalizedDuals(np.zeros(len(part), bool), np.arange(len(part)), part)
            for part in found.shares.reshape(len(problem.hinges), -1)
        ]
        return Result(
            v=np.append(found.w, extra),
            value=found.value,
            bound=found.bound,
            gap=found.gap,
            shares=shares,
            group_multipliers=np.ones(1),
            inequality_multipliers=none,
            equality_multipliers=none,
            slopes=np.zeros(len(problem.units)),
            n_iter=found.n_iter,
            point=None,
            scale=problem.scale,
            lagrangian=None,
            group_terms=np.array([abs(found.value)]),
            is_boxed=False,
            method=method,
        )


def _is_unconstrained(problem: Problem) -> bool:
    """Whether the hinges share their rows, w has no cost, and only its norm may have a bound."""
    rows, width = problem.hinges[0].rows, problem.width
    is_bounded = np.isfinite(problem.bounds[0]) | np.isfinite(problem.bounds[1])
    if problem.norm is not None:
        is_bounded[width] = problem.bounds[0][width] > 0 and not _radius(problem)
    return (
        len(problem.linear) == 1
        and not problem.forms
        and all(part is None for part in (problem.inequalities, problem.equalities, problem.box))
        and not (is_bounded.any() or problem.linear[0, :width].any() or problem.linear[0, -1])
        and all(each.gain and each.rows.centre is rows.centre for each in problem.hinges)
    )


def _radius(problem: Problem) -> float:
    """The bound on the norm, or 0 if there is none."""
    upper = np.inf if problem.norm is None else float(problem.bounds[1][problem.width])
    return upper if upper < np.inf else 0.0


def _stacked(problem: Problem) -> list[Floats]:
    """Each row's sign, its cap, and its coefficients of the extra variables and of 1."""
    first, parts = problem.hinges[0], []
    for hinge in problem.hinges:
        rows, size = hinge.rows, abs(hinge.gain)
        terms = (hinge.mix.T / size) @ np.array([rows.sign, rows.offset, np.ones(len(rows.sign))])
        share = hinge.factor * size / (first.factor * abs(first.gain))
        parts.append((-hinge.gain / size * rows.sign, share * rows.weight, terms))
    return [np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)]


def _roles(problem: Problem, sign: Floats, terms: Floats) -> dict[str, _Role] | None:
    """None if some extra variable, the norm apart, is neither an intercept nor a level."""
    patterns = [("intercept", -sign), ("level", np.ones(len(sign)))]
    if _radius(problem):  # where the signs are all alike, a variable fits both
        patterns.reverse()
    roles: dict[str, _Role] = {}
    for place in range(problem.norm is not None, len(terms) - 1):
        for name, pattern in patterns:
            gain = float(terms[place, 0] / pattern[0])
            if name not in roles and gain and (terms[place] == gain * pattern).all():
                roles[name] = _Role(place, gain)
                break
        else:
            return None
    return roles


def _objective(
    problem: Problem, factor: float, terms: Floats, costs: dict[str, float]
) -> Objective | None:
    """The norm of w must enter in just one way: squared, as it is, or by a bound."""
    width, constants, radius = problem.width, terms[-1], _radius(problem)
    penalty = _penalty(problem)
    cost, C = (0.0, 0.0) if problem.norm is None else (problem.linear[0, width], terms[0, 0])
    is_even = problem.norm is None or (terms[0] == C).all()
    if not (is_even and sorted((penalty, max(cost, C), radius))[1] == 0 <= min(cost, C, penalty)):
        return None
    has_cost, level_cost = bool(costs.get("intercept")), costs.get("level")
    if radius:
        is_tail = level_cost == -1 and not (has_cost or constants.any())
        return Ball(factor, radius) if is_tail else None
    if level_cost is not None:
        is_held = penalty and level_cost < 0 and not has_cost
        return Shifted(factor, penalty, -level_cost / factor) if is_held else None
    if has_cost or (constants != 1).any():
        return Shifted(factor, penalty, None) if penalty else None
    if penalty:
        return Ridge(factor, penalty)
    return Cone(factor, float(cost) / factor, float(C)) if cost or C else None


def _penalty(problem: Problem) -> float:
    """The coefficient of ``norm(w)**2 / 2``; negative if the quadratic term is any other."""
    quadratic, width = problem.quadratic, problem.width
    if quadratic is None:
        return 0.0
    squared = slice(width) if problem.norm is None else slice(width, width + 1)
    penalty, count = quadratic[squared][0], len(quadratic[squared])
    is_even = (quadratic[squared] == penalty).all() and np.count_nonzero(quadratic) <= count
    return float(penalty) if is_even and (penalty or not quadratic.any()) else -1.0
