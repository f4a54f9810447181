"""The one place that sets numba's options."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from bpoe._core.dispatcher import Loop
from bpoe._core.interpreting import STEPS, interpret

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_REORDER = {"reassoc", "contract"}


def _loop(function: F, **options: Any) -> F:
    loop: Any
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        loop = update_wrapper(partial(interpret, function), function)
        loop.py_func = function
    else:
        loop = Loop(function, {"nopython": True, "nogil": True} | _OPTIONS | options)
    return cast(F, loop)


def _step(function: F, **options: Any) -> F:
    STEPS.add(function)
    return cast(F, register_jitable(**_OPTIONS, **options)(function))


def jit(function: F) -> F:
    """Compile once that pays, in strict IEEE arithmetic and without the GIL."""
    return _loop(function)


def jit_sums(function: F) -> F:
    """Like `jit`, but sums may be reordered so that they vectorise.

    NaN and infinity keep their meaning. Compensated sums do not survive, in callees either.
    """
    return _loop(function, fastmath=_REORDER)


def jitable(function: F) -> F:
    """A step of a loop: compiled into its callers, and still plain Python when called from it.

    It has no entry point or cache file of its own, which shortens the first call.
    """
    return _step(function)


def jitable_inline(function: F) -> F:
    """Like `jitable`, for a large step that runs for every point, which LLVM would not inline."""
    return _step(function, forceinline=True)


def jitable_sums(function: F) -> F:
    """Like `jitable`, with the arithmetic of `jit_sums`. LLVM inlines it only if told to."""
    return _step(function, fastmath=_REORDER, forceinline=True)
