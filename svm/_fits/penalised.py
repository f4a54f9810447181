"""The problems that penalise the norm: ``penalty * norm(w)**power / power`` plus the mean hinge.

A power of 1 is the C-SVM, and 2 the soft margin. At both ends of the penalty's range one term
drowns in the other's rounding, so there the optimum is built from the fit at that end.
"""

from dataclasses import dataclass, replace

from bpoe._core import NEGLIGIBLE
from bpoe._solver import SolverError, relative_gap
from svm._fits.ec import centred
from svm._problems.ends import ConvexRange
from svm._problems.formulation import least_penalised, penalised
from svm._problems.training import Hyperplane

FAINT_GAIN = 1e-4  # a plane that gains less than this share over w = 0 may be the one at the limit


@dataclass(frozen=True)
class Penalised:
    ends: ConvexRange
    penalty: float
    """Positive."""
    power: int

    def fit(self, start: Hyperplane | None = None) -> Hyperplane | None:
        """The optimum, at level 1; None if that is ``w = 0``. `start` has any scale."""
        training = self.ends.training
        plane = None if self._is_faint() else self._solved(start)
        if plane is None or plane.value > training.nu_max * (1 - FAINT_GAIN):
            plane = self._near_limit(plane)
        if plane and not plane.gap <= training.tol:
            plane = self._without_slack(plane) or plane
        if plane is None:
            return None
        if self.power == 1:
            return centred(training, plane, 0.0)
        return training.with_central_intercept(plane)

    def reading(self, plane: Hyperplane) -> tuple[float, float]:
        """The threshold at which an optimum minimises bPOE, and that bPOE."""
        training, is_capped = self.ends.training, plane.shares.max() >= 1
        doubt = 0.0 if is_capped else min(plane.gap, training.tol)
        length = training.length(plane.w)
        return reading(self.penalty, self.power, length, plane.value, doubt, training.nu_max)

    def _cost(self, length: float) -> float:
        return self.penalty * length ** (self.power - 1) * length / self.power

    def _evaluated(self, plane: Hyperplane) -> Hyperplane:
        training = self.ends.training
        value = self._cost(training.length(plane.w)) + training.mean_hinge(plane)
        return replace(plane, value=value)

    def _solved(self, start: Hyperplane | None) -> Hyperplane | None:
        training, warm = self.ends.training, None
        if start and start.level > 0:
            start = self._evaluated(start.scaled(1 / start.level))
            warm = start if start.value < training.nu_max * (1 - FAINT_GAIN) else None
        return least_penalised(training, self.penalty, self.power, warm)

    def _is_faint(self) -> bool:
        """Whether the class means alone show that little is to be gained over ``w = 0``."""
        training = self.ends.training
        upper = training.mean_distance
        if self.power == 1:
            return self.penalty >= training.nu_max * upper * (1 - NEGLIGIBLE)
        return training.nu_max * upper**2 / 2 <= FAINT_GAIN * self.penalty

    def _near_limit(self, found: Hyperplane | None) -> Hyperplane | None:
        """The optimum where it is, or is close to, the plane whose tail holds the lighter class."""
        ends, training = self.ends, self.ends.training
        slope = training.nu_max * ends.C_max  # at which the mean hinge falls along that plane
        if not slope or (self.power == 1 and self.penalty > slope * (1 + NEGLIGIBLE)):
            return self._unless_constant()
        limit = training.centred(ends.limit)
        length = slope / self.penalty if self.power == 2 else 1 / limit.level
        plane = limit.scaled(min(length, 1 / limit.level))
        shift = training.majority * (1 - plane.level) * (training.nu_max < 1 - NEGLIGIBLE)
        plane = self._evaluated(replace(plane, b=plane.b + shift, level=1.0))
        plane = replace(plane, gap=relative_gap(plane.value, self._bound(), 0.0))
        if self.power == 2:
            is_optimal = length * limit.level <= 1
        else:
            is_optimal = self.penalty >= slope * (1 - NEGLIGIBLE)
        if is_optimal and plane.gap <= training.tol:
            return plane
        found = found or least_penalised(training, self.penalty, self.power, plane) or plane
        return min(found, plane, key=lambda each: (each.gap > training.tol, each.value))

    def _unless_constant(self) -> Hyperplane | None:
        """None if ``w = 0`` is proved to be the optimum, where the fit at nu_max suggests it."""
        training = self.ends.training
        if self._bound() >= training.nu_max * (1 - training.tol):
            return None
        if self.power == 1:
            return least_penalised(training, self.penalty, self.power, decides=True)
        return penalised(training, self.penalty, self.power)

    def _bound(self) -> float:
        """What the multipliers at nu_max prove of the optimum, once they are scaled to suit it."""
        nu_max = self.ends.training.nu_max
        slope = nu_max * self.ends.C_bound
        if self.power == 1:
            return nu_max * self.penalty / max(slope, self.penalty)
        return nu_max - slope / self.penalty * slope / 2

    def _without_slack(self, found: Hyperplane) -> Hyperplane | None:
        """The hard margin's plane, if its multipliers are within their caps and so prove it."""
        ends = self.ends
        if ends.training.mean_hinge(found) < NEGLIGIBLE:
            ends.separator = ends.separator or found
        try:
            if not ends.widest:
                return None
        except SolverError:  # the plane that was found stands, with its own gap
            return None
        value = self._cost(1 / ends.margin)
        shares = self.power * value * ends.widest.shares
        if shares.max() > 1:
            return None
        gap = self.power * ends.widest.gap
        if not gap < found.gap:
            return None
        return replace(ends.hard_margin, value=value, shares=shares, gap=gap)


def reading(
    penalty: float, power: int, length: float, value: float, doubt: float, nu_max: float
) -> tuple[float, float]:
    """`Penalised.reading`, from the norm and the objective. Slack within `doubt` may be none."""
    cost = penalty * length ** (power - 1) * length / power
    if value - cost <= max(NEGLIGIBLE, 10 * doubt) * value:
        return -1 / length, 0.0
    mass = value + (power - 1) * cost
    excess = max(mass - nu_max * (1 + 1e-13), 0.0)  # the gap must not carry it out of range
    mass, lost = min(mass, nu_max), excess / length if length else 0.0
    return (lost - penalty * length ** (power - 1)) / mass, mass
