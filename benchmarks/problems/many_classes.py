"""Linear fits of many classes, and linear predictions."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

import svm
from benchmarks._labelled import Labelled, clusters, overlapping_classes, topics
from benchmarks.problem import Problem

TRAINED = 2_000  # rows of a model that predicts


def _fit_row(label: str, source: Callable[[int], Any], size: int, target: float = 2) -> Problem:
    """Beside SVC, which solves the same problems. LinearSVC sets each class against the rest."""
    return Problem(
        name=f"SoftMarginSVM, {label}",
        data=source,
        size=size,
        quick_size=200,
        ours=lambda data: svm.SoftMarginSVM().fit(*data),
        baselines={"SVC": lambda data: SVC(kernel="linear").fit(*data)},
        target=target,
    )


def _predict_row(label: str, source: Callable[[int], Labelled], size: int) -> Problem:
    def data(n: int) -> tuple[Any, ...]:
        models = svm.SoftMarginSVM(), LinearSVC()
        return source(n)[0], *(model.fit(*source(TRAINED)) for model in models)

    return Problem(
        name=f"linear predict, {label}",
        data=data,
        size=size,
        ours=lambda data: data[1].predict(data[0]),
        baselines={"LinearSVC": lambda data: data[2].predict(data[0])},
        target=2,
    )


def _digits(n: int) -> Any:
    return tuple(part[:n] for part in load_digits(return_X_y=True))


def _iris(_: int) -> Any:
    return load_iris(return_X_y=True)


def _wine(_: int) -> Any:
    X, y = load_wine(return_X_y=True)
    return scale(X), y


def _topics(n: int) -> Labelled:
    return topics(n, classes=min(100, n // 20))


def _one_row(n: int) -> tuple[Any, ...]:
    X, y = _topics(n)
    return X[:1], svm.SoftMarginSVM().fit(X, y)


PROBLEMS = [
    Problem(
        name="SoftMarginSVM, 100 classes of TF-IDF, 5,000 x 40,000",
        data=_topics,
        size=5_000,
        quick_size=200,
        ours=lambda data: svm.SoftMarginSVM().fit(*data),
        baselines={"SVC": lambda data: SVC(kernel="linear").fit(*data)},
        target=2,
        large=True,
    ),
    Problem(
        name="linear predict, one row, 100 classes of TF-IDF",
        data=_one_row,
        size=5_000,
        quick_size=200,
        ours=lambda data: data[1].predict(data[0]),
        baselines={"10 ms": lambda _: time.sleep(0.01)},
        target=1,
        large=True,
    ),
    _fit_row("ten classes of digits", _digits, 1_797, 1.5),
    Problem(
        name="ECSVM, ten classes of digits",
        data=_digits,
        size=1_797,
        quick_size=200,
        ours=lambda data: svm.ECSVM().fit(*data),
        baselines={"SVC": lambda data: SVC(kernel="linear").fit(*data)},
        target=1,
    ),
    _fit_row("iris", _iris, 150, 1),
    _fit_row("wine", _wine, 178, 1),
    _fit_row("12 classes, 12,000 x 60", clusters, 12_000),
    _predict_row("100 x 50", partial(overlapping_classes, scaled=True), 100),
    _predict_row("200,000 x 50", partial(overlapping_classes, scaled=True), 200_000),
    _predict_row("12 classes, 20,000 x 60", clusters, 20_000),
]
