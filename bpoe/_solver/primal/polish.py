"""Polishing (Stellato and others, 2020): Newton's method on the optimality equations.

With the rows K on the kink known, the optimum solves ``A[K] @ v + c[K] = 0`` and
``gradient + beta[K] @ A[K] = 0``. Those rows may be dependent, and far more than the variables, so
they enter only through their Gram matrix.
"""

import numpy as np

from bpoe._core.matrix import gram, weighted_sum
from bpoe._core.norms import norm_gradient, vector_norm
from bpoe._core.types import Floats, Indices
from bpoe._solver.cholesky import PivotedCholesky
from bpoe._solver.primal.crossover import snapped
from bpoe._solver.primal.subproblem import Cone, Estimate, Subproblem, affine
from bpoe._solver.result import Point

_EXCHANGES = 6
_NEWTON_STEPS = 8
_SLIP = 1e-11


def polish(subproblem: Subproblem, estimate: Estimate) -> Point | None:
    """Solve the equations of the estimated partition, and mend it where the solution disagrees."""
    point, on_kink, active, binding = estimate[:4]
    hinges = len(subproblem.cap)
    for _ in range(2 if estimate.is_first else _EXCHANGES):
        start = point._replace(beta=point.beta[on_kink], lam=point.lam * binding)
        start.lam[0] = 1.0
        solved = _newton(subproblem.folded(on_kink, active), start, np.flatnonzero(binding))
        if solved is None:
            return None
        point = subproblem.unfolded(solved, on_kink, active)
        caps, residuals = subproblem.multiplier_caps(point.lam), subproblem.residuals(point.v)
        slip = _SLIP * np.where(caps < np.inf, caps, np.abs(point.beta).max())
        over, under = point.beta > caps + slip, point.beta < -slip
        residuals[:hinges] *= np.where(active, -1.0, 1.0)
        crossed = (residuals > _SLIP * np.abs(point.v).max()) & ~on_kink
        point = point._replace(beta=snapped(point.beta, caps))
        if not (over | under | crossed).any():
            break
        on_kink = (on_kink & ~over & ~under) | crossed
        active = (active & ~on_kink[:hinges]) | over[:hinges]
    return point if (point.lam >= 0).all() else None


def _newton(local: Subproblem, point: Point, binding: Indices) -> Point | None:
    """Make every row of `local`, the binding limits and the equalities 0, at a stationary point."""
    v, beta, lam, nu, _ = point
    row_gram = gram(local.matrix, np.ones(len(beta)))
    cone = local.cone if local.cone and _is_on_boundary(local.cone, v) else None
    kappa = local.gradient(point)[len(cone.scale)] if cone else 0.0
    last, is_curved = np.inf, bool(cone or local.forms)
    for step in range(_NEWTON_STEPS):
        gradient = local.gradient(Point(v, beta, lam, nu))
        if is_curved or not step:
            flat = np.concatenate([local.tangents(v)[binding], local.equalities])
            small, hessian = flat, np.diag(local.quadratic)
            local.add_form_hessians(v, lam, hessian)
            if cone:
                tangent = _linearized(cone, v, max(kappa, 0.0), hessian)
                gradient += kappa * tangent[:-1]
                small = np.concatenate([flat, [tangent]])
            sizes = np.maximum(np.abs(small[:, :-1]).max(axis=1), 1e-300)
            small = small / sizes[:, None]
            normals = small[:, :-1]
            space = _Subspace(row_gram + normals.T @ normals, hessian)
        dv = -space.across(
            weighted_sum(local.residuals(v), local.matrix) + affine(small, v) @ normals
        )
        dv -= space.along(gradient + hessian @ dv)
        load = -space.across(gradient + hessian @ dv)
        v, beta, change = v + dv, beta + local.matrix @ load, normals @ load / sizes
        lam[binding] += change[: len(binding)]
        nu = nu + change[len(binding) : len(flat)]
        kappa += change[-1] if cone else 0.0
        size = np.abs(dv).max() / (np.abs(v).max() + 1e-300)
        if not np.isfinite(size):
            return None
        if (size < 1e-12 or size > last) if is_curved else step:
            break
        last = size
    return Point(v, beta, lam, nu)


def _is_on_boundary(cone: Cone, v: Floats) -> bool:
    width = len(cone.scale)
    return vector_norm(cone.scale * v[:width], cone.order) > max(0.99 * v[width], 0.0)


def _linearized(cone: Cone, v: Floats, kappa: float, hessian: Floats) -> Floats:
    """The cone's tangent plane at `v`. Adds `kappa` times its curvature to `hessian`."""
    order, scale = cone
    width = len(scale)
    w = scale * v[:width]
    length = vector_norm(w, order)
    normal = norm_gradient(w, order) * scale
    bend = np.maximum(np.abs(w) / length, 1e-30) ** (order - 2) * scale**2
    curvature = np.diag(bend) - np.outer(normal, normal)
    hessian[:width, :width] += kappa * (order - 1) / length * curvature
    return np.concatenate([normal, [-1.0], np.zeros(len(v) - width)])


class _Subspace:
    """The null space of some constraints, given by their Gram matrix, and a curvature on it."""

    def __init__(self, constraint_gram: Floats, hessian: Floats) -> None:
        # A column of rounding errors is no pivot.
        factors = PivotedCholesky(constraint_gram, least=1.0)
        self.across, free = factors.solve, factors.free
        self.basis = None
        if len(free):
            self.basis = -factors.solve(constraint_gram[:, free])
            self.basis[free, np.arange(len(free))] = 1.0
            self.curvature = PivotedCholesky(self.basis.T @ hessian @ self.basis)

    def along(self, gradient: Floats) -> Floats:
        """The inverse curvature times `gradient`, inside the null space."""
        if self.basis is None:
            return np.zeros(len(gradient))
        return self.basis @ self.curvature.solve(gradient @ self.basis)
