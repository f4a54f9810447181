"""The extended C-SVM."""

import warnings
from typing import Any

import numpy as np

from svm import _inputs
from svm._auto import fit_auto
from svm._base import BaseSVM, Fit
from svm._ends import Ends
from svm._fit_ec import fit_ec


class ECSVM(BaseSVM):
    """The extended C-SVM: the hyperplane whose normalised losses have the least bPOE at ``-C``.

    It minimises ``sum(s * max(1 + C * norm(w) - y * (X @ w + b), 0))`` for the weights s.

    Parameters
    ----------
    C : float or "auto"
        A margin, in the units of X. This is not scikit-learn's C: a larger one regularises more.
        A negative one makes the problem non-convex, and the optimum may then be local.
    norm : float
        The p of the norm of w, from 1 to ``numpy.inf``.
    fit_intercept : bool
        Whether to fit b, which is never penalised.
    class_weight : dict, "balanced" or None
        Multiplies the sample weights of each class.
    tol : float
        The relative duality gap to prove.
    max_iter : int
        The most rounds of one convex solve, and the most steps of one non-convex descent.
    random_state : int, RandomState or None
        Draws the starts of the non-convex search.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shapes (1, n_features) and (1,)
    support_, dual_coef_ : ndarray of shapes (n_support,) and (1, n_support)
        The rows with a multiplier, and their label's sign times that multiplier.
    objective_ : float
    duality_gap_ : float
        Proved; in the non-convex range, that of the last convex step.
    is_global_ : bool
        Whether the optimum is proved global.
    threshold_, bpoe_ : float
        ``-C_``, and the objective over the total weight.
    C_ : float
        The C that was used.
    """

    __module__ = "svm"
    _parameter = "C"

    def __init__(
        self,
        C: float | str = "auto",
        *,
        norm: float = 2,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-8,
        max_iter: int = 1000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.C = C
        self.norm = norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _solve(self, ends: Ends) -> Fit:
        if not _inputs.is_auto(self.C):
            C = _inputs.number("C", self.C, 'a finite number or "auto"')
            plane = fit_ec(ends, C)
        elif found := fit_auto(ends):
            C, plane = found
        else:
            warnings.warn(
                "No convex C gives a classifier on this data, so the model predicts one class. "
                'Try class_weight="balanced", a kernel, or ECSVMCV, which also searches C < 0.',
                stacklevel=3,
            )
            C, plane = 0.0, ends.constant
        return Fit(plane, C, plane.value * ends.training.total, 1.0, -C, plane.value)
