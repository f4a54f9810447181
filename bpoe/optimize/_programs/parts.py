"""The convex parts of a risk: a tail's mean, kinks in single variables, and a quadratic form.

Each states itself in the solver's terms with residuals of order one, in the caller's units.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._core.types import Floats
from bpoe._measures.functions import quantile, superquantile
from bpoe._solver import terms
from bpoe._solver.data.pieces import DrawdownRows, PieceRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.terms import Term, hinge, quadratic_form, scores
from bpoe.optimize._programs.unknowns import Unknowns


@dataclass(frozen=True)
class TailMean:
    """The mean of the largest losses of the centred `rows` that together weigh `mass`."""

    rows: Rows
    mass: float
    offset_size: float
    """The offset's typical size. If it is 0, the offset is left out."""
    factor: float = 1.0
    is_whole: bool = False
    """Whether it is the mean of all the losses, none of which is ever negative.

    Any quantile below 0 would do then, so the solver's is kept from drifting there.
    """

    @property
    def sizes(self) -> Floats:
        return self.rows.size

    def spread(self, units: Floats) -> float:
        return max(float((self.rows.size * units).max()), self.offset_size)

    def far_away(self) -> Self:
        return replace(self, offset_size=0.0)

    def quantile(self, x: Floats) -> float:
        """Where the tail of x's centred losses starts."""
        return self._measured(quantile, self._losses(x))

    def value(self, x: Floats) -> float:
        return self._measured(superquantile, self._losses(x))

    def rough_slopes(self, x: Floats) -> Floats:
        """The mean of the rows that x has in its tail or on the edge of it. They must be linear."""
        losses = self._losses(x)
        return self.mean_row(1.0 * (losses >= self._measured(quantile, losses)))

    def mean_row(self, shares: Floats) -> Floats:
        return self.rows.pull(shares) / (self.rows.weight @ shares)

    def _losses(self, x: Floats) -> Floats:
        rows, shift = self.rows, float(bool(self.offset_size))
        if isinstance(rows, PieceRows):
            return rows.worst(x, shift)
        return rows.project(x) + shift * rows.offset

    def _measured(self, measure: Callable[..., Any], losses: Floats) -> float:
        alpha = max(1 - self.mass / self.rows.totals[1], 0.0)
        return float(measure(losses, alpha, sample_weight=self.rows.weight))

    def term(self, at: Unknowns, scale: float, is_alone: bool = False) -> Term:
        """The only part of a risk is measured in that risk's own scale."""
        unit = (0.0 if is_alone else at.size * self.spread(at.units)) or scale / self.factor
        losses = scores(self.rows, shift=at.one if self.offset_size else 0.0) / unit
        is_positive = self.is_whole or isinstance(self.rows, DrawdownRows)
        start = at.new_quantile(unit, 0.0 if is_positive else -np.inf)
        mean = terms.superquantile(losses, self.mass, start)
        return mean * (self.factor * unit / scale)


@dataclass(frozen=True)
class Kinks:
    """``sizes @ max(x - places, 0)``."""

    sizes: Floats
    places: Floats
    factor: float = 1.0

    @property
    def offset_size(self) -> float:
        return float(np.abs(self.sizes * self.places).max())

    def spread(self, units: Floats) -> float:
        return float((self.sizes * units).max())

    def far_away(self) -> Self:
        return replace(self, places=np.zeros(len(self.places)))

    def term(self, at: Unknowns, scale: float) -> Term:
        chosen = np.flatnonzero(self.sizes)
        check_square(len(chosen), len(self.sizes))
        units = at.size * at.units[chosen]
        matrix = np.zeros((len(chosen), len(self.sizes)))
        matrix[np.arange(len(chosen)), chosen] = 1 / units
        rows = Rows.of(matrix, self.sizes[chosen] * units, offset=-self.places[chosen] / units)
        return hinge(scores(rows, shift=at.one)) * (self.factor / scale)

    def value(self, x: Floats) -> float:
        return float(self.sizes @ np.maximum(x - self.places, 0))


@dataclass(frozen=True)
class Form:
    """``(x - centre) @ matrix @ (x - centre)``; the matrix is symmetric, and semi-definite."""

    matrix: Floats
    centre: Floats
    factor: float = 1.0

    @property
    def curvatures(self) -> Floats:
        """Each variable's own, with the factor."""
        return self.factor * self.matrix.diagonal()

    def table(self) -> Floats:
        """Rows with a mean of 0 that have the matrix for their covariance, but for a factor."""
        values, vectors, _ = correlation_axes(self.matrix)
        root = (vectors * np.sqrt(np.abs(values))) @ vectors.T * np.sqrt(self.matrix.diagonal())
        return np.vstack([root, -root])

    def spread(self, units: Floats) -> float:
        return float((self.matrix.diagonal() * units**2).max())

    def term(self, at: Unknowns, scale: float) -> Term:
        return quadratic_form(self.matrix, at.divisor, self.centre) * (self.factor / scale)

    def value(self, x: Floats) -> float:
        return float((x - self.centre) @ self.matrix @ (x - self.centre))

    def slopes(self, x: Floats) -> Floats:
        return 2 * (self.matrix @ (x - self.centre))


def correlation_axes(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues and eigenvectors at a unit diagonal, and the sizes that were divided out."""
    sizes = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(matrix / sizes / sizes[:, None])
    return values, vectors, sizes
