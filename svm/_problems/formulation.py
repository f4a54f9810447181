"""The SVMs' convex problems, in the solver's form.

The variables are ``w``, then those of ``t`` (the norm of ``w``), ``b`` and ``rho`` that a problem
has. Every hinge is ``max(level - y * (w @ x + b), 0)``, and the level is affine in t and rho.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import Hinge, Problem, relative_gap
from bpoe._solver.result import Warm
from bpoe._solver.routing import solve
from svm._problems.training import Plane, Training
from svm._problems.verdicts import undecided

FAINT = 1e-7
"""A plane that gains less than this share of the objective does not beat ``w = 0``."""

_NEAR_ZERO = 1e-4  # a margin, in typical spreads, below which its gap is absolute
_SHARE_OF_SCORES = 1e-3  # and the most that it is relative to, in the usual size of a score
_CANCELLED = 1e-16
_RADII = 3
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
        w = np.zeros(training.width) if start is None else start.w
        known = {"t": self.radius or self.size(w), "b": 0.0, "rho": 0.0}
        if start is not None:
            known.update(b=start.b, rho=start.level)
        result = solve(
            self._problem(names),
            np.append(w, [known[name] for name in names]),
            method=training.method,
            warm=(start.warm or Warm()) if start else None,
            tol=training.tol,
            max_iter=training.max_iter,
            cutoff=ceiling,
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
            bound=result.bound,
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
        t_unit = self.radius or 1 / max(float(np.median(spreads)), self.least_spread)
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
    training: Training,
    C: float,
    start: Plane | None = None,
    tangent: Tangent | None = None,
    *,
    decides: bool = False,
) -> Plane | None:
    """Problem (19), with the objective divided by N; None if nothing beat ``w = 0``.

    From a start that does beat it, there is always a plane. None is a proof only if it `decides`.
    """
    level = {"one": 1.0, "t": C} if C else {"one": 1.0}
    formulation = Formulation(training, level, tangent=tangent, least_spread=max(C, 0.0), floor=0.0)
    return _below_constant(formulation, start, decides)


def penalised(training: Training, penalty: float, power: int) -> Formulation:
    """``penalty * norm(w)**power / power`` plus the mean hinge, for a power of 1 or 2."""
    formulation = Formulation(training, {"one": 1.0}, least_spread=penalty ** (1 / power))
    if power == 1:
        formulation.cost = {"t": penalty}
    else:
        formulation.square = {"w" if training.norm == 2 else "t": penalty}
    return formulation


def least_penalised(
    training: Training,
    penalty: float,
    power: int,
    start: Plane | None = None,
    *,
    decides: bool = False,
) -> Plane | None:
    """The optimum of `penalised`, or None as in `least_bpoe`."""
    return _below_constant(penalised(training, penalty, power), start, decides)


def _below_constant(formulation: Formulation, start: Plane | None, decides: bool) -> Plane | None:
    training = formulation.training
    ceiling = np.inf if start and start.value < training.nu_max else training.nu_max * (1 - FAINT)
    plane = formulation.solve(start, np.inf if decides else ceiling)
    if plane.value < ceiling:
        return plane
    if decides and not (plane.gap <= training.tol or plane.bound >= ceiling):
        raise undecided(training, "any hyperplane beats w = 0")
    return None


def least_superquantile(
    training: Training, nu: float, start: Plane | None = None, tangent: Tangent | None = None
) -> Plane | None:
    """`tail_plane`, or None if nothing beat ``w = 0``, which takes a search with no start."""
    plane = tail_plane(training, nu, start, tangent)
    return plane if start or tangent or plane.value < 0 else None


def tail_plane(
    training: Training, nu: float, start: Plane | None = None, tangent: Tangent | None = None
) -> Plane:
    """Problem (3) over the ball ``norm(w) <= 1``, with the objective divided by nu.

    With no start, the search may give up and return ``w = 0``. At nu = 0 this is minus the widest
    margin, and the shares are those of multipliers that sum to N.
    """
    rows = training.rows
    formulation = Formulation(training, {"rho": 1.0}, {"rho": -1.0}, tangent=tangent)
    counted = rows.weight > 0
    is_hard = nu * training.total <= rows.weight.min(initial=np.inf, where=counted) / _HARD_CAP
    if is_hard:
        formulation.rows, formulation.factor = rows.reweighted(counted * 1.0), _HARD_CAP
    else:
        formulation.factor = 1 / (nu * training.total)
    plane = _on_unit_ball(formulation, start, np.inf if start or tangent else -training.faint)
    if is_hard:
        multipliers = _HARD_CAP * (nu or 1.0) * training.total * plane.shares
        shares = np.divide(multipliers, rows.weight, out=np.zeros(len(counted)), where=counted)
        plane = replace(plane, shares=shares)
    return plane


def least_superquantile_at_limit(
    training: Training, start: Plane | None = None, tangent: Tangent | None = None
) -> Plane:
    """`tail_plane` at nu_max, for classes of unequal weight and with an intercept.

    Every minority row is then in the tail, so that class enters only through its mean.
    """
    rows, majority = training.rows, training.majority
    minority = int(majority < 0)
    formulation = Formulation(
        training,
        {"rho": 1.0},
        {"rho": -0.5},
        majority * rows.sums[minority] / (2 * rows.totals[minority]),
        tangent=tangent,
        rows=rows.reweighted(rows.weight * (rows.sign == majority)),
        factor=1 / (2 * rows.totals[minority]),
        has_intercept=False,
    )
    plane = _on_unit_ball(formulation, start and replace(start, warm=None), np.inf)
    return replace(plane, shares=np.where(rows.sign == majority, plane.shares, 1.0))


def _on_unit_ball(formulation: Formulation, start: Plane | None, ceiling: float) -> Plane:
    """Solve on a ball whose scores are of order one, and scale the result to the unit ball.

    The radius depends on which columns the optimum uses, so an unproved solve may correct it.
    """
    training, best = formulation.training, None
    radius = 1 / training.typical_spread
    if start and not formulation.tangent:
        radius = _suited(radius, formulation.size(start.w) / training.usual_score(start))
    for _ in range(_RADII):
        least_spread = 0.0 if formulation.tangent else 1 / radius
        problem = replace(formulation, radius=radius, least_spread=least_spread, scale=_NEAR_ZERO)
        plane = problem.solve(start and start.scaled(radius / problem.size(start.w)), ceiling)
        if plane.value >= ceiling:
            if training.is_kernel and plane.gap:  # no later problem could decide it
                raise undecided(training, "any hyperplane in the kernel's space has a margin")
            plane = replace(plane.scaled(0.0), value=0.0)
        noise = _CANCELLED * abs(plane.level)  # the value is the hinges' sum less the level
        is_plain = plane.gap <= training.tol and abs(plane.value) >= max(_NEAR_ZERO, 1e10 * noise)
        score = 0.0 if is_plain or formulation.tangent else training.usual_score(plane)
        if score and plane.value < 0:
            gap = relative_gap(
                plane.value, min(plane.bound, plane.value - noise), _SHARE_OF_SCORES * score
            )
            plane = replace(plane, gap=max(gap, plane.gap))
        plane = replace(
            plane.scaled(1 / radius), value=plane.value / radius, bound=plane.bound / radius
        )
        best = min(plane, best or plane, key=lambda each: (each.gap > training.tol, each.value))
        if best.gap <= training.tol or not (score and plane.value < 0):
            break
        if (suited := _suited(radius, radius * problem.size(plane.w) / score)) == radius:
            break
        radius, start, ceiling = suited, replace(plane, warm=None), np.inf
    assert best
    return best


def _suited(radius: float, ideal: float) -> float:
    """The radius, unless it is far from the ideal."""
    return radius if 0.1 < radius / ideal < 100 else ideal
