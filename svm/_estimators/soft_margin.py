"""The soft-margin SVM."""

import math
from dataclasses import dataclass
from numbers import Real

from bpoe._inputs import check_number
from svm import _inputs
from svm._estimators.classifier import BaseSVM, Fit
from svm._estimators.hard_margin import hard_margin
from svm._fits.penalised import Penalised
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane


@dataclass(repr=False, eq=False)
class SoftMarginSVM(BaseSVM):
    """The soft-margin SVM: the problem of scikit-learn's SVC, for any norm.

    It minimises ``norm(w)**2 / 2 + C * sum(s * max(1 - y * (X @ w + b), 0))`` for the weights s.
    The keywords, but for `search`, and other attributes are those of `ECSVM`.

    Parameters
    ----------
    C : float
        scikit-learn's C, which is positive: a larger one regularises less. Infinity is the hard
        margin. Where the optimum is ``w = 0`` the fit warns.

    Attributes
    ----------
    threshold_, bpoe_ : float
        The threshold at which this hyperplane has the least bPOE, and that bPOE. With no slack they
        are minus the margin and 0; where the optimum is ``w = 0``, they are 0 and nu_max.
    C_ : float
    """

    __module__ = "svm"
    _parameter = "C"

    C: float = 1.0

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        if isinstance(self.C, Real) and math.inf == self.C:
            return hard_margin(ends, start)
        allowed = "a positive number, from 1e-100 to 1e100, or infinity"
        C = check_number("C", self.C, allowed, 1e-100, 1e100)
        training = ends.training
        problem = Penalised(ends, 1 / (C * training.total), power=2)
        plane = problem.fit(start)
        if plane is None:
            _inputs.warn(
                f"The optimum at C = {C:g} is w = 0, so the model predicts one class. If a class "
                'is rare, pass class_weight="balanced", or use ECSVM(), which allows for that.'
            )
        reading = problem.reading(plane) if plane else (0.0, training.nu_max)
        plane = plane or ends.constant
        return Fit(plane, C, C * training.total * plane.value, C, *reading)
