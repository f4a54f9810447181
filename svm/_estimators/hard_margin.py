"""The hard-margin SVM."""

from dataclasses import dataclass

import numpy as np

from svm._estimators.classifier import BaseSVM, Fit
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane


@dataclass(repr=False, eq=False)
class HardMarginSVM(BaseSVM):
    """The hard-margin SVM: the hyperplane of widest margin between classes that separate.

    It minimises ``norm(w)**2 / 2`` subject to ``y * (X @ w + b) >= 1`` on every row with weight,
    and refuses classes that overlap. The keywords, but for `search`, and other attributes are those
    of `ECSVM`.

    Attributes
    ----------
    threshold_, bpoe_ : float
        Minus the margin ``1 / norm(w)``, and 0.
    """

    __module__ = "svm"
    _is_squared = True

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        return hard_margin(ends, start)


def hard_margin(ends: ConvexRange, start: Hyperplane | None) -> Fit:
    if not ends.separates(start):
        ends.check_overlap()
        raise ValueError(
            "X must be separable for a hard margin, but no hyperplane has each class wholly on its "
            f"own side.{ends.caveat} SoftMarginSVM with a finite C, CSVM and ECSVM allow for "
            "overlap."
        )
    square = ends.margin**-2
    multiplier = square / ends.training.total
    return Fit(ends.hard_margin, np.inf, square / 2, multiplier, -ends.margin, 0.0)
