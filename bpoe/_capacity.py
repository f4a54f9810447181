"""Refuse an array that the machine cannot hold, before any work is spent on it.

The system may grant such an array and kill the process only once it is filled.
"""

import math
from collections.abc import Sequence
from functools import cache

import psutil


@cache
def machine_memory() -> int:
    """The physical memory in bytes. The free memory would make a refusal depend on the moment."""
    return int(psutil.virtual_memory().total)


def check_memory(shape: Sequence[float], what: str, remedy: str, itemsize: int = 8) -> None:
    """Raise `MemoryError` if an array of this shape exceeds the machine's memory.

    `what` names the array in the caller's terms, as the subject of a sentence; `remedy` is one.
    """
    needed = itemsize * math.prod(map(float, shape))
    if needed > machine_memory():
        sides = " x ".join(f"{side:,.0f}" for side in shape)
        raise MemoryError(
            f"{what} would take {needed / 1e9:,.1f} GB ({sides} numbers), and this machine has "
            f"{machine_memory() / 1e9:,.1f} GB of memory. {remedy}"
        )
