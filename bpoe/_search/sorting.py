"""Sorting samples with their weights. A long one is parted at its middle, for a thread each."""

import numpy as np

from bpoe._inputs.numbers import Numbers
from bpoe._kernels.sums import Floats
from bpoe._threads import thread_map

LONG = 2**17  # points


def sorted_samples(values: Numbers, weights: Numbers | None) -> tuple[Floats, Numbers | None]:
    """Copies in ascending order along the last axis."""
    values = np.array(values, np.float64, order="C")
    weights = None if weights is None else np.array(weights, np.float64, order="C")
    _sort(values, weights)
    return values, weights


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
