"""A thread pool for kernels that release the GIL.

numba's own parallel loops abort under several Python threads or after a fork, and their sums depend
on the number of threads. Mapping over fixed chunks has none of these faults.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """The number of threads to use: ``NUMBA_NUM_THREADS``, by default the available cores."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="bpoe")


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Apply `function` to each item, on threads when there are several, and keep their order."""
    if len(items) < 2 or thread_count() < 2:
        return [function(item) for item in items]
    return list(_pool().map(function, items))
