"""Refuse an array that the machine cannot hold, before any work is spent on it.

The system may grant such an array and kill the process only once it is filled.
"""

import math
from collections.abc import Sequence
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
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


def check_loadable(data: Any, name: str) -> None:
    """Refuse a sparse, lazy or stored array whose dense form exceeds the memory."""
    if isinstance(data, np.ndarray) or not isinstance(getattr(data, "dtype", None), np.dtype):
        return
    if all(isinstance(side, Integral) for side in getattr(data, "shape", [None])):  # or unknown
        remedy = "This call needs it whole, so pass a part of it at a time."
        check_memory(data.shape, f"{name} as a dense array", remedy, data.dtype.itemsize)


def check_convertible(data: Any, name: str) -> None:
    """Refuse an array, such as a mapped file, whose C-ordered float64 copy exceeds the memory."""
    if isinstance(data, np.ndarray) and not (data.dtype == np.float64 and data.flags.c_contiguous):
        remedy = "Store it as C-ordered float64, which is not copied, or pass a dask array."
        check_memory(data.shape, f"A copy of {name}", remedy)


def check_square(height: int, width: int | None = None) -> None:
    """Refuse a solver's matrix with a column for each variable, and a row for each or for some."""
    remedy = "Use fewer variables or features: select some, or reduce them with TruncatedSVD."
    check_memory((height, width or height), "A matrix of the variables by the variables", remedy)
