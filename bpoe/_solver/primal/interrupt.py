"""HiGHS and Clarabel do not look for Ctrl-C, but they release the GIL."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from scipy import optimize

from bpoe._core.threads import fulfil

T = TypeVar("T")

_QUICK = 20_000  # a problem with fewer entries is over before anyone would notice
_PATIENCE = 0.1  # seconds; on Windows, Ctrl-C does not end a wait
_GRACE = 1.0  # seconds at exit; HiGHS aborts the process if it returns while Python shuts down


def interruptible(call: Callable[[], T], entries: int) -> T:
    """Wait for `call` on a daemon thread, which an interrupt leaves behind and an exit ends."""
    if entries < _QUICK or threading.current_thread() is not threading.main_thread():
        return call()  # only the main thread hears of Ctrl-C
    future: Future[T] = Future()
    thread = threading.Thread(target=fulfil, args=(future, call), name="bpoe", daemon=True)
    thread.start()
    try:
        while not future.done():
            wait([future], _PATIENCE)
    except BaseException:
        atexit.register(thread.join, _GRACE)
        raise
    return future.result()


def linprog(*arguments: Any, **options: Any) -> optimize.OptimizeResult:
    """`scipy.optimize.linprog`, which Ctrl-C can leave."""
    entries = sum(getattr(value, "size", 0) for value in (*arguments, *options.values()))
    return interruptible(partial(optimize.linprog, *arguments, **options), entries)
