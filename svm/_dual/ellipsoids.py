"""Wide rows under a p-norm: the norm is replaced by an ellipsoid that touches it, again and again.

An ellipsoid is the Euclidean norm of scaled columns, which the dual solver handles. Its plane and
its multipliers are then judged under the true norm.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from bpoe._core.matrix import standardized
from bpoe._core.norms import dual_order, vector_norm
from bpoe._core.types import Floats
from bpoe._solver.certificate import beyond_rounding
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import relative_gap
from svm._dual.form import Form, form_of
from svm._dual.solve import linear_solver
from svm._dual.state import Box
from svm._problems.formulation import Formulation
from svm._problems.training import Plane, Training

_IDLE = 20
_PATIENCE = 200  # rounds for one ellipsoid
_WARM = 0.01  # multipliers with a larger gap are not started from
_GROWTH = 3.0
_FINER = 0.03  # each ellipsoid is solved to this share of the error that the last one left
_FLATTEST = 1e-12  # the least share of the norm that an entry is taken to have


@dataclass(frozen=True)
class EllipsoidTraining(Training):
    cache_size: float = field(kw_only=True)

    def solve_dual(
        self, formulation: Formulation, start: Plane | None, ceiling: float
    ) -> Plane | None:
        """None for a linear program, and where the ellipsoids stop making progress."""
        form, best, bound, idle = form_of(formulation), None, formulation.floor, 0
        for found, proved in self._candidates(formulation, form) if form else ():
            best = best or found
            idle = 0 if found.value < best.value or proved > bound else idle + 1
            shares = found.shares if proved >= bound else best.shares
            best, bound = min(found, best, key=lambda each: each.value), max(bound, proved)
            gap = relative_gap(best.value, bound, formulation.scale)
            best = replace(best, value=max(best.value, bound), gap=gap, shares=shares, bound=bound)
            if gap <= self.tol or bound >= ceiling or found.n_iter == self.max_iter:
                return replace(best, n_iter=found.n_iter)
            if idle == _IDLE:
                break
        return None

    def _candidates(self, formulation: Formulation, form: Form) -> Iterator[tuple[Plane, float]]:
        """Each ellipsoid's plane, and the bound that its multipliers prove."""
        rows, axes, error, plane = formulation.rows or self.rows, np.ones(self.width), 0.1, None
        for n_iter in count(1):
            plane = self._under(
                axes, formulation, form, _FINER * max(error, _FINER * self.tol), plane
            )
            slack = np.maximum(plane.level - self.margins(plane.w, plane.b), 0.0)
            length, pull = self.length(plane.w), beyond_rounding(*rows.pull_and_terms(plane.shares))
            value, scale = form.primal(plane.level, length, float(rows.weight @ slack))
            size = vector_norm(pull, dual_order(self.norm))
            proved = form.bound(float(rows.weight @ plane.shares), size**2)
            yield replace(plane.scaled(scale), value=value, n_iter=n_iter), proved
            misfit = abs(size / vector_norm(axes * pull, 2) - 1) if size else 0.0
            misfit += relative_gap(value, plane.value, formulation.scale)
            error = min(error, misfit, relative_gap(value, proved, formulation.scale))
            # A little too large, so that the multipliers come to be feasible under the true norm.
            spare = 0.3 * self.tol / (1 + formulation.level.get("t", 0.0) * length)
            axes = (1 + spare) * self._next(axes, plane.w, pull, n_iter == 1)

    def _next(self, axes: Floats, w: Floats, pull: Floats, is_first: bool) -> Floats:
        """Of the norm and its dual, an ellipsoid must bound the one of lower order from above.

        The dual's would be endless in a column that nothing pulls, so those axes grow slowly.
        """
        if self.norm < 2:
            return _touching(w, self.norm)
        wanted = 1 / _touching(pull, dual_order(self.norm))
        if is_first and pull.any():
            return np.where(pull, wanted, wanted[pull != 0].mean())
        return np.where(pull, np.minimum(wanted, _GROWTH * axes), axes)

    def _under(
        self, axes: Floats, problem: Formulation, form: Form, tol: float, last: Plane | None
    ) -> Plane:
        """The optimum under the norm whose unit ball has these semi-axes."""
        rows, height = problem.rows or self.rows, self.rows.shape[0]
        matrix = standardized(
            rows.matrix, rows.centre, axes, np.ones(height), np.empty((height, 0))
        )
        scaled = Rows.of(matrix, self.rows.weight, sign=rows.sign)
        solver = linear_solver(scaled, self.cache_size)
        if last and last.shares.any() and last.gap < _WARM:
            box = Box.empty(rows.sign * 1.0, rows.weight)
            solver.resume(replace(box, a=box.sign * rows.weight * last.shares), self.fit_intercept)
        problem = replace(problem, training=replace(self, tol=tol))
        plane = solver.solve(problem, form, np.inf, min(self.max_iter, _PATIENCE))
        return replace(plane, w=axes * plane.w)


def _touching(vector: Floats, order: float) -> Floats:
    """The semi-axes of the ellipsoid that touches the unit ball of this norm along `vector`."""
    length = vector_norm(vector, order)
    if not length:
        return np.ones(len(vector))
    return np.maximum(np.abs(vector) / length, _FLATTEST) ** (1 - order / 2)
