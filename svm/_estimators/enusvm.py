"""The extended nu-SVM."""

from dataclasses import dataclass
from typing import Any

from bpoe._core import NEGLIGIBLE
from bpoe._inputs import check_number
from svm._estimators.classifier import ExtendedSVM, Fit
from svm._fits.auto import Choice
from svm._fits.enu import equivalent_enu, fit_enu, normalised
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane, TrainingData


@dataclass(repr=False, eq=False)
class ENuSVM(ExtendedSVM):
    """The extended nu-SVM: the hyperplane whose normalised losses have the least superquantile.

    It minimises ``-nu * rho + sum(p * max(rho - y * (X @ w + b), 0))`` subject to ``norm(w) = 1``,
    where p is the weights over their sum. The keywords and other attributes are those of `ECSVM`.

    Parameters
    ----------
    nu : float or "auto"
        The share of the weight in the tail, from 0 to twice that of the lighter class. Below
        nu_min the problem is non-convex, and the optimum may then be local.

    Attributes
    ----------
    threshold_, bpoe_ : float
        The superquantile at level ``1 - nu_``, and ``nu_`` (0 if no row has slack).
    nu_ : float
        The nu that was used.
    """

    __module__ = "svm"
    _parameter = "nu"
    _takes_auto = True

    nu: float | str = "auto"

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        nu = checked_nu(self.nu, ends.training)
        return nu_reading(ends.training, nu, fit_enu(ends, nu, start))

    def _solve_auto(self, ends: ConvexRange, found: Choice | None) -> Fit:
        training = ends.training
        if found is None:
            return nu_reading(training, training.nu_max, fit_enu(ends, training.nu_max))
        nu, plane = equivalent_enu(ends, found.plane.value, *found)
        return nu_reading(training, nu, normalised(training, plane, nu))


def nu_reading(training: TrainingData, nu: float, plane: Hyperplane) -> Fit:
    """A unit plane whose value is the superquantile: minus its level, if no row has slack."""
    has_slack = plane.value + plane.level > NEGLIGIBLE * abs(plane.level)
    return Fit(plane, nu, nu * plane.value, 1 / training.total, plane.value, nu * has_slack)


def checked_nu(value: Any, training: TrainingData) -> float:
    """`value`, if it is at most nu_max; beyond that the problem is unbounded."""
    nu = check_number("nu", value, 'a number from 0 to 1, or "auto"', 0, 1)
    if nu > training.nu_max * (1 + NEGLIGIBLE):
        raise ValueError(
            f"nu must be at most nu_max = {training.nu_max:.6g}, twice the share of the lighter "
            f'class; got {nu:g}. Lower it, or pass class_weight="balanced", which allows up to 1.'
        )
    return nu
