"""Each point's share of a tail: all of its weight above the start, and a part at the start."""

import numpy as np

from bpoe._core.compiling import jit, jitable_sums
from bpoe._core.sums import add, block_size, part_of, weight_at
from bpoe._core.types import Floats

Masses = tuple[float, float, float]  # the weight above a tail's start, at it, and in all


@jitable_sums
def _block(values: Floats, weights: Floats | None, first: int, stop: int, start: float) -> Masses:
    above = tied = total = 0.0
    for i in range(first, stop):
        value, weight = values[np.uintp(i)], float(weight_at(weights, i))
        above += weight if value > start else 0.0
        tied += weight if value == start else 0.0
        total += weight if value == value else 0.0
    return above, tied, total


@jit
def masses_about(values: Floats, weights: Floats | None, start: float) -> Masses:
    """The masses of the points that are not NaN."""
    above = tied = total = (0.0, 0.0)
    for first in range(0, len(values), block_size(weights)):
        more = _block(values, weights, first, min(first + block_size(weights), len(values)), start)
        above, tied, total = add(*above, more[0]), add(*tied, more[1]), add(*total, more[2])
    return above[0] + above[1], tied[0] + tied[1], total[0] + total[1]


@jit
def spread(
    values: Floats,
    weights: Floats | None,
    start: float,
    masses: Masses,
    mass: float,
    slope: float,
    out: Floats,
) -> None:
    """Share `slope` among some of the points of a sample, whose tail weighs `mass`.

    The points at the tail's start make up what those above it lack.
    """
    above, tied, _ = masses
    part = min(max((mass - above) / tied, 0.0), 1.0) if above > 0 else 1.0
    whole = above + part * tied
    for i in range(len(values)):
        value, share = values[np.uintp(i)], weight_at(weights, i) / whole
        inside = slope * share if value >= start else 0.0
        out[np.uintp(i)] = part * inside if value == start else inside


@jit
def spread_each(
    values: Floats,
    weights: Floats | None,
    probabilities: Floats,
    starts: Floats,
    slopes: Floats,
    out: Floats,
) -> None:
    """`spread` for whole samples, one after another in `values`, into the rows of `out`."""
    length = out.shape[1]
    for k in range(len(out)):
        points = values[k * length : (k + 1) * length]
        own = part_of(weights, k * length, (k + 1) * length)
        masses = masses_about(points, own, starts[k])
        spread(points, own, starts[k], masses, probabilities[k] * masses[2], slopes[k], out[k])
