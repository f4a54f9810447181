"""HiGHS and Clarabel do not look for Ctrl-C, but they release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_QUICK = 20_000  # a problem with fewer entries is over before anyone would notice


def interruptible(call: Callable[[], T], entries: int) -> T:
    """Wait for `call` on another thread, which an interrupt leaves to finish unheeded."""
    if entries < _QUICK:
        return call()
    executor = ThreadPoolExecutor(1)
    future = executor.submit(call)
    executor.shutdown(wait=False)
    return future.result()
