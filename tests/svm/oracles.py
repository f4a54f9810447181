"""Slow, plain answers to the SVM problems. Nothing here imports the library."""

from dataclasses import dataclass
from itertools import combinations

import clarabel
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

DUAL_NORM = {1: np.inf, 2: 2, np.inf: 1}


@dataclass(frozen=True)
class Problem:
    """Rows, labels of -1 and 1, weights, and the options that change the optimum."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    norm: float = 2
    intercept: bool = True

    @property
    def s(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def p(self):
        return self.s / self.s.sum()

    @property
    def nu_max(self):
        return 2 * min(self.p[self.y > 0].sum(), self.p[self.y < 0].sum()) if self.intercept else 1

    def length(self, w):
        return np.linalg.norm(w, self.norm, axis=-1)

    def margins(self, w, b):
        return self.y * (self.X @ w + b)

    def value(self, w, b, C):
        """The EC-SVM's objective over N."""
        return self.p @ np.maximum(1 + C * self.length(w) - self.margins(w, b), 0)

    def mean_margin(self, w, nu):
        """The mean of the smallest geometric margins, of total mass nu, at the best intercept."""
        losses = -self.margins(w, 0) / self.length(w)
        if not self.intercept:
            return -tail_mean(losses, self.p, nu)
        sides = self.y > 0, self.y < 0
        return -sum(tail_mean(losses[side], self.p[side], nu / 2) for side in sides) / 2


def tail_mean(losses, p, mass):
    """The mean of the largest losses of total probability `mass`."""
    order = np.argsort(-losses)
    taken = np.diff(np.minimum(np.cumsum(p[order]), mass), prepend=0)
    return taken @ losses[order] / mass


def bpoe(losses, p, threshold):
    """The least E[Z - gamma]+ / (threshold - gamma), trying every sample point as gamma."""
    gammas = losses[losses < threshold]
    ratios = np.maximum(losses - gammas[:, None], 0) @ p / (threshold - gammas)
    return ratios.min(initial=1.0)


def lp_value(problem, C):
    """The EC-SVM's optimum over N for C >= 0, by one linprog call on the primal."""
    assert problem.norm != 2
    cost, A, limit = _ecsvm_model(problem, C)
    result = linprog(cost, A_ub=A, b_ub=limit, bounds=(None, None))
    assert result.success, result.message
    return problem.value(*_hyperplane(problem, result.x), C)


def cone_value(problem, C):
    """The same by Clarabel, for any of the three norms. It is the value of an actual hyperplane."""
    return problem.value(*_clarabel(problem, *_ecsvm_model(problem, C)), C)


def nu_min(problem):
    return cone_value(problem, 0.0)


def best_mean_margin(problem, nu):
    """The C that matches nu, if that is positive: the Enu-SVM relaxed to ||w|| <= 1."""
    d = problem.X.shape[1]
    cost, A, limit = _shared_model(problem, t=0.0, rho=1.0, constant=0.0)
    cost[2 * d + 2] = -nu * problem.s.sum() / problem.s.mean() * (1 - 1e-10)  # bounded at nu_max
    t_at_most_1 = sparse.eye_array(1, len(cost), k=2 * d)
    w, _ = _clarabel(problem, cost, sparse.vstack([A, t_at_most_1]), np.append(limit, 1))
    return problem.mean_margin(w, nu) if w.any() else 0.0


def C_max(problem):
    """Exact where it is positive, and at most 0 otherwise."""
    return best_mean_margin(problem, problem.nu_max)


def hard_margin(problem):
    """Exact on separable classes, and at most 0 otherwise."""
    return best_mean_margin(problem, problem.p[problem.p > 0].min())


def _ecsvm_model(problem, C):
    return _shared_model(problem, t=C, rho=0.0, constant=1.0)


def _shared_model(problem, *, t, rho, constant):
    """The cost and A v <= limit over v = (w, |w|, t, b, rho, slack).

    Each slack is at least 0 and at least ``constant + t ||w|| + rho rho - margin``.
    """
    n, d = problem.X.shape
    y, ones, eye, slack = problem.y[:, None], np.ones((n, 1)), np.eye(d), -sparse.eye_array(n)
    sums = np.ones((1, d)) if problem.norm == 1 else eye  # the L2 norm has its cone on top of this
    blocks = [
        [-y * problem.X, None, t * ones, -y * float(problem.intercept), rho * ones, slack],
        [None, None, None, None, None, slack],
        [eye, -eye, None, None, None, None],
        [-eye, -eye, None, None, None, None],
        [None, sums, -np.ones((len(sums), 1)), None, None, None],
    ]
    A = sparse.block_array(blocks, format="csc")
    limit = np.append(np.full(n, -constant), np.zeros(A.shape[0] - n))
    return np.append(np.zeros(2 * d + 3), problem.s / problem.s.mean()), A, limit


def _clarabel(problem, cost, A, limit):
    d, size = problem.X.shape[1], len(cost)
    cones = [clarabel.NonnegativeConeT(len(limit))]
    if problem.norm == 2:
        t_and_w = sparse.eye_array(size, format="csr")[[2 * d, *range(d)]]
        A, limit = sparse.vstack([A, -t_and_w]), np.append(limit, np.zeros(d + 1))
        cones.append(clarabel.SecondOrderConeT(d + 1))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    P = sparse.csc_matrix((size, size))
    solution = clarabel.DefaultSolver(P, cost, sparse.csc_matrix(A), limit, cones, settings).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved"), solution.status
    return _hyperplane(problem, np.array(solution.x))


def _hyperplane(problem, v):
    d = problem.X.shape[1]
    return v[:d], v[2 * d + 1] * problem.intercept


class BruteForce:
    """Global optima in two dimensions, from every direction and every pair of kinks along it.

    A non-convex or polyhedral optimum lies on an axis, a diagonal or a direction in which two rows
    tie, so those are exact. A convex L2 optimum is only as good as the grid of `angles`.
    """

    def __init__(self, problem, angles=8):
        self.nu_max = problem.nu_max
        margins = problem.y * (_directions(problem, angles) @ problem.X.T)
        if problem.intercept:
            sides = problem.y > 0, problem.y < 0
            plus, minus = (margins[:, side] for side in sides)
            left, right = (_hinges(margins[:, side], problem.p[side]) for side in sides)
            self.rho = (plus[:, :, None] + minus[:, None, :]) / 2
            self.hinge = left[:, :, None] + right[:, None, :]
        else:
            self.rho, self.hinge = margins, _hinges(margins, problem.p)

    def value(self, C):
        """The EC-SVM's optimum over N."""
        wide = self.rho > C
        return (self.hinge[wide] / (self.rho[wide] - C)).min(initial=self.nu_max)

    def best_mean_margin(self, nu):
        """Minus the Enu-SVM's optimum over nu."""
        return (self.rho - self.hinge / nu).max()

    @property
    def hard_margin(self):
        return self.rho[self.hinge == 0].max()


def _hinges(margins, p):
    """E[rho - margin]+ in each direction, with each margin in turn as rho."""
    return np.maximum(margins[:, :, None] - margins[:, None, :], 0) @ p


def _directions(problem, angles):
    points = problem.X if problem.intercept else problem.y[:, None] * problem.X
    steps = np.array([a - b for a, b in combinations(np.unique(points, axis=0), 2)])
    normals = steps[:, ::-1] * [1, -1]
    grid = np.arange(angles) * 2 * np.pi / angles
    directions = np.vstack([normals, -normals, np.column_stack([np.cos(grid), np.sin(grid)])])
    return directions / problem.length(directions)[:, None]
