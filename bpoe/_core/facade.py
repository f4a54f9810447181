"""How a package offers its modules' names without importing them all at once."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def finder(package: str, modules: str) -> Callable[[str], Any]:
    """A package's ``__getattr__``, which seeks each name of its ``__all__`` in these modules.

    They are tried in order, so one that needs an optional library comes last.
    """

    def find(name: str) -> Any:
        if name in sys.modules[package].__all__:
            for module in modules.split():
                if name in (names := vars(import_module(module, package))):
                    return vars(sys.modules[package]).setdefault(name, names[name])
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
