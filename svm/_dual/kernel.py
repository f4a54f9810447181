"""A kernel as the user names it, and its values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, gen_batches
from sklearn.utils.extmath import row_norms

from bpoe._core.blas import single_threaded_blas
from bpoe._core.capacity import check_memory
from bpoe._core.matrix import dense, is_dense
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Indices, Matrix
from svm import _inputs
from svm._dual import tiles
from svm._dual.monomials import monomials, origin_of
from svm._dual.points import INNER_PRODUCT, Points, evaluate, flat
from svm._dual.tiles import Formula

_NAMES = ("linear", "rbf", "poly", "precomputed")
_BATCH_ENTRIES = 1 << 20
_FEW_PRODUCTS = 1 << 20


@dataclass(frozen=True)
class Kernel:
    """``k(A, B)``. If it is precomputed, A is rows of its matrix and B is `points`."""

    kind: str | Callable[[Matrix, Matrix], Matrix]
    gamma: float
    degree: int
    coef0: float
    precomputed: Matrix = field(default=None, repr=False, compare=False)
    """The matrix of the training rows, during a fit."""
    origin: Floats | None = field(default=None, repr=False, compare=False)
    """If set, this polynomial kernel is fitted and evaluated by its `features`."""

    @classmethod
    def of(cls, kind: Any, gamma: Any, degree: Any, coef0: Any, X: Matrix, weight: Floats) -> Self:
        """Check the parameters, and resolve gamma on the weighted training rows."""
        if not callable(kind) and not (isinstance(kind, str) and kind in _NAMES):
            raise ValueError(
                f'kernel must be "linear", "rbf", "poly", "precomputed" or a callable; got {kind!r}'
            )
        degree = _inputs.count("degree", degree)
        coef0 = _inputs.number("coef0", coef0, "a finite number")
        if kind != "linear":
            assert_all_finite(X, input_name="X")
        if kind == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f'X must be square when kernel="precomputed"; got shape {X.shape}')
        if isinstance(gamma, str) and gamma in ("scale", "auto"):
            is_scaled = gamma == "scale" and kind in ("rbf", "poly")
            gamma = 1 / (X.shape[1] * (_variance(X, weight) if is_scaled else 1.0))
        allowed = 'a positive number, "scale" or "auto"'
        gamma = _inputs.number("gamma", gamma, allowed, np.finfo(float).tiny)
        kernel = cls(kind, gamma, degree, coef0, X if kind == "precomputed" else None)
        if kind == "poly" and kernel.formula:
            return replace(kernel, origin=origin_of(kernel.formula, X, weight))
        return kernel

    @property
    def is_linear(self) -> bool:
        return self.kind == "linear"

    @property
    def is_surely_psd(self) -> bool:
        return self.kind in ("linear", "rbf") or (self.kind == "poly" and self.coef0 >= 0)

    @property
    def formula(self) -> Formula | None:
        """None unless the kernel is built in."""
        if self.kind == "rbf":
            return Formula(True, self.gamma / np.log(2), 0.0, 1)
        if self.kind == "poly":
            return Formula(False, float(self.gamma), float(self.coef0), int(self.degree))
        return INNER_PRODUCT if self.is_linear else None

    def points(self, X: Matrix) -> Matrix:
        """What stands for the training rows: themselves, or their numbers if precomputed."""
        return np.arange(float(X.shape[0]))[:, None] if self.kind == "precomputed" else X

    def features(self, X: Matrix, centred: bool) -> Floats:
        """The rows in the space of a kernel that has an `origin`."""
        assert self.formula and self.origin is not None
        return monomials(self.formula, self.origin, X, centred)

    def matrix(self, A: Matrix, B: Matrix) -> Floats:
        """The dense matrix of ``k(a, b)``."""
        if formula := self.formula:
            right = Points.of(B, formula.is_radial)
            return evaluate(formula, right if A is B else right.like(A), right)
        if not callable(self.kind):
            return dense(A[:, numbers(B)])
        values, shape = self.kind(A, B), (A.shape[0], B.shape[0])
        values = np.array(values.toarray() if sparse.issparse(values) else values, float, order="C")
        if values.shape != shape or not np.isfinite(values).all():
            found = f"shape {values.shape}" if values.shape != shape else "NaN or infinity"
            raise ValueError(f"kernel must return a finite matrix of shape {shape}; got {found}")
        return values

    def times(self, A: Matrix, B: Matrix, coefficients: Floats) -> Floats:
        """``matrix(A, B) @ coefficients``, without holding the matrix."""
        shape, formula = (A.shape[0], *coefficients.shape[1:]), self.formula
        check_memory(shape, "The result", "Pass fewer rows of X in each call.")
        if not B.shape[0]:
            return np.zeros(shape)
        if formula is None:
            parts = [self.matrix(A[rows], B) @ coefficients for rows in _batches(A, B.shape[0])]
            return np.concatenate(parts)
        if is_dense(A) and is_dense(B) and _are_few(A, B):
            return tiles.direct(flat(A), flat(B), A.shape[1], formula) @ coefficients
        right = Points.of(B, formula.is_radial)
        if coefficients.size == len(right):
            vector, stored = np.array(coefficients, float).ravel(), right.matrix.size // len(right)
            parts = [
                evaluate(formula, right.like(A[rows]), right, vector)
                for rows in _batches(A, min(stored + 1, 1000))
            ]
            return np.concatenate(parts).reshape(shape)

        def part(rows: slice) -> Floats:
            return evaluate(formula, right.like(A[rows]), right) @ coefficients

        with single_threaded_blas():
            return np.concatenate(thread_map(part, _batches(A, max(B.shape))))


def numbers(points: Matrix) -> Indices:
    """The rows of a precomputed kernel that its `points` stand for."""
    return points[:, 0].astype(np.intp)


def _are_few(A: Floats, B: Floats) -> bool:
    """Whether the values take less time than it would to prepare B for the tiles."""
    return (len(A) - 4) * len(B) * (A.shape[1] + 20) < _FEW_PRODUCTS


def _batches(A: Matrix, width: int) -> list[slice]:
    """Runs of rows that each take some megabytes, at `width` numbers a row."""
    return list(gen_batches(A.shape[0], max(_BATCH_ENTRIES // width, 256)))


def _variance(X: Matrix, weight: Floats) -> float:
    """Of all the entries, with each row counted by its weight; 1 if they are all the same."""
    share = weight / (weight.sum() * X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(np.sum(share @ X))
        if is_dense(X):
            variance = share @ row_norms(X - mean, squared=True)
        else:
            shifted = sparse.csr_array((X.data - mean, X.indices, X.indptr), X.shape)
            gaps = X.shape[1] - np.diff(X.indptr)
            variance = share @ (row_norms(shifted, squared=True) + gaps * mean * mean)
    _inputs.check_entries(X, np.array(variance))
    return float(variance) if variance > (1e-15 * mean) ** 2 else 1.0
