"""The one place where a caller's table of losses, weights and offset become the solver's rows."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from bpoe._core.capacity import check_convertible
from bpoe._core.matrix import canonical
from bpoe._core.tolerances import ENTRY_ROUNDING, LAST_DIGITS
from bpoe._core.types import Floats, Matrix
from bpoe._inputs.aligning import read_vector
from bpoe._inputs.axes import Axes, axes_of, rows_of
from bpoe._inputs.frames import is_lazy
from bpoe._inputs.missing import check_columns
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.ratios import weights_and_mass
from bpoe._inputs.samples import weight_scale
from bpoe._solver.data.rows import Rows
from bpoe.optimize._inputs.arguments import Names, is_number


@dataclass(frozen=True)
class Scenarios:
    """The loss of `x` in each scenario: ``(row + rows.centre) @ x + rows.offset + level``."""

    rows: Rows
    labels: Names
    sample_weight: Floats | None
    """As the measures take it: `rows.weight`, or None if the caller gave none."""
    offset: Floats | None = None
    """The caller's."""
    level: float = 0.0
    """The offset's mean."""
    offset_size: float = 0.0
    """The offset's mean distance from that."""
    mass: float = 1.0
    """The probability that the rows hold: the mean of likelihood ratios, and else 1."""

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @property
    def total(self) -> float:
        """The weight of all the rows."""
        return float(self.rows.totals[1])

    @property
    def means(self) -> Floats:
        """Each column's mean; 0 where that is only the rounding error of its entries."""
        means = self.rows.centre + self.rows.sums[1] / self.total
        return np.where(np.abs(means) > LAST_DIGITS * self.rows.size, means, 0.0)

    def losses(self, x: Floats, common: float = 0.0) -> Floats:
        """The loss in each scenario, in one pass, with `common` taken from every entry."""
        losses = self.centred_losses(x)
        losses += (self.rows.centre - common) @ x + self.level
        return losses

    def centred_losses(self, x: Floats) -> Floats:
        losses = self.rows.project(x)
        losses += self.rows.offset
        return losses

    def room(self, threshold: float, x: Floats) -> float:
        """The threshold, less what all of x's losses share, with one rounding at the end."""
        return -exact_dot(
            np.append(self.rows.centre, [self.level, threshold]), np.append(x, [1, -1])
        )

    def around(self, x: Floats) -> "Scenarios":
        """The losses of a move from x, without what x's own share. The rows must be linear."""
        offset = self.centred_losses(x)
        size = float(np.average(np.abs(offset), weights=self.rows.weight))
        return replace(self, rows=replace(self.rows, offset=offset), level=0.0, offset_size=size)

    def plain_losses(self, x: Floats) -> Floats:
        """`losses`, rounded just as the caller's own ``losses @ x + offset`` is."""
        return np.asarray(self.rows.matrix @ x) + (0.0 if self.offset is None else self.offset)

    def rounding_at(self, threshold: float, losses: Floats, x: Floats) -> float:
        """The rounding error in x's losses if their worst is that near the threshold, or else 0.

        bPOE jumps there, so an error in the last digit changes it by far more.
        """
        terms = (np.abs(self.rows.centre) + self.rows.spread) @ np.abs(x) + self.offset_size
        rounding = ENTRY_ROUNDING * float(terms + abs(self.level))
        worst = losses.max(where=self.rows.weight > 0, initial=-np.inf)
        return rounding if abs(worst - threshold) < rounding else 0.0

    def mean_loss(self, x: Floats) -> float:
        """With weights that sum to 1, as `means` has."""
        return float(self.means @ x + self.level)


def read_scenarios(
    losses: Any, sample_weight: Any = None, offset: Any = None, *, centred: bool = True
) -> Scenarios:
    """Check and measure the arguments, in one pass. A C-ordered float64 table is not copied."""
    kind = Rows
    if is_lazy(losses):
        from bpoe._inputs.lazy import whole_rows
        from bpoe._solver.data.chunked_rows import ChunkedRows

        matrix, kind = whole_rows(losses, "losses"), ChunkedRows
    else:
        matrix = _read_matrix(losses)
    sample_weight, mass = weights_and_mass(sample_weight)
    height, index = matrix.shape[0], rows_of(losses, sample_weight)
    weight = read_weight(sample_weight, height, index)
    if offset is not None and is_number(offset):
        offset = np.full(height, offset)
    if offset is not None:
        offset = read_vector("offset", offset, height, index, "scenario")
    centred_offset, level, offset_size = split_offset(offset, weight)
    rows = kind.of(matrix, weight, offset=centred_offset, centred=centred)
    check_columns(matrix, rows.spread, "losses", axes_of(losses))
    given_weight = None if sample_weight is None else weight
    return Scenarios(rows, Names(losses), given_weight, offset, level, offset_size, mass)


def exact_dot(left: Floats, right: Floats) -> float:
    """With one rounding, at the end."""
    pairs = zip(left.tolist(), right.tolist(), strict=True)
    return float(sum(Fraction(one) * Fraction(other) for one, other in pairs))


def read_weight(sample_weight: Any, height: int, index: Axes) -> Floats:
    if sample_weight is None:
        return np.ones(height)
    weight = read_vector("sample_weight", sample_weight, height, index, "scenario")
    return weight / (weight_scale(weight.min(), weight.max(keepdims=True)) or 1.0)


def split_offset(offset: Floats | None, weight: Floats) -> tuple[Floats | None, float, float]:
    """The offset less its mean, that mean, and its mean distance from it. It may be a table."""
    if offset is None:
        return None, 0.0, 0.0
    level = np.average(offset, 0, weight).mean() if np.ptp(offset) else offset.flat[0]
    centred = offset - level
    return centred, float(level), float(np.average(np.abs(centred), 0, weight).mean())


def _read_matrix(losses: Any) -> Matrix:
    matrix = losses if sparse.issparse(losses) else as_numbers(losses, "losses")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(
            "losses must be a table with a row for each scenario and a column for each variable, "
            f"and at least one of each; got shape {matrix.shape}"
        )
    if not sparse.issparse(matrix):
        check_convertible(matrix, "losses")
        return np.ascontiguousarray(matrix, np.float64)
    matrix = sparse.csr_array(matrix)
    matrix.data = np.ascontiguousarray(as_numbers(matrix.data, "losses"), np.float64)
    return canonical(matrix)
