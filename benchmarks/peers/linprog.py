"""One call of scipy's linprog (HiGHS) on a whole problem."""

from typing import Any

import numpy as np
from scipy import sparse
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


def l1_csvm(X: Any, y: np.ndarray, regularization: float, method: str) -> tuple[np.ndarray, float]:
    """The L1 C-SVM's ``(w, b)``, from the primal or the dual, whichever has fewer constraints."""
    (n, d), signed = X.shape, sparse.diags_array(y) @ sparse.csr_array(X)
    if d > n:
        result = linprog(
            np.concatenate([np.full(2 * d, regularization), np.ones(n), [0.0]]),
            A_ub=-sparse.hstack([signed, -signed, sparse.eye_array(n), y[:, None]]),
            b_ub=-np.ones(n),
            bounds=[(0, None)] * (2 * d + n) + [(None, None)],
            method=method,
        )
        return result.x[:d] - result.x[d : 2 * d], result.x[-1]
    result = linprog(
        np.append(-np.ones(n), np.zeros(d)),
        A_eq=sparse.block_array([[signed.T, -sparse.eye_array(d)], [y[None], None]]),
        b_eq=np.zeros(d + 1),
        bounds=[(0, 1)] * n + [(-regularization, regularization)] * d,
        method=method,
    )
    return -result.eqlin.marginals[:d], -result.eqlin.marginals[d]


def nu_min(X: np.ndarray, y: np.ndarray) -> float:
    """The least mean hinge loss, from its dual."""
    balance = np.vstack([X.T * y, y])
    result = linprog(-np.ones(len(y)), A_eq=balance, b_eq=np.zeros(len(balance)), bounds=(0, 1))
    return -result.fun / len(y)


def least_superquantile(losses: np.ndarray, alpha: float) -> np.ndarray:
    """The long-only, fully invested portfolio, from the multipliers of the dual.

    The dual maximises t over probabilities q <= 1 / ((1 - alpha) n), with t <= q.losses by column.
    """
    n, d = losses.shape
    result = linprog(
        np.append(np.zeros(n), -1.0),
        A_ub=np.column_stack([-losses.T, np.ones(d)]),
        b_ub=np.zeros(d),
        A_eq=[np.append(np.ones(n), 0.0)],
        b_eq=[1.0],
        bounds=np.vstack([np.tile([0, 1 / ((1 - alpha) * n)], (n, 1)), [-np.inf, np.inf]]),
    )
    return -result.ineqlin.marginals
