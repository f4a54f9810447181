"""The superquantile of the losses along many normals at once, each at its best intercept.

That intercept puts half of the tail in each class, so the classes are cut apart.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bpoe._core import Floats, Indices, Matrix, jit, tail_start
from svm._problems.training import TrainingData

_THINNEST = 1e-14  # a tail of no weight is the worst row


class TailValues(NamedTuple):
    """One entry, or one row, for each normal."""

    value: Floats
    cuts: Floats
    """The loss ``-y * (w @ x)`` at which each class's tail starts, the negative class's first."""
    coefficients: Floats
    """The gradient of the value is this combination of the rows."""


class Tails(NamedTuple):
    """The rows of a fit, or a sample that stands for them."""

    matrix: Matrix
    sign: NDArray[np.int8]
    share: Floats
    sides: tuple[Indices, ...]
    """The rows with weight: of each class, or all together when there is no intercept."""

    @classmethod
    def of(cls, training: TrainingData, sample: tuple[Indices, Floats] | None = None) -> Self:
        """All the rows; or a `sample`, which is some rows and their shares of the weight."""
        matrix, sign = training.rows.matrix, training.rows.sign
        if sample is None:
            share = training.rows.weight / training.total
        else:
            chosen, share = sample
            matrix, sign = training.rows.take(chosen), sign[chosen]
        sides = (sign < 0, sign > 0) if training.fit_intercept else (True,)
        return cls(matrix, sign, share, tuple(np.flatnonzero(side & (share > 0)) for side in sides))

    def read(self, normals: Floats, nu: float) -> TailValues:
        scores = np.ascontiguousarray(normals @ self.matrix.T)
        coefficients, count = np.zeros(scores.shape), len(self.sides)
        values, cuts = np.zeros(len(normals)), np.empty((count, len(normals)))
        mass = max(nu, _THINNEST) / count
        for side, cut in zip(self.sides, cuts, strict=True):
            _add_tails(
                scores, self.sign, self.share, side, mass, 1 / count, values, cut, coefficients
            )
        return TailValues(values, cuts.T, coefficients)


@jit
def _add_tails(
    scores: Floats,
    sign: NDArray[np.int8],
    share: Floats,
    side: Indices,
    mass: float,
    factor: float,
    values: Floats,
    cuts: Floats,
    coefficients: Floats,
) -> None:
    """Add `factor` times the mean of the worst `mass` of one side, and its coefficients."""
    size, whole = len(side), 0.0
    for i in range(size):
        whole += share[np.uint64(side[i])]
    losses, weights = np.empty(size), np.empty(size)
    for k in range(len(scores)):
        for i in range(size):
            row = np.uint64(side[i])
            losses[i], weights[i] = -sign[row] * scores[k, row], share[row]
        cut, part = tail_start(losses, weights, mass, whole)
        total = 0.0
        for i in range(size):
            row = np.uint64(side[i])
            loss = -sign[row] * scores[k, row]
            taken = share[row] * ((loss > cut) + part * (loss == cut)) * (factor / mass)
            coefficients[k, row] = -sign[row] * taken
            total += taken * (loss - cut)
        values[k] += total + factor * cut
        cuts[k] = cut
