"""When a loop is compiled.

Compiling takes seconds, and interpreting a small call a fraction of one. So a loop that is not in
numba's cache is interpreted, until its input or the time spent so says that compiling pays.
"""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from time import perf_counter, thread_time
from typing import Any

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import OmittedArg
from numba.core.registry import CPUDispatcher

from bpoe._core.cache import LoopCache, checksum
from bpoe._core.interpreting import STEPS, interpret

# Rough costs in seconds. They choose when to compile, and so change only a result's rounding.
INTERPRET_ENTRY = 2.5e-6  # for each entry in a call's arrays
COMPILE_BYTE = 4.5e-4  # for each byte of a loop's code, with its callees'
START_COMPILER = 1.0  # what the first compilation in a process costs besides

TOTAL_SECONDS = 8.0  # of interpreting all loops, after which even the rarely used are compiled
QUIET_SECONDS = 2.0  # of compiling

_NOTICE = (
    "bpoe is compiling its loops for this machine, which takes some seconds and is then cached. "
    "bpoe.precompile() and svm.precompile() do so ahead of time."
)

if hasattr(os, "register_at_fork"):  # Windows does not fork
    # A child forked while another thread compiles would wait for this lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@dataclass
class _Process:
    """What all the loops of this process share."""

    interpreted: float = 0.0  # seconds
    compiled: float = 0.0  # seconds
    has_told: bool = False
    eager_blocks: int = 0


_process = _Process()


@contextmanager
def compiling_at_once() -> Iterator[None]:
    """Within this block no loop is interpreted, on any thread."""
    _process.eager_blocks += 1
    try:
        yield
    finally:
        _process.eager_blocks -= 1


def _is_eager() -> bool:
    setting = os.environ.get("BPOE_COMPILE") or "auto"
    if setting not in ("auto", "always"):
        raise ValueError(f"BPOE_COMPILE must be one of 'auto', 'always', got {setting!r}")
    return setting == "always" or _process.eager_blocks > 0


def _entries(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_entries, value))
    if not isinstance(value, np.ndarray):
        return 0
    # A stretch of a larger array counts several times, since more stretches will follow.
    return min((value.base if isinstance(value.base, np.ndarray) else value).size, 4 * value.size)


@cache
def _code_size(loop: Any) -> int:
    """The bytes of Python code in a loop and in all that it calls."""
    found, waiting = set(), [loop]
    while waiting:
        found.add(function := waiting.pop())
        for value in filter(callable, map(function.__globals__.get, function.__code__.co_names)):
            callee = getattr(value, "py_func", value)
            if (callee is not value or callee in STEPS) and callee not in found:
                waiting.append(callee)
    return sum(len(function.__code__.co_code) for function in found)


def _type_of(argument: Any) -> Any:
    is_omitted = isinstance(argument, OmittedArg)
    return numba.types.Omitted(argument.value) if is_omitted else numba.typeof(argument)


def _tell() -> None:
    if not _process.has_told:
        _process.has_told = True
        logging.getLogger("bpoe").warning(_NOTICE)


@contextmanager
def _telling_if_slow() -> Iterator[None]:
    start, timer = perf_counter(), threading.Timer(QUIET_SECONDS - _process.compiled, _tell)
    with suppress(RuntimeError):  # no thread may start
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        _process.compiled += perf_counter() - start


class Loop(CPUDispatcher):
    """numba asks it what to run only for argument types with no machine code yet in memory."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._interpreted = 0.0  # seconds
        self.expected = 0.0  # entries
        with suppress(OSError, RuntimeError):  # there is no source to read, or nowhere to write
            # numba names a cache file after the function and watches only that function's file.
            # With this name, a callee or a constant that changes in another file is noticed too.
            function.__qualname__ += f"_{checksum(function.__module__):08x}"
            self._cache = LoopCache(function)

    def _compile_for_args(self, *arguments: Any) -> Any:
        compile_now = partial(CPUDispatcher._compile_for_args, self, *arguments)  # type: ignore[attr-defined]
        if _is_eager() or self._is_cached(arguments):
            return compile_now()
        if not self._pays_to_compile(arguments):
            return self._interpret
        with global_compiler_lock, _telling_if_slow():
            return compile_now()

    def _pays_to_compile(self, arguments: tuple[Any, ...]) -> bool:
        """Rent until the rents would reach the price, which costs at most twice the best choice."""
        rent = self._interpreted + INTERPRET_ENTRY * max(_entries(arguments), self.expected)
        price = COMPILE_BYTE * _code_size(self.py_func) + START_COMPILER * (not _process.compiled)
        return rent > price or _process.interpreted > TOTAL_SECONDS

    def _is_cached(self, arguments: tuple[Any, ...]) -> bool:
        signature = map(_type_of, arguments)
        return isinstance(self._cache, LoopCache) and self._cache.holds(signature, self.targetctx)

    def _interpret(self, *arguments: Any) -> Any:
        start = thread_time()
        try:
            given = (item.value if isinstance(item, OmittedArg) else item for item in arguments)
            return interpret(self.py_func, *given)
        finally:
            self._interpreted += (seconds := thread_time() - start)
            _process.interpreted += seconds


def expect(entries: float, *loops: Any) -> None:
    """Say that many small calls will take each loop through so many entries in all."""
    for loop in loops:
        loop.expected = entries
