"""A kernel as the user names it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite

from bpoe._core import Floats, Matrix, is_dense, row_squares
from bpoe._inputs import check_count, check_number
from bpoe._solver import KernelFunction, KernelRows, Rows
from svm import _inputs
from svm._data.monomials import monomials, origin_of

_NAMES = ("linear", "rbf", "poly", "precomputed")


@dataclass(frozen=True)
class Kernel(KernelFunction):
    origin: Floats | None = field(default=None, repr=False, compare=False)
    """If set, this polynomial kernel is fitted and evaluated by its `features`."""

    @classmethod
    def of(cls, kind: Any, gamma: Any, degree: Any, coef0: Any, X: Matrix, weight: Floats) -> Self:
        """Check the parameters, and resolve gamma on the weighted training rows."""
        if not callable(kind) and not (isinstance(kind, str) and kind in _NAMES):
            raise ValueError(
                f'kernel must be "linear", "rbf", "poly", "precomputed" or a callable; got {kind!r}'
            )
        degree = check_count("degree", degree)
        coef0 = check_number("coef0", coef0, "a finite number")
        if kind != "linear":
            assert_all_finite(X, input_name="X")
        if kind == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f'X must be square when kernel="precomputed"; got shape {X.shape}')
        if isinstance(gamma, str) and gamma in ("scale", "auto"):
            is_scaled = gamma == "scale" and kind in ("rbf", "poly")
            gamma = 1 / (X.shape[1] * (_variance(X, weight) if is_scaled else 1.0))
        allowed = 'a positive number, "scale" or "auto"'
        gamma = check_number("gamma", gamma, allowed, np.finfo(float).tiny)
        kernel = cls(kind, gamma, degree, coef0, X if kind == "precomputed" else None)
        if kind == "poly" and kernel.formula:
            return replace(kernel, origin=origin_of(kernel.formula, X, weight))
        return kernel

    def points(self, X: Matrix) -> Matrix:
        """What stands for the training rows: themselves, or their numbers if precomputed."""
        return np.arange(float(X.shape[0]))[:, None] if self.kind == "precomputed" else X

    def features(self, X: Matrix, centred: bool) -> Floats:
        """The rows in the space of a kernel that has an `origin`."""
        assert self.formula and self.origin is not None
        return monomials(self.formula, self.origin, X, centred)

    def rows(
        self, X: Matrix, weight: Floats, sign: NDArray[np.int8], centred: bool, cache_size: float
    ) -> Rows:
        """Some `points` in the kernel's space, as the solver takes them."""
        if self.origin is not None:
            X = self.features(X, centred)
        elif not self.is_linear:
            return KernelRows.under(self, X, weight, sign, centred, cache_size)
        return Rows.of(X, weight, sign=sign, centred=centred, cache_size=cache_size)


def _variance(X: Matrix, weight: Floats) -> float:
    """Of all the entries, with each row counted by its weight; 1 if they are all the same."""
    share = weight / (weight.sum() * X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(np.sum(share @ X))
        if is_dense(X):
            variance = share @ row_squares(X - mean)
        else:
            shifted = sparse.csr_array((X.data - mean, X.indices, X.indptr), X.shape)
            gaps = X.shape[1] - np.diff(X.indptr)
            variance = share @ (row_squares(shifted) + gaps * mean * mean)
    _inputs.check_entries(X, np.array(variance))
    return float(variance) if variance > (1e-15 * mean) ** 2 else 1.0
