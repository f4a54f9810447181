"""The one convex solver. It knows nothing of classes, labels or portfolios.

A problem is stated in `terms`, which a `formulation` compiles to a `problem`. `routing.solve` is
the entry point: it asks the `router` for a method of the `primal` or the `dual` engine, which see
the rows through `data`, and returns a `result` whose gap the `certificate` has proved.
"""

from typing import TYPE_CHECKING

from bpoe._core.facade import finder

if TYPE_CHECKING:
    from bpoe._solver.certificate import beyond_rounding
    from bpoe._solver.data.blame import blame
    from bpoe._solver.data.chunked_rows import ChunkedRows
    from bpoe._solver.data.rows import Rows, bulk, over_blocks
    from bpoe._solver.primal.interrupt import linprog
    from bpoe._solver.problem import Hinge, Problem, relative_gap
    from bpoe._solver.result import SolverError, Warm
    from bpoe._solver.routing import solve
else:
    __getattr__ = finder(
        __name__,
        ".certificate .data.blame .data.rows .primal.interrupt .problem .result .routing "
        ".data.chunked_rows",
    )

__all__ = [
    "ChunkedRows", "Hinge", "Problem", "Rows", "SolverError", "Warm", "beyond_rounding", "blame",
    "bulk", "linprog", "over_blocks", "relative_gap", "solve",
]  # fmt: skip
