"""A kernel's values."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from bpoe._core.blas import single_threaded_blas
from bpoe._core.capacity import check_memory
from bpoe._core.matrix import dense, is_dense
from bpoe._core.threads import thread_map
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data import kernel_loops as loops
from bpoe._solver.data.kernel_loops import Formula
from bpoe._solver.data.kernel_points import INNER_PRODUCT, Prepared, evaluate, flat

_BATCH_ENTRIES = 1 << 20
_FEW_PRODUCTS = 1 << 20


@dataclass(frozen=True)
class KernelFunction:
    """``k(A, B)``. If it is precomputed, A is rows of its matrix and B is rows' numbers."""

    kind: str | Callable[[Matrix, Matrix], Matrix]
    gamma: float
    degree: int
    coef0: float
    precomputed: Matrix = field(default=None, repr=False, compare=False)
    """The matrix of the training rows, during a fit."""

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

    def matrix(self, A: Matrix, B: Matrix) -> Floats:
        """The dense matrix of ``k(a, b)``."""
        if formula := self.formula:
            right = Prepared.of(B, formula.is_radial)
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
            return loops.direct(flat(A), flat(B), A.shape[1], formula) @ coefficients
        right = Prepared.of(B, formula.is_radial)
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
    """The rows of a precomputed kernel that a column of their numbers stands for."""
    return points[:, 0].astype(np.intp)


def _are_few(A: Floats, B: Floats) -> bool:
    """Whether the values take less time than it would to prepare B for the tiles."""
    return (len(A) - 4) * len(B) * (A.shape[1] + 20) < _FEW_PRODUCTS


def _batches(A: Matrix, width: int) -> list[slice]:
    """Runs of rows that each take some megabytes, at `width` numbers a row."""
    step = max(_BATCH_ENTRIES // width, 256)
    return [slice(start, start + step) for start in range(0, A.shape[0], step)]
