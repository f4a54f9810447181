"""StreamingECSVM and KernelEigenmap. A peer works harder until it meets our tolerance."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import scale

import bpoe
import svm
from benchmarks.peers import approximate
from benchmarks.problem import SEED, Problem
from benchmarks.problems.growth import _rows

C = 0.03
PASSES = 5, 15, 50, 150
GAMMA = 0.05


class Task(NamedTuple):
    """Standardised rows, their labels, and the exact optimum."""

    X: Any
    y: np.ndarray
    pieces: list[tuple[Any, np.ndarray]]
    optimum: float
    alpha: float  # SGDClassifier's, for the same hyperplane


def _task(X: Any, y: np.ndarray, piece: int = 1000) -> Task:
    X = scale(X, with_mean=False).tocsr() if sparse.issparse(X) else scale(X)
    exact = svm.ECSVM(C).fit(X, y)
    alpha = 1 / (svm.equivalent(exact, svm.SoftMarginSVM).C * len(y))
    pieces = np.array_split(np.random.default_rng(SEED).permutation(len(y)), -(-len(y) // piece))
    return Task(X, y, [(X[rows], y[rows]) for rows in pieces], exact.bpoe_, alpha)


def _correlated(n: int, d: int = 50) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(SEED)
    causes = rng.standard_normal((n, d))
    y = np.sign(causes @ rng.standard_normal(d) / np.sqrt(d) + 0.5 * rng.standard_normal(n))
    return causes @ (np.eye(d) + 0.2 * rng.standard_normal((d, d))), y


def _words(n: int, d: int = 300, length: int = 15) -> tuple[Any, np.ndarray]:
    """Counts of common and rare words."""
    rng, chance = np.random.default_rng(SEED), 1 / (5 + np.arange(d))
    words = rng.choice(d, n * length, p=chance / chance.sum())
    places = np.array([np.arange(n * length) // length, words], np.int32)
    X = sparse.csr_array((np.ones(n * length), tuple(places)), shape=(n, d))
    return X, np.sign(scale(X @ rng.standard_normal(d)) + 0.5 + 0.7 * rng.standard_normal(n))


def _excess_bpoe(task: Task, model: Any) -> float:
    """bPOE does not depend on the scale of w, in which the two tools' problems differ."""
    return bpoe.bpoe(svm.normalized_losses(model, task.X, task.y), -C) / task.optimum - 1


def _in_pieces(task: Task) -> svm.StreamingECSVM:
    model = svm.StreamingECSVM(C)
    for X, y in task.pieces * PASSES[0]:
        model.partial_fit(X, y, classes=[-1, 1])
    model.predict(task.X[:1])  # the first use may make a correction, which is to be timed too
    return model


def _sgd(task: Task, passes: int) -> Any:
    return approximate.sgd(task.X, task.y, alpha=task.alpha, passes=passes)


def _sgd_in_pieces(task: Task, passes: int) -> Any:
    return approximate.sgd_in_pieces(task.pieces, alpha=task.alpha, passes=passes)


def _five_passes(task: Task) -> svm.StreamingECSVM:
    return svm.StreamingECSVM(C, max_iter=PASSES[0]).fit(task.X, task.y)


def _stream(name: str, data: Callable[[int], Task], size: int, *, whole: bool = True) -> Problem:
    peer = _sgd if whole else _sgd_in_pieces
    return Problem(
        name=f"StreamingECSVM {'fit' if whole else 'partial_fit'}, {name}",
        data=data,
        size=size,
        quick_size=20_000,
        ours=_five_passes if whole else _in_pieces,
        peers={"SGDClassifier": [partial(peer, passes=passes) for passes in PASSES]},
        target=2,
        error=_excess_bpoe,
        tolerance=0.01,
        within=0.01,
    )


def problems_on(path: Path) -> Iterator[Problem]:
    """A row for a dense two-class set of at least 4,000 rows."""
    with np.load(path) as arrays:
        if "X" not in arrays or "y" not in arrays or len(np.unique(arrays["y"])) != 2:
            return
        X, y = arrays["X"].astype(float), 2.0 * np.unique(arrays["y"], return_inverse=True)[1] - 1
    if len(y) >= 4000 and svm.parameter_range(scale(X), y).C_max > 2 * C:
        yield _stream(path.stem, lambda _: _task(X, y), len(y))


def _ellipsoid(n: int) -> np.ndarray:
    return np.random.default_rng(SEED).standard_normal((n, 20)) * np.geomspace(2, 0.2, 20)


def _cloud(n: int, count: int) -> tuple[np.ndarray, float]:
    """Rows, and the trace of the kernel that `count` nearly exact features keep."""
    X = _ellipsoid(n)
    reference = svm.KernelEigenmap(count, gamma=GAMMA, n_landmarks=1000)
    return X, float(np.sum(reference.fit_transform(X) ** 2))


def _eigenmap(size: int, count: int, **options: Any) -> Problem:
    return Problem(
        name=f"KernelEigenmap, {size:,} x 20, {count} features",
        data=partial(_cloud, count=count),
        size=size,
        ours=lambda data: svm.KernelEigenmap(count, gamma=GAMMA).fit_transform(data[0]),
        target=2,
        error=lambda data, features: abs(1 - np.sum(features**2) / data[1]),
        **options,
    )


def _nystroem(data: Any, landmarks: int) -> np.ndarray:
    return approximate.nystroem(data[0], gamma=GAMMA, count=100, landmarks=landmarks)


def _kernel_pca(data: Any, solver: str) -> np.ndarray:
    return approximate.kernel_pca(data[0], gamma=GAMMA, count=20, solver=solver)


PROBLEMS = [
    _stream("100,000 x 50", lambda n: _task(*_correlated(n)), 100_000),
    _stream("100,000 x 50", lambda n: _task(*_correlated(n)), 100_000, whole=False),
    _stream("5,000 x 50", lambda n: _task(*_correlated(n)), 5_000),
    _stream("10,000 x 20 in 32s", lambda n: _task(*_correlated(n, 20), 32), 10_000, whole=False),
    _stream("sparse 100,000 x 300", lambda n: _task(*_words(n)), 100_000),
    _eigenmap(
        30_000,
        100,
        peers={"Nystroem": [partial(_nystroem, landmarks=m) for m in (100, 300, 500)]},
        tolerance=0.04,
        within=0.04,
    ),
    _eigenmap(
        1_000,
        20,
        baselines={
            f"KernelPCA {solver}": partial(_kernel_pca, solver=solver)
            for solver in ("arpack", "randomized")
        },
    ),
    *_rows(
        _ellipsoid,
        {"KernelEigenmap": (300_000, lambda X: svm.KernelEigenmap(20).fit_transform(X).shape)},
    ),
]
