"""cvqp, an ADMM solver for quadratic programs under one CVaR constraint."""

import cvqp
import numpy as np
from scipy import sparse


def under_limit(
    matrix: np.ndarray | None, cost: np.ndarray, losses: np.ndarray, alpha: float, limit: float
) -> np.ndarray:
    """The least ``x @ matrix @ x / 2 + cost @ x``, long-only and fully invested."""
    width = len(cost)
    rows = sparse.vstack([np.ones((1, width)), sparse.eye(width)], format="csr")
    low, high = np.append(1.0, np.zeros(width)), np.append(1.0, np.full(width, np.inf))
    return cvqp.solve(matrix, cost, losses, rows, low, high, alpha, limit).x
