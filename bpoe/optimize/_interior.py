"""The guess: Mehrotra's primal-dual interior-point method on a small program.

Every slack and row multiplier is eliminated, so a step costs one weighted Gram matrix and one
factorisation with a row for each variable, limit and equality.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bpoe.optimize import _interior_kernels as kernels
from bpoe.optimize._matrix import Floats, gram
from bpoe.optimize._program import Guess, Point, Program, affine
from bpoe.optimize._second_order_cone import SecondOrderCone

_MAX_STEPS = 200
_PATIENCE = 25  # steps in which the gap must halve
_FARTHEST = 1e14
_REGULARIZATION = 1e-14
_TREND = 30.0  # which slacks vanish shows once the gap has fallen by this factor


class _Snapshot(NamedTuple):
    complementarity: float
    v: Floats
    x: Floats
    y: Floats


class InteriorPoint:
    """An iterate, which starts on the central path at `mu` in all but stationarity."""

    def __init__(self, program: Program, v: Floats, lam: Floats, mu: float) -> None:
        self.program, self.v, self.nu = program, v, np.zeros(len(program.equalities))
        self.rows, self.hinges = rows, hinges = len(program.constant), len(program.cap)
        self.limits = slice(rows + hinges, None)
        pairs = rows + hinges + len(lam) - 1
        self.x, self.y, self.inverse, self.wish, self.dx, self.dy = np.empty((6, pairs))
        self.stiffness, self.push = np.empty((2, rows))
        self.residual, room = program.residuals(v), np.sqrt(mu)
        lam = np.maximum(lam, room)
        lam[0] = 1.0
        kernels.centre_hinges(self.residual, program.cap * lam[program.group], mu, self.x, self.y)
        self.x[hinges:rows] = np.maximum(-self.residual[hinges:], room)
        self.y[hinges:rows] = mu / self.x[hinges:rows]
        self.y[self.limits] = lam[1:]
        self.x[self.limits] = np.maximum(-self._limit_values(), mu / lam[1:])
        self.cones = [SecondOrderCone(program.cone.scale, v, mu, room)] if program.cone else []
        self.history: list[_Snapshot] = []

    @property
    def point(self) -> Point:
        return Point(self.v, self.y[: self.rows], np.append(1.0, self.y[self.limits]), self.nu)

    def steps(self) -> Iterator[float]:
        """Step until progress ends, and yield an estimate of the gap after each step."""
        best, waited = self._linearize(), 0
        for _ in range(_MAX_STEPS):
            if not self._step():
                return
            gap = self._linearize()
            yield gap
            best, waited = (gap, 0) if gap < best / 2 else (best, waited + 1)
            if waited > _PATIENCE:
                return

    def guess(self) -> Guess:
        """Read the optimal partition off the trend: in each pair, which member is vanishing."""
        far = _TREND * self.complementarity
        past = next((s for s in self.history[::-1] if s.complementarity > far), self.history[0])
        vanishing = self.x * past.y < self.y * past.x
        on_kink = vanishing[: self.rows].copy()
        active = ~vanishing[self.rows : self.rows + self.hinges]
        on_kink[: self.hinges] &= ~active
        binding = np.append(False, vanishing[self.limits])
        active &= self.residual[: self.hinges] > 0
        return Guess(self.point, on_kink, active, binding, np.abs(self.v - past.v).max())

    def _limit_values(self) -> Floats:
        if len(self.program.linear) == 1:
            return np.empty(0)
        slack = self.x[self.rows : self.rows + self.hinges]
        return (affine(self.program.linear, self.v) + self.program.by_group(slack))[1:]

    def _linearize(self) -> float:
        """Evaluate the optimality conditions. Returns the gap, with infeasibility priced in."""
        program, x, y = self.program, self.x, self.y
        self.gradient = program.gradient(self.point)
        self.complementarity = x @ y
        self.infeasibility = kernels.linearize(
            self.residual, self.hinges, x, y, self.inverse, self.stiffness
        )
        self.border_residual = np.append(
            self._limit_values() + x[self.limits], affine(program.equalities, self.v)
        )
        self.infeasibility += np.abs(self.border_residual * np.append(y[self.limits], self.nu)).sum()
        for cone in self.cones:
            product, worth = cone.linearize(self.v, self.gradient)
            self.complementarity += product
            self.infeasibility += worth
        return self.complementarity + self.infeasibility

    def _step(self) -> bool:
        self.history.append(_Snapshot(self.complementarity, self.v, self.x, self.y))
        del self.history[1:-6]
        self._factorize()
        self.dx[:] = 0.0
        self.dy[:] = 0.0
        _, primal, dual = self._direction(0.0, corrected=False)
        after = kernels.complementarity_after(self.x, self.y, self.dx, self.dy, primal, dual)
        after += sum(cone.complementarity_after(primal, dual) for cone in self.cones)
        sigma = min(after / self.complementarity, 1.0) ** 2
        step, primal, dual = self._direction(max(sigma, 1e-6), corrected=True)
        count = len(self.v)
        v = self.v + primal * step[:count]
        if not (np.abs(v).max() < _FARTHEST and primal * dual > 1e-16):
            return False
        self.v, self.nu = v, self.nu + dual * step[len(step) - len(self.nu) :]
        self.x, self.y = self.x + primal * self.dx, self.y + dual * self.dy
        self.residual = self.program.residuals(v)
        for cone in self.cones:
            cone.advance(primal, dual)
        return True

    def _factorize(self) -> None:
        program, count = self.program, len(self.v)
        size = count + len(self.border_residual)
        system = np.zeros((size, size))
        system[:count, :count] = gram(program.matrix, self.stiffness)
        diagonal = system.reshape(-1)[:: size + 1]
        for cone in self.cones:
            cone.add_curvature(system)
        diagonal[:count] += program.quadratic + _REGULARIZATION * self.complementarity
        self.balance = np.empty(size)
        self.balance[:count] = diagonal[:count] ** -0.5
        if size > count:
            border, compliance = self._border()
            system[count:, :count], system[:count, count:] = border, border.T
            diagonal[count:] = -compliance
            sizes = border**2 @ self.balance[:count] ** 2 + compliance
            self.balance[count:] = np.where(sizes > 0, sizes, 1.0) ** -0.5
        system *= self.balance
        system *= self.balance[:, None]
        diagonal[:count] += _REGULARIZATION
        diagonal[count:] -= _REGULARIZATION
        self.factors = lapack.dgetrf(system.T, overwrite_a=True)[:2]

    def _border(self) -> tuple[Floats, Floats]:
        """The limits' and equalities' gradients, and how far each gives under its multiplier."""
        program, hinges = self.program, self.hinges
        gradients, compliance = program.linear[1:], np.empty(0)
        if len(gradients):
            ratio = self.x * self.inverse
            self.lean = ratio[self.rows : self.rows + hinges]
            shares = self.lean * self.stiffness[:hinges]
            gradients = gradients + [program.pull(shares, k + 1) for k in range(len(gradients))]
            give = program.by_group(program.cap * shares * ratio[:hinges])
            compliance = give[1:] + ratio[self.limits]
        border = np.concatenate([gradients, program.equalities])[:, :-1]
        return border, np.append(compliance, np.zeros(len(self.nu)))

    def _direction(self, sigma: float, *, corrected: bool) -> tuple[Floats, float, float]:
        """Newton's step towards `sigma` times the gap, with its primal and dual lengths."""
        program, count, limits = self.program, len(self.v), len(self.program.linear) - 1
        target = sigma * self.complementarity / (len(self.x) + len(self.cones))
        state, work = (self.x, self.inverse, self.stiffness), (self.wish, self.push)
        kernels.aim(self.residual, self.hinges, *state, target, self.dx, self.dy, *work)
        # Stationarity is approached no faster than the gap closes, which bounds the iterates.
        force = (sigma - 1) * self.gradient - program.transposed @ self.push
        force = np.concatenate([force, -self.border_residual])
        if limits:
            slack = self.wish[self.rows : self.rows + self.hinges]
            sums = program.by_group(slack + self.lean * self.push[: self.hinges])
            force[count : count + limits] -= sums[1:] + self.wish[self.limits]
        for cone in self.cones:
            cone.add_force(target, corrected, force)
        step = self.balance * lapack.dgetrs(*self.factors, self.balance * force)[0]
        dv, dlam = step[:count], step[count - 1 : count + limits].copy()
        dlam[0] = 0.0
        moved = program.matrix @ dv
        primal, dual = kernels.follow(
            moved, program.cap, program.group, dlam, *state, *work, self.dx, self.dy
        )
        for cone in self.cones:
            cone_primal, cone_dual = cone.follow(dv)
            primal, dual = max(primal, cone_primal), max(dual, cone_dual)
        if not program.is_linear:
            primal = dual = max(primal, dual)
        fraction = (0.99 if self.cones else 0.995) if corrected else 1.0
        return step, fraction / max(primal, fraction), fraction / max(dual, fraction)
