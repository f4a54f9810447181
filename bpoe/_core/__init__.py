"""What every other folder builds on: types, tolerances, compilation, threads, rows and norms."""

from typing import TYPE_CHECKING

from bpoe._core.facade import finder

if TYPE_CHECKING:
    from bpoe._core.blas import single_threaded_blas
    from bpoe._core.cached import cached_property
    from bpoe._core.canvas import BUFFER, BUFFERED, PLAIN, Axes, axes_or_new
    from bpoe._core.capacity import check_memory
    from bpoe._core.compiling import jit, jit_sums, jitable_sums
    from bpoe._core.dispatcher import expect
    from bpoe._core.interpreting import stands_in_for
    from bpoe._core.matrix import canonical, dense, is_dense, row_squares, standardized, storage
    from bpoe._core.norms import dual_order, norm_gradient, vector_norm
    from bpoe._core.one_row import Extent, add_row, entry, extent, fetch_ahead, row_dot
    from bpoe._core.precompiling import Calls, run_compiled
    from bpoe._core.quickselect import tail_start
    from bpoe._core.row_loops import add_rows, fingerprints
    from bpoe._core.threads import thread_map
    from bpoe._core.tolerances import ENTRY_ROUNDING, NEGLIGIBLE
    from bpoe._core.types import Floats, Indices, Mask, Matrix
    from bpoe._core.warning import warn
    from bpoe._stored import State, Stored, StoredError
else:
    __getattr__ = finder(
        __name__,
        ".blas .cached .capacity .compiling .matrix .norms .one_row .precompiling .quickselect "
        ".row_loops .dispatcher .interpreting .threads .tolerances .types bpoe._stored "
        ".warning .canvas",
    )

__all__ = [
    "BUFFER", "BUFFERED", "ENTRY_ROUNDING", "NEGLIGIBLE", "PLAIN", "Axes", "Calls", "Extent",
    "Floats", "Indices", "Mask", "Matrix", "State", "Stored", "StoredError", "add_row", "add_rows",
    "axes_or_new", "cached_property", "canonical", "check_memory", "dense", "dual_order", "entry",
    "expect", "extent", "fetch_ahead", "fingerprints", "is_dense", "jit", "jit_sums",
    "jitable_sums", "norm_gradient", "row_dot", "row_squares", "run_compiled",
    "single_threaded_blas", "standardized", "stands_in_for", "storage", "tail_start", "thread_map",
    "vector_norm", "warn",
]  # fmt: skip
