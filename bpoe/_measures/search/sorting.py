"""Sorting samples with their weights. A long one is parted at its middle, for a thread each."""

from itertools import pairwise

import numpy as np

from bpoe._core.capacity import check_memory
from bpoe._core.sums import part_of
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Integers, Numbers

LONG = 2**17  # points
_UNSORTED = "Use the functions, such as bpoe.superquantile, which read the losses in chunks."


def sorted_samples(values: Numbers, weights: Numbers | None) -> tuple[Floats, Numbers | None]:
    """Copies in ascending order along the last axis."""
    values, weights = _copies(values, weights)
    _sort(values, weights)
    return values, weights


def sorted_runs(
    values: Numbers, weights: Numbers | None, bounds: Integers
) -> tuple[Floats, Floats | None]:
    """Copies in which each run ``bounds[r]:bounds[r + 1]`` ascends."""
    values, weights = _copies(values, weights)
    for start, stop in pairwise(bounds.tolist()):
        _sort(values[start:stop], part_of(weights, start, stop))
    return values, weights


def _copies(values: Numbers, weights: Numbers | None) -> tuple[Floats, Floats | None]:
    check_memory(values.shape, "A sorted copy of losses", _UNSORTED)
    masses = None if weights is None else np.array(weights, np.float64, order="C")
    return np.array(values, np.float64, order="C"), masses


def _sort(values: Floats, weights: Floats | None) -> None:
    middle, is_long = values.shape[-1] // 2, values.shape[-1] >= LONG
    if weights is not None:
        order = values.argpartition(middle) if is_long else values.argsort()
        for array in values, weights:
            array[:] = array[order] if array.ndim == 1 else np.take_along_axis(array, order, -1)
    elif is_long:
        values.partition(middle)
    else:
        values.sort()
    if is_long:
        halves = np.s_[..., :middle], np.s_[..., middle:]
        thread_map(
            lambda half: _sort(values[half], weights if weights is None else weights[half]), halves
        )
