"""Writing once what several docstrings say."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def filled_with(parts: dict[str, str]) -> Callable[[F], F]:
    """A decorator that puts each part where a docstring has ``%(name)s``."""

    def fill(function: F) -> F:
        function.__doc__ = (function.__doc__ or "") % parts
        return function

    return fill
