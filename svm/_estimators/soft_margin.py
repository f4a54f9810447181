"""The soft-margin SVM."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bpoe._inputs import check_number
from svm import _inputs
from svm._data.dataset import Dataset
from svm._estimators.base import Solved
from svm._estimators.classifier import BaseSVM, Fit
from svm._estimators.hard_margin import hard_margin
from svm._fits.penalised import Penalised, reading
from svm._fits.small import SmallFit, small_fits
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
        C = self._checked_C()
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

    def _checked_C(self) -> float:
        allowed = "a positive number, from 1e-100 to 1e100, or infinity"
        return check_number("C", self.C, allowed, 1e-100, 1e100)

    def _fit_small(self, data: Dataset, options: dict[str, Any]) -> list[Solved | None]:
        if self.warm_start or not (isinstance(self.C, Real) and 1e-50 < self.C < 1e50):
            return super()._fit_small(data, options)
        C, is_linear = self._checked_C(), data.kernel.is_linear
        return [fit and self._read(fit, C, is_linear) for fit in small_fits(data, C, options)]

    def _read(self, fit: SmallFit, C: float, is_linear: bool) -> Solved:
        found, unit = fit.found, C * fit.total
        doubt = found.gap if found.most_share < 1 else 0.0
        threshold, bpoe = reading(1 / unit, 2, found.length, found.value / unit, doubt, fit.nu_max)
        cut = 0.0 if _inputs.is_auto(self.cut) else float(self.cut)
        numbers = {
            "cut_": cut,
            "objective_": found.value,
            "threshold_": threshold,
            "bpoe_": bpoe,
            "norm_": found.length,
            "margin_level_": 1.0,
            "total_weight_": fit.total,
            "_widest_tail": 0.0 if bpoe else found.mass / unit / found.most_share,
            "C_": C,
            "duality_gap_": found.gap,
            "is_global_": True,
            "n_iter_": found.n_iter,
        }
        w = found.w if is_linear else fit.dual
        return Solved(w, found.b - cut * found.length, fit.support, fit.dual, numbers)
