"""The primal-dual interior-point method (Mehrotra, 1992), for a subproblem with no norm cone.

It follows the central path, on which each slack times its multiplier is mu. Every slack and row
multiplier is eliminated, so a step solves ``(A' D A + Q) dv = -gradient``, bordered by the limits
and the equalities: one weighted Gram matrix and one factorisation.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from bpoe._core.matrix import gram, storage
from bpoe._core.types import Floats
from bpoe._solver.primal import interior_point_loops as loops
from bpoe._solver.primal.subproblem import Estimate, Progress, Subproblem, affine
from bpoe._solver.result import Point

_MAX_STEPS = 200
_PATIENCE = 20  # steps in which the gap must halve
_TREND = 30.0  # which slacks vanish shows once the gap has fallen by this factor
_EMPHASIS = 0.15
"""A constraint's barrier weighs this share of all the rows' together. Without that the iterates
reach a curved boundary early, and then crawl along it."""


class InteriorPoint:
    """An iterate, which starts on the central path at `mu` in all but stationarity.

    A hinge row is watched where `watched` is not 0, and counts while its residual has that sign.
    """

    def __init__(self, subproblem: Subproblem, start: Point, mu: float, watched: Floats) -> None:
        self.subproblem, self.watched = subproblem, watched
        self.storage = storage(subproblem.matrix)
        self.rows, self.hinges = rows, hinges = len(subproblem.constant), len(subproblem.cap)
        limits = len(start.lam) - 1
        pairs, border = rows + hinges + limits, limits + len(start.nu)
        self.hard, self.limits = slice(hinges, rows), slice(rows + hinges, pairs)
        emphasis = np.ones(pairs)
        emphasis[self.hard] = max(_EMPHASIS * hinges / max(rows - hinges, 1), 1.0)
        emphasis[rows + hinges :] = max(_EMPHASIS * hinges, 1.0)
        self.work = loops.Work(
            *(subproblem.cap, subproblem.group, subproblem.tangents(start.v)),
            *(subproblem.quadratic, subproblem.equalities),
            *(emphasis, start.v.copy(), start.nu.copy(), subproblem.residuals(start.v)),
            *np.empty((2, pairs)),
            *map(np.empty, (pairs, rows, border, len(start.v) + border)),
        )
        self._centre(start, mu * emphasis)
        self.progress = Progress(*loops.linearize(self.work, watched))
        self.history: deque[tuple[float, Floats, Floats, Floats]] = deque(maxlen=6)

    @property
    def point(self) -> Point:
        work = self.work
        lam = np.append(1.0, work.y[self.limits])
        return Point(work.v.copy(), work.y[: self.rows].copy(), lam, work.nu.copy())

    def steps(self) -> Iterator[Progress]:
        """Step for as long as the gap keeps closing."""
        best, waited = np.inf, 0
        for _ in range(_MAX_STEPS):
            if waited > _PATIENCE or not self._step():
                return
            yield self.progress
            gap = self.progress.gap
            best, waited = (gap, 0) if gap < best / 2 else (best, waited + 1)

    def estimate(self) -> Estimate:
        """Read the optimal partition off the trend: in each pair, which member is vanishing."""
        work, far = self.work, _TREND * self.progress.complementarity
        earlier = [state for state in self.history if state[0] > far] or [self.history[0]]
        _, v, x, y = earlier[-1]
        vanishing = work.x * y < work.y * x
        on_kink = vanishing[: self.rows].copy()
        active = ~vanishing[self.rows : self.rows + self.hinges]
        on_kink[: self.hinges] &= ~active
        active &= work.residual[: self.hinges] > 0
        binding = np.append(False, vanishing[self.limits])
        return Estimate(self.point, on_kink, active, binding, np.abs(work.v - v).max())

    def _centre(self, start: Point, mu: Floats) -> None:
        """Keep the start's multipliers of the constraints, and leave the slack that they need."""
        subproblem, work, hard, limits = self.subproblem, self.work, self.hard, self.limits
        x, y = work.x, work.y
        y[limits] = np.maximum(start.lam[1:], np.sqrt(mu[0]))
        caps = subproblem.cap * np.append(1.0, y[limits])[subproblem.group]
        loops.centre_hinges(work.residual, caps, mu, x, y)
        if self.rows > self.hinges:
            known = np.maximum(start.beta[self.hinges - self.rows :], np.sqrt(mu[hard]))
            x[hard] = np.maximum(-work.residual[hard], mu[hard] / known)
            y[hard] = mu[hard] / x[hard]
        if len(start.lam) > 1:
            used = affine(work.linear, work.v) + subproblem.by_group(x[self.rows : limits.start])
            x[limits] = np.maximum(-used[1:], mu[limits] / y[limits])

    def _step(self) -> bool:
        subproblem, work, product = self.subproblem, self.work, self.progress.complementarity
        self.history.append((product, work.v.copy(), work.x.copy(), work.y.copy()))
        hessian = gram(subproblem.matrix, work.stiffness)
        if subproblem.forms:
            subproblem.add_form_hessians(work.v, self.point.lam, hessian)
        if not loops.advance(*self.storage, work, hessian, product) > 1e-16:
            return False
        if subproblem.forms:
            work.linear[:] = subproblem.tangents(work.v)
        self.progress = Progress(*loops.linearize(work, self.watched))
        return self.progress.gap < np.inf
