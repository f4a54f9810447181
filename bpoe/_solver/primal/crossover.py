"""Crossover (Megiddo, 1991): from an estimate to a linear program's vertex, by `linprog`.

The simplex method runs in the box ``abs(v - estimate) <= radius``. Rows that cannot change sides in
it are folded away, which leaves about one for each variable. The box is magnified to unit size, so
HiGHS's tolerances shrink with it.
"""

import numpy as np
from scipy import sparse

from bpoe._core.matrix import diagonal, is_dense, stack
from bpoe._core.types import Floats, Mask
from bpoe._solver.primal.interrupt import linprog
from bpoe._solver.primal.subproblem import Subproblem, affine
from bpoe._solver.result import Point

_OPTIONS = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-9,
}
_PIVOTS = 100  # for each row and column; on a degenerate problem HiGHS can cycle for ever
_AT_BOUND = 1e-14
_HUGE = 1e15  # HiGHS takes a larger number for infinity, or for a mistake
_SMALL = 100_000  # entries, which linprog takes quicker as an array


def simplex(
    subproblem: Subproblem,
    estimate: Point,
    radius: float,
    most: float = np.inf,
    on_kink: Mask | None = None,
) -> Point | None:
    """The optimum within `radius` of the estimate in each variable, or None if HiGHS finds none.

    Of the hinge rows that could change sides, only about the `most` nearest are let do so. Others
    that are `on_kink` keep the estimate's multipliers.
    """
    residuals, hinges = subproblem.residuals(estimate.v), len(subproblem.cap)
    distance = np.abs(residuals) / (subproblem.sizes @ np.ones(len(estimate.v)) + 1e-300)
    near, shares = distance <= radius, 1.0 * (residuals[:hinges] > 0)
    if near[:hinges].sum() > most:
        near[np.argpartition(distance[:hinges], int(most))[int(most) :]] = False
    if on_kink is not None:
        fractions = (estimate.beta / subproblem.multiplier_caps(estimate.lam))[:hinges]
        shares = np.where(on_kink[:hinges], np.clip(fractions, 0.0, 1.0), shares)
    near[hinges:] |= residuals[hinges:] > 0
    point = _solve_dual(subproblem.folded(near, shares), estimate, radius)
    return point and subproblem.unfolded(point, near, shares)


def _solve_dual(local: Subproblem, estimate: Point, radius: float) -> Point | None:
    """The dual has one equation for each variable, and their multipliers are the step.

    Its columns are the multipliers of the rows, the limits, the equalities and the box's sides.
    """
    v, count, rows = estimate.v, len(estimate.v), len(local.constant)
    caps = local.multiplier_caps(estimate.lam)[: len(local.cap)]
    unit = float(np.median(caps[caps > 0])) if caps.any() else 1.0
    stretch = np.maximum(estimate.lam[1:] / unit, 1.0)
    small = np.concatenate([local.linear[1:] * stretch[:, None], local.equalities])
    boxed, radius = (count, radius) if radius < np.inf else (0, 1.0)
    sides = diagonal(np.ones(boxed), count, not is_dense(local.matrix))
    gains = np.concatenate([local.residuals(v), affine(small, v)]) / radius
    bounds = np.tile([0.0, np.inf], (len(gains) + 2 * boxed, 1))
    bounds[: len(caps), 1] = np.where(local.group == 0, local.cap / unit, np.inf)
    bounds[rows + len(stretch) : len(gains), 0] = -np.inf
    columns = stack([local.matrix, small[:, :-1], sides, -sides]).T
    ties = _ties(local, stretch, len(bounds))
    if ties is not None and is_dense(columns) and np.prod(ties.shape) <= _SMALL:
        ties = ties.toarray()
    if not max(np.abs(gains).max(initial=0.0), abs(columns).max()) < _HUGE:
        return None
    result = linprog(
        np.append(-gains, np.ones(2 * boxed)),
        A_ub=ties,
        b_ub=None if ties is None else np.zeros(ties.shape[0]),
        A_eq=columns,
        b_eq=-local.linear[0, :-1] / unit,
        bounds=bounds,
        method="highs-ds" if boxed else "highs-ipm",
        options={"presolve": not boxed, "maxiter": _PIVOTS * (count + len(bounds)), **_OPTIONS},
    )
    if result.status != 0:
        return None
    beta, lam, nu, _ = np.split(result.x * unit, [rows, rows + len(stretch), len(gains)])
    lam = np.append(1.0, np.maximum(lam * stretch, 0.0))
    beta = snapped(beta, local.multiplier_caps(lam))
    return Point(v + radius * result.eqlin.marginals, beta, lam, nu)


def _ties(local: Subproblem, stretch: Floats, width: int) -> sparse.csr_array | None:
    """The inequalities ``beta <= cap * lam`` of the hinge rows inside limits."""
    tied = np.flatnonzero(local.group)
    if not len(tied):
        return None
    limit = local.group[tied] - 1
    values = np.column_stack([np.ones(len(tied)), -local.cap[tied] * stretch[limit]])
    columns = np.column_stack([tied, len(local.constant) + limit])
    pointers = 2 * np.arange(len(tied) + 1)
    return sparse.csr_array((values.ravel(), columns.ravel(), pointers), shape=(len(tied), width))


def snapped(beta: Floats, caps: Floats) -> Floats:
    """Multipliers inside their bounds, and on them when within rounding."""
    beta = np.where(beta > (1 - _AT_BOUND) * caps, caps, beta)
    return np.where(beta < _AT_BOUND * np.where(caps < np.inf, caps, 0.0), 0.0, beta)
