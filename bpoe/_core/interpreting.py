"""Running a compiled loop's own code in Python, with numba's arithmetic.

Python's floats raise where IEEE's give inf or NaN, and take on the precision of a float32 beside
them. So a loop runs as a twin in which every float is numpy's, and every callee is a twin too.

To mean the same both ways, a loop reads nothing out of bounds, adds no two booleans, divides no
integers by zero, and lets only `numpy.uint64` wrap around.
"""

import builtins
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

STEPS: set[Callable[..., Any]] = set()
"""The plain functions that are compiled into their callers."""

STAND_INS: dict[Any, Any] = {
    getattr(math, name): getattr(np, name) for name in ("exp", "log", "log1p", "log2", "sqrt")
}
"""What Python calls in place of what only compiled code can, or can without raising."""


def stands_in_for(loop: Any) -> Callable[[F], F]:
    """Mark numpy code that does a loop's work on whole arrays, and so is interpreted far sooner."""

    def register(function: F) -> F:
        STAND_INS[getattr(loop, "py_func", loop)] = function
        return function

    return register


def interpret(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call a loop uncompiled. Like a compiled one, it returns Python's own numbers."""
    keywords = {name: _widened(value) for name, value in keywords.items()}
    with np.errstate(all="ignore"):
        return _unboxed(_twin(function)(*_widened(arguments), **keywords))


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    """Convert a value, or all that a tuple holds."""
    if not isinstance(value, tuple):
        return convert(value)
    return tuple.__new__(type(value), [_each(convert, item) for item in value])


def _as_in_numba(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:  # its fields are attributes
        return value.view((np.record, value.dtype))
    return np.float64(value) if type(value) is float else value


_widened = partial(_each, _as_in_numba)
_unboxed = partial(_each, lambda value: value.item() if isinstance(value, np.generic) else value)


@cache
def _twin(function: FunctionType) -> Callable[..., Any]:
    if function in STAND_INS:
        return STAND_INS[function]
    names = set(_names(function.__code__))
    scope = {"__builtins__": builtins, "float": np.float64}
    scope |= _counterparts(function.__globals__, names)
    code, defaults = _with_wide_constants(function.__code__), _widened(function.__defaults__)
    return FunctionType(code, scope, None, defaults, function.__closure__)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _with_wide_constants(code: CodeType) -> CodeType:
    constants = (
        _with_wide_constants(value) if isinstance(value, CodeType) else _widened(value)
        for value in code.co_consts
    )
    return code.replace(co_consts=tuple(constants))


def _counterparts(scope: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: _counterpart(scope[name], names) for name in names & scope.keys()}


def _counterpart(value: Any, names: set[str]) -> Any:
    """What a twin sees in place of a global."""
    if isinstance(value, ModuleType):
        is_ours = value is math or value.__name__.startswith(("bpoe.", "svm."))
        return SimpleNamespace(**_counterparts(vars(value), names)) if is_ours else value
    if not callable(value):
        return _widened(value)
    if value in STAND_INS:
        return STAND_INS[value]
    function = getattr(value, "py_func", value)
    return _twin(function) if function is not value or value in STEPS else value
