"""Portfolios and designs, stated as sums of terms under constraints, and solved with a proof."""

from typing import TYPE_CHECKING

from bpoe._core.facade import finder as _finder

if TYPE_CHECKING:
    from bpoe._solver.result import SolverError
    from bpoe.optimize._frontier import frontier
    from bpoe.optimize._limits import BpoeLimit, SuperquantileLimit
    from bpoe.optimize._minimize import minimize
    from bpoe.optimize._parity import risk_parity
    from bpoe.optimize._ratio import maximize_ratio
    from bpoe.optimize._shorthands import minimize_bpoe, minimize_cost, minimize_superquantile
    from bpoe.optimize._solution import (
        InfeasibleError,
        Multipliers,
        NoSolutionError,
        NotAttainedError,
        Solution,
        UnboundedError,
    )
    from bpoe.optimize._terms.algebra import Constraint, Sum, Term
    from bpoe.optimize._terms.holdings import Leverage, Quadratic, Turnover
    from bpoe.optimize._terms.linear import Groups, Linear
    from bpoe.optimize._terms.tails import Bpoe, Drawdown, Mean, Superquantile
else:
    __getattr__ = _finder(
        __name__,
        "._solution ._terms.algebra ._terms.linear ._terms.holdings ._terms.tails ._limits "
        "._minimize ._shorthands ._ratio ._parity ._frontier bpoe._solver.result",
    )

__all__ = [
    "Bpoe", "BpoeLimit", "Constraint", "Drawdown", "Groups", "InfeasibleError", "Leverage",
    "Linear", "Mean", "Multipliers", "NoSolutionError", "NotAttainedError", "Quadratic", "Solution",
    "SolverError", "Sum", "Superquantile", "SuperquantileLimit", "Term", "Turnover",
    "UnboundedError", "frontier", "maximize_ratio", "minimize", "minimize_bpoe", "minimize_cost",
    "minimize_superquantile", "risk_parity",
]  # fmt: skip


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
