"""The RBF soft margin at C = 1. A tool's error is that of the objective at its answer."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import scale

import svm
from benchmarks import _labelled as sets
from benchmarks._labelled import Labelled
from benchmarks.peers import kernel_svc
from benchmarks.problem import Problem, relative_error
from bpoe.optimize._solver.matrix import dense, is_dense
from svm._dual import Kernel

ROUGH = 1e-4
FEWEST_ROWS, MOST_ROWS = 10_000, 40_000  # of a user's set: SVC takes minutes on more


class Task(NamedTuple):
    X: Any
    dense: np.ndarray
    """X for the peers, which are quicker on it than on sparse rows."""
    y: np.ndarray
    model: Any
    """Ours, to a gap of 1e-9."""


class Expansion(NamedTuple):
    rows: np.ndarray
    signed: np.ndarray
    b: float


def curved_classes(n: int) -> Labelled:
    """Like magic04: ten standardised columns, and a noisy boundary that is not flat."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 10)) * rng.gamma(4, 0.25, (n, 1))
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] - X[:, 4] ** 2 / 2
    return scale(X), np.sign(score + 0.8 * rng.standard_normal(n) + 1)


def _task(X: Any, y: np.ndarray) -> Task:
    return Task(X, dense(X), y, svm.SoftMarginSVM(kernel="rbf", tol=1e-9).fit(X, y))


def _expansion(model: Any) -> Expansion:
    return Expansion(model.support_, np.ravel(model.dual_coef_), model.intercept_[0])


def _objective(task: Task, answer: Expansion) -> tuple[float, float]:
    """The primal's value and the dual's."""
    kernel = Kernel("rbf", task.model.gamma_, 1, 0.0)
    scores = kernel.times(task.dense, task.dense[answer.rows], answer.signed)
    half = answer.signed @ scores[answer.rows] / 2
    hinge = np.maximum(1 - task.y * (scores + answer.b), 0).sum()
    return half + hinge, np.abs(answer.signed).sum() - half


def _error(task: Task, answer: Expansion) -> float:
    return relative_error(_objective(task, answer)[0], _objective(task, _expansion(task.model))[1])


def _ours(task: Task, **options: Any) -> Expansion:
    return _expansion(svm.SoftMarginSVM(kernel="rbf", **options).fit(task.X, task.y))


def _peer(package: str, tol: float, task: Task) -> Expansion:
    return _expansion(kernel_svc.fit(package, task.dense, task.y, tol=tol))


def _rows(
    label: str, source: Callable[[int], Labelled], size: int, large: bool
) -> Iterator[Problem]:
    task = cache(lambda n: _task(*source(n)))
    row = partial(Problem, data=task, size=size, large=large)
    rough = partial(_ours, tol=ROUGH)
    peers = [("SVC", "sklearn", 5), ("intelex", "sklearnex", 2)][: 1 + kernel_svc.HAS_INTELEX]
    for name, package, target in peers:
        yield row(
            name=f"RBF fit tol=1e-4 beside {name}, {label}",
            ours=rough,
            peers={name: [partial(_peer, package, tol) for tol in (1e-2, 1e-3, 1e-4)]},
            error=_error,
            tolerance=ROUGH,
            within=ROUGH,
            target=target,
        )
    yield row(
        name=f"RBF fit, {label}",
        ours=_ours,
        baselines={"tol=1e-4": rough},
        error=_error,
        tolerance=1e-6,
        target=1 / 2,
    )
    yield row(
        name=f"RBF ECSVM, {label}",
        ours=lambda task: svm.ECSVM(-task.model.threshold_, kernel="rbf").fit(task.X, task.y),
        baselines={"SoftMarginSVM": _ours},
        target=1 / 2,
    )
    yield row(
        name=f"RBF predict, {label}",
        data=lambda n: (task(n), kernel_svc.fit("sklearn", task(n).dense, task(n).y)),
        ours=lambda data: data[0].model.predict(data[0].X),
        baselines={"SVC": lambda data: data[1].predict(data[0].dense)},
        target=10,
    )


def problems_on(path: Path) -> Iterator[Problem]:
    """The rows for a tall set, whose dense columns are standardised."""
    labelled = sets.load(path)
    if labelled and FEWEST_ROWS <= len(labelled[1]) <= MOST_ROWS and labelled[0].shape[1] < 1000:
        X, y = labelled
        X = scale(X) if is_dense(X) else X
        yield from _rows(path.stem, lambda _: (X, y), len(y), large=False)


PROBLEMS = [
    *_rows("19,000 x 10", curved_classes, 19_000, large=False),
    *_rows("one-hot 10,000 x 123", sets.census, 10_000, large=False),
    *_rows("one-hot 32,000 x 123", sets.census, 32_000, large=True),
]
