"""The SVMs. A tool's answer is ``(w, b)``, and its error is that of the objective there."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import fixed_point

from benchmarks.peers import liblinear, linprog, rehline
from benchmarks.problem import Problem, relative_error
from svm import ECSVM

Hyperplane = tuple[np.ndarray, float]

L1_C = 0.01
QUICK_ROWS = 3_000  # enough for the solver to subsample


class Task(NamedTuple):
    """Rows, labels of -1 and 1, the EC-SVM's parameter, and the objective to measure against."""

    X: np.ndarray
    y: np.ndarray
    C: float
    optimum: float
    soft_C: float = 1.0  # scikit-learn's C for the same hyperplane


def overlapping_classes(n: int, *, scaled: bool, d: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Labels from a noisy linear rule. Unscaled columns are off centre and span four decades."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = np.sign(X @ rng.standard_normal(d) / np.sqrt(d) + 0.5 * rng.standard_normal(n) + 0.2)
    if not scaled:
        X = (X + rng.uniform(0, 3, d)) * np.logspace(-1, 3, d)
    return X, y


def _hinge(X: np.ndarray, y: np.ndarray, plane: Hyperplane, margin: float = 1.0) -> float:
    w, b = plane
    return float(np.maximum(margin - y * (X @ w + b), 0).sum())


def _unit_margin(model: ECSVM) -> Hyperplane:
    """An L2 EC-SVM's hyperplane, scaled as in the soft-margin problem."""
    scale = 1 + model.C_ * np.linalg.norm(model.coef_)
    return model.coef_[0] / scale, model.intercept_[0] / scale


def _soft_C(model: ECSVM) -> float:
    """scikit-learn's C for the same hyperplane."""
    return float(np.linalg.norm(_unit_margin(model)[0]) / (model.C_ * model.objective_))


def _soft_margin_task(X: np.ndarray, y: np.ndarray, model: ECSVM, soft_C: float) -> Task:
    """Its optimum is the dual's value at the model's multipliers, made feasible: a true bound."""
    signs = y[model.support_]
    beta = soft_C * np.clip(signs * model.dual_coef_.ravel(), 0, 1)
    positive, negative = beta[signs > 0].sum(), beta[signs < 0].sum()
    beta *= min(positive, negative) / np.where(signs > 0, positive, negative)
    bound = beta.sum() - np.sum(((signs * beta) @ X[model.support_]) ** 2) / 2
    return Task(X, y, model.C_, bound, soft_C)


def _default_soft_margin_task(X: np.ndarray, y: np.ndarray) -> Task:
    """The problem of scikit-learn's C = 1."""

    def next_C(C: float) -> float:
        return C * _soft_C(ECSVM(C=float(C)).fit(X, y))

    C = float(fixed_point(next_C, next_C(1 / len(y)), xtol=1e-6, maxiter=50))
    return _soft_margin_task(X, y, ECSVM(C=C).fit(X, y), soft_C=1.0)


def _soft_margin_error(task: Task, plane: Hyperplane) -> float:
    objective = plane[0] @ plane[0] / 2 + task.soft_C * _hinge(task.X, task.y, plane)
    return relative_error(objective, task.optimum)


def _l2_problem(name: str, data: Callable[[int], Task], size: int, target: float) -> Problem:
    return Problem(
        name=f"ECSVM L2, {name}",
        data=data,
        size=size,
        quick_size=QUICK_ROWS,
        ours=lambda task: _unit_margin(ECSVM(C=task.C).fit(task.X, task.y)),
        peers={
            "LinearSVC": lambda task: liblinear.soft_margin(task.X, task.y, C=task.soft_C),
            "ReHLine": lambda task: rehline.soft_margin(task.X, task.y, C=task.soft_C),
        },
        target=target,
        error=_soft_margin_error,
        memory=1.0,
    )


def _l1_objective(X: np.ndarray, y: np.ndarray, plane: Hyperplane) -> float:
    return _hinge(X, y, plane, margin=1 + L1_C * np.abs(plane[0]).sum())


def _l1_task(X: np.ndarray, y: np.ndarray) -> Task:
    return Task(X, y, L1_C, _l1_objective(X, y, linprog.l1_ecsvm(X, y, C=L1_C)))


def _fit_l1(task: Task) -> Hyperplane:
    model = ECSVM(C=task.C, norm=1).fit(task.X, task.y)
    return model.coef_[0], model.intercept_[0]


def _l1_problem(name: str, data: Callable[[int], Task], size: int, target: float) -> Problem:
    return Problem(
        name=f"ECSVM L1, {name}",
        data=data,
        size=size,
        quick_size=QUICK_ROWS,
        ours=_fit_l1,
        peers={"linprog": lambda task: linprog.l1_ecsvm(task.X, task.y, C=task.C)},
        target=target,
        error=lambda task, plane: relative_error(
            _l1_objective(task.X, task.y, plane), task.optimum
        ),
    )


def problems_on(path: Path) -> Iterator[Problem]:
    """A row at C="auto", if the file has a dense ``X`` and a two-class ``y`` that it can fit."""
    with np.load(path) as arrays:
        if "X" not in arrays or "y" not in arrays or len(np.unique(arrays["y"])) != 2:
            return
        X, y = arrays["X"].astype(float), 2.0 * np.unique(arrays["y"], return_inverse=True)[1] - 1
    model = ECSVM().fit(X, y)
    if model.coef_.any() and model.objective_ > 0:
        task = _soft_margin_task(X, y, model, _soft_C(model))
        yield _l2_problem(path.stem, lambda _: task, len(y), target=2)


def _generated(task: Callable[..., Task], *, scaled: bool) -> Callable[[int], Task]:
    return lambda n: task(*overlapping_classes(n, scaled=scaled))


PROBLEMS = [
    problem(f"{size:,} x 50, {label}", _generated(task, scaled=scaled), size, target)
    for problem, task, size, target in [
        (_l2_problem, _default_soft_margin_task, 100_000, 20),
        (_l1_problem, _l1_task, 20_000, 30),
    ]
    for label, scaled in [("scaled", True), ("unscaled", False)]
]
