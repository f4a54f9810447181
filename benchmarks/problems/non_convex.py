"""The non-convex range. An answer's error is how far its bPOE is above that of a reference."""

from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks._labelled import overlapping_classes
from benchmarks.peers import dca
from benchmarks.peers.dca import Hyperplane
from benchmarks.problem import Problem
from svm import ECSVM, ENuSVM, minimize_normalized_bpoe


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    C: float
    norm: float
    reference: float


def _task(n: int, *, d: int, norm: float = 2, scaled: bool = True) -> Task:
    """The C at which a fit of (3), from other starts, has half the bPOE of the convex range."""
    X, y = overlapping_classes(n, scaled=scaled, d=d)
    nu = ECSVM(0).fit(X, y).bpoe_ / 2
    search = "local" if norm == 2 else "global"
    model = ENuSVM(nu, norm=norm, search=search, random_state=1).fit(X, y)
    return Task(X, y, -model.threshold_, norm, nu)


def _hyperplane(model: ECSVM | ENuSVM, task: Task) -> Hyperplane:
    model.fit(task.X, task.y)
    return model.coef_[0], model.intercept_[0]


def _fit(task: Task, search: str = "auto") -> Hyperplane:
    return _hyperplane(ECSVM(task.C, norm=task.norm, search=search), task)


def _excess(task: Task, plane: Hyperplane) -> float:
    return max(dca.objective(task.X, task.y, plane, task.C, task.norm) / task.reference - 1, 0.0)


def _losses_task(n: int) -> Task:
    X, y = overlapping_classes(n, scaled=True, d=20)
    losses = -y[:, None] * X
    reference = minimize_normalized_bpoe(losses, 0.2, random_state=1).value
    return Task(losses, -np.ones(n), -0.2, 2, reference)


def _decision(task: Task) -> Hyperplane:
    best = minimize_normalized_bpoe(task.X, -task.C)
    assert best.tail
    return best.x / (-task.C - best.tail.quantile), 0.0


_LOCAL = 1e-3  # two searches may end in neighbouring local optima

PROBLEMS = [
    *(
        Problem(
            name=f"ECSVM non-convex, 100,000 x 50, {label}",
            data=partial(_task, d=50, scaled=scaled),
            size=100_000,
            quick_size=3_000,
            ours=_fit,
            baselines={"a convex fit": lambda task: ECSVM().fit(task.X, task.y)},
            target=1 / 30,
            error=_excess,
            tolerance=_LOCAL,
        )
        for label, scaled in [("scaled", True), ("unscaled", False)]
    ),
    *(
        Problem(
            name=f"ECSVM non-convex, {n:,} x {d}",
            data=partial(_task, d=d),
            size=n,
            quick_size=300,
            ours=_fit,
            peers={"one DCA by linprog": lambda task: dca.one_descent(task.X, task.y, C=task.C)},
            target=2,
            error=_excess,
            tolerance=_LOCAL,
        )
        for n, d in [(500, 10), (5_000, 20)]
    ),
    *(
        Problem(
            name=f"ECSVM global, {label}, {n:,} x {d}",
            data=partial(_task, d=d, norm=norm),
            size=n,
            quick_size=100,
            ours=partial(_fit, search="global"),
            peers={"linprog": lambda t: dca.every_slope(t.X, t.y, C=t.C, norm=t.norm)},
            target=2,
            error=_excess,
        )
        for label, norm, n, d in [("L1", 1, 500, 8), ("L-infinity", np.inf, 2_000, 20)]
    ),
    Problem(
        name="minimize_normalized_bpoe, non-convex, 5,000 x 20",
        data=_losses_task,
        size=5_000,
        quick_size=300,
        ours=_decision,
        peers={"one DCA by linprog": lambda t: dca.one_descent(t.X, t.y, C=t.C, intercept=False)},
        target=2,
        error=_excess,
        tolerance=_LOCAL,
    ),
]
