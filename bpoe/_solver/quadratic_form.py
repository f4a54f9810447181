"""A dense quadratic term, in the objective or in a limit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from bpoe._core.types import Floats, Indices
from bpoe._solver.cholesky import PivotedCholesky

_NO_DIVISOR = 1e-9  # stands for 0, at which the form is finite only in its flat directions
_CANCELLED = 1e-4  # of its terms
_FLAT = 1e-14  # a pivot of the matrix with a unit diagonal


@dataclass(frozen=True)
class QuadraticForm:
    """``factor * a * r @ matrix @ r``, where the deviation r is ``w / a - centre``.

    The matrix is positive semi-definite. `w` is the first entries of ``(*v, 1)``, and `a` the one
    at `divisor`: by default the 1. The function is homogeneous in ``(w, a)``, so the tangent plane
    at any deviation lies below it.
    """

    matrix: Floats
    centre: Floats
    factor: float = 1.0
    group: int = 0
    divisor: int = -1

    def scaled(self, units: Floats) -> Self:
        """In variables divided by `units`, which ends in the constant's 1."""
        own = units[: len(self.matrix)]
        matrix = self.matrix * own
        matrix *= own[:, None] * (self.factor / units[self.divisor])
        return replace(self, matrix=matrix, centre=self.centre / self.unit(units), factor=1.0)

    def unit(self, units: Floats) -> Floats:
        """That of the deviation."""
        return units[: len(self.matrix)] / units[self.divisor]

    def expanded(self, count: int) -> tuple[Self, Floats]:
        """The same with no centre, and the row for `count` variables that it then lacks."""
        row = self.plane(-self.centre, count)
        return replace(self, centre=np.zeros(len(self.centre))), row

    def restricted(self, variables: Indices) -> Self:
        """With every other variable at 0, which must be its centre."""
        own = variables[variables < len(self.matrix)]
        divisor = -1 if self.divisor < 0 else int(np.searchsorted(variables, self.divisor))
        matrix = self.matrix[np.ix_(own, own)]
        return replace(self, matrix=matrix, centre=self.centre[own], divisor=divisor)

    def deviation(self, v: Floats) -> Floats:
        """That of `v`; or, where its terms would cancel, a shorter one with the same tangent."""
        r = (v[: len(self.matrix)] - self._a(v) * self.centre) / self._positive_a(v)
        if r @ _product(r, self.matrix) >= _CANCELLED * (self.matrix.diagonal() @ r**2):
            return r
        return self.deviation_of(self.root @ r)

    def deviation_of(self, z: Floats) -> Floats:
        """An r with ``root @ r == z``."""
        r = np.zeros(len(self.matrix))
        r[self._factors.basic] = solve_triangular(self._factors.factor, z, check_finite=False)
        return r

    def plane(self, r: Floats, count: int) -> Floats:
        """The tangent plane at a deviation, as a row that multiplies ``(*v, 1)``."""
        slope, row = _product(r, self.matrix), np.zeros(count + 1)
        row[: len(r)], row[self.divisor] = 2 * slope, -slope @ (2 * self.centre + r)
        return self.factor * row

    def plane_sizes(self, r: Floats, count: int) -> Floats:
        """The sizes of the terms in `plane`."""
        sizes = replace(self, matrix=self._sizes, centre=np.abs(self.centre))
        return np.abs(sizes.plane(np.abs(r), count))

    def tangent(self, v: Floats) -> Floats:
        return self.plane(self.deviation(v), len(v))

    def terms(self, v: Floats) -> tuple[float, float]:
        """The sum of the sizes of what makes up its value: as it is, and multiplied out."""
        a, w = self._a(v), v[: len(self.matrix)]
        sizes = np.abs(w) + a * np.abs(self.centre)
        slopes = self.factor / self._positive_a(v) * _product(sizes, self._sizes)
        return float(np.abs(w - a * self.centre) @ slopes), float(sizes @ slopes)

    def add_hessian(self, v: Floats, multiplier: float, hessian: Floats) -> None:
        a, width, at = self._positive_a(v), len(self.matrix), self.divisor
        weight = 2 * multiplier * self.factor / a
        hessian[:width, :width] += weight * self.matrix
        if at >= 0:
            ratio = v[:width] / a
            slope = weight * (self.matrix @ ratio)
            hessian[at, :width] -= slope
            hessian[:width, at] -= slope
            hessian[at, at] += slope @ ratio

    def linearized(self, v: Floats, r: Floats) -> tuple[Floats, Floats, float]:
        """The equations ``root @ (w - a * (centre + r)) == 0``: their rows, residuals, and a."""
        a, rows = self._a(v), np.zeros((len(self.root), len(v) + 1))
        rows[:, : len(r)], rows[:, self.divisor] = self.root, -self.root @ (self.centre + r)
        return rows[:, :-1], self.root @ (v[: len(r)] - a * self.centre - a * r), a

    @cached_property
    def root(self) -> Floats:
        """Independent rows whose Gram matrix is `matrix`, but for rounding."""
        rows = self.matrix[self._factors.basic]
        return solve_triangular(self._factors.factor, rows, "T", check_finite=False)

    @cached_property
    def _factors(self) -> PivotedCholesky:
        return PivotedCholesky(self.matrix, dependent=_FLAT)

    @cached_property
    def _sizes(self) -> Floats:
        return np.abs(self.matrix)

    def _a(self, v: Floats) -> float:
        return 1.0 if self.divisor < 0 else float(v[self.divisor])

    def _positive_a(self, v: Floats) -> float:
        return a if (a := self._a(v)) > 0 else _NO_DIVISOR


def _product(vector: Floats, matrix: Floats) -> Floats:
    """Only the rows that count are read, if those are few."""
    used = np.flatnonzero(vector) if 2 * np.count_nonzero(vector) < len(vector) else slice(None)
    return vector[used] @ matrix[used]
