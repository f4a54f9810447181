"""The extended nu-SVM."""

from typing import Any

import numpy as np

from svm import _inputs
from svm._auto import fit_auto
from svm._base import BaseSVM, Fit
from svm._ends import Ends
from svm._fit_enu import fit_enu
from svm._training import ROUNDING, Training


class ENuSVM(BaseSVM):
    """The extended nu-SVM: the hyperplane whose normalised losses have the least superquantile.

    It minimises ``-nu * rho + sum(p * max(rho - y * (X @ w + b), 0))`` subject to ``norm(w) = 1``,
    where p is the weights over their sum.

    Parameters
    ----------
    nu : float or "auto"
        The share of the weight in the tail, from 0 to twice that of the lighter class. Below
        nu_min the problem is non-convex, and the optimum may then be local.
    norm, fit_intercept, class_weight, tol, max_iter, random_state
        As in `ECSVM`.

    Attributes
    ----------
    coef_, intercept_, support_, dual_coef_, objective_, duality_gap_, is_global_
        As in `ECSVM`.
    threshold_, bpoe_ : float
        The superquantile at level ``1 - nu_``, and ``nu_``.
    nu_ : float
        The nu that was used.
    """

    __module__ = "svm"
    _parameter = "nu"

    def __init__(
        self,
        nu: float | str = "auto",
        *,
        norm: float = 2,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-8,
        max_iter: int = 1000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.nu = nu
        self.norm = norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _solve(self, ends: Ends) -> Fit:
        training = ends.training
        if _inputs.is_auto(self.nu):
            found = fit_auto(ends)
            nu = found[1].value if found else training.nu_max
        else:
            nu = checked_nu(self.nu, training)
        plane = fit_enu(ends, nu)
        return Fit(plane, nu, nu * plane.value, 1 / training.total, plane.value, nu)


def checked_nu(value: Any, training: Training) -> float:
    """`value`, if it is at most nu_max; beyond that the problem is unbounded."""
    nu = _inputs.number("nu", value, 'a number from 0 to 1, or "auto"', 0, 1)
    if nu > training.nu_max * (1 + ROUNDING):
        raise ValueError(
            f"nu must be at most nu_max = {training.nu_max:.6g}, twice the share of the lighter "
            f'class; got {nu:g}. Lower it, or pass class_weight="balanced", which allows up to 1.'
        )
    return nu
