"""The interior-point method with QR factorisations: the last resort, which no scaling upsets.

It is Mehrotra's method on the same pairs as `interior_point_loops`, with three changes that cost it
a factor of about ten. Each row starts with a slack of its own size, so an outlier starts as a
constraint. Newton's system is solved as a least-squares problem, by a QR factorisation with sorted
rows and pivoted columns (Cox and Higham, 1998), so nearly collinear columns keep their difference.
And each row and variable is regularised at the rounding error of its own terms.

A p-norm is one more constraint, linearised at every step. A quadratic form's deviation is a
multiplier of its own (as in Chan, Golub and Mulet, 1999): it keeps its digits where the variables
are within rounding of the centre, or the divisor nears 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from bpoe._core.matrix import dense
from bpoe._core.norms import dual_order, vector_norm
from bpoe._core.types import Floats
from bpoe._solver.primal.subproblem import Progress, Subproblem, affine
from bpoe._solver.quadratic_form import QuadraticForm
from bpoe._solver.result import Point

_MAX_STEPS = 150
_PATIENCE = 25  # steps in which the gap must halve
_REGULARIZATION = 3e-15
_LEAST_GAP = 1e-15  # of the terms that make up the objective
_LAG = 0.02  # the products stay above this share of what the infeasibility is worth
_EMPHASIS = 0.15  # as in `interior_point`
_FIRST_DIVISOR = 1e-3
_SOFTEST_DIVISOR = 1e-6  # a smaller one would magnify the rounding of w into the deviation
_VANISHED = 1e-2  # a multiplier of which a full step leaves less than this share goes to 0


class _Direction(NamedTuple):
    v: Floats
    x: Floats
    y: Floats
    nu: Floats
    deviations: list[Floats]


class QrInteriorPoint:
    """An iterate. The slacks are ``x = (q, z, p)`` and the multipliers ``y = (beta, lam, gamma)``.

    The norm is the last row. A hinge row is watched where `watched` is not 0.
    """

    def __init__(self, subproblem: Subproblem, start: Point, watched: Floats, boost: float) -> None:
        self.subproblem, self.watched, self.v = subproblem, watched, start.v.copy()
        self.nu, self.hinges = np.zeros(len(subproblem.equalities)), len(subproblem.cap)
        extra = int(subproblem.cone is not None)
        self.matrix = np.vstack([dense(subproblem.matrix), np.zeros((extra, len(start.v)))])
        self.constant = np.append(subproblem.constant, np.zeros(extra))
        rows, limits = len(self.constant), len(subproblem.linear) - 1
        self.rows, self.limits = slice(rows), slice(rows, rows + limits)
        self.positive = slice(rows + limits, None)
        self.members = (subproblem.group == np.arange(1, limits + 1)[:, None]) * subproblem.cap
        self.emphasis = np.ones(rows + limits + self.hinges)
        self.emphasis[self.hinges : rows + limits] = max(
            _EMPHASIS * self.hinges / max(rows + limits - self.hinges, 1), 1.0
        )
        self.blur = 1.0
        self._start(start.lam, boost)
        self.deviations = [self._first_deviation(form) for form in subproblem.forms]
        self.ahead = self.point

    @property
    def point(self) -> Point:
        return self._as_point(self.v, self.y, self.nu, self.deviations)

    def steps(self) -> Iterator[Progress]:
        """Step while the gap closes. `ahead` is where each step's prediction puts the end."""
        best, waited = np.inf, 0
        for _ in range(_MAX_STEPS):
            progress = self._linearize()
            best, waited = (progress.gap, 0) if progress.gap < best / 2 else (best, waited + 1)
            if waited > _PATIENCE or not np.isfinite([*progress, self.scaled.sum()]).all():
                return
            self._factorize()
            predicted = self._direction(-self.x * self.y)
            self.ahead = self._purified(predicted)
            yield progress
            self._advance(predicted, progress)

    def _start(self, lam: Floats, boost: float) -> None:
        """Slacks and multipliers that err on the large side, which costs only a few steps."""
        subproblem, hinges, v = self.subproblem, self.hinges, self.v
        if subproblem.cone:
            self._touch_norm()
        residual, sizes = self.matrix @ v + self.constant, np.abs(self.matrix)
        violated = residual[hinges:] / (sizes[hinges:].max(axis=1) + 1e-300)
        missed = subproblem.groups(v, residual)[1:], affine(subproblem.equalities, v)
        reach = np.abs(v) + max(np.abs(np.append(*missed)).max(initial=1.0), *violated, 1.0)
        size = sizes @ reach + np.abs(self.constant) + 1e-3
        self.y = np.ones(len(self.emphasis))
        self.y[self.limits] = np.maximum(lam[1:], boost)
        caps = subproblem.cap * np.append(1.0, self.y[self.limits])[subproblem.group]
        pulled = (np.abs(subproblem.tangents(reach)[0, :-1]) + subproblem.quadratic * reach) @ reach
        cap = max(boost * subproblem.cap.mean(), caps.mean())
        mu = max(cap * np.median(size[:hinges]), pulled / self.emphasis.sum())
        beta = mu * self.emphasis[self.rows] / size
        beta[:hinges] = np.minimum(beta[:hinges], caps / 2)
        self.y[self.rows], self.y[self.positive] = beta, caps - beta[:hinges]
        self.x = mu * self.emphasis / self.y

    def _first_deviation(self, form: QuadraticForm) -> Floats:
        if form.divisor >= 0:
            self.v[form.divisor] = max(self.v[form.divisor], _FIRST_DIVISOR)
        return form.deviation_of(form.root @ form.deviation(self.v))

    def _moved(self, step: _Direction, length: float) -> list[Floats]:
        return [r + length * dr for r, dr in zip(self.deviations, step.deviations, strict=True)]

    def _as_point(self, v: Floats, y: Floats, nu: Floats, deviations: list[Floats]) -> Point:
        beta, lam = y[: len(self.subproblem.constant)].copy(), np.append(1.0, y[self.limits])
        caps = self.subproblem.cap * lam[self.subproblem.group]
        beta[: self.hinges] = np.where(y[self.positive] > 0, beta[: self.hinges], caps)
        return Point(v.copy(), beta, lam, nu.copy(), deviations)

    def _purified(self, step: _Direction) -> Point:
        y = self.y + step.y
        y[y < _VANISHED * self.y] = 0.0
        return self._as_point(self.v + step.v, y, self.nu + step.nu, self._moved(step, 1.0))

    def _norm(self, v: Floats) -> float:
        """With one more entry, the blur, which rounds off the cone's tip."""
        assert self.subproblem.cone
        order, scale = self.subproblem.cone
        return vector_norm(np.append(scale * v[: len(scale)], self.blur), order)

    def _touch_norm(self) -> None:
        """Make the last row the norm's tangent."""
        assert self.subproblem.cone
        (order, scale), length = self.subproblem.cone, self._norm(self.v)
        t = len(scale)
        normal = _power(scale * self.v[:t] / length, order - 1) * scale
        self.matrix[-1, :t], self.matrix[-1, t] = normal, -1.0
        self.constant[-1] = length * (self.blur / length) ** order

    def _norm_curvature(self) -> Floats:
        """Rows whose Gram matrix stands for the norm's Hessian times its multiplier.

        Each entry's curvature is the secant up to the value that the other multipliers ask of it.
        """
        assert self.subproblem.cone
        (order, scale), length = self.subproblem.cone, self._norm(self.v)
        t, kappa = len(scale), self.y[self.rows][-1]
        unit = scale * self.v[:t] / length
        normal = _power(unit, order - 1)
        asked = np.clip(normal - self.gradient[:t] / (kappa * scale), -1.0, 1.0)
        run = _power(asked, dual_order(order) - 1) - unit
        tangent = (order - 1) * np.maximum(np.abs(unit), 1e-30) ** (order - 2)
        bend = np.where(np.abs(run) > 1e-6 * np.abs(unit), (asked - normal) / run, tangent)
        tip = self.blur / length
        bend = np.append(np.abs(bend), (order - 1) * tip ** (order - 2))
        across = np.eye(t + 1, t) - np.outer(np.append(unit, tip), normal)
        rows = np.sqrt(kappa / length * bend)[:, None] * across * scale
        return np.pad(rows, ((0, 0), (0, len(self.v) - t)))

    def _linearize(self) -> Progress:
        """Measure how far each equation is from holding, and set up Newton's system."""
        subproblem, hinges, v, x, y = self.subproblem, self.hinges, self.v, self.x, self.y
        if subproblem.cone:
            self._touch_norm()
        beta, lam = y[self.rows], np.append(1.0, y[self.limits])
        p, gamma, sizes = x[self.positive], y[self.positive], np.abs(self.matrix)
        small = np.concatenate([subproblem.planes(self.deviations), subproblem.equalities])
        factors = np.append(lam, self.nu)
        residual = self.matrix @ v + self.constant
        self.gradient = beta @ self.matrix + (factors @ small)[:-1] + subproblem.quadratic * v
        self.unspent = lam[subproblem.group] * subproblem.cap - beta[:hinges] - gamma
        self.missed = np.concatenate([residual + x[self.rows], affine(small[1:], v)])
        self.missed[:hinges] -= p
        self.missed[self.limits] += self.members @ p + x[self.limits]

        terms = beta @ sizes + np.abs(factors) @ np.abs(small[:, :-1])
        if subproblem.forms:
            terms += (lam @ subproblem.plane_sizes(self.deviations))[:-1]
        row_terms = np.append(sizes @ np.abs(v) + np.abs(self.constant), _terms(small[1:], v))
        multipliers = np.append(beta, np.abs(factors[1:]))
        product = float(x @ y)
        self.size = float(multipliers @ row_terms + _terms(small[:1], v)[0]) + product
        row_terms[self.limits.stop :] += 1e-3 * np.abs(v).max() + 1e-30
        self.give = _REGULARIZATION * row_terms**2 / self.size
        self.give[: self.limits.stop] += (x / y)[: self.limits.stop]
        self.softness = p / gamma
        self.tilt = self.members * (self.softness / (self.give[:hinges] + self.softness))
        self.give[self.limits] += (self.tilt * self.give[:hinges]) @ subproblem.cap
        self.give[:hinges] += self.softness
        normals = small[1:, :-1].copy()
        normals[: len(self.tilt)] += self.tilt @ self.matrix[:hinges]
        damping = subproblem.quadratic + _REGULARIZATION * terms**2 / self.size + 1e-200
        curved, curved_worth = self._linearize_forms(lam)
        self.scaled = np.vstack(
            [
                np.vstack([self.matrix, normals]) / np.sqrt(self.give)[:, None],
                *curved,
                np.diag(np.sqrt(damping)),
                *([self._norm_curvature()] if subproblem.cone else []),
            ]
        )
        self.terms = terms
        crossed = (beta[:hinges] + gamma) @ np.maximum(self.watched * residual[:hinges], 0.0)
        worth = multipliers @ np.abs(self.missed) + np.abs(self.gradient) @ np.abs(v) + curved_worth
        value = subproblem.groups(v, residual)[0]
        return Progress(float(value), product, float(worth), float(crossed))

    def _linearize_forms(self, lam: Floats) -> tuple[list[Floats], float]:
        """The forms' rows of Newton's system, and what their tangent planes understate."""
        blocks, self.bends, worth = [], [], 0.0
        for form, r in zip(self.subproblem.forms, self.deviations, strict=True):
            rows, missed, a = form.linearized(self.v, r)
            a = max(a, _SOFTEST_DIVISOR)
            stiffness = np.sqrt(2 * lam[form.group] / a)
            blocks.append(stiffness * rows)
            self.bends.append((stiffness * missed, stiffness * a))
            worth += lam[form.group] * (missed @ missed) / a
        return blocks, worth

    def _factorize(self) -> None:
        """Columns go in the units of their terms, in which the rows' sizes can be compared."""
        self.balance = 1 / np.where(self.terms > 0, self.terms, 1.0)
        balanced = self.scaled * self.balance
        self.order = np.argsort(-np.abs(balanced).max(axis=1))
        self.q, self.r, self.pivots = qr(
            balanced[self.order], True, mode="economic", pivoting=True, check_finite=False
        )

    def _direction(self, wanted: Floats) -> _Direction:
        """Newton's step, which changes each pair's product by `wanted`."""
        hinges, x, y, stop = self.hinges, self.x, self.y, self.limits.stop
        wish = wanted / y
        lift = wish[self.positive] - self.softness * self.unspent
        shift = self.missed.copy()
        shift[:stop] += wish[:stop]
        shift[:hinges] -= lift
        shift[self.limits] += self.members @ lift + self.tilt @ shift[:hinges]
        root, right = np.sqrt(self.give), np.zeros(len(self.order))
        known = [shift / root, *(missed for missed, _ in self.bends)]
        ends = np.cumsum([len(part) for part in known])
        right[: ends[-1]] = np.concatenate(known)
        gradient = (self.gradient * self.balance)[self.pivots]
        inner = -solve_triangular(self.r, gradient, "T", check_finite=False)
        inner -= right[self.order] @ self.q
        right[self.order] += self.q @ inner
        dv = np.empty(len(self.v))
        dv[self.pivots] = solve_triangular(self.r, inner, check_finite=False)
        change = right[: len(shift)] / root
        dlam = change[self.limits]
        change[:hinges] += dlam @ self.tilt
        dy = np.append(change[:stop], self.unspent + dlam @ self.members - change[:hinges])
        bent = zip(self.subproblem.forms, np.split(right, ends)[1:], self.bends, strict=False)
        turns = [form.deviation_of(part / scale) for form, part, (_, scale) in bent]
        return _Direction(dv * self.balance, wish - x / y * dy, dy, change[stop:], turns)

    def _advance(self, predicted: _Direction, progress: Progress) -> None:
        x, y, product = self.x, self.y, progress.complementarity
        primal, dual = self._lengths(predicted, 1.0, progress)
        after = (x + primal * predicted.x) @ (y + dual * predicted.y)
        target = max(product * np.clip((after / product) ** 2, 1e-3, 1.0), _LEAST_GAP * self.size)
        target = max(target, min(_LAG * (progress.infeasibility - 1e-13 * self.size), product / 2))
        trust = min(2 * primal, 1.0) * min(2 * dual, 1.0)
        wanted = target / self.emphasis.sum() * self.emphasis - x * y
        step = self._direction(wanted - trust * predicted.x * predicted.y)
        primal, dual = self._lengths(step, 0.98, progress)
        self.v, self.x = self.v + primal * step.v, x + primal * step.x
        self.y, self.nu = y + dual * step.y, self.nu + dual * step.nu
        self.deviations = self._moved(step, dual)
        if self.subproblem.cone:
            self.blur = min(0.1 * (self.x @ self.y) / self.y[self.rows][-1], 3 * self.blur)

    def _lengths(
        self, step: _Direction, fraction: float, progress: Progress
    ) -> tuple[float, float]:
        """The primal and dual step lengths. Under a norm, as far as its tangent can be trusted."""
        primal = fraction / max((-step.x / self.x).max(), fraction)
        dual = fraction / max((-step.y / self.y).max(), fraction)
        if self.subproblem.is_linear:
            return primal, dual
        length = min(primal, dual)
        for at in {form.divisor for form in self.subproblem.forms} - {-1}:
            length = min(length, fraction / max(-step.v[at] / self.v[at], fraction))
        if self.subproblem.cone:
            t, kappa = len(self.subproblem.cone.scale), self.y[self.rows][-1]
            here, rate = self._norm(self.v), self.matrix[-1, :t] @ step.v[:t]
            allowed = 0.3 * progress.complementarity / kappa + _REGULARIZATION * here
            while self._norm(self.v + length * step.v) - here - length * rate > allowed:
                length *= 0.6
        return length, length


def _terms(rows: Floats, v: Floats) -> Floats:
    return affine(np.abs(rows), np.abs(v))


def _power(values: Floats, exponent: float) -> Floats:
    return np.sign(values) * np.abs(values) ** exponent
