"""Filling numba's cache by running a list of calls."""

from collections.abc import Callable, Mapping
from typing import Any

from tqdm import tqdm

from bpoe._core.dispatcher import compiling_at_once

Calls = Mapping[str, Callable[[], Any]]
"""Small calls by name. Each returns numbers that are the same compiled and interpreted."""


def run_compiled(package: str, calls: Calls, progress: bool) -> None:
    """Make each call with all its loops compiled."""
    with compiling_at_once():
        for name in (bar := tqdm(calls, f"compiling {package}", unit="call", disable=not progress)):
            bar.set_postfix_str(name)
            calls[name]()
