"""The non-convex EC-SVM by whole linear programs, each one call of scipy's linprog on its dual."""

import numpy as np
from scipy.optimize import linprog

Hyperplane = tuple[np.ndarray, float]


def objective(X: np.ndarray, y: np.ndarray, plane: Hyperplane, C: float, norm: float) -> float:
    """The mean hinge of the EC-SVM."""
    w, b = plane
    return float(np.maximum(1 + C * np.linalg.norm(w, norm) - y * (X @ w + b), 0).mean())


def step(X: np.ndarray, y: np.ndarray, pull: np.ndarray, *, intercept: bool = True) -> Hyperplane:
    """Minimise the sum of ``max(1 + pull @ w - y * (X @ w + b), 0)``."""
    equations = np.vstack([X.T * y - pull[:, None], y * intercept])
    result = linprog(-np.ones(len(y)), A_eq=equations, b_eq=np.zeros(len(equations)), bounds=(0, 1))
    return -result.eqlin.marginals[:-1], -result.eqlin.marginals[-1]


def one_descent(X: np.ndarray, y: np.ndarray, *, C: float, intercept: bool = True) -> Hyperplane:
    """DCA under the L2 norm from the fit at C = 0."""
    plane, value = step(X, y, np.zeros(X.shape[1]), intercept=intercept), np.inf
    while (lower := objective(X, y, plane, C, 2)) < value * (1 - 1e-11):
        slope = plane[0] / np.linalg.norm(plane[0])
        plane, value = step(X, y, C * slope, intercept=intercept), lower
    return plane


def every_slope(X: np.ndarray, y: np.ndarray, *, C: float, norm: float) -> Hyperplane:
    """The global optimum under the L1 or L-infinity norm: the best step of all."""
    d = X.shape[1]
    if norm == 1:
        slopes = 2.0 * (np.arange(2**d)[:, None] >> np.arange(d) & 1) - 1
    else:
        slopes = np.vstack([np.eye(d), -np.eye(d)])
    planes = (step(X, y, C * slope) for slope in slopes)
    return min(planes, key=lambda plane: objective(X, y, plane, C, norm))
