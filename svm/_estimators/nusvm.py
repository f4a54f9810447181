"""The nu-SVM."""

from dataclasses import dataclass

from svm._estimators.classifier import BaseSVM, Fit, constant_with_warning
from svm._estimators.enusvm import checked_nu, nu_reading
from svm._fits.auto import Choice
from svm._fits.enu import convex_enu, equivalent_enu, normalised
from svm._problems.ends import ConvexRange
from svm._problems.formulation import FAINT
from svm._problems.training import Hyperplane
from svm._problems.verdicts import undecided


@dataclass(repr=False, eq=False)
class NuSVM(BaseSVM):
    """The nu-SVM: the convex part of `ENuSVM`, with the norm of w left free.

    It minimises ``norm(w)**2 / 2 - nu * rho + sum(p * max(rho - y * (X @ w + b), 0))``, where p is
    the weights over their sum. scikit-learn's NuSVC is this model divided by rho, which here is
    ``margin_level_``. The keywords, but for `search`, and other attributes are those of `ECSVM`.

    Parameters
    ----------
    nu : float or "auto"
        The share of the weight in the tail: above nu_min, and at most twice the share of the
        lighter class. `parameter_range` gives both ends.

    Attributes
    ----------
    threshold_, bpoe_ : float
        The superquantile of the normalised losses at level ``1 - nu_``, and ``nu_`` (0 if no row
        has slack).
    nu_ : float
        The nu that was used.
    """

    __module__ = "svm"
    _parameter = "nu"
    _takes_auto = True
    _is_squared = True

    nu: float | str = "auto"

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        nu = checked_nu(self.nu, ends.training)
        plane = convex_enu(ends, nu, start) if nu else None
        if plane and plane.value >= 0 and not ends.overlaps_at(nu * (1 - FAINT)):
            raise undecided(ends.training, f"nu = {nu:.6g}, which is above nu_min, has a margin")
        if plane is None or plane.value >= 0:
            raise ValueError(_too_small(ends, nu))
        return _reading(ends, nu, plane)

    def _solve_auto(self, ends: ConvexRange, found: Choice | None) -> Fit:
        nu_max = ends.training.nu_max
        if found is None:
            return Fit(
                constant_with_warning(ends), nu_max, 0.0, 1 / ends.training.total, 0.0, nu_max
            )
        nu = found.plane.value or nu_max  # the range of C is one point, which every nu reaches
        return _reading(ends, *equivalent_enu(ends, nu, *found))


def _reading(ends: ConvexRange, nu: float, plane: Hyperplane) -> Fit:
    unit = nu_reading(ends.training, nu, normalised(ends.training, plane, nu))
    length = -unit.objective
    return unit._replace(plane=unit.plane.scaled(length), objective=-(length**2) / 2)


def _too_small(ends: ConvexRange, nu: float) -> str:
    allowed = f"above nu_min = {ends.overlap.value:.6g}"
    if not ends.C_max:
        allowed += ', which is also nu_max on this data (class_weight="balanced" may part them)'
    return (
        f"nu must be {allowed}; got {nu:.6g}, which gives w = 0 and classifies nothing. "
        "ENuSVM fits every nu up to nu_max."
    )
