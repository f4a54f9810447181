"""The regressors' and the one-class problem, each as its formula. N is the rows' total weight."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bpoe._solver import Term, hinge, scores, superquantile
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Unknowns

_NEAR_ZERO = 1e-5  # an unpenalised loss, in the targets' unit, below which its gap is absolute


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
    unit = training.usual_square  # of the scores
    plane = Unknowns(training, start and start.scaled(1 / unit), np.sqrt(unit))
    tail = superquantile(-plane.margins(), nu * training.total, -plane.rho)
    best = plane.minimize(unit * plane.size(2) + tail, plane.rho, scale=_NEAR_ZERO)
    return replace(best.scaled(unit), value=unit * best.value)
