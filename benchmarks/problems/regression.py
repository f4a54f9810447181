"""Quantile and support vector regression, and one-class SVMs.

A tool's error is that of the objective at its answer, against a bound from feasible multipliers.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import bpoe
import svm
from benchmarks.peers import kernel_svc, regression
from benchmarks.problem import SEED, Problem, relative_error
from svm._data.kernel import Kernel

LEVEL, EPSILON, GAMMA, ROUGH = 0.9, 0.1, 0.1, 1e-4
NINE = np.arange(1, 10) / 10


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    optimum: float
    """Or a little less."""


def _sloped(n: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Heavy-tailed noise, whose spread grows with the first column."""
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, width))
    return X, 1 + X @ rng.standard_normal(width) + np.exp(0.3 * X[:, 0]) * rng.standard_t(3, n)


def _curved(n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, 10))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + 0.5 * rng.standard_normal(n)


def _plane(model: Any) -> np.ndarray:
    return np.append(model.coef_, model.intercept_)


def _residuals(task: Task, plane: np.ndarray) -> np.ndarray:
    return task.y - task.X @ plane[:-1] - plane[-1]


def _quantile_task(width: int, n: int) -> Task:
    """The rows nearest to our plane get the multipliers that balance the others' signs."""
    task = Task(*_sloped(n, width), np.nan)
    residuals = _residuals(
        task, _plane(svm.QuantileRegressor(LEVEL, tol=1e-12).fit(task.X, task.y))
    )
    rows, basis = np.column_stack([task.X, np.ones(n)]), np.argsort(np.abs(residuals))[: width + 1]
    slopes = LEVEL - (residuals < 0)
    slopes[basis] -= np.linalg.solve(rows[basis].T, slopes @ rows)
    excess = max(slopes.max() / LEVEL, slopes.min() / (LEVEL - 1))
    return task._replace(optimum=slopes @ task.y / excess)


def _quantile_error(task: Task, plane: np.ndarray) -> float:
    residuals = _residuals(task, plane)
    return relative_error(residuals @ (LEVEL - (residuals < 0)), task.optimum)


def _quantile_row(size: int, width: int, target: float, large: bool = False) -> Problem:
    def peer(tool: Callable[..., np.ndarray], option: Any) -> Callable[[Task], np.ndarray]:
        return lambda task: tool(task.X, task.y, LEVEL, option)

    methods = ["br", "fn"] if size <= 1_000 else ["fn", "pfn"] if size <= 10_000 else ["pfn"]
    peers = {f"pinball-qr ({method})": peer(regression.pinball_qr, method) for method in methods}
    return Problem(
        name=f"quantile regression, {size:,} x {width}",
        data=partial(_quantile_task, width),
        size=size,
        quick_size=max(500, 20 * width),
        ours=lambda task: _plane(svm.QuantileRegressor(LEVEL).fit(task.X, task.y)),
        peers=peers | {"pyqreg2": peer(regression.pyqreg2, size > 10_000)},
        target=target,
        error=_quantile_error,
        large=large,
    )


def _superquantile_row(size: int) -> Problem:
    """The peer is a quantile regression, followed by numpy's least squares."""

    def two_steps(task: Task) -> np.ndarray:
        plane = regression.pinball_qr(task.X, task.y, LEVEL, "fn" if size <= 1_000 else "pfn")
        excess = np.maximum(_residuals(task, plane), 0) / (1 - LEVEL)
        return plane + np.linalg.lstsq(np.column_stack([task.X, np.ones_like(excess)]), excess)[0]

    return Problem(
        name=f"superquantile regression, {size:,} x 10",
        data=lambda n: Task(*_sloped(n, 10), np.nan),
        size=size,
        quick_size=500,
        ours=lambda task: _plane(svm.SuperquantileRegressor(LEVEL).fit(task.X, task.y)),
        peers={"pinball-qr and lstsq": two_steps},
        target=2,
        error=lambda task, plane: relative_error(plane, two_steps(task)),
        tolerance=1e-4,  # the peer stops short of the vertex
    )


def _signed(model: Any, count: int) -> np.ndarray:
    return np.bincount(model.support_, model.dual_coef_[0], count)


def _balanced(signed: np.ndarray) -> np.ndarray:
    """Within the caps of C = 1, and with a sum of 0."""
    signed = np.clip(signed, -1, 1)
    up, down = signed[signed > 0].sum(), -signed[signed < 0].sum()
    return signed * min(up, down) / np.where(signed > 0, up, down)


def _linear_task(n: int) -> Task:
    X, y = _sloped(n, 50)
    signed = _balanced(_signed(svm.SVR(kernel="linear", tol=1e-10).fit(X, y), n))
    return Task(X, y, signed @ y - EPSILON * np.abs(signed).sum() - np.sum((signed @ X) ** 2) / 2)


def _linear_error(task: Task, plane: np.ndarray) -> float:
    slack = np.maximum(np.abs(_residuals(task, plane)) - EPSILON, 0)
    return relative_error(plane[:-1] @ plane[:-1] / 2 + slack.sum(), task.optimum)


def _efforts(tool: Callable[..., np.ndarray]) -> list[Callable[[Task], np.ndarray]]:
    def run(max_iter: int, task: Task) -> np.ndarray:
        return tool(task.X, task.y, EPSILON, max_iter=max_iter)

    return [partial(run, max_iter) for max_iter in (100, 1_000, 10_000)]


def _linear_row(size: int, target: float) -> Problem:
    return Problem(
        name=f"linear SVR, {size:,} x 50",
        data=_linear_task,
        size=size,
        quick_size=300,
        ours=lambda task: _plane(svm.SVR(kernel="linear").fit(task.X, task.y)),
        peers={
            "LinearSVR": _efforts(regression.linear_svr),
            "ReHLine": _efforts(regression.rehline_svr),
        },
        target=target,
        error=_linear_error,
        within=ROUGH,
        large=size > 10_000,
    )


def _kernel_scores(X: np.ndarray, signed: np.ndarray) -> np.ndarray:
    return Kernel("rbf", GAMMA, 1, 0.0).times(X, X[signed != 0], signed[signed != 0])


def _kernel_row(
    name: str, nu: float | None, packages: dict[str, str], target: float, size: int = 15_000
) -> Problem:
    settings = {"gamma": GAMMA} | ({"nu": nu} if nu else {})
    share = nu or 0.0

    def fit(module: str, task: Task, **options: float) -> Any:
        return getattr(import_module(module), name)(**settings, **options).fit(task.X, task.y)

    @cache
    def data(n: int) -> Task:
        task = Task(*_curved(n), np.nan)
        signed = _signed(fit("svm", task, tol=1e-9), n)
        if name == "OneClassSVM":
            return task._replace(optimum=-signed @ _kernel_scores(task.X, signed) / 2)
        signed = _balanced(signed)
        signed *= min(1, (nu or 1) * n / np.abs(signed).sum())
        linear = signed @ task.y - (0 if nu else EPSILON * np.abs(signed).sum())
        return task._replace(optimum=linear - signed @ _kernel_scores(task.X, signed) / 2)

    def error(task: Task, model: Any) -> float:
        signed = _signed(model, len(task.y))
        scores = _kernel_scores(task.X, signed)
        losses = -scores if name == "OneClassSVM" else np.abs(task.y - scores - model.intercept_)
        tail = share * len(losses) * bpoe.superquantile(losses, 1 - share)
        loss = tail if nu else np.maximum(losses - EPSILON, 0).sum()
        return relative_error(signed @ scores / 2 + loss, task.optimum)

    return Problem(
        name=f"RBF {name}{f' at nu = {nu}' if nu else ''}, {size:,} x 10",
        data=data,
        size=size,
        quick_size=300,
        ours=partial(fit, "svm"),
        peers={label: partial(fit, f"{package}.svm") for label, package in packages.items()},
        target=target,
        error=error,
        tolerance=1e-6,
        large=nu == 0.5 and size > 10_000,
    )


_SCIKIT_LEARN = {"scikit-learn": "sklearn"}
_FASTEST = {"intelex": "sklearnex"} if kernel_svc.HAS_INTELEX else _SCIKIT_LEARN

PROBLEMS = [
    _quantile_row(1_000, 5, 1),
    _quantile_row(10_000, 10, 3),
    _quantile_row(100_000, 20, 10),
    _quantile_row(100_000, 100, 20, large=True),
    _quantile_row(1_000_000, 10, 4),
    Problem(
        name="quantile regression, nine levels, 100,000 x 20",
        data=lambda n: _sloped(n, 20),
        size=100_000,
        ours=lambda data: svm.QuantileRegressor(NINE).fit(*data),
        baselines={"one level": lambda data: svm.QuantileRegressor().fit(*data)},
        target=1 / 4,
    ),
    *map(_superquantile_row, (1_000, 10_000, 1_000_000)),
    _linear_row(1_000, 2),
    _linear_row(10_000, 2),
    _linear_row(100_000, 20),
    *(
        _kernel_row(name, nu, _SCIKIT_LEARN, 2, size)
        for name, nu in (("SVR", None), ("NuSVR", 0.5), ("OneClassSVM", 0.1))
        for size in (300, 3_000)
    ),
    _kernel_row("SVR", None, _FASTEST, 2),
    _kernel_row("NuSVR", 0.5, _FASTEST, 2),
    _kernel_row("OneClassSVM", 0.1, _SCIKIT_LEARN, 5),
    _kernel_row("OneClassSVM", 0.5, _SCIKIT_LEARN, 5),
]
