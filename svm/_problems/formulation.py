"""The SVMs' convex problems, in the solver's form.

The variables are ``w``, then those of ``t`` (the norm of ``w``), ``b`` and ``rho`` that a problem
has. Every hinge is ``max(level - y * (w @ x + b), 0)``, and the level is affine in t and rho.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bpoe.optimize._solver.matrix import Floats
from bpoe.optimize._solver.problem import Hinge, Problem
from bpoe.optimize._solver.rows import Rows
from bpoe.optimize._solver.solve import Warm, solve
from svm._problems.training import Plane, Training

_NEAR_ZERO = 1e-4  # a margin, in typical spreads, below which its gap is absolute
_HARD_CAP = 2.0  # no multiplier reaches it, as together they sum to 1


class Tangent(NamedTuple):
    """One step of DCA: ``slope @ w`` replaces the norm, and ``null @ w`` is 0."""

    slope: Floats
    null: Floats


@dataclass
class Formulation:
    """A problem under construction. Terms map a variable's name, or "one", to its coefficient."""

    training: Training
    level: dict[str, float]
    cost: dict[str, float] = field(default_factory=dict)
    cost_w: Floats | float = 0.0
    square: dict[str, float] = field(default_factory=dict)
    """The objective adds half of each coefficient times the square of "w" or "t"."""
    radius: float | None = None
    """Fixes t."""
    tangent: Tangent | None = None
    least_spread: float = 0.0
    """Columns that vary less than this are held back by the norm, not by the data."""
    rows: Rows | None = None
    factor: float | None = None
    """Multiplies the weighted hinge sum; by default it makes a mean."""
    has_intercept: bool = True
    floor: float = -np.inf
    scale: float = 1e-300

    def solve(self, start: Plane | None = None, ceiling: float = np.inf) -> Plane:
        """Solve, from a plane of this problem's own scale if one near the optimum is known."""
        training, names = self.training, self._names()
        if plane := training.solve_dual(self, start, ceiling):
            return plane
        w = np.zeros(training.width) if start is None else start.w
        known = {"t": self.radius or self.size(w), "b": 0.0, "rho": 0.0}
        if start is not None:
            known.update(b=start.b, rho=start.level)
        result = solve(
            self._problem(names),
            np.append(w, [known[name] for name in names]),
            warm=(start.warm or Warm()) if start else None,
            tol=training.tol,
            max_iter=training.max_iter,
            ceiling=ceiling,
        )
        extra = dict(zip(names, result.v[training.width :], strict=True), one=1.0)
        return Plane(
            np.where(training.rows.spread > 0, result.v[: training.width], 0.0),
            float(extra.get("b", 0.0)),
            float(sum(extra[name] * coefficient for name, coefficient in self.level.items())),
            result.value,
            result.gap,
            result.shares[0].dense(),
            result.n_iter,
            warm=None if self.tangent else Warm(previous=replace(result, shares=())),
        )

    def size(self, w: Floats) -> float:
        """The norm of `w`, or the tangent that stands for it."""
        return float(self.tangent.slope @ w) if self.tangent else self.training.length(w)

    def _names(self) -> list[str]:
        has_t = self.radius or any("t" in terms for terms in (self.level, self.cost, self.square))
        has_b = self.has_intercept and self.training.fit_intercept
        return ["t"] * bool(has_t) + ["b"] * has_b + ["rho"] * ("rho" in self.level)

    def _problem(self, names: list[str]) -> Problem:
        training, width = self.training, self.training.width

        def row(terms: dict[str, float], w: Floats | float = 0.0) -> Floats:
            return np.append(
                np.zeros(width) + w, [terms.get(name, 0.0) for name in [*names, "one"]]
            )

        equalities, is_radius = [], row({"t": bool(self.radius)})[:-1] > 0
        if self.tangent:
            equalities += [row({"t": -1.0}, self.tangent.slope)]
            equalities += [row({}, direction) for direction in self.tangent.null]
        mix = np.array([row({"b": -1.0}), row({}), row(self.level)])[:, width:]
        spreads = np.where(training.rows.size > 0, training.rows.size, training.typical_spread)
        t_unit = self.radius or 1 / max(training.typical_spread, self.least_spread)
        units = row({"t": t_unit, "b": 1.0, "rho": 1.0}, 1 / np.maximum(spreads, self.least_spread))
        return Problem(
            [Hinge(self.rows or training.rows, mix, self.factor or 1 / training.total, gain=-1.0)],
            row(self.cost, self.cost_w)[None],
            units[:-1],
            quadratic=row(self.square, self.square.get("w", 0.0))[:-1] if self.square else None,
            lower=np.where(is_radius, self.radius or 0.0, -np.inf),
            upper=np.where(is_radius, self.radius or 0.0, np.inf),
            equalities=np.array(equalities) if equalities else None,
            norm=training.norm if "t" in names and not self.tangent else None,
            floor=self.floor,
            scale=self.scale,
        )


def least_bpoe(
    training: Training, C: float, start: Plane | None = None, tangent: Tangent | None = None
) -> Plane | None:
    """Problem (19), with the objective divided by N; None if nothing beat ``w = 0``.

    From a start that does beat it, there is always a plane.
    """
    level = {"one": 1.0, "t": C} if C else {"one": 1.0}
    formulation = Formulation(training, level, tangent=tangent, least_spread=max(C, 0.0), floor=0.0)
    return _below_constant(formulation, start)


def least_penalised(
    training: Training, penalty: float, power: int, start: Plane | None = None
) -> Plane | None:
    """Minimise ``penalty * norm(w)**power / power`` plus the mean hinge, for a power of 1 or 2.

    None if nothing beat ``w = 0``. From a start that does beat it, there is always a plane.
    """
    formulation = Formulation(training, {"one": 1.0}, least_spread=penalty ** (1 / power))
    if power == 1:
        formulation.cost = {"t": penalty}
    else:
        formulation.square = {"w" if training.norm == 2 else "t": penalty}
    return _below_constant(formulation, start)


def _below_constant(formulation: Formulation, start: Plane | None) -> Plane | None:
    nu_max = formulation.training.nu_max
    ceiling = np.inf if start and start.value < nu_max else nu_max * (1 - 1e-7)
    plane = formulation.solve(start, ceiling)
    return plane if plane.value < ceiling else None


def least_superquantile(
    training: Training, nu: float, start: Plane | None = None, tangent: Tangent | None = None
) -> Plane | None:
    """Problem (3) over the ball ``norm(w) <= 1``, with the objective divided by nu.

    With no start, None if nothing beat ``w = 0``. At nu = 0 this is minus the widest margin, and
    the shares are those of multipliers that sum to N.
    """
    rows, radius = training.rows, 1 / training.typical_spread
    formulation = Formulation(
        training, {"rho": 1.0}, {"rho": -1.0}, radius=radius, tangent=tangent, scale=_NEAR_ZERO
    )
    formulation.least_spread = 0.0 if tangent else training.typical_spread
    counted = rows.weight > 0
    is_hard = nu * training.total <= rows.weight.min(initial=np.inf, where=counted) / _HARD_CAP
    if is_hard:
        formulation.rows, formulation.factor = rows.reweighted(counted * 1.0), _HARD_CAP
    else:
        formulation.factor = 1 / (nu * training.total)
    ceiling = -_NEAR_ZERO * 1e-3 if start is None and tangent is None else np.inf
    plane = formulation.solve(start and start.scaled(radius / formulation.size(start.w)), ceiling)
    if plane.value >= ceiling:
        return None
    if is_hard:
        multipliers = _HARD_CAP * (nu or 1.0) * training.total * plane.shares
        shares = np.divide(multipliers, rows.weight, out=np.zeros(len(counted)), where=counted)
        plane = replace(plane, shares=shares)
    return replace(plane.scaled(1 / radius), value=plane.value / radius)


def least_superquantile_at_limit(training: Training, tangent: Tangent | None = None) -> Plane:
    """`least_superquantile` at nu_max, for classes of unequal weight and with an intercept.

    Every minority row is then in the tail, so that class enters only through its mean.
    """
    rows, radius, majority = training.rows, 1 / training.typical_spread, training.majority
    minority = int(majority < 0)
    formulation = Formulation(
        training,
        {"rho": 1.0},
        {"rho": -0.5},
        majority * rows.sums[minority] / (2 * rows.totals[minority]),
        radius=radius,
        tangent=tangent,
        least_spread=0.0 if tangent else training.typical_spread,
        rows=rows.reweighted(rows.weight * (rows.sign == majority)),
        factor=1 / (2 * rows.totals[minority]),
        has_intercept=False,
        scale=_NEAR_ZERO,
    )
    plane = formulation.solve()
    shares = np.where(rows.sign == majority, plane.shares, 1.0)
    return replace(plane.scaled(1 / radius), value=plane.value / radius, shares=shares)
