"""The one convex solver. It knows nothing of classes, labels or portfolios.

`problem` is what it is given and `solve` is its entry point. `search` runs the rounds: `rows` scans
the data, `frame` turns a scan into a `model` with a small `program`, and `solve_round` solves that
by a `guess`, a `finish` and a `certificate`. `columns` is for many variables, and `chunked_rows` is
for dask.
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
