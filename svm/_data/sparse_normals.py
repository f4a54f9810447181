"""The normals of many pairs of classes on wide sparse rows, which a dense array could not hold.

Under the L2 norm a normal is a sum of its support rows, and every pair of a class shares that
class's rows. Any other normal is kept as its own non-zeros.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bpoe._core import Floats, Indices, Matrix, add_rows, check_memory, storage
from bpoe._solver import Rows
from svm._data import one_vs_one
from svm._data.merge import places

_FAITHFUL = 1e-11  # the most that a sum of rows may move a usual score, in margins


def factor_of(rows: Rows, shares: Floats, w: Floats, level: float) -> float:
    """The multiple of the rows' `pull` that stands for `w`, rounding included; 0 if none does."""
    pull, terms = rows.pull_and_terms(shares)
    factor, masses = float(pull @ w) / (float(pull @ pull) or 1.0), rows.weight * shares
    sizes = np.abs(rows.centre)  # the rows are kept as they came, and not centred
    errors = np.abs(w - factor * (pull + rows.centre * (masses @ rows.sign)))
    errors += np.finfo(float).eps * abs(factor) * (terms + sizes * masses.sum())
    return factor if errors @ (rows.spread + sizes) <= _FAITHFUL * abs(level) else 0.0


class SparseNormals(NamedTuple):
    """Each pair's normal is a column of `own`, plus its sum of the support rows."""

    own: Matrix
    support: Matrix
    """The support rows as columns, so that a new row's few entries pick their parts of it."""
    expansion: Floats
    """Their coefficients, as `one_vs_one.packed` lays them out."""
    n_support: Indices

    @classmethod
    def of_own(cls, own: Matrix, n_classes: int) -> Self:
        none = np.zeros(n_classes, np.intp)
        return cls(
            sparse.csr_array(own),
            sparse.csr_array((own.shape[0], 0)),
            np.zeros((n_classes - 1, 0)),
            none,
        )

    def times(self, X: Matrix) -> Floats:
        """A column of scores for each pair."""
        X = sparse.csr_array(X)
        scores = _product(X, self.own)
        if self.support.shape[1]:
            inner = _product(X, self.support)
            scores += one_vs_one.expanded(
                lambda span, part: inner[:, span] @ part, self.expansion, self.n_support
            )
        return scores

    def summed(self) -> Matrix:
        """The normals as sparse columns, from which the rows are gone."""
        mix = one_vs_one.spread(self.expansion, self.n_support)
        total = self.support @ mix
        return sparse.csc_array(total + self.own if self.own.nnz else total)

    def dense(self) -> Floats:
        remedy = 'Predictions do not need it; decision_function_shape="ovo" scores each pair.'
        check_memory(self.own.shape[::-1], "coef_", remedy)
        return self.summed().T.toarray(order="C")


def stacked(normals: Sequence[tuple[Indices, Floats]], width: int) -> Matrix:
    """A sparse column for each normal, from its non-zeros' places and values."""
    columns, values = map(np.concatenate, zip(*normals, strict=True))
    ends: Indices = np.cumsum(
        [0, *(len(normal[0]) for normal in normals)], dtype=places(len(values))
    )
    return sparse.csc_array((values, columns, ends), shape=(width, len(normals)))


def _product(X: Matrix, matrix: Matrix) -> Floats:
    """``X @ matrix`` as an array. SciPy would build it as a sparse matrix, far more slowly."""
    product, parts = np.zeros((X.shape[0], matrix.shape[1])), storage(matrix)
    for total, (start, stop) in zip(product, pairwise(X.indptr.tolist()), strict=True):
        add_rows(*parts, X.data[start:stop], total, X.indices[start:stop])
    return product
