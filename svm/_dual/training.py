"""Trainings that hand their convex problems to the dual solver."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpoe.optimize._solver.matrix import Floats, Matrix
from bpoe.optimize._solver.rows import Rows
from svm._dual.form import Form, Tail, form_of
from svm._dual.kernel import Kernel
from svm._dual.kernel_space import KernelSpace
from svm._dual.linear_space import LinearSpace
from svm._dual.solve import Solver
from svm._dual.state import Box
from svm._non_convex.span import Span
from svm._problems.ends import Ends
from svm._problems.formulation import Formulation, Tangent, least_superquantile
from svm._problems.training import ROUNDING, Plane, Training

_USUAL_MARGIN = 0.7  # times the standard error of the rows' mean in the kernel's space
_OVERLAP = "the classes overlap in the kernel's space, and the parameter is outside that range"
_FEW_ROWS = 500
_FEWEST_COLUMNS, _MIDDLING, _WIDE_SPARSE, _WIDE = 50, 150, 600, 1500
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
        return self.solver.solve(formulation, form, ceiling) if form and self.suits(form) else None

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
        steps = float(rows.spread @ rows.spread) * self.total / rows.shape[0] / level
        return steps * (_DENSE_STEP if rows.is_dense else _SPARSE_STEP) < self.width**2


@dataclass(frozen=True)
class KernelTraining(DualTraining):
    """Its `rows` have weights and signs but no columns, and `w` is a vector of its space."""

    space: KernelSpace = field(kw_only=True)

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


class DualEnds(Ends):
    """The dual needs no special problem at nu_max, and no linear program to find a margin."""

    def fit_at_limit(self, tangent: Tangent | None = None) -> Plane:
        if tangent:
            return super().fit_at_limit(tangent)
        training = replace(self.training, tol=min(self.training.tol, ROUNDING))
        nothing = Plane(np.zeros(training.width), 0.0, 0.0, 0.0, 0.0, self._even_shares(), 1)
        return least_superquantile(training, training.nu_max) or nothing

    @cached_property
    def C_max(self) -> float:
        return 0.0 - self.limit.value

    @cached_property
    def widest(self) -> Plane | None:
        """Never narrower than a fit with no slack, whose C it must exceed whatever the gap."""
        training, known = self.training, self.separator
        found = least_superquantile(training, 0.0, known)
        if found and known and known.value == 0:
            known = known.scaled(1 / training.length(known.w))
            if known.level > -found.value:
                shares = known.shares / training.mass(known)
                return replace(known, value=-known.level, gap=found.gap, shares=shares)
        return found

    def _even_shares(self) -> Floats:
        rows = self.training.rows
        shares = rows.totals.min() / rows.totals if self.training.fit_intercept else np.ones(2)
        return shares[(rows.sign > 0).astype(np.intp)]


class KernelEnds(DualEnds):
    """Only the convex range is open to a kernel."""

    @cached_property
    def span(self) -> Span:
        raise beyond_kernels(_OVERLAP)

    @cached_property
    def overlap(self) -> Plane:
        if not self.widest:
            raise beyond_kernels(_OVERLAP)
        return replace(self.hard_margin, value=0.0)

    @property
    def margin(self) -> float:
        """0 stands for a margin that was not needed and, on many rows, would be dear to find."""
        is_known = "widest" in vars(self) or self.separator
        return super().margin if is_known or self.training.rows.shape[0] < _FEW_ROWS else 0.0

    def convex(self, C: float, start: Plane | None = None) -> Plane | None:
        return super().convex(C, start) if C else self.overlap

    def allow_nonconvex(self) -> None:
        raise beyond_kernels("C is negative")


def beyond_kernels(reason: str) -> ValueError:
    return ValueError(
        f"With a kernel, norm must be 2 and the problem convex (C > 0, nu > nu_min), but {reason}. "
        "For every norm and the non-convex range, fit a linear model to the kernel's eigenmap:\n"
        '    features = KernelEigenmap(200, kernel="rbf")\n'
        "    model = make_pipeline(features, ECSVM(C, norm=norm)).fit(X, y)"
    )


def linear_ends(rows: Rows, cache_size: float, **options: Any) -> Ends:
    """The dual for the L2 norm on wide rows, the primal on narrow ones, and either between."""
    height, width = rows.shape
    is_wide = width >= min(_WIDE, max(height / 2, _FEWEST_COLUMNS))
    is_sparse_wide = width >= _WIDE_SPARSE and not rows.is_dense
    is_middling = is_sparse_wide or (width >= _MIDDLING and height <= width**2)
    if options["norm"] != 2 or not (is_wide or is_middling):
        return Ends(Training(rows, **options))
    solver = Solver(LinearSpace(rows.matrix, rows.centre, cache_size))
    if is_wide:
        return DualEnds(DualTraining(rows, solver=solver, **options))
    training = MiddlingTraining(rows, solver=solver, takes_tails=is_sparse_wide, **options)
    return DualEnds(training) if is_sparse_wide else Ends(training)


def kernel_ends(
    kernel: Kernel,
    X: Matrix,
    sign: NDArray[np.int8],
    weight: Floats,
    cache_size: float,
    **options: Any,
) -> Ends:
    if options["norm"] != 2:
        raise beyond_kernels(f"norm is {options['norm']:g}")
    none = np.zeros(0)
    rows = Rows(np.zeros((len(sign), 0)), weight, sign, none, none, none, none, none)
    space = KernelSpace(kernel, X, weight, options["fit_intercept"], cache_size)
    return KernelEnds(KernelTraining(rows, solver=Solver(space), space=space, **options))
