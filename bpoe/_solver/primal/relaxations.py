"""A hinge on rows with several pieces, from below, by the pieces that have mattered so far.

Where pieces may tie, an auxiliary variable is held above each of them and stands for their maximum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._core.types import Floats, Indices
from bpoe._solver.data.pieces import DrawdownRows, SeriesRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import Hinge

_MISSED = 1e-13  # of its terms: a residual that the relaxation understates by less is met
_SPARE_ROWS = 20
_PAIRED = 0.9  # at most this share of the tail is taken to be surely in it
_SPARE_DAYS = 1.5  # times those of the tail
_TIES = 8  # drawdowns a round, and more with many variables or peaks
_NEAR_PEAKS = 3


class Relaxed(NamedTuple):
    """Rows multiply ``(*v, *auxiliary, 1)``."""

    start: Floats
    """Of the auxiliary variables."""
    hinged: Floats
    """Rows whose positive parts, times `weight`, add to the hinge's sum."""
    weight: Floats
    inequalities: Floats
    plain: tuple[Hinge, ...] = ()
    linear: Floats | float = 0.0
    """What else adds to that sum. It multiplies ``(*v, 1)``."""


class Relaxation:
    """`mass` is about the weight of the rows that are active at the optimum."""

    def __init__(self, hinge: Hinge, mass: float) -> None:
        self.hinge, self.mass = hinge, mass

    def extend(self, v: Floats) -> float:
        """Take in the pieces that matter near `v`. Returns the most that it was off there."""
        raise NotImplementedError

    def relaxed(self, v: Floats) -> Relaxed:
        raise NotImplementedError

    def _rounding(self, coefficients: Floats) -> float:
        rows = self.hinge.rows
        terms = rows.size @ np.abs(coefficients[:-3]) + abs(coefficients[-1])
        return _MISSED * min(terms + abs(coefficients[-2]) * np.abs(rows.offset).mean(), 1.0)

    def _affine(self, matrix: Floats, offset: Floats | float, common: float, room: int) -> Floats:
        """Pieces as rows, with `common` times the hinge's common part, and room for auxiliaries."""
        mix = (
            np.outer(offset + np.zeros(len(matrix)), self.hinge.mix[1]) + common * self.hinge.mix[2]
        )
        check_square(len(matrix), matrix.shape[1] + room)
        spare = np.zeros((len(matrix), room))
        return np.hstack([self.hinge.gain * matrix, mix[:, :-1], spare, mix[:, -1:]])


class SeriesRelaxation(Relaxation):
    """Most scenarios are ``max(a, 0)`` for their worst mode a.

    Where a second mode b fails nearly as badly, ``a + max(b - a, 0)`` keeps the curvature of their
    tie. There a is the shorter row, which an idle outlier then cannot cancel. A few scenarios in
    each round, those that these forms miss the most, get all their modes.
    """

    def __init__(self, hinge: Hinge, mass: float) -> None:
        super().__init__(hinge, mass)
        assert isinstance(hinge.rows, SeriesRows)
        self.rows, self.every = hinge.rows, np.arange(hinge.rows.shape[0])
        self.first: Indices | None = None
        self.second = self.pairs = self.whole = self.every[:0]

    def extend(self, v: Floats) -> float:
        rows, coefficients = self.rows, self.hinge.coefficients(v)
        pieces = rows.pieces(coefficients[:-3], coefficients[-2]) + coefficients[-1]
        first = pieces.argmax(axis=1)
        worst = pieces[self.every, first]
        excess, most = np.maximum(worst, 0.0), np.inf
        if self.first is not None:
            own = pieces[self.every, self.first]
            missed = excess - np.maximum(own, 0.0)
            missed[self.pairs] = (excess - own)[self.pairs]
            missed[self.pairs] -= np.maximum(pieces[self.pairs, self.second] - own[self.pairs], 0.0)
            missed[self.whole] = 0.0
            (short,) = np.nonzero((missed > self._rounding(coefficients)) & (rows.weight > 0))
            short = short[np.argsort(-(rows.weight * missed)[short])[: len(v) + _SPARE_ROWS]]
            self.whole, most = np.append(self.whole, short), float(missed[short].max(initial=0.0))
            self._pair(pieces, first, worst)
        self.first = first
        return most

    def _pair(self, pieces: Floats, first: Indices, worst: Floats) -> None:
        pieces[self.every, first] = -np.inf
        nearness = 2 * pieces.max(axis=1) - worst
        nearness[self.whole] = 0.0
        (pairs,) = np.nonzero((nearness > 0) & (self.rows.weight > 0))
        pairs = pairs[np.argsort(-nearness[pairs])]
        most = _PAIRED * self.mass if self.mass else np.inf
        self.pairs = pairs[np.cumsum(self.rows.weight[pairs]) <= most]
        self.second = pieces[self.pairs].argmax(axis=1)
        one, lengths = first[self.pairs], self.rows.lengths(self.pairs)
        is_longer = np.greater(*(lengths[np.arange(len(one)), k] for k in (one, self.second)))
        first[self.pairs], self.second = np.where(is_longer, [self.second, one], [one, self.second])

    def relaxed(self, v: Floats) -> Relaxed:
        rows, hinge, pairs, whole = self.rows, self.hinge, self.pairs, self.whole
        matrix, offset = rows.matrix[self.every, self.first], rows.offset[self.every, self.first]
        weight, plain, count = rows.weight.copy(), [], len(whole)
        weight[pairs] = weight[whole] = 0.0
        if weight.any():
            plain.append(replace(hinge, rows=rows.like(matrix, weight, offset)))
        if len(pairs):
            lead = rows.matrix[pairs, self.second] - matrix[pairs]
            shift = rows.offset[pairs, self.second] - offset[pairs]
            ties = Rows.of(lead, rows.weight[pairs], offset=shift)
            plain.append(replace(hinge, rows=ties, mix=hinge.mix * [[0], [1], [0]]))
        linear = rows.weight[pairs] @ self._affine(matrix[pairs] - rows.centre, offset[pairs], 1, 0)
        modes = rows.offset.shape[1]
        pieces = rows.matrix[whole].reshape(count * modes, rows.shape[1]) - rows.centre
        below = self._affine(pieces, rows.offset[whole].ravel(), 0, count)
        start = (below[:, : len(v)] @ v + below[:, -1]).reshape(count, modes).max(axis=1)
        hinged = self._affine(np.zeros((count, rows.shape[1])), 0.0, 1, count)
        hinged[:, len(v) : -1] = np.eye(count)
        below[:, len(v) : -1] = -np.repeat(np.eye(count), modes, axis=0)
        return Relaxed(start, hinged, rows.weight[whole], below, tuple(plain), linear)


class DrawdownRelaxation(Relaxation):
    """Some `days`, each measured from its `anchor`: its peak at the last point.

    In each round, the drawdowns that this misses the most add to the `peaks`. A day whose anchor is
    among those is `tied`: measured from the best of them. The peaks between two tied days share an
    auxiliary variable, which is held above the one before it too.
    """

    def __init__(self, hinge: Hinge, mass: float) -> None:
        super().__init__(hinge, mass)
        assert isinstance(hinge.rows, DrawdownRows)
        self.rows, self.weight = hinge.rows, np.append(0.0, hinge.rows.weight)  # as in the path
        self.days, self.tied, self.peaks = np.zeros((3, len(self.weight)), bool)
        self.anchor = np.arange(len(self.weight))

    def extend(self, v: Floats) -> float:
        coefficients, weight = self.hinge.coefficients(v), self.weight
        path = self.rows.path(coefficients[:-3])
        peak = np.maximum.accumulate(np.arange(len(path)) * (path == np.minimum.accumulate(path)))
        best = np.minimum.accumulate(np.where(self.peaks, path, np.inf))
        known = path - np.where(self.tied, best, path[self.anchor]) + coefficients[-1]
        residual = np.where(weight > 0, path - path[peak] + coefficients[-1], -np.inf)
        missed = np.maximum(residual, 0.0) - np.maximum(known, 0.0) * self.days
        known_days = np.count_nonzero(self.days)
        missed *= missed > self._rounding(coefficients)
        order = np.argsort(-residual)[:-1]
        tail = int(np.searchsorted(np.cumsum(weight[order]), self.mass))
        wanted = int(tail + _SPARE_DAYS * min(tail, 10 * len(v))) + _SPARE_ROWS
        urgency = np.bincount(peak, weight * missed, len(path))
        most = _TIES + len(v) // 4 + np.count_nonzero(self.peaks) // 10
        for start in np.argsort(-urgency)[: min(np.count_nonzero(urgency), most)].tolist():
            day = start + int(missed[start : np.searchsorted(peak, start, "right")].argmax())
            end, begin = day + 1, max(2 * start - day, 0)
            self.peaks[begin + np.argsort(path[begin:end])[:_NEAR_PEAKS]] = True
            self.peaks[[start, self.anchor[day] if self.days[day] else start]] = True
            self.days[day] = True
        self.days[order[:wanted]] = True
        if known_days:  # under a limit with room, the solver's quantile may lie far below the tail
            left_out = order[~self.days[order] & (missed[order] > 0)]
            self.days[left_out[: known_days // 4]] = True
        self.anchor, self.tied = peak, self.days & self.peaks[peak]
        return float(missed.max())

    def relaxed(self, v: Floats) -> Relaxed:
        days, tied, peaks = map(np.flatnonzero, (self.days, self.tied, self.peaks))
        peaks = peaks[peaks <= tied.max(initial=-1)]
        following, of_peak = np.unique(np.searchsorted(tied, peaks), return_inverse=True)
        of_tied, count = (
            np.searchsorted(following, np.arange(len(tied)), "right") - 1,
            len(following),
        )
        first = np.searchsorted(of_peak, np.arange(count))
        # From the last peak of each group, no day is added in one row and taken out in another.
        base = peaks[np.searchsorted(of_peak, np.arange(count), "right") - 1]
        anchor = self.anchor.copy()
        anchor[tied] = base[of_tied]
        hinged = self._affine(self.rows.falls(anchor[days], days), 0.0, 1, count)
        hinged[np.searchsorted(days, tied), len(v) + of_tied] = 1.0
        falls = self.rows.falls(np.append(peaks, base[:-1]), np.append(base[of_peak], base[1:]))
        below, chain = self._affine(falls, 0.0, 0, count), np.arange(count - 1)
        heights = below[:, : len(v)] @ v
        start = np.maximum.reduceat(heights[: len(peaks)], first)
        for k in chain:
            start[k + 1] = max(start[k + 1], start[k] + heights[len(peaks) + k])
        below[np.arange(len(below)), len(v) + np.append(of_peak, chain + 1).astype(np.intp)] = -1.0
        below[len(peaks) + chain, len(v) + chain] = 1.0
        return Relaxed(start, hinged, self.weight[days], below)
