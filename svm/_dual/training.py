"""Trainings that hand their convex problems to the dual solver."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from bpoe._core.types import Floats, Matrix
from bpoe._solver.data.blame import blame
from svm._dual.form import Form, Tail, form_of
from svm._dual.kernel_space import KernelSpace
from svm._dual.restated import Restated
from svm._dual.solve import Solver
from svm._dual.state import Box
from svm._problems.formulation import Formulation
from svm._problems.training import ROUNDING, Plane, Training
from svm._problems.verdicts import undecided

_USUAL_MARGIN = 0.7  # times the standard error of the rows' mean in the kernel's space
_PATIENCE = 60  # rounds, after which the primal solver takes over if it can
_MOST_FOR_PRIMAL = 1500  # columns
_DENSE_STEP, _SPARSE_STEP = 1000, 2500  # what a step towards a cap costs, in squared columns


@dataclass(frozen=True)
class DualTraining(Training):
    solver: Solver = field(kw_only=True)

    @cached_property
    def typical_spread(self) -> float:
        return float(np.sqrt(self.solver.space.variance))

    def resume(self, multipliers: Floats) -> None:
        """Start from those of an earlier fit, on any scale. They change only the time."""
        weight = self.rows.weight
        shares = np.divide(multipliers, weight, out=np.zeros(len(weight)), where=weight > 0)
        if shares.any():
            shares /= shares.max()
            box = Box.empty(self.rows.sign * 1.0, weight)
            box.a = box.sign * weight * np.where(shares > 1 - ROUNDING, 1.0, shares)
            self.solver.resume(box, self.fit_intercept)

    def solve_dual(
        self, formulation: Formulation, start: Plane | None, ceiling: float
    ) -> Plane | None:
        form = form_of(formulation)
        if not (form and self.suits(form)):
            return None
        is_narrow = self.width <= min(2 * self.rows.shape[0], _MOST_FOR_PRIMAL)
        if self.max_iter <= _PATIENCE or not (is_narrow or self._can_restate):
            return self.solver.solve(formulation, form, ceiling, self.max_iter)
        plane = self.solver.solve(formulation, form, ceiling, _PATIENCE)
        if plane.gap <= self.tol or plane.bound >= ceiling:
            return plane
        if is_narrow:
            return None
        return min(self._restated.solve(formulation, ceiling), plane, key=lambda each: each.gap)

    @property
    def _can_restate(self) -> bool:
        rows, space = self.rows, self.solver.space
        entries = rows.shape[0] * np.count_nonzero(rows.spread)
        is_small = entries <= max(rows.stored, space.cache_size * 2**15)
        return bool(entries and is_small and rows.shape[0] <= min(space.capacity, _MOST_FOR_PRIMAL))

    @cached_property
    def _restated(self) -> Restated:
        return Restated(self)

    def suits(self, form: Form) -> bool:
        """Whether the dual is the solver for this problem."""
        return True


@dataclass(frozen=True)
class MiddlingTraining(DualTraining):
    """Rows that both solvers can take. Descent slows as the level falls; the primal does not."""

    takes_tails: bool = field(kw_only=True)

    @cached_property
    def typical_spread(self) -> float:
        """That of one column, as the primal needs it."""
        return super(DualTraining, self).typical_spread

    def suits(self, form: Form) -> bool:
        if isinstance(form, Tail):  # whose level cannot be foreseen
            return self.takes_tails
        rows = self.rows
        level = form.first_level(self.nu_max * self.total, rows.weight, self.solver.space)
        steps = self.solver.space.variance * self.total / rows.shape[0] / level
        return steps * (_DENSE_STEP if rows.is_dense else _SPARSE_STEP) < self.width**2


@dataclass(frozen=True)
class KernelTraining(DualTraining):
    """Its `rows` have weights and signs but no columns, and `w` is a vector of its space."""

    space: KernelSpace = field(kw_only=True)

    faint: ClassVar[float] = 0.0

    def solve_dual(
        self, formulation: Formulation, start: Plane | None, ceiling: float
    ) -> Plane | None:
        """A search for a margin that ends at ``w = 0`` has proved it."""
        form = form_of(formulation)
        assert form, "a kernel has no linear programs"
        plane = self.solver.solve(formulation, form, ceiling, self.max_iter)
        if isinstance(form, Tail) and plane.value >= ceiling and plane.gap:
            raise undecided(self, "any hyperplane in the kernel's space has a margin")
        return plane

    @property
    def blame(self) -> str:
        return blame(self.space.X) if self.space.kernel.precomputed is None else ""

    @property
    def width(self) -> int:
        return self.space.width

    @cached_property
    def mean_distance(self) -> float:
        """Unknown, as it would cost a pass over the whole kernel."""
        return np.inf

    @cached_property
    def disturbance(self) -> float:
        return _USUAL_MARGIN * float(np.sqrt(self.squared_error))

    @property
    def squared_error(self) -> float:
        """Of the mean of the distinct rows, but for outliers."""
        return self.space.typical_square / len(self.space.distinct)

    def length(self, w: Floats) -> float:
        return float(np.sqrt(self.space.square(w)))

    def margins(self, w: Floats, b: float = 0.0) -> Floats:
        return self.rows.sign * (self.space.project(w) + b)

    def multiplier(self, plane: Plane) -> float:
        """A row's coefficient in `w` is this times its sign, its weight and its share."""
        size = np.abs(plane.w[: self.space.height]).sum()
        return float(size and size / (self.rows.weight @ plane.shares))


@dataclass(frozen=True)
class MonomialTraining(Training):
    """Its `rows` are a polynomial kernel's features of X."""

    X: Matrix = field(kw_only=True)

    @property
    def blame(self) -> str:
        return blame(self.X)
