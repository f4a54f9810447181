"""The data of a problem, and the only ways in which the solver touches it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bpoe._threads import thread_map
from bpoe.optimize import _row_kernels as kernels
from bpoe.optimize._matrix import (
    Floats,
    Indices,
    Mask,
    Matrix,
    dense,
    gram,
    is_dense,
    stack,
    standardized,
)

_BLOCK_ENTRIES = 1 << 19


class Sample(NamedTuple):
    """Rows drawn from the data. `chance` is the probability with which each was drawn."""

    position: Indices
    matrix: Matrix
    weight: Floats
    sign: NDArray[np.int8]
    offset: Floats
    chance: Floats


class Scan(NamedTuple):
    """What one pass finds at one point."""

    value: float
    """The weighted sum of the positive residuals."""
    gradient: Floats
    """The weighted sum of the active extended rows."""
    active: Mask
    sample: Sample


@dataclass(frozen=True)
class Rows:
    """Weighted rows, each extended to ``[sign * (x - centre), sign, offset, 1]``.

    A row's residual is its extended row times a vector of coefficients.
    """

    matrix: Matrix
    weight: Floats
    sign: NDArray[np.int8]
    offset: Floats
    centre: Floats
    spread: Floats
    """Each column's root mean square about `centre`; not finite if an entry is not."""
    sums: Floats
    """The weighted sums of the centred rows: of those with a negative, then a positive sign."""

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        weight: Floats,
        *,
        sign: NDArray[np.int8] | None = None,
        offset: Floats | None = None,
        centred: bool = False,
    ) -> Self:
        """Measure the columns in one pass. Sparse ones are centred only if they have no gaps."""
        height, width = matrix.shape
        sign = np.ones(height, np.int8) if sign is None else sign
        offset = np.zeros(height) if offset is None else offset
        movable = np.full(width, centred)
        if centred and not is_dense(matrix):
            movable = np.bincount(matrix.indices, minlength=width) == height
        first = int(weight.argmax())
        origin = np.where(movable, dense(matrix[first : first + 1])[0], 0.0)
        sums = sum(over_blocks(kernels.moments, matrix, weight, sign, origin))
        totals = _totals(weight, sign)
        with np.errstate(invalid="ignore", over="ignore"):
            shift = np.where(movable, (sums[0] + sums[1]) / totals.sum(), 0.0)
            spread = np.sqrt(np.maximum(sums[2] / totals.sum() - shift**2, 0.0))
            centre = origin + shift
            centred_sums = sums[:2] - np.outer(totals, centre - origin)
        return cls(matrix, weight, sign, offset, centre, spread, centred_sums)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def totals(self) -> Floats:
        """The weight of the rows with a negative, then a positive sign."""
        return _totals(self.weight, self.sign)

    def reweighted(self, weight: Floats) -> Self:
        """The same rows under other weights. The column statistics stay as they were."""
        return replace(self, weight=weight)

    def project(self, w: Floats) -> Floats:
        """The centred rows times `w`."""
        scores = np.empty(self.shape[0])
        over_blocks(kernels.project, self.matrix, self.centre, w, scores)
        return scores

    def gram(self, units: Floats, weight: Floats) -> Floats:
        """The weighted Gram matrix of the rows ``[(x - centre) * units, 1]``."""
        height, width = self.shape
        step = max(_BLOCK_ENTRIES * height // max(self.matrix.size, 1), width)
        total = np.zeros((width + 1, width + 1))
        for start in range(0, height, step):
            part = weight[start : start + step]
            ones = np.ones(len(part))
            block = standardized(self.matrix[start : start + step], self.centre, units, ones)
            total += gram(stack([block, ones[:, None]], axis=1), part)
        return total

    def scan(self, coefficients: Floats, size: int, seed: int) -> Scan:
        """Evaluate the hinge sum, and draw `size` rows by priority sampling.

        A row's chance grows with its weight and leverage and falls with its distance from the kink,
        so the nearest rows are certain to be drawn and the farther ones stand for their like.
        """
        height, width = self.shape
        active, importance, key = np.empty(height, bool), np.empty(height), np.empty(height)
        precision = 1 / (width * np.where(self.spread > 0, self.spread, np.inf) ** 2)
        emphasis = 1 / np.sqrt(np.where(self.totals > 0, self.totals, 1.0))
        data = self.weight, self.sign, self.offset, self.centre, precision
        results = active, importance, key
        sums = sum(
            over_blocks(kernels.scan, self.matrix, *data, coefficients, emphasis, seed, *results)
        )
        cut = np.partition(key, size)[size] if size < height else np.inf
        drawn = np.flatnonzero(key < cut)
        sample = self._take(drawn, np.minimum(importance[drawn] * cut, 1.0))
        return Scan(float(sums[-1]), sums[:-1], active, sample)

    def pilot(self, size: int) -> Scan:
        """A scan that knows no point: no row is active, and each sign keeps its total weight."""
        height, width = self.shape
        if size >= height:
            everything = np.flatnonzero(self.weight)
            sample = self._take(everything, np.ones(len(everything)))
            return Scan(0.0, np.zeros(width + 3), np.zeros(height, bool), sample)
        scan = self.scan(np.append(np.zeros(width + 2), -1.0), size, seed=0)
        _, _, weight, sign, _, chance = scan.sample
        side, sure = (sign > 0).astype(np.intp), chance == 1
        known = _totals(weight * sure, sign)
        estimated = _totals(weight / chance * ~sure, sign)
        chance[~sure] *= estimated[side[~sure]] / (self.totals - known)[side[~sure]]
        return scan

    def _take(self, position: Indices, chance: Floats) -> Sample:
        parts = self.matrix, self.weight, self.sign, self.offset
        if len(position) < self.shape[0]:
            parts = tuple(part[position] for part in parts)  # type: ignore[assignment]
        return Sample(position, *parts, chance)


def storage(matrix: Matrix) -> tuple[Floats, Indices | None, Indices | None]:
    """A matrix as the kernels take it. The view is read-only so that they compile only once."""
    values = (matrix if is_dense(matrix) else matrix.data).reshape(-1).view(np.ndarray)
    values.flags.writeable = False
    return (values, None, None) if is_dense(matrix) else (values, matrix.indices, matrix.indptr)


def over_blocks(kernel: Callable[..., Any], matrix: Matrix, *arguments: Any) -> list[Any]:
    """Run a row kernel on threads, over blocks that do not depend on how many there are."""
    height, parts = matrix.shape[0], storage(matrix)
    step = -(-height // (1 + (matrix.size + 8 * height) // _BLOCK_ENTRIES))
    return thread_map(
        lambda start: kernel(*parts, start, min(start + step, height), *arguments),
        range(0, height, step),
    )


def _totals(weight: Floats, sign: NDArray[np.int8]) -> Floats:
    positive = weight * (sign > 0)
    return np.array([(weight - positive).sum(), positive.sum()])
