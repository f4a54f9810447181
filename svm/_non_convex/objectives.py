"""The two non-convex problems, as DCA and the global search see them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from bpoe._core import NEGLIGIBLE, Floats
from svm._problems.ends import ConvexRange
from svm._problems.formulation import least_bpoe, least_superquantile
from svm._problems.span import Span, WideSpan
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Tangent

_SLIGHTEST = 1e-50  # of the quietest column's spread


@dataclass(frozen=True)
class LeastSuperquantile:
    """Minimise the superquantile of ``-y * (X @ w + b)`` at ``1 - nu``, with ``norm(w) = 1``."""

    span: Span | WideSpan
    nu: float

    def tail(self, plane: Hyperplane) -> tuple[float, float]:
        """The probability and the superquantile of the plane's tail."""
        return self.nu, plane.value

    def adopt(self, unit_plane: Hyperplane) -> Hyperplane | None:
        """A plane of unit norm as one of this problem, if it classifies."""
        return unit_plane

    def step(self, slope: Floats, start: Hyperplane | None) -> Hyperplane | None:
        """One linear program, with `slope` for the norm. The value is under the true norm."""
        plane = self.along(slope, start)
        return plane and _divided(plane, self.span.training.length(plane.w))

    def along(self, slope: Floats, start: Hyperplane | None = None) -> Hyperplane | None:
        """The least superquantile subject to ``slope @ w = 1``."""
        # The solver wants scores of order one, however thin the data is along the slope.
        size = float(np.linalg.norm(self.span.whitened(slope))) * self.span.training.typical_spread
        plane = self.span.solve(self._program, slope / size, start)
        return plane and _divided(plane, float(slope @ plane.w))

    def is_least(self, plane: Hyperplane) -> bool:
        """Whether the value is 0 to rounding. Below nu_min no normal has less."""
        if plane.value > NEGLIGIBLE * np.linalg.norm(self.span.point(plane.w)):
            return False
        # An outlier inflates the deviation of the scores, but not their upper quartile.
        rows, training = self.span.training.rows, self.span.training
        sizes = np.abs(training.margins(plane.w, plane.b)[rows.weight > 0])
        quietest = rows.size[rows.size > 0].min()
        return bool(
            plane.value <= NEGLIGIBLE * max(np.quantile(sizes, 0.75, method="lower"), quietest)
        )

    def _program(
        self, training: TrainingData, start: Hyperplane | None, tangent: Tangent
    ) -> Hyperplane | None:
        if self.nu >= training.nu_max * (1 - NEGLIGIBLE):
            plane = ConvexRange(training).fit_at_limit(tangent)
            return replace(plane, w=plane.w - plane.w @ tangent.null.T @ tangent.null)
        return least_superquantile(training, self.nu, start, tangent)


@dataclass(frozen=True)
class LeastBpoe:
    """Minimise the mean of ``max(1 + C * norm(w) - y * (X @ w + b), 0)`` for C < 0: bPOE at -C."""

    span: Span | WideSpan
    C: float

    def tail(self, plane: Hyperplane) -> tuple[float, float]:
        return plane.value, -self.C

    def adopt(self, unit_plane: Hyperplane) -> Hyperplane | None:
        return self.span.training.at_margin(unit_plane, self.C)

    def step(self, slope: Floats, start: Hyperplane | None) -> Hyperplane | None:
        plane = self.span.solve(partial(_least_bpoe, self.C), slope, start)
        return plane and self.evaluated(plane)

    def is_least(self, plane: Hyperplane) -> bool:
        return plane.value == 0 or self.is_at_jump(plane)

    def is_at_jump(self, plane: Hyperplane) -> bool:
        """Whether C is the plane's margin to rounding, so that w has grown on rounding errors."""
        return -self.C * self.span.training.length(plane.w) > 1 / NEGLIGIBLE

    def evaluated(self, plane: Hyperplane) -> Hyperplane:
        training = self.span.training
        plane = replace(plane, level=1 + self.C * training.length(plane.w))
        return replace(plane, value=training.mean_hinge(plane))


NonConvexProblem: TypeAlias = LeastSuperquantile | LeastBpoe


def _least_bpoe(
    C: float, training: TrainingData, start: Hyperplane | None, tangent: Tangent
) -> Hyperplane | None:
    """A C so near 0 that its square underflows is lowered, which can only lower the bound."""
    sizes = training.rows.size
    least = _SLIGHTEST * sizes.min(initial=training.typical_spread, where=sizes > 0)
    return least_bpoe(training, min(C, -float(least)), start, tangent)


def _divided(plane: Hyperplane, size: float) -> Hyperplane:
    return replace(plane.scaled(1 / size), value=plane.value / size)
