"""A thread pool for kernels that release the GIL.

numba's own parallel loops abort under several Python threads or after a fork, and their sums depend
on the number of threads. Mapping over fixed chunks has none of these faults.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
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
    return ThreadPoolExecutor(thread_count() - 1, thread_name_prefix="bpoe")


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Apply `function` to each item, on threads when there are several, and keep their order.

    The caller works too, and never waits for a helper that has not started. So calls may be nested,
    or come from many threads at once.
    """
    if len(items) < 2 or thread_count() < 2:
        return [function(item) for item in items]
    # A cancelled helper may wait long in the pool's queue, so it holds only these, which end empty.
    waiting = deque((index, function, item) for index, item in enumerate(items))
    results: dict[int, R] = {}

    def work() -> None:
        try:
            while task := _next(waiting):
                index, apply, item = task
                results[index] = apply(item)
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads too

    helpers: list[Future[None]] = []
    with suppress(RuntimeError):  # once the main thread has ended, no new work is accepted
        for _ in range(min(thread_count(), len(items)) - 1):
            helpers.append(_pool().submit(work))
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results.pop(index) for index in range(len(items))]


def _next(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
