"""Exact, fast tail risk: the quantile, the superquantile, bPOE, and their minimisers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bpoe._core.facade import finder as _finder
from bpoe._inputs.ratios import LikelihoodRatios
from bpoe._measures.empirical import Empirical
from bpoe._measures.functions import bpoe, cvar, poe, quantile, superquantile, tail
from bpoe._measures.grouped import Grouped, grouped
from bpoe._measures.rolling import Rolling, rolling
from bpoe._measures.tail import Tail
from bpoe._stored.format_1 import provide_former_names as _provide_former_names

if TYPE_CHECKING:
    from bpoe import plot as plot
    from bpoe._precompile import precompile
    from bpoe._solver.result import SolverError
    from bpoe._statistics.auc import buffered_auc
    from bpoe._statistics.backtest.result import Backtest, Significance
    from bpoe._statistics.backtest.run import backtest
    from bpoe._statistics.intervals import confidence_interval
    from bpoe._statistics.pareto.fitted import ParetoTail, fit_tail
    from bpoe._statistics.sensitivities import bpoe_gradient, contributions, tail_weights
    from bpoe.optimize._frontier import frontier
    from bpoe.optimize._limits import BpoeLimit, SuperquantileLimit
    from bpoe.optimize._shorthands import minimize_bpoe, minimize_cost, minimize_superquantile
    from bpoe.optimize._solution import (
        InfeasibleError,
        Multipliers,
        NoSolutionError,
        NotAttainedError,
        Solution,
        UnboundedError,
    )

__all__ = [
    "Backtest",
    "BpoeLimit",
    "Empirical",
    "Grouped",
    "InfeasibleError",
    "LikelihoodRatios",
    "Multipliers",
    "NoSolutionError",
    "NotAttainedError",
    "ParetoTail",
    "Rolling",
    "Significance",
    "Solution",
    "SolverError",
    "SuperquantileLimit",
    "Tail",
    "UnboundedError",
    "backtest",
    "bpoe",
    "bpoe_gradient",
    "buffered_auc",
    "confidence_interval",
    "contributions",
    "cvar",
    "fit_tail",
    "frontier",
    "grouped",
    "minimize_bpoe",
    "minimize_cost",
    "minimize_superquantile",
    "poe",
    "precompile",
    "quantile",
    "rolling",
    "superquantile",
    "tail",
    "tail_weights",
]

_provide_former_names()

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    # These are loaded on first use, to keep `import bpoe` quick.
    _find = _finder(
        __name__,
        "._statistics.auc ._statistics.intervals ._statistics.sensitivities ._solver.result "
        "._statistics.backtest.run ._statistics.pareto.fitted "
        ".optimize._solution .optimize._limits .optimize._shorthands "
        ".optimize._frontier ._precompile",
    )

    def __getattr__(name: str) -> Any:
        # plot is not in __all__, since it needs matplotlib.
        return import_module("bpoe.plot") if name == "plot" else _find(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
