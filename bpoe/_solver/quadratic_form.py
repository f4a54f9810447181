"""A dense quadratic term, in the objective or in a limit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bpoe._core.types import Floats, Indices
from bpoe._solver.cholesky import PivotedCholesky

_LEAST_DIVISOR = 1e-9
_CANCELLED = 1e-4  # of its terms


@dataclass(frozen=True)
class QuadraticForm:
    """``factor * w @ matrix @ w / a``, for a positive semi-definite matrix.

    `w` is the first entries of ``(*v, 1)``, and `a` the one at `divisor`: by default the 1. The
    function is homogeneous in ``(w, a)``, so its tangent plane at any point lies below it.
    """

    matrix: Floats
    factor: float = 1.0
    group: int = 0
    divisor: int = -1

    def scaled(self, units: Floats) -> Self:
        """In variables divided by `units`, which ends in the constant's 1."""
        own = units[: len(self.matrix)]
        matrix = self.matrix * own
        matrix *= own[:, None] * (self.factor / units[self.divisor])
        return replace(self, matrix=matrix, factor=1.0)

    def restricted(self, variables: Indices) -> Self:
        """With every other variable at 0."""
        own = variables[variables < len(self.matrix)]
        divisor = -1 if self.divisor < 0 else int(np.searchsorted(variables, self.divisor))
        return replace(self, matrix=self.matrix[np.ix_(own, own)], divisor=divisor)

    def tangent(self, v: Floats, of_sizes: bool = False) -> Floats:
        """The tangent plane, as a row that multiplies ``(*v, 1)``; or the sizes of its terms."""
        ratio, row = self._ratio(v)[0], np.zeros(len(v) + 1)
        used = np.flatnonzero(ratio) if 2 * np.count_nonzero(ratio) < len(ratio) else slice(None)
        matrix, part = self.matrix[used], ratio[used]
        slope = np.abs(part) @ np.abs(matrix) if of_sizes else part @ matrix
        row[: len(ratio)] = 2 * slope
        row[self.divisor] = slope @ np.abs(ratio) if of_sizes else -slope @ ratio
        return self.factor * row

    def add_hessian(self, v: Floats, multiplier: float, hessian: Floats) -> None:
        (ratio, a), width, at = self._ratio(v), len(self.matrix), self.divisor
        weight = 2 * multiplier * self.factor / a
        hessian[:width, :width] += weight * self.matrix
        if at >= 0:
            slope = weight * (self.matrix @ ratio)
            hessian[at, :width] -= slope
            hessian[:width, at] -= slope
            hessian[at, at] += slope @ ratio

    def hessian_rows(self, v: Floats, multiplier: float) -> Floats:
        """Rows whose Gram matrix is what `add_hessian` adds."""
        (ratio, a), rows = self._ratio(v), np.zeros((len(self._root), len(v) + 1))
        rows[:, : len(ratio)], rows[:, self.divisor] = self._root, -self._root @ ratio
        return np.sqrt(2 * multiplier * self.factor / a) * rows[:, :-1]

    @cached_property
    def _root(self) -> Floats:
        sizes = np.sqrt(np.where(self.matrix.diagonal() > 0, self.matrix.diagonal(), 1.0))
        values, vectors = np.linalg.eigh(self.matrix / sizes / sizes[:, None])
        return np.sqrt(np.maximum(values, 0.0))[:, None] * vectors.T * sizes

    def _ratio(self, v: Floats) -> tuple[Floats, float]:
        a = 1.0 if self.divisor < 0 else max(float(v[self.divisor]), _LEAST_DIVISOR)
        return self._without_flat_part(v[: len(self.matrix)]) / a, a

    def _without_flat_part(self, w: Floats) -> Floats:
        """A shorter vector with the same tangent, where a long one's terms would cancel."""
        if w @ self.matrix @ w >= _CANCELLED * (self.matrix.diagonal() @ w**2):
            return w
        basic, free, mix = self._basis
        short = np.zeros(len(w))
        short[basic] = w[basic] + mix @ w[free]
        return short

    @cached_property
    def _basis(self) -> tuple[Indices, Indices, Floats]:
        """Columns that span the matrix but for rounding, the others, and their coordinates."""
        factors = PivotedCholesky(self.matrix)
        mix = factors.solve(self.matrix[:, factors.free])
        return factors.basic, factors.free, mix[factors.basic]
