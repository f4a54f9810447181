"""The C-SVM."""

from dataclasses import dataclass

from bpoe._inputs import check_number
from svm._estimators.classifier import BaseSVM, Fit, constant_with_warning
from svm._fits.auto import Choice
from svm._fits.ec import completed
from svm._fits.penalised import Penalised
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane


@dataclass(repr=False, eq=False)
class CSVM(BaseSVM):
    """The C-SVM: the hinge loss plus a multiple of the norm, which is not squared.

    It minimises ``regularization * norm(w) + sum(s * max(1 - y * (X @ w + b), 0))`` for the weights
    s. With ``norm=1`` the unused coefficients are exactly 0. The keywords, but for `search`, and
    other attributes are those of `ECSVM`.

    Parameters
    ----------
    regularization : float or "auto"
        From 0 to ``sum(s) * nu_max * C_max``; see `parameter_range`. It runs against
        scikit-learn's C: a larger one regularises more.

    Attributes
    ----------
    threshold_, bpoe_ : float
        ``-regularization_ / objective_``, and the objective over the total weight (0 if no row has
        slack).
    regularization_ : float
        The regularization that was used.
    """

    __module__ = "svm"
    _parameter = "regularization"
    _takes_auto = True

    regularization: float | str = "auto"

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        allowed = 'a finite number of at least 0, or "auto"'
        regularization = check_number("regularization", self.regularization, allowed, 0)
        return _fitted(ends, regularization, start)

    def _solve_auto(self, ends: ConvexRange, found: Choice | None) -> Fit:
        training = ends.training
        if found is None:
            nu_max, plane = training.nu_max, constant_with_warning(ends)
            return Fit(plane, 0.0, training.total * nu_max, 1.0, 0.0, nu_max)
        C, plane = found.C, found.plane
        if not plane.value:  # the range of C is one point, which every regularization reaches
            return _fitted(ends, C * training.total * training.nu_max, plane)
        objective = training.total * plane.value  # the two problems share their multipliers
        return Fit(plane.scaled(1 / plane.level), C * objective, objective, 1.0, -C, plane.value)


def _fitted(ends: ConvexRange, regularization: float, start: Hyperplane | None) -> Fit:
    total = ends.training.total
    if not regularization:
        return _unpenalised(ends)
    problem = Penalised(ends, regularization / total, power=1)
    plane = problem.fit(start)
    if plane is None:
        raise ValueError(_out_of_range(ends, regularization))
    return Fit(plane, regularization, total * plane.value, 1.0, *problem.reading(plane))


def _unpenalised(ends: ConvexRange) -> Fit:
    if not ends.overlap.w.any():
        raise ValueError(_out_of_range(ends, 0.0))
    plane = completed(ends, 0.0, ends.overlap)
    objective, multiplier = ends.training.total * plane.value, float(plane.value > 0)
    return Fit(plane, 0.0, objective, multiplier, 0.0 - ends.margin, plane.value)


def _out_of_range(ends: ConvexRange, regularization: float) -> str:
    training = ends.training
    remedy = 'No regularization does on this data: try class_weight="balanced", a kernel or ECSVMCV'
    if ends.C_max:
        largest = training.total * training.nu_max * ends.C_max
        remedy = f"On this data it must be from 0 to {largest:.6g}"
    return (
        f"regularization = {regularization:.6g} gives w = 0, not a classifier. {remedy}. "
        "This is not scikit-learn's C: a larger one regularises more."
    )
