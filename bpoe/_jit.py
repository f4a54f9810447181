"""The one place that sets numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract"}


def _compiled(function: F, **options: Any) -> F:
    options.update(nogil=True, error_model="numpy")
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # numba found no folder in which it may write its cache
        return cast(F, numba.njit(function, **options))


def jit(function: F) -> F:
    """Compile on first use, in strict IEEE arithmetic and without the GIL."""
    return _compiled(function)


def jit_sums(function: F) -> F:
    """Like `jit`, but sums may be reordered so that they vectorise.

    NaN and infinity keep their meaning. Compensated sums do not survive, in callees either.
    """
    return _compiled(function, fastmath=_REORDER)


def jitable(function: F) -> F:
    """A step of a kernel: compiled into its callers, and still plain Python when called from it.

    It has no entry point or cache file of its own, which shortens the first call.
    """
    return cast(F, register_jitable(error_model="numpy")(function))


def jitable_sums(function: F) -> F:
    """Like `jitable`, with the arithmetic of `jit_sums`."""
    return cast(F, register_jitable(error_model="numpy", fastmath=_REORDER)(function))
