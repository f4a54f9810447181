"""The proof that classes overlap in a kernel's space.

A plane's variables are its coefficients on the rows, so their slopes are ``K @ a``. No plane has a
margin if some multipliers cancel each of those but for rounding. That asks more than a negligible
``a @ K @ a``, which only shows that no margin is above about 1e-7 of the rows' length.

They are found by least squares within their bounds (Stark and Parker, 1995), from the solver's.
"""

import numpy as np
from scipy.linalg import qr, qr_delete, qr_insert, solve_triangular

from bpoe._core import NEGLIGIBLE, Floats, Indices
from bpoe._solver import KernelRows, beyond_rounding
from svm._problems.training import TrainingData

_MOVED = 100  # the most rows whose multipliers may change
_TRACES = 0.0, 1e-7, 0.0  # of the largest multiplier: each pass first drops the smaller ones
_LEAST = 1e-100  # of what a slope's terms could be: the least unit in which it is measured
_STEPS = 3  # for each row that may change
_SOLVED = 1e-15  # of a slope's terms
_DEPENDENT = 1e-15  # a column's distance from the span of others, over its length


def overlaps_in_kernel(training: TrainingData, shares: Floats, nu: float) -> bool:
    """Whether multipliers near to these prove that nu_min is positive and at least `nu`."""
    rows = training.rows
    assert isinstance(rows, KernelRows)
    space, sign, beta = rows.space, rows.sign * 1.0, rows.weight * shares
    caps = rows.weight if nu else np.where(rows.weight > 0, np.inf, 0.0)
    mass, balance = nu * training.total or float(beta.sum()), sign * training.fit_intercept
    for trace in *_TRACES, None:
        beta = np.clip(beta, 0.0, caps)
        if trace:
            beta[beta < trace * beta.max()] = 0.0
        slopes, terms = space.slopes_and_terms(sign * beta)
        sums, terms = np.append(slopes, balance @ beta), np.append(terms, mass)
        if beta.sum() >= mass * (1 - NEGLIGIBLE) > 0 and not beyond_rounding(sums, terms).any():
            return True
        if trace is None or not beta.any():
            break
        moved = _moved(beta, np.where(beta > 0, caps, 0.0) if trace else caps)
        system = np.vstack([space.columns(moved) * sign[moved], balance[moved]])
        units = np.maximum(terms, _LEAST * mass * np.abs(system).max(axis=1)) + 1e-300
        system = np.vstack([system / units[:, None], np.full(len(moved), 1 / mass)])
        wanted = np.append(-sums / units, 1 - beta.sum() / mass)
        both = qr(np.column_stack([system, wanted]), mode="r")[0][: len(moved) + 1]
        beta[moved] += _least_squares(both[:, :-1], both[:, -1], -beta[moved], (caps - beta)[moved])
    return False


def _moved(beta: Floats, caps: Floats) -> Indices:
    """The rows with a free multiplier, and then others at random."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(caps))
    is_held = (beta == 0) | (beta >= caps)
    return np.sort(order[np.argsort(is_held[order], kind="stable")][:_MOVED])


def _least_squares(matrix: Floats, wanted: Floats, low: Floats, high: Floats) -> Floats:
    """The x between two bounds, which hold 0, that takes ``matrix @ x`` nearest to `wanted`.

    Columns are freed one at a time, so the factors grow no wider than the matrix's rank.
    """
    lengths = np.linalg.norm(matrix, axis=0)
    x, left, free = np.zeros(len(low)), wanted.copy(), np.empty(0, np.intp)
    q, r, is_tried = np.empty((len(left), 0)), np.empty((0, 0)), np.zeros(len(x), bool)
    for _ in range(_STEPS * len(x)):
        slopes = (left - q @ (left @ q)) @ matrix / lengths
        gains = np.abs(slopes) * np.where(slopes > 0, x < high, x > low) * ~is_tried
        gains[free] = 0.0
        if np.abs(left).max() <= _SOLVED or not gains[new := int(gains.argmax())]:
            break
        is_tried[new], before = True, left @ left
        try:
            q, r = qr_insert(q, r, matrix[:, new], len(free), "col", _DEPENDENT, check_finite=False)
        except np.linalg.LinAlgError:
            continue
        free = np.append(free, new)
        while len(free):
            step = solve_triangular(r, left @ q, check_finite=False)
            ends = np.where(step > 0, high[free], low[free])
            room = np.divide(ends - x[free], step, out=np.ones(len(step)), where=step != 0)
            share = min(room[first := int(room.argmin())], 1.0)
            x[free] = np.clip(x[free] + share * step, low[free], high[free])
            left -= share * (q @ (left @ q))
            if share == 1:
                break
            x[free[first]], free = ends[first], np.delete(free, first)
            q, r = qr_delete(q, r, first, which="col", check_finite=False)
        is_tried &= left @ left >= before
    return x
