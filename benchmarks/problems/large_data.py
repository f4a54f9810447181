"""The solver on a persisted dask array, against itself on the same data in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

import bpoe
from benchmarks.problem import SEED, Problem
from svm import ECSVM

_CHUNK_ROWS = 250_000


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray


def _table(n: int, d: int = 20) -> Table:
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, d))
    return Table(X, X @ rng.standard_normal(d) / np.sqrt(d) + 0.5 * rng.standard_normal(n) > 0.2)


def _persisted(X: np.ndarray) -> Any:
    """Chunks that are views of X, so that making them costs nothing."""
    blocks = [X[start : start + _CHUNK_ROWS] for start in range(0, len(X), _CHUNK_ROWS)]
    graph = {("table", k, 0): block for k, block in enumerate(blocks)}
    return da.Array(graph, "table", (tuple(map(len, blocks)), (X.shape[1],)), X.dtype)


def _fit(X: Any, y: np.ndarray) -> float:
    return ECSVM(1e-3).fit(X, y).duality_gap_


def _least_cvar(X: Any, y: np.ndarray) -> float:
    return bpoe.minimize_superquantile(X, 0.95, budget=1).gap


def _problem(name: str, run: Callable[..., float], size: int, **others: Any) -> Problem:
    return Problem(
        name=f"{name}, {size:,} x 20 on dask",
        data=_table,
        size=size,
        quick_size=5_000,
        ours=lambda table: run(_persisted(table.X), table.y),
        baselines={"ours in memory": lambda table: run(*table)},
        target=1 / 2,
        error=lambda _, gap: gap,
        **others,
    )


PROBLEMS = [
    _problem("ECSVM", _fit, 2_000_000),
    _problem("least CVaR", _least_cvar, 2_000_000),
    _problem("ECSVM", _fit, 10_000_000, large=True),
]
