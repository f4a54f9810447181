"""Calls that between them reach bpoe's loops, with the usual types of argument."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bpoe._core.precompiling import Calls, run_compiled
from bpoe._core.types import Floats
from bpoe._inputs.options import check_flag
from bpoe._measures.empirical import Empirical
from bpoe._measures.functions import bpoe, superquantile
from bpoe._measures.grouped import grouped
from bpoe._measures.rolling import rolling
from bpoe._measures.search.memory import CHUNK, SHORT
from bpoe._statistics.auc import buffered_auc
from bpoe._statistics.backtest.run import backtest
from bpoe._statistics.intervals import confidence_interval
from bpoe._statistics.sensitivities import contributions, tail_weights
from bpoe.optimize._limits import SuperquantileLimit
from bpoe.optimize._shorthands import minimize_bpoe, minimize_cost, minimize_superquantile


def _losses(*shape: int) -> Floats:
    return np.random.default_rng(0).normal(size=shape)


def _weights(length: int) -> Floats:
    return np.linspace(1, 2, length)


def _both(call: Callable[..., Any], length: int) -> list[Any]:
    """The call without weights and with them."""
    return [call(sample_weight=weights) for weights in (None, _weights(length))]


def _near_zero(length: int, dtype: type = float) -> Any:
    """Losses whose mean cancels, and so is summed again."""
    half: Floats = _losses(length // 2).astype(dtype)
    return np.concatenate([half, -half])


def _backtest() -> list[Any]:
    result = backtest(_losses(100), 0.9, quantile=1, superquantile=1.5)
    return [test.pvalue for test in (result.independence, result.shortfall) if test]


def _portfolio(losses: Any) -> float:
    return minimize_superquantile(losses, 0.9, budget=1, bounds=(0, 1)).value


_LEVELS = np.linspace(0, 0.9, 30)
_LONG = SHORT * CHUNK + 2
_DAYS = np.arange(60).astype("datetime64[D]")
_KEYS = np.arange(60) % 3

CALLS: Calls = {
    "a sample": lambda: _both(partial(superquantile, _near_zero(60), 0), 60),
    "many levels": lambda: _both(partial(superquantile, _near_zero(60), _LEVELS), 60),
    "a table": lambda: [bpoe(_losses(60, 3).astype(kind), 1) for kind in "df"],
    "a long sample": lambda: bpoe(_losses(_LONG), 2),
    "long samples of other types": lambda: [
        _both(partial(superquantile, _near_zero(_LONG, kind), 0), _LONG)
        for kind in (float, np.float32)
    ],
    "Empirical": lambda: [
        sample.superquantile(_LEVELS) for sample in _both(partial(Empirical, _near_zero(60)), 60)
    ],
    "groups": lambda: [grouped(_losses(60), by).bpoe(1) for by in (_KEYS, _KEYS / 2)],
    "windows": lambda: rolling(_losses(60), 20).superquantile(0.8),
    "decaying windows": lambda: rolling(_losses(60), 20, decay=0.9).superquantile(0.8),
    "windows of time": lambda: rolling(_losses(60), np.timedelta64(9, "D"), times=_DAYS).poe(0),
    "a backtest": _backtest,
    "intervals": lambda: _both(partial(confidence_interval, _losses(200), alpha=0.8), 200),
    "tail weights": lambda: _both(partial(tail_weights, _losses(60), alpha=0.8), 60),
    "buffered AUC": lambda: _both(partial(buffered_auc, _KEYS > 0, _KEYS + _losses(60)), 60),
    "contributions": lambda: [
        _both(partial(contributions, table, [1, 2, 3], 0.8), 60)
        for table in (_losses(60, 3), _losses(3, 60).T)
    ],
    "plain contributions": lambda: contributions(_losses(60, 3), _weights(3), 0.8),
    "a small portfolio": lambda: _portfolio(_losses(60, 4)),
    "a long portfolio": lambda: _portfolio(_losses(6000, 2)),
    "a sparse portfolio": lambda: _portfolio(sparse.csr_array(np.trunc(_losses(100, 12) / 1.5))),
    "least bPOE": lambda: minimize_bpoe(_losses(60, 4), 0.8, budget=1).value,
    "a limit": lambda: (
        minimize_cost([1, 2, 3], SuperquantileLimit(_losses(60, 3), 0.9, 1.5), budget=1).value
    ),
}


def precompile(*, progress: bool = True) -> None:
    """Compile the measures and the optimisers now, and save them in numba's cache.

    Call it while building an image or starting a server, so that no later call waits for the
    compiler. Once the cache is full, it only loads that. Nobody needs it for a quick
    first answer on small data.

    Parameters
    ----------
    progress : bool, default True
        Whether to show a progress bar.
    """
    run_compiled("bpoe", CALLS, check_flag("progress", progress))
