"""Iteratively reweighted least squares, for wide rows under a p-norm (Daubechies et al., 2010).

The norm is replaced by an ellipsoid that touches it at the last w, ``norm(w / axes, 2)`` with
``axes = (abs(w) / norm(w, p)) ** (1 - p / 2)``. That is the Euclidean norm of scaled columns, which
the dual handles. Its hyperplane and its multipliers are then judged under the true norm.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from bpoe._core.matrix import standardized
from bpoe._core.norms import dual_order, vector_norm
from bpoe._core.types import Floats
from bpoe._solver.certificate import beyond_rounding
from bpoe._solver.data.rows import Rows
from bpoe._solver.dual.box_qp import BoxQP, Solution
from bpoe._solver.dual.driver import solve_qp
from bpoe._solver.dual.objectives import Cone
from bpoe._solver.problem import relative_gap

_IDLE = 20
_PATIENCE = 200  # rounds for one ellipsoid
_WARM = 0.01  # multipliers with a larger gap are not started from
_GROWTH = 3.0
_FINER = 0.03  # each ellipsoid is solved to this share of the error that the last one left
_FLATTEST = 1e-12  # the least share of the norm that an entry is taken to have


def solve_reweighted(qp: BoxQP, tol: float, max_iter: int, cutoff: float) -> Solution:
    """Like `solve_qp`, and it also ends where the ellipsoids stop making progress."""
    best, bound, idle = None, qp.problem.floor, 0
    for found in _candidates(qp, tol, min(max_iter, _PATIENCE)):
        best = best or found
        idle = 0 if found.value < best.value or found.bound > bound else idle + 1
        shares = found.shares if found.bound >= bound else best.shares
        best, bound = min(found, best, key=lambda each: each.value), max(bound, found.bound)
        gap = relative_gap(best.value, bound, qp.problem.scale)
        best = best._replace(value=max(best.value, bound), gap=gap, shares=shares, bound=bound)
        if gap <= tol or bound >= cutoff or found.n_iter == max_iter or idle == _IDLE:
            break
    assert best
    return best._replace(n_iter=found.n_iter)


def _candidates(qp: BoxQP, tol: float, max_iter: int) -> Iterator[Solution]:
    """Each ellipsoid's solution, with its value and its bound under the true norm."""
    rows, objective, norm, scale = qp.rows, qp.objective, qp.problem.norm or 2, qp.problem.scale
    axes, error, found = np.ones(rows.shape[1]), 0.1, None
    for n_iter in count(1):
        scaled = _scaled(rows, axes)
        if found and found.shares.any() and found.gap < _WARM:
            scaled.cache.shares = found.shares
        finer = _FINER * max(error, _FINER * tol)
        found = solve_qp(replace(qp, rows=scaled), "dual", finer, max_iter, np.inf)
        w, mass = axes * found.w, float(qp.caps @ found.shares)
        slack = np.maximum(found.level - qp.sign * (rows.project(w) + found.b), 0.0)
        length, sums = vector_norm(w, norm), beyond_rounding(*rows.pull_and_terms(found.shares))
        value, factor = objective.primal(found.level, length, float(qp.caps @ slack))
        size = vector_norm(sums, dual_order(norm))
        bound = objective.bound(mass, size**2, mass)
        yield found._replace(w=w, value=value, bound=bound, n_iter=n_iter).scaled(factor)
        misfit = abs(size / vector_norm(axes * sums, 2) - 1) if size else 0.0
        misfit += relative_gap(value, found.value, scale)
        error = min(error, misfit, relative_gap(value, bound, scale))
        # A little too large, so that the multipliers come to be feasible under the true norm.
        spare = 0.3 * tol / (1 + objective.C * length if isinstance(objective, Cone) else 1)
        axes = (1 + spare) * _next(axes, w, sums, norm, n_iter == 1)


def _scaled(rows: Rows, axes: Floats) -> Rows:
    height = rows.shape[0]
    matrix = standardized(rows.matrix, rows.centre, axes, np.ones(height), np.empty((height, 0)))
    return Rows.of(matrix, rows.weight, sign=rows.sign, cache_size=rows.cache.size)


def _next(axes: Floats, w: Floats, sums: Floats, norm: float, is_first: bool) -> Floats:
    """Of the norm and its dual, an ellipsoid must bound the one of lower order from above.

    The dual's would be endless in a column whose sum is 0, so those axes grow slowly.
    """
    if norm < 2:
        return _touching(w, norm)
    wanted = 1 / _touching(sums, dual_order(norm))
    if is_first and sums.any():
        return np.where(sums, wanted, wanted[sums != 0].mean())
    return np.where(sums, np.minimum(wanted, _GROWTH * axes), axes)


def _touching(vector: Floats, order: float) -> Floats:
    """The semi-axes of the ellipsoid that touches the unit ball of this norm along `vector`."""
    length = vector_norm(vector, order)
    if not length:
        return np.ones(len(vector))
    return np.maximum(np.abs(vector) / length, _FLATTEST) ** (1 - order / 2)
