"""Every public function and estimator at three sizes: ten times the rows, beside the size before.

The data is heavy-tailed, correlated and unscaled, unlike that of the other rows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import bpoe
import svm
from benchmarks.problem import Problem
from bpoe import optimize as opt

_MOST_GROWTH = 15  # ten times the rows, and room for a logarithm and for leaving the cache
_WIDTH = 13


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray


class Pair(NamedTuple):
    larger: Any
    smaller: Any


def _losses(n: int) -> np.ndarray:
    return np.random.default_rng(n).standard_t(3, n)


def _table(n: int) -> Table:
    shape, rng = np.random.default_rng(7), np.random.default_rng(n)
    X = rng.standard_t(4, (n, _WIDTH)) @ (np.eye(_WIDTH) + shape.uniform(0, 0.3, (_WIDTH, _WIDTH)))
    y = X @ shape.standard_normal(_WIDTH) + 2 * rng.logistic(size=n) > 1
    return Table(X * shape.uniform(0.5, 3, _WIDTH), y)


def _fitted(n: int) -> tuple[Any, ...]:
    """A model that meets the hypotheses of the bounds, and its rows."""
    X, y = _table(n)
    X /= np.linalg.norm(X, axis=1).max()
    return svm.SoftMarginSVM(fit_intercept=False).fit(X, y), X, y


def _fit(model: Any) -> Callable[[Table], Any]:
    return lambda table: model.fit(*table).n_features_in_


def _regress(model: Any) -> Callable[[Table], Any]:
    """The first column on the others."""
    return lambda table: model.fit(table.X[:, 1:], table.X[:, 0]).n_features_in_


def _mandate(table: Table) -> Any:
    risk = opt.Mean(table.X) + opt.Superquantile(table.X, 0.9) + 0.01 * opt.Turnover(_EVEN)
    tracking = opt.Quadratic(np.eye(_WIDTH), centre=_EVEN)
    limits = [opt.Leverage() <= 1.6, opt.Groups(np.arange(_WIDTH) % 3) <= 0.4, tracking <= 0.02]
    return opt.minimize(risk, limits, budget=1, bounds=(-0.1, 0.3)).x


def _series_system(table: Table) -> Any:
    modes = table.X[:, :12].reshape(-1, 3, 4)
    return opt.minimize(opt.Bpoe(modes, 6.0), budget=1).x


_EVEN = np.full(_WIDTH, 1 / _WIDTH)

ON_LOSSES: dict[str, tuple[int, Callable[[np.ndarray], Any]]] = {
    "quantile": (10**7, lambda x: bpoe.quantile(x, 0.99)),
    "superquantile": (10**7, lambda x: bpoe.superquantile(x, 0.99)),
    "poe": (10**7, lambda x: bpoe.poe(x, 4.0)),
    "bpoe": (10**7, lambda x: bpoe.bpoe(x, 4.0)),
    "tail": (10**7, lambda x: bpoe.tail(x, threshold=4.0).quantile),
    "Empirical": (10**6, lambda x: bpoe.Empirical(x).bpoe(4.0)),
    "rolling": (10**6, lambda x: bpoe.rolling(x, 50).quantile(0.9)[-1]),
    "grouped": (10**6, lambda x: bpoe.grouped(x, np.arange(len(x)) % 50).bpoe(2.0)),
    "confidence_interval": (10**6, lambda x: bpoe.confidence_interval(x, threshold=2.0)),
    "the quantile's interval": (
        10**6,
        lambda x: bpoe.confidence_interval(x, alpha=0.99, measure="quantile"),
    ),
    "rolling by time": (
        10**6,
        lambda x: bpoe.rolling(x, "50s", times=np.arange(len(x)).view("M8[s]")).cvar(0.9)[-1],
    ),
    "rolling with decay": (10**6, lambda x: bpoe.rolling(x, 50, decay=0.97).cvar(0.9)[-1]),
    "backtest": (10**6, lambda x: bpoe.backtest(x, 0.95, quantile=2.35, superquantile=3.87).days),
    "fit_tail": (10**6, lambda x: bpoe.confidence_interval(bpoe.fit_tail(x), alpha=0.9999)),
    "tail_weights": (10**6, lambda x: bpoe.tail_weights(x, threshold=4.0)[-1]),
    "LikelihoodRatios": (
        10**6,
        lambda x: bpoe.bpoe(x, 4.0, sample_weight=bpoe.LikelihoodRatios(abs(x))),
    ),
}
ON_TABLES: dict[str, tuple[int, Callable[[Table], Any]]] = {
    "contributions": (300_000, lambda t: bpoe.contributions(t.X, _EVEN, 0.9)),
    "bpoe_gradient": (300_000, lambda t: bpoe.bpoe_gradient(t.X, _EVEN, 3.0)),
    "buffered_auc": (300_000, lambda t: bpoe.buffered_auc(t.y, t.X[:, 0] + 3 * t.y)),
    "minimize_superquantile": (
        300_000,
        lambda t: bpoe.minimize_superquantile(t.X, 0.9, budget=1).x,
    ),
    "minimize_bpoe": (300_000, lambda t: bpoe.minimize_bpoe(t.X, 2.0, budget=1).x),
    "minimize_cost": (
        300_000,
        lambda t: bpoe.minimize_cost(-np.arange(_WIDTH), bpoe.BpoeLimit(t.X, 3.0, 0.1), budget=1).x,
    ),
    "frontier": (100_000, lambda t: len(bpoe.frontier(t.X, 0.9, budget=1, points=5))),
    "minimize, a mandate": (300_000, _mandate),
    "minimize, a series system": (300_000, _series_system),
    "minimize, a drawdown": (
        30_000,
        lambda t: opt.minimize(opt.Drawdown(t.X - 0.2, 0.95), budget=1).x,
    ),
    "maximize_ratio": (
        300_000,
        lambda t: opt.maximize_ratio(opt.Linear(_EVEN), opt.Superquantile(t.X, 0.9), budget=1).x,
    ),
    "risk_parity": (300_000, lambda t: opt.risk_parity(t.X, 0.9).x),
    "minimize_normalized_bpoe": (
        300_000,
        lambda t: svm.minimize_normalized_bpoe(np.where(t.y[:, None], -t.X, t.X), -0.1).x,
    ),
    "ECSVM": (300_000, _fit(svm.ECSVM())),
    "ENuSVM, L-infinity": (300_000, _fit(svm.ENuSVM(norm=np.inf))),
    "CSVM, L1": (300_000, _fit(svm.CSVM(norm=1))),
    "NuSVM": (300_000, _fit(svm.NuSVM())),
    "SoftMarginSVM": (300_000, _fit(svm.SoftMarginSVM())),
    "HardMarginSVM": (300_000, lambda t: svm.HardMarginSVM().fit(t.X, t.X @ _EVEN > 0).coef_),
    "ECSVMCV": (30_000, _fit(svm.ECSVMCV(Cs=4, cv=2))),
    "StreamingECSVM": (100_000, _fit(svm.StreamingECSVM(0.03))),
    "QuantileRegressor": (300_000, _regress(svm.QuantileRegressor(0.9))),
    "SuperquantileRegressor": (300_000, _regress(svm.SuperquantileRegressor())),
    "SVR, linear": (300_000, _regress(svm.SVR(kernel="linear"))),
    "NuSVR, linear": (300_000, _regress(svm.NuSVR(kernel="linear"))),
    "OneClassSVM, linear": (300_000, lambda t: svm.OneClassSVM(kernel="linear").fit(t.X + 9).coef_),
    "path": (100_000, lambda t: len(svm.path(*t, [0.01, 0.02, 0.04]))),
    "parameter_range": (30_000, lambda t: svm.parameter_range(*t).C_max),
}
ON_MODELS: dict[str, tuple[int, Callable[[tuple[Any, ...]], Any]]] = {
    "normalized_losses": (300_000, lambda m: svm.normalized_losses(*m)[-1]),
    "explain": (300_000, lambda m: svm.explain(*m).bpoe),
    "perturbations": (300_000, lambda m: svm.perturbations(*m)[-1]),
    "equivalent": (300_000, lambda m: svm.equivalent(m[0], svm.NuSVM).nu),
    "bpoe_bound": (300_000, lambda m: svm.bounds.bpoe_bound(m[0], m[1], m[2], 0, radius=1)),
    "error_bound": (300_000, lambda m: svm.bounds.error_bound(m[0], m[1], m[2], k=1, radius=1)),
}


def _pair(make: Callable[[int], Any], n: int) -> Pair:
    return Pair(make(n), make(n // 10))


def _rows(make: Callable[[int], Any], runs: dict[str, Any]) -> Iterator[Problem]:
    for name, (largest, run) in runs.items():
        for size in (largest // 10, largest):
            yield Problem(
                name=f"growth of {name}, to {size:,} rows",
                data=partial(_pair, make),
                size=size,
                quick_size=3_000,
                ours=partial(lambda run, pair: run(pair.larger), run),
                baselines={
                    "a tenth of the rows": partial(lambda run, pair: run(pair.smaller), run)
                },
                target=1 / _MOST_GROWTH,
            )


PROBLEMS = [*_rows(_losses, ON_LOSSES), *_rows(_table, ON_TABLES), *_rows(_fitted, ON_MODELS)]
