"""The regressors' and the one-class problem, each as its formula. N is the rows' total weight."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import bpoe
from bpoe._core import dense
from bpoe._inputs import is_lazy
from bpoe._solver import (
    KernelRows,
    Term,
    beyond_rounding,
    hinge,
    relative_gap,
    scores,
    superquantile,
)
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Unknowns

_NEAR_ZERO = 1e-6  # an objective, in the scores' unit, below which the solver's gap is absolute
_DENSE = 10**7  # entries
_ROUNDING = 1e-15  # of a score's terms
_FEW = 10  # rows for each coefficient, of which most may be repeats


class Tube(NamedTuple):
    """The mean loss of the residuals ``r = y - f(x)``, plus ``penalty * norm(w)**power / power``.

    A row's loss is ``quantile * max(r - epsilon, 0) + (1 - quantile) * max(-r - epsilon, 0)``.
    Given `nu`, epsilon is a variable that costs ``nu / 2``.
    """

    quantile: float
    penalty: float
    power: int
    epsilon: float = 0.0
    nu: float | None = None

    def in_units_of(self, unit: float) -> "Tube":
        """The same problem for y over `unit`, whose w and objective are over `unit` too."""
        penalty = self.penalty * unit ** (self.power - 1)
        return self._replace(penalty=penalty, epsilon=self.epsilon / unit)


def least_loss(training: TrainingData, tube: Tube, start: Hyperplane | None = None) -> Hyperplane:
    """The optimum for the rows' offsets as targets. Its level is epsilon.

    Its shares are the slopes of the rows' losses, from ``quantile - 1`` to `quantile`.
    """
    best = _least_loss(training, tube, start)
    if best.gap <= training.tol:
        return best
    other = _without_width(training, tube, start) if tube.nu else _interpolant(training, tube, best)
    return other if other and (other.gap, other.value) < (best.gap, best.value) else best


def _without_width(
    training: TrainingData, tube: Tube, start: Hyperplane | None
) -> Hyperplane | None:
    """The fit at epsilon = 0, if its multipliers fit within nu, so that its bound holds there too.

    A free tube that closes has multipliers on both its sides, whose cancelling costs digits.
    """
    plane = _least_loss(training, tube._replace(nu=None), start)
    mass = training.rows.weight @ np.abs(plane.shares) / training.total
    return plane if mass <= (tube.nu or 0.0) / 2 else None


def _interpolant(training: TrainingData, tube: Tube, found: Hyperplane) -> Hyperplane | None:
    """With no penalty and few rows, the short w through every target.

    Equal rows share a score, and none does better than their targets' quantile. A w that meets each
    to the rounding of that row's score is exact. The solver's may drift in the directions that no
    row sees, until its scores lose digits.
    """
    rows, (height, width), tau = training.rows, training.rows.shape, tube.quantile
    if tube.penalty or height > _FEW * (width + 1) or height * width > _DENSE:
        return None
    if is_lazy(rows.matrix) or not rows.weight.all():
        return None
    X, group = np.unique(dense(rows.matrix), axis=0, return_inverse=True)
    if len(X) > width + 1:
        return None
    parts = ((rows.offset[group == k], rows.weight[group == k]) for k in range(len(X)))
    targets = np.array([bpoe.quantile(y, tau, sample_weight=weight) for y, weight in parts])
    units, z = np.where(rows.spread > 0, rows.spread, np.inf), np.zeros(width + 1)
    design = np.column_stack([(X - rows.centre) / units, np.full(len(X), training.fit_intercept)])
    for _ in range(2):  # the second mends the rows that are far shorter than others
        z += np.linalg.lstsq(design, targets - design @ z)[0]
    is_met = np.abs(targets - design @ z) <= _ROUNDING * (np.abs(design) @ np.abs(z))
    residuals = rows.offset - np.array([targets, np.where(is_met, targets, design @ z)])[:, group]
    slopes = np.where(residuals > 0, tau, tau - 1) * (residuals != 0)
    bound, value = (slopes * residuals @ rows.weight / training.total).tolist()
    w, b = z[:-1] / units, float(z[-1]) * training.fit_intercept
    gap = relative_gap(value, bound, _NEAR_ZERO)
    return Hyperplane(w, b, 0.0, value, gap, slopes[0], found.n_iter, bound=bound)


def _least_loss(training: TrainingData, tube: Tube, start: Hyperplane | None) -> Hyperplane:
    tau, rows, total = tube.quantile, training.rows, training.total
    plane = Unknowns(training, start, tube.penalty ** (1 / tube.power))
    residuals, objective = -scores(rows, plane.b, -1.0), _penalty(plane, tube)
    options = {} if tube.penalty else {"floor": 0.0, "scale": _NEAR_ZERO}
    if not (tube.epsilon or tube.nu or training.is_dual):
        # The pinball loss is one hinge and a linear term. The hinge takes the smaller side.
        side, slope = (1, 1 - tau) if tau >= 0.5 else (-1, tau)
        mean = rows.weight @ rows.offset / total - (rows.sums[1] / total) @ plane.w - plane.b
        objective += hinge(side * residuals) / total - side * slope * mean
        best = plane.minimize(objective, 0.0, **options)
        return replace(best, shares=side * (best.shares - slope))
    epsilon = plane.rho if tube.nu else tube.epsilon
    objective += (
        tau * hinge(residuals - epsilon) + (1 - tau) * hinge(-residuals - epsilon)
    ) / total
    best = plane.minimize(
        objective + tube.nu / 2 * epsilon if tube.nu else objective, epsilon, **options
    )
    above, below = best.shares.reshape(2, -1)
    return replace(best, shares=tau * above - (1 - tau) * below)


def _penalty(plane: Unknowns, tube: Tube) -> Term:
    return tube.penalty * plane.size(tube.power) if tube.penalty else Term()


def least_novelty(training: TrainingData, nu: float, start: Hyperplane | None = None) -> Hyperplane:
    """The least ``norm(w)**2 / 2`` plus the superquantile of minus the scores at level ``1 - nu``.

    Its level is where that tail starts. The rows must not be centred.
    """
    if nu >= 1 - _ROUNDING:
        return _mean_row(training)
    unit, mass = training.usual_square, nu * training.total
    start = start and start.scaled(1 / unit)
    for scale in _NEAR_ZERO, 1e-300:  # the first spares a search for the last digits of w = 0
        plane = Unknowns(training, start, np.sqrt(unit))
        tail = superquantile(-plane.margins(), mass, -plane.rho)
        best = plane.minimize(unit * plane.size(2) + tail, plane.rho, scale=scale)
        if best.value >= 0 or best.bound >= 0:
            best = replace(best.scaled(0.0), value=0.0)
        gap = best.gap if best.value < -scale else relative_gap(best.value, best.bound, 0.0)
        if gap <= training.tol or best.value < -scale:
            break
    return replace(best.scaled(unit), value=unit * best.value, gap=gap)


def _mean_row(training: TrainingData) -> Hyperplane:
    """The optimum where the tail is every row, so that any level above the scores would do."""
    rows, shares = training.rows, np.ones(training.rows.shape[0])
    if isinstance(rows, KernelRows):
        w = rows.space.combine(a := rows.weight / training.total)
        w *= not rows.space.is_rounding(a, w)
    else:
        w, terms = rows.pull_and_terms(shares) / training.total
        w *= beyond_rounding(w, terms).any()
    level = float(training.margins(w).max(where=rows.weight > 0, initial=-np.inf))
    value = 0.0 - training.length(w) ** 2 / 2
    return Hyperplane(w, 0.0, level, value, 0.0, shares, 0, bound=value)
