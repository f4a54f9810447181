"""A regression in the caller's units, whatever the size, the offset and the outliers of y."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bpoe._core import Floats
from svm._problems.regression import Tube, least_loss
from svm._problems.training import Hyperplane, TrainingData, middle

_PROBE = 500  # rows
_FAR = 1e3  # units; a target beyond that would drown the others in the relative gap
_FULL = 1e-9  # a slope this near to its bound is there


@dataclass(frozen=True)
class Regression:
    """The rows of a fit, all of positive sign, and their targets."""

    training: TrainingData
    y: Floats

    def fit(self, tube: Tube, start: Hyperplane | None = None) -> Hyperplane:
        """`least_loss`, with a plane, a level and a value in the units of y."""
        low, high = (
            self._range
            if self.training.fit_intercept
            else np.array([-1, 1]) * np.abs(self._range).max()
        )
        if high - low <= 2 * tube.epsilon:  # w = 0 leaves no loss
            w, shares = np.zeros(self.training.width), np.zeros(len(self.y))
            return Hyperplane(w, low / 2 + high / 2, tube.epsilon, 0.0, 0.0, shares, 0)
        return self._clipped(tube, start) or self._solved(self.y, tube, start)

    def centred(self, plane: Hyperplane, tube: Tube) -> Hyperplane:
        """Where b or epsilon is not unique, the middle of its interval, as in libsvm."""
        tau, slopes, counted = tube.quantile, plane.shares, self.training.rows.weight > 0
        is_inner = counted & (slopes != 0) & (tau - 1 < slopes) & (slopes < tau)
        if not (self.training.fit_intercept and plane.n_iter) or (is_inner.any() and not tube.nu):
            return plane
        residuals = self.y - self.training.margins(plane.w, plane.b)

        def room(below: Floats, above: Floats, edge: float) -> Floats:
            """How far down and up an edge of the tube can move, between those rows."""
            low = residuals.max(where=counted & below, initial=-np.inf)
            high = residuals.min(where=counted & above, initial=np.inf)
            return np.array([low, high]) - edge if low < high else np.zeros(2)

        upper = room(slopes < tau, slopes > 0, plane.level)
        lower = room(slopes < 0, slopes > tau - 1, -plane.level)
        if tube.nu:
            up, down = middle(*upper), middle(*lower)
            return replace(plane, b=plane.b + (up + down) / 2, level=plane.level + (up - down) / 2)
        low, high = max(upper[0], lower[0]), min(upper[1], lower[1])
        return replace(plane, b=plane.b + middle(low, high)) if low < high else plane

    @cached_property
    def _range(self) -> Floats:
        weight = self.training.rows.weight
        y = self.y if weight.all() else self.y[weight > 0]
        return np.array([y.min(), y.max()])

    @cached_property
    def _frame(self) -> tuple[float, float]:
        """A centre of the targets, and their usual distance from it."""
        weight = self.training.rows.weight
        y = self.y if weight.all() else self.y[weight > 0]
        probe = np.sort(y[:: 1 + len(y) // _PROBE])
        centre = probe[len(probe) // 2] * self.training.fit_intercept
        if not (probe != centre).any():
            probe = y
        distances = np.sort(np.abs(probe[probe != centre] - centre))
        return float(centre), float(distances[(len(distances) - 1) // 2])

    def _clipped(self, tube: Tube, start: Hyperplane | None) -> Hyperplane | None:
        """The fit to targets whose outliers were moved in, if it leaves them all outside the tube.

        Moving such a target back out adds the same to the objective and to its bound.
        """
        centre, unit = self._frame
        reach = _FAR * unit + tube.epsilon
        if np.abs(self._range - centre).max() <= reach:
            return None
        near, rows = np.clip(self.y, centre - reach, centre + reach), self.training.rows
        plane, moved = (
            self._solved(near, tube, start),
            np.flatnonzero((near != self.y) & (rows.weight > 0)),
        )
        excess = (self.y - near)[moved]
        slopes = tube.quantile - (excess < 0)
        if np.abs(plane.shares[moved] / slopes - 1).max() > _FULL:
            return None
        value = plane.value + float((rows.weight[moved] * slopes) @ excess) / self.training.total
        return replace(plane, value=value)

    def _solved(self, y: Floats, tube: Tube, start: Hyperplane | None) -> Hyperplane:
        (centre, unit), training = self._frame, self.training
        training = replace(training, rows=replace(training.rows, offset=(y - centre) / unit))
        start = start and replace(start, b=start.b - centre).scaled(1 / unit)
        plane = least_loss(training, tube.in_units_of(unit), start).scaled(unit)
        return replace(plane, b=plane.b + centre, value=plane.value * unit)
