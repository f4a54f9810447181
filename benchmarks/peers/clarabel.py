"""Clarabel on the whole problem, as a modelling language would pose it."""

from itertools import pairwise
from typing import Any

import clarabel
import numpy as np
from scipy import sparse


def csvm(X: Any, y: np.ndarray, regularization: float, norm: float) -> tuple[np.ndarray, float]:
    """The C-SVM's ``(w, b)`` under a p-norm. The variables are w, its powers, t, b and slacks."""
    n, d = X.shape
    every = sparse.eye_array(2 * d + 2 + n, format="csr")
    w, powers, t, b, slacks = (
        every[start:stop]
        for start, stop in pairwise([0, d, 2 * d, 2 * d + 1, 2 * d + 2, 2 * d + 2 + n])
    )
    margins = sparse.diags_array(y) @ (sparse.csr_array(X) @ w + b[[0] * n]) + slacks
    triples = sparse.vstack([powers, t[[0] * d], w], format="csr")
    spare = t - sparse.csr_array(powers.sum(axis=0)[None])
    rows = [margins, slacks, spare, triples[np.arange(3 * d).reshape(3, d).T.ravel()]]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_step_fraction, settings.min_switch_step_length = 0.95, 1e-3  # else it stalls
    solver = clarabel.DefaultSolver(
        sparse.csc_array(every.shape),
        regularization * t.sum(axis=0) + slacks.sum(axis=0),
        -sparse.vstack(rows, format="csc"),
        np.append(-np.ones(n), np.zeros(n + 1 + 3 * d)),
        [clarabel.NonnegativeConeT(2 * n + 1), *[clarabel.PowerConeT(1 / norm)] * d],
        settings,
    )
    solution = np.array(solver.solve().x)
    return solution[:d], solution[2 * d + 1]
