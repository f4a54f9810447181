"""A thread pool for compiled loops that release the GIL.

numba's own parallel loops abort under several Python threads or after a fork, and their sums depend
on the number of threads. Mapping over fixed chunks has none of these faults.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from queue import SimpleQueue
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

# What a helper enters before it works for this thread, for settings that each thread has apart.
helper_context: ContextVar[Callable[[], AbstractContextManager[Any]]] = ContextVar(
    "helper_context", default=nullcontext
)
# In a helper: set once the caller that it works for has been interrupted, or has failed.
_served: ContextVar[threading.Event | None] = ContextVar("served", default=None)
_GRACE = 1.0  # seconds


def thread_count() -> int:
    """The number of threads to use: ``NUMBA_NUM_THREADS``, by default the available cores."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def fulfil(future: Future[R], call: Callable[[], R]) -> None:
    """Give the future the outcome of the call, unless it was cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)


class _Pool:
    """Daemon threads. Python waits for an executor's at exit, even after Ctrl-C."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()
        self._size = 0

    def submit(self, call: Callable[[], None], copies: int) -> list[Future[None]]:
        with suppress(RuntimeError):  # no thread may start: the callers do the work themselves
            while self._size < copies:
                threading.Thread(target=self._serve, name="bpoe", daemon=True).start()
                self._size += 1
        futures: list[Future[None]] = [Future() for _ in range(min(copies, self._size))]
        for future in futures:
            self._tasks.put((future, call))
        return futures

    def _serve(self) -> None:
        while True:
            fulfil(*self._tasks.get())


_pool = cache(_Pool)


def _renew_property_locks() -> None:
    """In Python 3.11 a `cached_property` holds a lock, for all instances, while it computes."""
    modules = [module for name, module in sys.modules.items() if name.startswith(("bpoe.", "svm."))]
    classes = {
        item for module in modules for item in vars(module).values() if isinstance(item, type)
    }
    for member in (member for owner in classes for member in vars(owner).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    # The child has none of the other threads, so nothing would free what they held.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    if sys.version_info < (3, 12):
        os.register_at_fork(after_in_child=_renew_property_locks)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Apply `function` to each item, on threads when there are several, and keep their order.

    The caller works too, and never waits for a helper that has not started. So calls may be nested,
    or come from many threads at once.
    """
    if (served := _served.get()) and served.is_set():
        raise CancelledError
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

    context, abandoned = helper_context.get(), threading.Event()

    def assist() -> None:
        token = _served.set(abandoned)
        try:
            with context():
                work()
        finally:
            _served.reset(token)

    helpers = _pool().submit(assist, min(thread_count(), len(items)) - 1)
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:  # a helper in a long task stops at its next pass over the data
        abandoned.set()
        wait([helper for helper in helpers if not helper.cancel()], _GRACE)
        raise
    return [results.pop(index) for index in range(len(items))]


def _next(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
