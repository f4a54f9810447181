"""Reading a fitted model. No other tool does, so the baseline is the scoring that each needs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

import svm
from benchmarks.problem import SEED, Problem, relative_error


class Fitted(NamedTuple):
    model: Any
    X: np.ndarray
    y: np.ndarray


def _fitted(model: Any, n: int) -> Fitted:
    rng = np.random.default_rng(SEED)
    X = rng.uniform(-1, 1, (n, 50)) / np.sqrt(50)
    y = np.sign(X.sum(axis=1) + 0.3 * rng.standard_normal(n))
    return Fitted(clone(model).fit(X, y), X, y)


def _scores(fitted: Fitted) -> np.ndarray:
    return fitted.model.decision_function(fitted.X)


def _losses_error(fitted: Fitted, losses: np.ndarray) -> float:
    w = fitted.model.coef_[0]
    return relative_error(losses, -fitted.y * (fitted.X @ w) / np.linalg.norm(w))


def _row(name: str, function: Callable[..., Any], target: float, **options: Any) -> Problem:
    return Problem(
        name=f"{name}, 200,000 x 50",
        data=partial(_fitted, svm.ECSVM(fit_intercept=False)),
        size=200_000,
        ours=lambda fitted: function(*fitted),
        baselines={"decision_function": _scores},
        target=target,
        **options,
    )


PROBLEMS = [
    _row("normalized_losses", svm.normalized_losses, 1 / 2, error=_losses_error),
    _row("explain", svm.explain, 1 / 2),
    _row("perturbations", svm.perturbations, 1 / 5),
    _row("bpoe_bound", partial(svm.bounds.bpoe_bound, threshold=0, radius=1), 1 / 5),
    _row("error_bound", partial(svm.bounds.error_bound, k=1, radius=1), 1 / 5),
    Problem(
        name="explain an RBF SVC, 2,000 x 50",
        data=partial(_fitted, SVC()),
        size=2_000,
        ours=lambda fitted: svm.explain(*fitted),
        baselines={"decision_function": _scores},
        target=1 / 2,
    ),
]
