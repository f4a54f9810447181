"""Rows whose sums exist only in a kernel's feature space."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bpoe._core.cached import cached_property
from bpoe._core.compiling import jit
from bpoe._core.matrix import is_dense, storage
from bpoe._core.row_loops import fingerprints
from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data.definite import SINGLE, check_definite, not_psd
from bpoe._solver.data.kernel import KernelFunction, numbers
from bpoe._solver.data.kernel_loops import Formula
from bpoe._solver.data.kernel_points import Prepared, evaluate, flat
from bpoe._solver.data.kernel_sums import compensated
from bpoe._solver.data.linear_space import combined
from bpoe._solver.data.rows import Rows
from bpoe._solver.data.space import Space

_SMALL = 900  # up to so many rows the solver takes the whole matrix as its block
_GLANCE, _PROBE = 64, 200  # the rows that give the variance, and the typical square
_NOISE, _VALUE_ERROR = 1e-16, 3e-16  # of a coefficient, and of a kernel's value
_CANCELLED = 1e-14  # of its terms: a smaller square may be 0
_AMPLE = 1.2  # a lift, over what the multipliers need before they are refined
_GROUP = 500  # the rows that are tested together


class KernelSpace(Space):
    """A vector is its coefficient on each row, followed by its inner product with each."""

    looseness = 12.0
    lift = 0.0
    """The share by which refinement has raised the matrix's diagonal."""

    def __init__(
        self, kernel: KernelFunction, X: Matrix, weight: Floats, centred: bool, cache_size: float
    ) -> None:
        super().__init__(X.shape[0], 2 * X.shape[0], cache_size)
        self.kernel, self.X, self.weight, self.centred = kernel, X, weight, centred
        self.formula = kernel.formula
        if self.formula:
            self.points = Prepared.of(X, self.formula.is_radial)
        if self.height <= min(_SMALL, self.capacity):
            self.block(np.arange(self.height))
        self.is_definite = kernel.is_surely_psd or self._check_rows()

    @cached_property
    def distinct(self) -> Indices:
        """One of each different row with weight, in an order that ignores the order given."""
        counted = np.flatnonzero(self.weight)
        marks = fingerprints(*storage(self.X), *self.X.shape)
        return counted[np.unique(marks[counted], return_index=True)[1]]

    @cached_property
    def mean_square(self) -> float:
        counted = np.flatnonzero(self.weight)
        probe = self._look(counted[:: 1 + len(counted) // _GLANCE])
        size = float(probe.trace()) / len(probe)
        return max(size - self.centred * float(probe.sum()) / probe.size, 1e-12 * size) or 1.0

    @cached_property
    def squares(self) -> Floats:
        if len(self.held) == self.height:
            return np.abs(self._gram.diagonal())
        if formula := self.formula:
            lengths = formula.gamma * self.points.squares + formula.coef0
            return np.ones(self.height) if formula.is_radial else np.abs(lengths) ** formula.degree
        groups = np.array_split(np.arange(self.height), -(-self.height // _GLANCE))
        return np.abs(np.concatenate([self.gram(group).diagonal() for group in groups]))

    @cached_property
    def typical_square(self) -> float:
        """A `variance` that ignores outliers, repeats and the rows' order."""
        probe = self._look(np.sort(self.distinct[:: 1 + len(self.distinct) // _PROBE]))
        squares = probe.diagonal()
        if self.centred:
            squares = ((squares[:, None] + squares) / 2 - probe)[np.tri(len(probe), k=-1) > 0]
        squares = squares[squares > 1e-12 * probe.diagonal().min()]
        return float(np.median(squares)) if len(squares) else self.variance

    def combine(self, coefficients: Floats) -> Floats:
        return np.concatenate([coefficients, self._times(coefficients)])

    def project(self, w: Floats) -> Floats:
        return w[self.height :]

    def square(self, w: Floats) -> float:
        coefficients, scores = w[: self.height], w[self.height :]
        square = float(coefficients @ scores)
        if square < 0 and not self.is_definite:
            noise = SINGLE * self._gram.diagonal().max(initial=0) * np.abs(coefficients).sum() ** 2
            if square < -noise:
                raise not_psd()
        return max(square, 0.0)

    def proved_square(self, a: Floats, w: Floats) -> float:
        """That of `w`, which holds the multipliers themselves, plus its likely rounding error."""
        sizes = np.abs(a) * np.sqrt(self.squares)
        norm = float(np.linalg.norm(sizes))
        error = square_error(float(sizes.sum()), norm, self.formula)
        return self.square(w) + max(error - self.lift * norm**2, 0.0)

    def is_rounding(self, a: Floats, w: Floats) -> bool:
        sizes = np.abs(a)
        if sizes @ (self.squares > 0) < _CANCELLED * sizes.sum():  # the rest are at the origin
            return True
        return bool(self.square(w) < _CANCELLED * (sizes @ np.sqrt(self.squares)) ** 2)

    def can_refine(self, a: Floats, errors: Floats) -> bool:
        """It needs the whole matrix, since a value that is computed twice may differ."""
        roots = np.sqrt(self.squares)
        sizes = np.abs(a) * roots
        noise = roots * (_NOISE * np.linalg.norm(sizes) + (self.lift or self._lift(a)) * sizes)
        return self.capacity == self.height and bool((noise <= errors).all())

    def refined(self, a: Floats) -> Self:
        """Rounded values may be indefinite, and their squares too small for a bound.

        So the diagonal is lifted by its last digits, until it holds the error that one allows for.
        """
        gram = self.block(np.arange(self.height)).copy()
        space = copy(self)
        space.is_refined, space.lift, space._gram = True, self._lift(a), gram
        np.fill_diagonal(gram, gram.diagonal() + (space.lift + 2 * _NOISE) * self.squares)
        return space

    def _lift(self, a: Floats) -> float:
        sizes = np.abs(a) * np.sqrt(self.squares)
        norm = float(np.linalg.norm(sizes)) or 1.0
        error = square_error(float(sizes.sum()), norm, self.formula)
        return min(_AMPLE * error / norm**2, ENTRY_ROUNDING / 2)

    def columns(self, rows: Indices) -> Floats:
        """Every row's inner products with some rows."""
        if len(self.held) == self.height:
            return self._gram[:, rows]
        if self.kernel.precomputed is None:
            return self.kernel.matrix(self.X, self.X[rows])
        return self.kernel.matrix(self.kernel.precomputed, self.X[rows])[numbers(self.X)]

    def slopes_and_terms(self, a: Floats) -> Floats:
        """``K @ a``, and the same sums of sizes."""
        rows, sums = np.flatnonzero(a), np.zeros((2, self.height))
        for part in np.array_split(rows, 1 + len(rows) // _GLANCE) if len(rows) else ():
            values = self.columns(part)
            sums += values @ a[part], np.abs(values) @ np.abs(a[part])
        return sums

    def gram(self, rows: Indices) -> Floats:
        if self.formula:
            points = self.points if len(rows) == self.height else self.points[rows]
            gram = evaluate(self.formula, points, points)
        elif self.kernel.precomputed is None:
            gram = self.kernel.matrix(self.X[rows], self.X[rows])
        else:
            gram = _among(self.kernel.precomputed, numbers(self.X[rows]))
        return _checked(gram)

    def vouch(self) -> None:
        if not self.is_definite:
            check_definite(self._gram[np.ix_(*[self.weight[self.held] > 0] * 2)])

    def _look(self, rows: Indices) -> Floats:
        """`gram`, from the block if that is the whole matrix."""
        return _among(self._gram, rows) if len(self.held) == self.height else self.gram(rows)

    def _check_rows(self) -> bool:
        """Test the whole matrix if the cache holds it, or else each row in a random group.

        Returns whether it was the whole.
        """
        counted = np.flatnonzero(self.weight)
        if len(counted) <= self.capacity:
            check_definite(self._gram if len(self.held) == len(counted) else self._whole(counted))
            return True
        groups = -(-len(counted) // min(_GROUP, self.capacity))
        for group in np.array_split(np.random.default_rng(0).permutation(counted), groups):
            check_definite(self.gram(np.sort(group)))
        return False

    def _whole(self, rows: Indices) -> Floats:
        """`gram` in any order, which spares the copy of a precomputed matrix."""
        given = self.kernel.precomputed
        if is_dense(given) and len(np.unique(self.X[rows])) == len(given):
            return _checked(given)
        return self.gram(rows)

    def _times(self, coefficients: Floats) -> Floats:
        if self.is_refined:
            return compensated(self._gram, coefficients)
        if len(self.held) == self.height:
            return combined(self._gram, np.zeros(self.height), coefficients)
        rows, matrix = np.flatnonzero(coefficients), self.kernel.precomputed
        if not len(rows):
            return np.zeros(self.height)
        if self.formula:
            return evaluate(self.formula, self.points, self.points[rows], coefficients[rows])
        if matrix is None:
            return self.kernel.times(self.X, self.X[rows], coefficients[rows])
        known, size = numbers(self.X), matrix.shape[0]
        return combined(matrix, np.zeros(size), np.bincount(known, coefficients, size))[known]


class RepeatedSpace(Space):
    """A kernel's rows once for each hinge. No value of the kernel is computed twice for that."""

    looseness = KernelSpace.looseness

    def __init__(self, base: KernelSpace, copies: int) -> None:
        super().__init__(copies * base.height, base.width, base.cache_size)
        self.base, self.copies, self.is_refined = base, copies, base.is_refined

    @property
    def mean_square(self) -> float:
        return self.base.mean_square

    @cached_property
    def squares(self) -> Floats:
        return np.tile(self.base.squares, self.copies)

    def combine(self, coefficients: Floats) -> Floats:
        return self.base.combine(self._net(coefficients))

    def project(self, w: Floats) -> Floats:
        return np.tile(self.base.project(w), self.copies)

    def square(self, w: Floats) -> float:
        return self.base.square(w)

    def proved_square(self, a: Floats, w: Floats) -> float:
        return self.base.proved_square(self._net(a), w)

    def can_refine(self, a: Floats, errors: Floats) -> bool:
        return self.base.can_refine(self._net(a), errors.reshape(self.copies, -1).min(axis=0))

    def refined(self, a: Floats) -> "RepeatedSpace":
        return RepeatedSpace(self.base.refined(self._net(a)), self.copies)

    def _net(self, coefficients: Floats) -> Floats:
        return coefficients.reshape(self.copies, -1).sum(axis=0)

    def gram(self, rows: Indices) -> Floats:
        base, rows = self.base, rows % self.base.height
        held = base.held if len(base.held) == base.height else np.unique(rows)
        return _among(base.block(held), np.searchsorted(held, rows))

    def vouch(self) -> None:
        self.base.vouch()


@dataclass(frozen=True)
class KernelRows(Rows):
    """The rows of `matrix` in a kernel's space, whose vectors are w. Only the dual takes them."""

    space: KernelSpace

    @classmethod
    def under(
        cls,
        kernel: KernelFunction,
        X: Matrix,
        weight: Floats,
        sign: NDArray[np.int8],
        centred: bool,
        cache_size: float,
    ) -> Self:
        space = KernelSpace(kernel, X, weight, centred, cache_size)
        zeros, spread = np.zeros(space.width), np.full(space.width, np.sqrt(space.variance))
        return cls(X, weight, sign, np.zeros(len(sign)), zeros, spread, spread, np.empty(0), space)

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.height, self.space.width

    def project(self, w: Floats) -> Floats:
        return self.space.project(w)

    def norm(self, w: Floats, order: float) -> float:
        return float(np.sqrt(self.space.square(w)))


def square_error(total: float, norm: float, formula: Formula | None) -> float:
    """Of ``a @ K @ a``, from the sum and the norm of the sizes ``abs(a) * sqrt(diag(K))``.

    It covers the rounding of the kernel's values, which a power multiplies by its degree.
    """
    return _VALUE_ERROR * (formula.degree if formula else 1) * total * norm


def _checked(gram: Floats) -> Floats:
    if not gram.diagonal().max() < 1e150:
        raise ValueError(
            f"kernel must have values below 1e150; got {gram.diagonal().max():g}. "
            "Scale X, or lower gamma or degree."
        )
    return gram


def _among(matrix: Matrix, rows: Indices) -> Floats:
    """The dense part of a square matrix in some rows and the same columns."""
    if is_dense(matrix):
        return _gather(flat(matrix).reshape(matrix.shape), rows)
    return matrix[rows][:, rows].toarray()


@jit
def _gather(matrix: Floats, rows: Indices) -> Floats:
    part = np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(rows)):
            part[i, j] = row[np.uint64(rows[j])]
    return part
