"""One call of scipy's linprog (HiGHS) on a whole problem."""

import numpy as np
from scipy.optimize import linprog


def l1_ecsvm(X: np.ndarray, y: np.ndarray, *, C: float) -> tuple[np.ndarray, float]:
    """The L1 EC-SVM's ``(w, b)``, from the multipliers of its dual, which is the quicker form.

    The dual maximises t = sum(beta) over 0 <= beta <= 1, with y.beta = 0 and |X'(y beta)| <= C t.
    """
    n, d = X.shape
    signed = X.T * y
    result = linprog(
        np.append(np.zeros(n), -1.0),
        A_ub=np.column_stack([np.vstack([signed, -signed]), np.full(2 * d, -C)]),
        b_ub=np.zeros(2 * d),
        A_eq=[np.append(y, 0.0), np.append(np.ones(n), -1.0)],
        b_eq=[0.0, 0.0],
        bounds=[(0, 1)] * n + [(0, None)],
    )
    multipliers = -result.ineqlin.marginals
    return multipliers[:d] - multipliers[d:], -result.eqlin.marginals[0]
