"""The probability and first moment of short stretches of a law, with an estimate of the error."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bpoe._core.types import Floats
from bpoe._measures.distributions.law import Source

DEGREE = 24
MOST_SUMMED = 1024  # integers in a panel that is summed term by term

# Nodes at the very ends leave a jump in the density nowhere to hide.
_NODES = chebyshev.chebpts2(DEGREE + 1) * (1 - 1e-14)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, DEGREE)).T
_ORDERS = np.arange(DEGREE + 1)
_IS_EVEN = _ORDERS % 2 == 0
_MEANS = _IS_EVEN / np.where(_IS_EVEN, 1 - _ORDERS**2, 1)  # of each polynomial over [-1, 1]


class Sums(NamedTuple):
    """For each panel (start, stop]: its probability, its moment about `start`, and the error."""

    mass: Floats
    moment: Floats
    error: Floats


def _offsets(width: Floats) -> Floats:
    return width[:, None] * (1 + _NODES) / 2


def _density(source: Source, points: Floats) -> Floats:
    """Many of scipy's formulas give NaN where a factor overflows and the density is 0."""
    density = source.density(points)
    return np.where(np.isnan(density), 0.0, density)


def _truncation(series: Floats) -> Floats:
    return np.abs(series[:, -3:]).sum(axis=1)


def integrate_density(source: Source, start: Floats, stop: Floats) -> Sums:
    """Clenshaw-Curtis quadrature, which keeps its relative accuracy however far out."""
    width = stop - start
    offsets = _offsets(width)
    values = _density(source, start[:, None] + offsets) * width[:, None]
    series = values @ _TO_SERIES
    return Sums(series @ _MEANS, (values * offsets) @ _TO_SERIES @ _MEANS, _truncation(series))


def integrate_survival(source: Source, start: Floats, stop: Floats, scale: float) -> Sums:
    """The same by parts, for panels on which the density jumps or is unbounded."""
    width, last = stop - start, source.sf(stop)
    series = (source.sf(start[:, None] + _offsets(width)) - last[:, None]) @ _TO_SERIES
    return Sums(
        source.sf(start) - last, width * (series @ _MEANS), _truncation(series) * width / scale
    )


def sum_masses(source: Source, start: Floats, stop: Floats) -> Sums:
    """Sums over the integers of each panel."""
    sums = np.zeros((3, len(start)))
    is_long = stop - start > MOST_SUMMED
    sums[:2, ~is_long] = _sum_terms(source, start[~is_long], stop[~is_long])
    if is_long.any():
        sums[:, is_long] = _sum_interpolant(source, start[is_long], stop[is_long])
    return Sums(*sums)


def _sum_terms(source: Source, start: Floats, stop: Floats) -> Floats:
    counts = (stop - start).astype(np.int64)
    panel = np.repeat(np.arange(len(start)), counts)
    offsets = 1 + np.arange(len(panel)) - (np.cumsum(counts) - counts)[panel]
    masses = _density(source, start[panel] + offsets)
    return np.array([np.bincount(panel, terms, len(start)) for terms in (masses, masses * offsets)])


def _sum_interpolant(source: Source, start: Floats, stop: Floats) -> Sums:
    """Sum the polynomial through some of the terms, by the Euler-Maclaurin formula."""
    count = (stop - start)[:, None]
    offsets = 1 + np.round(_offsets(stop - start - 1))
    values = _density(source, start[:, None] + offsets) * count
    basis = chebyshev.chebvander((2 * offsets - 1) / count - 1, DEGREE)
    series: Any = np.linalg.solve(basis, np.stack([values, values * offsets], axis=-1))
    means = _MEANS - _IS_EVEN * (_ORDERS / count) ** 2 / 6
    mass, moment = np.einsum("pk,pkj->jp", means, series)
    return Sums(mass, moment, _truncation(series[..., 0]))
