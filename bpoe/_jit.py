"""The one place that sets numba's options."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract"}
_DECORATORS = {"jit", "jit_sums", "jitable", "jitable_sums", "intrinsic"}


@cache
def _sources(module: str) -> frozenset[str]:
    """The module, and the modules of kernels from which it imports, directly or not."""
    origins = {
        value.__name__ if inspect.ismodule(value) else str(getattr(value, "__module__", ""))
        for value in vars(sys.modules[module]).values()
    }
    ours = [name for name in origins - {module} if name.startswith(("bpoe.", "svm."))]
    kernels = [name for name in ours if _DECORATORS & vars(sys.modules[name]).keys()]
    return frozenset([module]).union(*map(_sources, kernels))


@cache
def _checksum(module: str) -> int:
    files = [Path(inspect.getfile(sys.modules[name])) for name in sorted(_sources(module))]
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def _compiled(function: F, **options: Any) -> F:
    # numba names a cache file after the function and watches only that function's own source file.
    # With this name, a callee that an edit or an upgrade changes in another file is noticed too.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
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
    """Like `jitable`, with the arithmetic of `jit_sums`. LLVM inlines it only if told to."""
    options = {"error_model": "numpy", "fastmath": _REORDER, "forceinline": True}
    return cast(F, register_jitable(**options)(function))
