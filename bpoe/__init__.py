"""Exact, fast tail risk: the quantile, the superquantile, bPOE, and their minimisers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bpoe._empirical import Empirical
from bpoe._measures import bpoe, cvar, poe, quantile, superquantile, tail
from bpoe._tail import Tail

# Names whose modules are slow to import, and are loaded on first use.
_LAZY: dict[str, str] = {}

__all__ = ["Empirical", "Tail", "bpoe", "cvar", "poe", "quantile", "superquantile", "tail"]

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
