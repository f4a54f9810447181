"""Time and memory of one run, taken in a worker process so that a slow run can be stopped."""

import faulthandler
import os
import tracemalloc
from concurrent.futures import BrokenExecutor
from functools import partial
from time import perf_counter
from timeit import Timer
from typing import Any, NamedTuple

from loky import get_reusable_executor

from benchmarks.problem import Run

BATCH_SECONDS = 0.002  # calls quicker than this are timed in batches
SLOW_SECONDS = 2.0  # a capped run slower than this is not repeated


class Timing(NamedTuple):
    """The best time of a run and its answer. A capped run has the cap and no answer."""

    seconds: float
    answer: Any
    capped: bool = False


def best_time(run: Run, data: Any, *, budget: float, cap: float | None = None) -> Timing:
    """Repeat ``run(data)`` for `budget` seconds. Give up if its first call takes `cap` seconds."""
    start = perf_counter()
    try:
        return _in_worker(_repeat, run, data, budget, cap)
    except BrokenExecutor:
        if cap is None or perf_counter() - start < cap:
            raise
        return Timing(cap, None, capped=True)


def peak_bytes(run: Run, data: Any) -> int:
    """The most memory that Python, numpy and numba hold for a warm ``run(data)``."""
    return _in_worker(_trace, run, data)


def _in_worker(function: Any, *arguments: Any) -> Any:
    return get_reusable_executor(max_workers=1, timeout=None).submit(function, *arguments).result()


def _repeat(run: Run, data: Any, budget: float, cap: float | None) -> Timing:
    first = _first_call(run, data, cap)
    if budget == 0 or (cap is not None and first.seconds > SLOW_SECONDS):
        return first
    timer, deadline = Timer(partial(run, data)), perf_counter() + budget
    best = min(first.seconds, timer.timeit(1))
    while perf_counter() < deadline:
        calls = 1 + int(BATCH_SECONDS / best)
        best = min(best, timer.timeit(calls) / calls)
    return Timing(best, first.answer)


def _first_call(run: Run, data: Any, cap: float | None) -> Timing:
    with open(os.devnull, "w") as nowhere:
        if cap is not None:  # unlike a signal, this watchdog also stops native code
            faulthandler.dump_traceback_later(cap, exit=True, file=nowhere)
        try:
            start = perf_counter()
            answer = run(data)
            return Timing(perf_counter() - start, answer)
        finally:
            faulthandler.cancel_dump_traceback_later()


def _trace(run: Run, data: Any) -> int:
    run(data)
    tracemalloc.start()
    try:
        run(data)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
