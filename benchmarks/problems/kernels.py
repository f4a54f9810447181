"""Kernel fits and predictions. A tool's error is that of the objective at its answer."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import bpoe
import svm
from benchmarks import _labelled as sets
from benchmarks._labelled import Labelled
from benchmarks.peers import kernel_svc
from benchmarks.problem import SEED, Problem, relative_error
from bpoe._core.matrix import dense, is_dense
from svm._data.kernel import Kernel
from svm._data.one_vs_one import sides, unpacked

Source = Callable[[int], Labelled]

ROUGH = 1e-4
FEWEST_ROWS, MOST_ROWS = 10_000, 40_000  # of a user's set: SVC takes minutes on more
MOST_GROWTH = 16 * 1.5  # four times the rows, squared, and room for leaving the cache


class Task(NamedTuple):
    X: Any
    dense: np.ndarray
    """X for the peers, which are quicker on it than on sparse rows."""
    y: np.ndarray
    settings: dict[str, Any]
    model: Any
    """Ours, to a gap of 1e-9."""


def curved_classes(n: int) -> Labelled:
    """Like magic04: ten standardised columns, and a noisy boundary that is not flat."""
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, 10)) * rng.gamma(4, 0.25, (n, 1))
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] - X[:, 4] ** 2 / 2
    return scale(X), np.sign(score + 0.8 * rng.standard_normal(n) + 1)


def _digits(n: int) -> Labelled:
    X, y = load_digits(return_X_y=True)
    return X[:n].copy(), y[:n]


def _wine(_: int) -> Labelled:
    X, y = load_wine(return_X_y=True)
    return scale(X), y


def _gram(n: int) -> Labelled:
    X, y = curved_classes(n)
    return rbf_kernel(X), y


def _fit(X: Any, y: np.ndarray, **settings: Any) -> Any:
    return (svm.NuSVM if "nu" in settings else svm.SoftMarginSVM)(**settings).fit(X, y)


def _tasks(source: Source, **settings: Any) -> Callable[[int], Task]:
    settings = {"kernel": "rbf"} | settings

    @cache
    def task(n: int) -> Task:
        X, y = source(n)
        return Task(X, dense(X), y, settings, _fit(X, y, tol=1e-9, **settings))

    return task


def _objective(task: Task, model: Any) -> float:
    """Summed over the pairs of classes, from the attributes that we share with the peers."""
    exact, total, labels = task.model, 0.0, np.unique(task.y, return_inverse=True)[1]
    kernel = Kernel(exact.kernel, exact.gamma_, exact.degree, exact.coef0)
    for side, b in zip(sides(len(exact.classes_)), model.intercept_, strict=True):
        signed = unpacked(model.support_, model.dual_coef_, labels, side)
        scores = kernel.times(
            task.dense, kernel.points(task.dense)[signed != 0], signed[signed != 0]
        )
        square, sign = signed @ scores, np.where(labels == side[1], 1, -1)
        if "nu" in task.settings:
            return _least_tail_mean(-sign * scores / np.sqrt(square), sign, exact.nu)
        slack = np.maximum(1 - sign * (scores + b), 0)
        total += square / 2 + exact.C * slack[np.isin(labels, side)].sum()
    return total


def _least_tail_mean(losses: np.ndarray, sign: np.ndarray, nu: float) -> float:
    """At the best intercept, where each class fills half of the tail."""
    classes = losses[sign < 0], losses[sign > 0]
    return sum(bpoe.superquantile(own, 1 - nu * len(sign) / (2 * len(own))) for own in classes) / 2


def _error(task: Task, model: Any) -> float:
    return relative_error(_objective(task, model), _objective(task, task.model))


def _ours(task: Task, **options: Any) -> Any:
    return _fit(task.X, task.y, **task.settings, **options)


def _peer(package: str, task: Task, **options: Any) -> Any:
    return kernel_svc.fit(package, task.dense, task.y, **task.settings, **options)


def _fit_row(name: str, peers: dict[str, str], **fields: Any) -> Problem:
    """Ours at tol=1e-4, and each peer with ever tighter settings until it is as close."""
    efforts = {
        peer: [partial(_peer, package, tol=tol) for tol in (1e-2, 1e-3, 1e-4)]
        for peer, package in peers.items()
    }
    return Problem(
        name=name,
        ours=partial(_ours, tol=ROUGH),
        peers=efforts,
        error=_error,
        tolerance=ROUGH,
        within=ROUGH,
        **fields,
    )


def _predict_row(name: str, task: Callable[[int], Task], rows: slice, **fields: Any) -> Problem:
    return Problem(
        name=name,
        data=lambda n: (task(n).X[rows], task(n).dense[rows], task(n), _peer("sklearn", task(n))),
        ours=lambda data: data[2].model.predict(data[0]),
        baselines={"SVC": lambda data: data[3].predict(data[1])},
        **fields,
    )


def _rows(label: str, source: Source, size: int, large: bool) -> Iterator[Problem]:
    task, common = _tasks(source), {"size": size, "large": large}
    row = partial(Problem, data=task, size=size, large=large, target=1 / 2)
    for peer, package in kernel_svc.PACKAGES.items():
        name, target = (
            f"RBF fit tol=1e-4 beside {peer}, {label}",
            5 if peer == "SVC" else 4 if size == 19_000 else 2,
        )
        yield _fit_row(name, {peer: package}, data=task, target=target, **common)
    yield row(
        name=f"RBF fit, {label}",
        ours=_ours,
        baselines={"tol=1e-4": partial(_ours, tol=ROUGH)},
        error=_error,
        tolerance=1e-6,
    )
    yield row(
        name=f"RBF ECSVM, {label}",
        ours=lambda task: svm.ECSVM(-task.model.threshold_, kernel="rbf").fit(task.X, task.y).C_,
        baselines={"SoftMarginSVM": _ours},
    )
    yield _predict_row(f"RBF predict, {label}", task, slice(None), target=10, **common)


def _other_shapes() -> Iterator[Problem]:
    shapes: dict[str, tuple[Source, int, dict[str, Any]]] = {
        "RBF, 300 x 10": (curved_classes, 300, {}),
        "RBF, iris, 3 classes": (lambda _: load_iris(return_X_y=True), 150, {}),
        "RBF, wine, 3 classes": (_wine, 178, {}),
        "RBF, digits, 10 classes": (_digits, 1_797, {}),
        "poly, digits, 10 classes": (_digits, 1_797, {"kernel": "poly"}),
        "poly, 2,000 x 10": (curved_classes, 2_000, {"kernel": "poly", "coef0": 1}),
        "precomputed, 2,000 rows": (_gram, 2_000, {"kernel": "precomputed"}),
        "RBF C=100, 2,000 x 10": (curved_classes, 2_000, {"C": 100}),
        "RBF gamma=2, 2,000 x 10": (curved_classes, 2_000, {"gamma": 2}),
        "RBF nu=0.5, 2,000 x 10": (curved_classes, 2_000, {"nu": 0.5}),
    }
    for label, (source, size, settings) in shapes.items():
        name, task = f"kernel fit tol=1e-4, {label}", _tasks(source, **settings)
        target = 1.5 if "digits" in label else 1 if "classes" in label else 2
        yield _fit_row(
            name, kernel_svc.PACKAGES, data=task, size=size, quick_size=300, target=target
        )
    name = "RBF predict one row, 2,000 x 10"
    yield _predict_row(name, _tasks(curved_classes), slice(1), size=2_000, target=2)
    yield Problem(
        name="RBF ECSVMCV, 500 x 10",
        data=curved_classes,
        size=500,
        quick_size=60,
        ours=lambda data: svm.ECSVMCV(kernel="rbf").fit(*data).C_,
        baselines={"GridSearchCV": lambda data: kernel_svc.cross_validated(*data).best_score_},
        target=2,
    )


def _growth() -> Iterator[Problem]:
    """Three sizes, each beside the one before."""
    task = _tasks(curved_classes)
    runs = {"fit": lambda t: _ours(t).n_iter_, "predict": lambda t: t.model.predict(t.X)}
    for (name, run), size in product(runs.items(), (4_000, 16_000)):
        yield Problem(
            name=f"growth of RBF {name}, to {size:,} rows",
            data=lambda n: (task(n), task(n // 4)),
            size=size,
            ours=partial(lambda run, pair: run(pair[0]), run),
            baselines={"a quarter of the rows": partial(lambda run, pair: run(pair[1]), run)},
            target=1 / MOST_GROWTH,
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
    *_other_shapes(),
    *_growth(),
]
