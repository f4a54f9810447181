"""The one place that sets numba's options."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from bpoe._core.cache import LoopCache, checksum

F = TypeVar("F", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract"}

if hasattr(os, "register_at_fork"):  # Windows does not fork
    # A child forked while another thread compiles would wait for this lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def _compiled(function: F, **options: Any) -> F:
    loop: Any = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(OSError, RuntimeError):  # there is no source to read, or no folder to write in
        # numba names a cache file after the function and watches only that function's own file.
        # With this name, a callee or a constant that changes in another file is noticed too.
        function.__qualname__ += f"_{checksum(function.__module__):08x}"
        loop._cache = LoopCache(function)
    return cast(F, loop)


def jit(function: F) -> F:
    """Compile on first use, in strict IEEE arithmetic and without the GIL."""
    return _compiled(function)


def jit_sums(function: F) -> F:
    """Like `jit`, but sums may be reordered so that they vectorise.

    NaN and infinity keep their meaning. Compensated sums do not survive, in callees either.
    """
    return _compiled(function, fastmath=_REORDER)


def jitable(function: F) -> F:
    """A step of a loop: compiled into its callers, and still plain Python when called from it.

    It has no entry point or cache file of its own, which shortens the first call.
    """
    return cast(F, register_jitable(error_model="numpy")(function))


def jitable_sums(function: F) -> F:
    """Like `jitable`, with the arithmetic of `jit_sums`. LLVM inlines it only if told to."""
    options = {"error_model": "numpy", "fastmath": _REORDER, "forceinline": True}
    return cast(F, register_jitable(**options)(function))
