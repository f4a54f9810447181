"""Cholesky's factorisation of a matrix that may be singular."""

import numpy as np
from scipy.linalg import lapack

from bpoe._core.types import Floats

_DEPENDENT = 1e-13  # a smaller pivot of a unit-diagonal Gram matrix is rounding


class PivotedCholesky:
    """A pivoted factorisation of a positive semi-definite matrix, which finds its rank.

    It is scaled to a unit diagonal, but entries below `least` are not magnified.
    """

    def __init__(self, matrix: Floats, least: float = 0.0, dependent: float = _DEPENDENT) -> None:
        diagonal = np.maximum(matrix.diagonal(), least)
        balance = np.where(diagonal > 0, diagonal, np.inf) ** -0.5
        factor, pivots, rank, _ = lapack.dpstrf(matrix * balance * balance[:, None], dependent)
        self.basic, self.free = pivots[:rank] - 1, pivots[rank:] - 1
        self.factor = np.asfortranarray(factor[:rank, :rank] / balance[self.basic])

    def solve(self, right: Floats) -> Floats:
        """A solution that is 0 in the free variables."""
        solution = np.zeros(right.shape)
        if len(self.basic):
            solution[self.basic] = lapack.dpotrs(self.factor, right[self.basic])[0]
        return solution
