"""A regression in the caller's units, whatever the size, the offset and the outliers of y."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import bpoe
from bpoe._core import Floats
from bpoe._solver import relative_gap
from svm._problems.regression import Tube, least_loss
from svm._problems.training import Hyperplane, TrainingData

_PROBE = 500  # rows
_FAR = 1e3  # units; a target beyond that would drown the others in the relative gap
_ROUNDING = 1e-14  # of a target, in its residual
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
        """With the best b and epsilon for its w: of several, the middle ones, as in libsvm."""
        tau, slopes, weight = tube.quantile, plane.shares, self.training.rows.weight
        is_inner = (slopes != 0) & (tau - 1 + _FULL < slopes) & (slopes < tau - _FULL)
        if not tube.nu and (is_inner.any() or not self.training.fit_intercept):
            return plane
        residuals = self.y - self.training.rows.project(plane.w)
        if not tube.nu:
            kinks = np.append(residuals - tube.epsilon, residuals + tube.epsilon)
            return replace(
                plane, b=_middle(kinks, tau, np.append(tau * weight, (1 - tau) * weight))
            )
        if not self.training.fit_intercept:
            return replace(plane, level=_middle(np.abs(residuals), 1 - tube.nu, weight))
        low, high = (_middle(residuals, level, weight) for level in (tube.nu / 2, 1 - tube.nu / 2))
        return replace(plane, b=low / 2 + high / 2, level=high / 2 - low / 2)

    @property
    def unit(self) -> float:
        """What the solver counts as a residual of 1."""
        return self._frame[1]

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

        Moving such a target back out adds the same to the objective and to its bound, but for
        the share by which its multiplier falls short of its cap.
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
        shortfall = float(np.abs(plane.shares[moved] / slopes - 1).max())
        if shortfall > self.training.tol or not plane.bound > 0:  # 0 needs no multipliers
            return None
        value = plane.value + float((rows.weight[moved] * slopes) @ excess) / self.training.total
        return replace(plane, value=value, gap=max(plane.gap, shortfall))

    def _solved(self, y: Floats, tube: Tube, start: Hyperplane | None) -> Hyperplane:
        (centre, unit), training = self._frame, self.training
        rows = replace(training.rows, offset=(y - centre) / unit)
        start = start and replace(start, b=start.b - centre).scaled(1 / unit)
        plane = least_loss(replace(training, rows=rows), tube.in_units_of(unit), start)
        if not plane.gap <= training.tol:  # a near-perfect fit leaves only the residuals' rounding
            noise = _ROUNDING * float(rows.weight @ np.abs(rows.offset)) / training.total
            plane = replace(
                plane, gap=min(relative_gap(plane.value, plane.bound + noise, 0), plane.gap)
            )
        return replace(plane.scaled(unit), b=plane.b * unit + centre, value=plane.value * unit)


def _middle(values: Floats, level: float, weight: Floats) -> float:
    """The middle of the interval of quantiles at a level."""
    low = bpoe.quantile(values, level, sample_weight=weight)
    return float(low / 2 - bpoe.quantile(-values, 1 - level, sample_weight=weight) / 2)
