"""The augmented Lagrangian method (Rockafellar, 1976), for a curved, unconstrained subproblem.

Each stage replaces a hinge by ``max(u * r - width * (u - last)**2 / 2)`` over u in [0, 1], about
the last stage's u, and minimises by Newton's method. Only rows inside that width enter the Hessian,
so a step costs far less than one of the interior-point method. Once the rows on the kink are known,
the stages converge to the optimum itself.

A subproblem with no constant terms may also fix the norm's bound at a radius. The square of the
norm is then penalised instead, since that minimum differs only in its scale.
"""

from collections.abc import Iterator

import numpy as np

from bpoe._core.matrix import storage, weighted_sum
from bpoe._core.norms import vector_norm
from bpoe._core.types import Floats
from bpoe._solver.primal import augmented_lagrangian_loops as loops
from bpoe._solver.primal.crossover import snapped
from bpoe._solver.primal.subproblem import Estimate, Progress, Subproblem
from bpoe._solver.result import Point

_MAX_STAGES = 40
_MAX_STEPS, _STEPS_A_CALL = 100, 5  # in a stage, and between checks of every row
_LAST_STEPS = 30
_ENOUGH = 0.03  # a stage ends when a step promises this share of the gap
_NARROWING, _LAST_NARROWING = 3.0, 20.0
_QUICK = 1e-3  # a stage that leaves this share of the gap needs no narrower width
_NARROWEST = 1e-9
_BLUR, _SHARPENING = 0.01, 30.0  # the norm's corners are rounded off at first


def suits(subproblem: Subproblem) -> bool:
    """Whether the subproblem is curved, and has no constraint but perhaps a radius."""
    if (
        subproblem.is_linear
        or len(subproblem.linear) > 1
        or len(subproblem.constant) > len(subproblem.cap)
    ):
        return False
    if subproblem.forms:
        return False
    if not len(subproblem.equalities):
        return True
    if not subproblem.cone or subproblem.constant.any() or subproblem.quadratic.any():
        return False
    fixed = np.flatnonzero(subproblem.equalities[:, :-1]).tolist()
    return fixed == [len(subproblem.cone.scale)] and not subproblem.linear[0, [*fixed, -1]].any()


class AugmentedLagrangian:
    """An iterate. The first stage's `width` should be about the error in the start's residuals.

    A hinge row is watched where `watched` is not 0, and counts while its residual has that sign.
    """

    def __init__(self, subproblem: Subproblem, start: Point, width: float, watched: Floats) -> None:
        self.subproblem, self.width, self.watched = subproblem, width, watched
        self.storage, v, rows = storage(subproblem.matrix), start.v.copy(), len(subproblem.cap)
        order, scale = subproblem.cone or (2, np.empty(0))
        self.at, self.norm = len(scale), loops.Norm(scale, float(order), 0.0)
        self.work = work = loops.Work(
            *(
                subproblem.constant,
                subproblem.cap,
                subproblem.linear[0],
                subproblem.quadratic.copy(),
            ),
            subproblem.matrix @ np.eye(1, len(v), self.at)[0] if self.at else np.zeros(rows),
            *(v, np.zeros(rows), np.full(rows, 0.5), subproblem.residuals(v), np.zeros(rows)),
            *(np.zeros(len(v)), np.zeros(rows, bool), np.zeros((len(v), len(v)))),
        )
        self._blur(_BLUR * width)
        self.radius = self.summed = 0.0
        if len(subproblem.equalities):
            row = subproblem.equalities[0]
            self.radius, price = -row[-1] / row[self.at], start.nu[0] * row[self.at]
            work.quadratic[self.at] = price / v[self.at] if price > 0 else self.radius**-2

    @property
    def point(self) -> Point:
        work, nu = self.work, np.empty(0)
        v = work.v.copy()
        if self.radius:
            nu = self._price / self.subproblem.equalities[:, self.at]
            v[self.at] = self.radius
        return Point(v, work.cap * work.share, np.ones(1), nu)

    def estimate(self) -> Estimate:
        point, work = self.point, self.work
        point = point._replace(beta=snapped(point.beta, work.cap))
        partition = work.is_curved.copy(), work.share == 1, np.zeros(1, bool)
        return Estimate(point, *partition, 0.0, is_exact=True)

    def steps(self) -> Iterator[Progress]:
        """Run stages for as long as they succeed."""
        work, last, least = self.work, np.inf, 0.0
        for _ in range(_MAX_STAGES):
            stage = self._stage(least)
            if stage is None:
                return
            taken, (value, gap, _, crossed, mass) = stage
            progress = Progress(value, gap + self._bias(), 0.0, crossed)
            yield self._towards_radius(progress) if self.radius else progress
            work.centre[:] = work.share
            self.summed = max(self.summed, mass)
            if mass < 0.01 * self.summed:  # the sum has shrunk towards its rounding error
                work.slope[:], self.summed = (
                    weighted_sum(work.cap * work.share, self.subproblem.matrix),
                    mass,
                )
            if gap > _QUICK * last or last == np.inf:
                narrowing = _LAST_NARROWING if taken == 1 else _NARROWING
                self.width = max(self.width / narrowing, _NARROWEST)
            self._blur(self.norm.blur / _SHARPENING)
            last, least = gap, 1e-20 * mass

    def settle(self) -> None:
        """Go on with the last stage until its multipliers are stationary to rounding."""
        least = 1e-26 * self.width * (self.work.cap @ self.work.share)
        loops.descend(*self.storage, self.work, self.width, self.norm, 0.0, least, _LAST_STEPS)

    @property
    def _price(self) -> float:
        """The radius's multiplier."""
        return self.work.quadratic[self.at] * self.work.v[self.at]

    def _stage(self, least: float) -> tuple[int, loops.Review] | None:
        """Returns the number of steps and what they reached; None if they found no minimum."""
        arguments, total = (*self.storage, self.work, self.width), 0
        while total < _MAX_STEPS:
            status, taken = loops.descend(*arguments, self.norm, _ENOUGH, least, _STEPS_A_CALL)
            if status == loops.STUCK:
                break
            review, total = loops.Review(*loops.review(*arguments, self.watched)), total + taken
            if status == loops.DONE and review.missed <= 0.1 * review.gap:
                return total, review
        return None

    def _towards_radius(self, progress: Progress) -> Progress:
        """Restate the progress without the penalty, and scale up an iterate that beats 0."""
        work, price, size = self.work, self._price, self.work.v[self.at]
        value = progress.value - price * size / 2
        factor = self.radius / size if value < 0 or size > self.radius else 1.0
        for array in (work.v, work.residual, work.moved):
            array *= factor
        work.quadratic[self.at] /= factor
        self.width *= factor
        self.norm = self.norm._replace(blur=factor * self.norm.blur)
        gap = factor * progress.gap + price * (self.radius - factor * size)
        return Progress(factor * value, gap, 0.0, factor * progress.crossed)

    def _bias(self) -> float:
        """At most what the blur adds to the objective."""
        if not self.at:
            return 0.0
        work, at, (scale, order, _) = self.work, self.at, self.norm
        price = work.linear[at] + work.quadratic[at] * work.v[at] + work.slope[at]
        return abs(price * (work.v[at] - vector_norm(scale * work.v[:at], order)))

    def _blur(self, blur: float) -> None:
        """Round off the norm by so much."""
        if self.at:
            self.norm, v = self.norm._replace(blur=max(blur, 1e-30)), self.work.v
            before, v[self.at] = v[self.at], loops.measure(self.norm, v, *np.empty((2, self.at)))
            self.work.residual[:] += (v[self.at] - before) * self.work.lean
