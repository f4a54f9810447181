"""Where DCA starts: many normals descend together, roughly, and only the best go on.

Each round takes subgradient steps of a shrinking angle in whitened coordinates, where the problem
is well conditioned whatever the units. Later rounds keep fewer normals and read more rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bpoe._core import Floats, Indices, cached_property, norm_gradient
from svm._non_convex.tails import Tails
from svm._problems.span import Span, WideSpan
from svm._problems.training import Hyperplane, TrainingData


class _Round(NamedTuple):
    rows: float
    steps: int
    first_angle: float
    last_angle: float
    survivors: int


_STARTS = 48
_ROUNDS = (
    _Round(1500, 20, 1.0, 0.1, 16),
    _Round(6000, 16, 0.2, 0.03, 6),
    _Round(24000, 20, 0.08, 0.005, 3),
)
_LAST_ROUND = _Round(np.inf, 60, 0.03, 1e-4, 1)  # on long data, cheaper than more steps of DCA
_AXES = 32  # the features of least deviation are tried singly,
_AXES_KEPT = 4  # and the best become starts
_DESCENTS = 3  # the most starts that DCA gets,
_APART = 0.02  # and the least angle between them
_NUDGE = 1e-3
_MOMENTUM = 0.6
_NU_UPDATES = 3
_CLOSE = 0.01  # a start whose value is within this share of the best may still win


class Screen:
    """Looks for the least superquantile at `nu`; or, given a `threshold`, the least bPOE there.

    The two have the same minimisers when nu is that bPOE, so nu then follows the best normal.
    """

    def __init__(self, span: Span | WideSpan, nu: float, threshold: float | None = None) -> None:
        self.span, self.training, self.nu, self.threshold = span, span.training, nu, threshold
        self.everything = Tails.of(span.training)
        self.scale = float(span.training.deviations.sum())

    def starts(self, leads: Sequence[Floats]) -> list[Hyperplane]:
        """Planes with unit normals, the most promising first. The best lead is not above them."""
        known = np.concatenate([_directions(self.span.point(np.array(leads))), self._thin_axes()])
        random = self._random_points()
        nudged = _unit(known + _NUDGE * random[0])  # off their ties, which rounding would break
        points = np.concatenate([nudged, random])
        for plan in _ROUNDS:
            points = self._round(plan, points)
        points, values = self._ranked(self.everything, np.concatenate([points, known]))
        points = _distinct(points[values <= values[0] + _CLOSE * abs(values[0])], _APART, _DESCENTS)
        if np.count_nonzero(self.everything.share) > _ROUNDS[0].rows:
            points = self._round(_LAST_ROUND, points[:1])
        return self._planes(self._unit_normals(points))

    def _ranked(self, tails: Tails, points: Floats) -> tuple[Floats, Floats]:
        """The points and their values, best first."""
        self._follow(tails, points)
        values = tails.read(self._unit_normals(points), self.nu).value
        order = np.argsort(values, kind="stable")
        return points[order], values[order]

    def _unit_normals(self, points: Floats) -> Floats:
        normals = self.span.normal(points)
        return normals / _norms(normals, self.training)[0][:, None]

    def _thin_axes(self) -> Floats:
        """The best single features. A rare one is a sharp optimum, which a descent steps over."""
        training = self.training
        varying = np.flatnonzero(training.rows.spread)
        thin = varying[np.argsort(training.deviations[varying], kind="stable")[:_AXES]]
        points = _directions(self.span.point(1.0 * (thin[:, None] == np.arange(training.width))))
        tails = self._sample(_ROUNDS[-1].rows)
        return self._ranked(tails, np.concatenate([points, -points]))[0][:_AXES_KEPT]

    def _planes(self, normals: Floats) -> list[Hyperplane]:
        """Unit normals, each with its best intercept and its superquantile at `nu`."""
        training = self.training
        values, cuts, _ = self.everything.read(normals, self.nu)
        intercepts = (cuts[:, -1] - cuts[:, 0]) / 2 + normals @ training.rows.centre
        shares = np.zeros(training.rows.shape[0])
        return [
            Hyperplane(w, float(b), -float(cut.mean()), float(value), np.inf, shares, 0, False)
            for w, b, cut, value in zip(normals, intercepts, cuts, values, strict=True)
        ]

    def _random_points(self) -> Floats:
        """Spread over the wide directions, the thin ones, and those where the norm is large."""
        training, span = self.training, self.span
        deviations = np.where(training.deviations > 0, training.deviations, training.typical_spread)
        rng = np.random.default_rng(training.seed)
        wide, thin, long = rng.standard_normal((3, _STARTS // 6, training.width))
        slopes = np.concatenate([thin * deviations, _norms(long, training)[1]])
        points = _directions(np.concatenate([span.point(wide / deviations), span.whitened(slopes)]))
        return np.concatenate([points, -points])

    def _round(self, plan: _Round, points: Floats) -> Floats:
        """The best distinct points that the descents pass, best first."""
        tails = self._sample(plan.rows)
        self._follow(tails, points)
        best, least, heading = points.copy(), np.full(len(points), np.inf), np.zeros(points.shape)
        for angle in np.geomspace(plan.first_angle, plan.last_angle, plan.steps):
            values, gradients = self._evaluate(tails, points)
            better = values < least
            best[better], least[better] = points[better], values[better]
            heading = _MOMENTUM * heading + (1 - _MOMENTUM) * _unit(gradients)
            points = _unit(points - angle * heading)
        return _distinct(best[np.argsort(least, kind="stable")], plan.last_angle, plan.survivors)

    def _evaluate(self, tails: Tails, points: Floats) -> tuple[Floats, Floats]:
        """The normalised superquantiles, and the directions of their gradients."""
        normals = self.span.normal(points)
        lengths, slopes = _norms(normals, self.training)
        values, _, coefficients = tails.read(normals, self.nu)
        values /= lengths
        concave = _coarse(values / self.scale)[:, None] * self.scale * _coarse(slopes)
        return values, self.span.whitened(np.asarray(coefficients @ tails.matrix) - concave)

    def _follow(self, tails: Tails, points: Floats) -> None:
        """Move nu towards the least bPOE among the points. Each update is a bound on it."""
        if self.threshold is None:
            return
        normals = self._unit_normals(points)
        for _ in range(_NU_UPDATES):
            values, cuts, _ = tails.read(normals, self.nu)
            cut = cuts.mean(axis=1)
            room = cut < self.threshold
            factor = ((values - cut)[room] / (self.threshold - cut[room])).min(initial=4.0)
            self.nu = min(max(self.nu, tails.share.mean()) * factor, self.training.nu_max)

    def _sample(self, size: float) -> Tails:
        """Rows at even steps of each class's weight, which is blind to repetition and order."""
        rows = self.training.rows
        if np.count_nonzero(rows.weight) <= size:
            return self.everything
        chosen, shares = [], []
        for side in self._ordered_sides:
            reached = np.cumsum(self.everything.share[side])
            count = int(size * (0.5 / len(self._ordered_sides) + 0.5 * reached[-1]))
            steps = (np.arange(count) + np.sqrt(0.3)) * (reached[-1] / count)
            drawn, times = np.unique(np.searchsorted(reached, steps), return_counts=True)
            chosen.append(side[drawn])
            shares.append(times * (reached[-1] / count))
        return Tails.of(self.training, (np.concatenate(chosen), np.concatenate(shares)))

    @cached_property
    def _ordered_sides(self) -> list[Indices]:
        scores = self.training.margins(self.span.normal(self._random_points()[0]))
        return [side[np.argsort(scores[side])] for side in self.everything.sides]


def _norms(normals: Floats, training: TrainingData) -> tuple[Floats, Floats]:
    """Each row's norm, and a subgradient of the norm there."""
    slopes = _unit(normals) if training.norm == 2 else norm_gradient(normals, training.norm)
    return np.vecdot(slopes, normals), slopes


def _coarse(values: Floats) -> Floats:
    """Rounded to 16 bits.

    Only the norm's part of a gradient varies smoothly with the point, and the steps would magnify
    its rounding errors until the units or the storage of X decided where a descent ends.
    """
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 2**16), exponent - 16)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.sqrt(np.vecdot(vectors, vectors))[:, None] + 1e-300)


def _directions(points: Floats) -> Floats:
    return _unit(points[points.any(axis=1)])


def _distinct(points: Floats, angle: float, count: int) -> Floats:
    """The first `count` points that are not within `angle` of an earlier one."""
    alike, kept = points @ points.T > np.cos(angle), [0]
    for i in range(1, len(points)):
        if len(kept) < count and not alike[i, kept].any():
            kept.append(i)
    return points[kept]
