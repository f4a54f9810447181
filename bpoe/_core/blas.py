"""Keep BLAS on one thread during a solve.

The solver's products are too small to gain from BLAS's threads, which go on spinning after each
call and take the cores from the passes over the data.

The limit of OpenBLAS's own threads holds for the process, so the last solve to end lifts it. Those
of MKL and OpenMP may hold for one thread, so each thread lifts just the limits that it has set.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from threadpoolctl import LibController, ThreadpoolController

from bpoe._core.threads import helper_context

Counts = dict[LibController, int]

_lock = threading.RLock()
_solving: list[int] = []  # the thread of each solve under way
_shared_counts: Counts = {}  # as they were before those solves


class _Libraries(NamedTuple):
    shared: list[LibController]
    per_thread: list[LibController]
    none: ThreadpoolController


@cache
def _libraries() -> _Libraries:
    controller = ThreadpoolController().select(user_api="blas")
    shared = controller.select(internal_api="openblas").select(threading_layer="pthreads")
    others = [one for one in controller.lib_controllers if one not in shared.lib_controllers]
    return _Libraries(shared.lib_controllers, others, controller.select(user_api=[]))


def _set(library: LibController, count: int) -> None:
    # threadpoolctl ignores other threads until the one that set a count leaves a `limit` block.
    with _libraries().none.limit():
        library.set_num_threads(count)


def _limit(libraries: list[LibController]) -> Counts:
    """Put the libraries on one thread, and return the former counts of those that had more."""
    counts = {library: count for library in libraries if (count := library.num_threads or 1) > 1}
    for library in counts:
        _set(library, 1)
    return {library: count for library, count in counts.items() if library.num_threads == 1}


def _lift(counts: Counts) -> None:
    while counts:
        library, count = counts.popitem()
        if library.num_threads == 1:  # otherwise the program has since chosen a count of its own
            _set(library, count)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS on this thread and its helpers. Calls may nest, and overlap in any order."""
    thread, own_counts = threading.get_ident(), {}
    token = helper_context.set(single_threaded_blas)
    _solving.append(thread)
    try:
        with _lock:
            _shared_counts.update(_limit(_libraries().shared))
            own_counts = _limit(_libraries().per_thread)
        yield
    finally:
        with _lock:
            _solving.remove(thread)
            _lift(own_counts)
            if not _solving:
                _lift(_shared_counts)
        helper_context.reset(token)


def _forget_other_threads() -> None:
    """Their solves do not go on in a forked child."""
    _solving[:] = [thread for thread in _solving if thread == threading.get_ident()]
    _lock.release()
    if not _solving:
        _lift(_shared_counts)


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_other_threads
    )
