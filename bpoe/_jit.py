"""The one place that sets numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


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
    return _compiled(function, fastmath={"reassoc", "contract"})
