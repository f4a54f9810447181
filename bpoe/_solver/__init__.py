"""The one convex solver. It knows nothing of classes, labels or portfolios.

A problem is stated in `terms`, which a `formulation` compiles to a `problem`. `dispatch.solve` is
the entry point: it asks the `router` for a method of the `primal` or the `dual` engine, which see
the rows through `data`, and returns a `result` whose gap the `certificate` has proved.
"""

from typing import TYPE_CHECKING

from bpoe._core.facade import finder

if TYPE_CHECKING:
    from bpoe._solver.certificate import beyond_rounding
    from bpoe._solver.data.basis import Factors, factors_of
    from bpoe._solver.data.blame import blame
    from bpoe._solver.data.chunked_rows import ChunkedRows
    from bpoe._solver.data.definite import not_psd
    from bpoe._solver.data.kernel import KernelFunction
    from bpoe._solver.data.kernel_loops import Formula
    from bpoe._solver.data.kernel_space import KernelRows
    from bpoe._solver.data.rows import Rows, bulk
    from bpoe._solver.dispatch import solve
    from bpoe._solver.dual.small import SoftMargin, soft_margins
    from bpoe._solver.formulation import Formulation
    from bpoe._solver.primal.interrupt import linprog
    from bpoe._solver.problem import relative_gap
    from bpoe._solver.result import SolverError, Warm
    from bpoe._solver.router import DUAL_METHODS, is_wide, small_capacity, suits_threads
    from bpoe._solver.terms import (
        HARD_CAP,
        Norm,
        Residuals,
        Term,
        Variable,
        hinge,
        scores,
        square,
        superquantile,
    )
else:
    __getattr__ = finder(
        __name__,
        ".certificate .data.basis .data.blame .data.definite .data.kernel .data.kernel_loops "
        ".data.kernel_space .data.rows .dual.small .formulation .primal.interrupt .problem "
        ".result .router .dispatch .terms .data.chunked_rows",
    )

__all__ = [
    "DUAL_METHODS", "HARD_CAP", "ChunkedRows", "Factors", "Formula", "Formulation",
    "KernelFunction", "KernelRows", "Norm", "Residuals", "Rows", "SoftMargin", "SolverError",
    "Term", "Variable", "Warm", "beyond_rounding", "blame", "bulk", "factors_of", "hinge",
    "is_wide", "linprog", "not_psd", "relative_gap", "scores", "small_capacity", "soft_margins",
    "solve", "square", "suits_threads", "superquantile",
]  # fmt: skip
