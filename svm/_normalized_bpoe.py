"""The least bPOE of a linear loss over the decisions of norm 1."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

import bpoe
from bpoe._core import Floats, single_threaded_blas
from bpoe._inputs import is_lazy, read_number
from bpoe._solver import Rows, relative_gap
from bpoe.optimize._inputs.scenarios import read_scenarios
from svm import _inputs
from svm._data.merge import merge_rows
from svm._fits.enu import fit_enu
from svm._non_convex.fits import nonconvex_ec
from svm._problems.ends import ConvexRange
from svm._problems.training import TrainingData

_TOL = 1e-9
_MAX_ITER = 1000


def minimize_normalized_bpoe(
    losses: Any,
    threshold: float,
    *,
    norm: float = 2,
    sample_weight: Any = None,
    search: str = "auto",
    random_state: int | np.random.RandomState | None = 0,
) -> bpoe.Solution:
    """Minimise the bPOE of ``losses @ x`` at `threshold`, over the `x` of norm 1.

    That is the least mean of ``max(losses @ w - threshold * norm(w) + 1, 0)`` over all w, with
    ``x = w / norm(w)``. It is convex for a threshold of at most 0, and non-convex above.

    Parameters
    ----------
    losses : array-like or sparse matrix of shape (n_scenarios, n_variables)
    threshold : float
        In the units of the losses.
    norm : float
        The p of the norm, from 1 to ``numpy.inf``.
    sample_weight : array-like of shape (n_scenarios,), optional
        Non-negative, on any scale.
    search, random_state
        As in `ECSVM`. They matter only for a positive threshold.

    Returns
    -------
    Solution
        Where bPOE is 0 for many decisions, `x` has the least worst loss found; where it is 1 for
        all, the least mean loss. An optimum that is not proved global has a `lower_bound` of 0.

    Examples
    --------
    >>> best = minimize_normalized_bpoe([[-2.0], [-1.0], [-1.0], [1.0]], 0.0)
    >>> best.x, best.value
    (array([1.]), 0.5)
    """
    threshold = read_number("threshold", threshold)
    norm = _inputs.norm(norm)
    search = _inputs.search(search)
    seed = int(check_random_state(random_state).randint(2**31))
    scenarios = read_scenarios(losses, sample_weight, centred=False)
    rows = scenarios.rows
    options: dict[str, Any] = {"norm": norm, "fit_intercept": False, "tol": _TOL}
    options.update(max_iter=_MAX_ITER, seed=seed, search=search)
    if not is_lazy(losses):
        merged = merge_rows(rows.matrix, rows.sign, rows.weight)
        rows = rows if merged.source is None else Rows.of(merged.X, merged.weight)
    ends = ConvexRange(TrainingData(rows, **options))
    with single_threaded_blas():
        w, bound, n_iter = _best_normal(ends, threshold)
    x = 0.0 - w / ends.training.length(w)  # a margin is a gain
    tail = bpoe.tail(
        scenarios.losses(x), threshold=threshold, sample_weight=scenarios.sample_weight
    )
    value = float(tail.probability)
    gap = relative_gap(value, bound, 1e-300)
    return bpoe.Solution(
        x=scenarios.labels.attach(x),
        value=value,
        lower_bound=min(bound, value),
        gap=gap,
        is_global=gap <= 10 * _TOL,
        tail=tail,
        mean_loss=scenarios.mean_loss(x),
        n_iter=n_iter,
    )


def _best_normal(ends: ConvexRange, threshold: float) -> tuple[Floats, float, int]:
    """The EC-SVM's w for one class and no intercept, a bound on its bPOE, and its rounds."""
    training = ends.training
    if threshold > 0 and ends.widest is None and ends.span.rank < training.width:
        return _without_loss(ends), 0.0, 0
    plane = nonconvex_ec(ends, -threshold) if threshold > 0 else ends.convex(-threshold)
    if plane is None:
        return (ends.limit.w if ends.limit.w.any() else np.eye(1, training.width)[0]), 1.0, 0
    if plane.value == 0:
        return fit_enu(ends, 0.0, plane).w, 0.0, plane.n_iter
    return plane.w, plane.is_global * plane.value * max(1 - plane.gap, 0.0), plane.n_iter


def _without_loss(ends: ConvexRange) -> Floats:
    """A normal outside the span. It classifies nothing, but as a decision it is riskless."""
    w = np.random.default_rng(ends.training.seed).standard_normal(ends.training.width)
    return w - ends.span.project(w)
