"""The SVMs' objectives, and lower bounds on them that hold whatever the solver did."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.problem import relative_error
from svm import CSVM, ECSVM, NuSVM, SoftMarginSVM, equivalent

_MOST_DENSE_ENTRIES = 20_000_000


class Answer(NamedTuple):
    w: np.ndarray
    b: float
    penalises_b: bool = False
    """Whether the tool's own problem counts b in the norm. It is judged on that problem."""


class Task(NamedTuple):
    """Rows, labels of -1 and 1, the problem's parameter, and what its optimum is at least."""

    X: Any
    y: np.ndarray
    parameter: float
    optimum: float
    optimum_penalising_b: float = np.nan
    margin: float = np.nan
    """The EC-SVM's C for the same hyperplane."""
    dense: np.ndarray | None = None
    """X for the tools that take no sparse matrix."""


def hyperplane(model: Any) -> Answer:
    """One of our models, scaled so that its margin rows are at 1."""
    level = model.margin_level_
    return Answer(model.coef_[0] / level, model.intercept_[0] / level)


def fits_densely(X: Any) -> bool:
    return X.shape[0] * X.shape[1] <= _MOST_DENSE_ENTRIES


def soft_margin_task(X: Any, y: np.ndarray, C: float = 1.0) -> Task:
    """The problem of scikit-learn's C."""
    model: Any = SoftMarginSVM(C, tol=1e-9).fit(X, y)
    join = sparse.hstack if sparse.issparse(X) else np.hstack
    extended = join([X, np.ones((len(y), 1))])
    through_origin = SoftMarginSVM(C, fit_intercept=False, tol=1e-9).fit(extended, y)
    bounds = [
        np.abs(signed).sum() - np.sum((signed @ rows) ** 2) / 2
        for rows, signed in [
            (X, _feasible(model, y, C)),
            (extended, _feasible(through_origin, y, C)),
        ]
    ]
    margin = float(equivalent(model, ECSVM).C) if model.norm_ else np.nan
    dense = X.toarray() if sparse.issparse(X) and fits_densely(X) else None
    return Task(X, y, C, bounds[0], bounds[1], margin, dense)


def soft_margin_error(task: Task, answer: Answer) -> float:
    w, b, penalises_b = answer
    objective = (w @ w + penalises_b * b**2) / 2 + task.parameter * hinge(task, answer)
    return relative_error(objective, task.optimum_penalising_b if penalises_b else task.optimum)


def csvm_task(X: Any, y: np.ndarray, norm: float) -> Task:
    """The C-SVM whose regularization is 1."""
    signed = _feasible(CSVM(1.0, norm=norm, tol=1e-9).fit(X, y), y, 1.0)
    excess = np.linalg.norm(signed @ X, np.inf if norm == 1 else norm / (norm - 1))
    return Task(X, y, 1.0, np.abs(signed).sum() / max(float(excess), 1.0))


def csvm_error(task: Task, answer: Answer, norm: float) -> float:
    objective = task.parameter * np.linalg.norm(answer.w, norm) + hinge(task, answer)
    return relative_error(objective, task.optimum)


def nu_task(X: Any, y: np.ndarray, nu: float) -> Task:
    """The least superquantile of the normalised losses. At nu = 0 that is the largest loss."""
    signed = _feasible(NuSVM(nu or 1 / len(y)).fit(X, y), y, 1 / len(y))
    return Task(X, y, nu, -np.linalg.norm(signed @ X) / np.abs(signed).sum())


def nu_error(task: Task, answer: Answer) -> float:
    losses = np.sort(-task.y * (task.X @ answer.w + answer.b))[::-1] / np.linalg.norm(answer.w)
    tail = max(task.parameter * len(losses), 1.0)
    taken = np.clip(tail - np.arange(len(losses)), 0, 1)
    return relative_error(taken @ losses / tail, task.optimum)


def hinge(task: Task, answer: Answer, level: float = 1.0) -> float:
    return float(np.maximum(level - task.y * (task.X @ answer.w + answer.b), 0).sum())


def _feasible(model: Any, y: np.ndarray, cap: float) -> np.ndarray:
    """Each row's label times its multiplier, within the cap and balanced between the classes."""
    beta = np.zeros(len(y))
    beta[model.support_] = np.clip(y[model.support_] * model.dual_coef_[0], 0, cap)
    if model.fit_intercept:
        positive, negative = beta[y > 0].sum(), beta[y < 0].sum()
        beta *= min(positive, negative) / np.where(y > 0, positive, negative)
    return y * beta
