"""An orthonormal basis for a few long rows, whose columns may be of any sizes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr

from bpoe._core.types import Floats, Indices


class Factors(NamedTuple):
    """``rows[order] = coordinates @ basis.T``, and `coordinates` is lower triangular."""

    basis: Any
    """Orthonormal columns, as an array or an operator."""
    coordinates: Floats
    order: Indices


def factors_of(matrix: Floats, dependent: float) -> Factors:
    """A row adds no direction if it is within the share `dependent` of the span of the others.

    That is judged on columns and rows of equal size. Householder's method then keeps each column's
    error in proportion to its own size, given the largest first (Cox and Higham, 1998).
    """
    sizes = np.abs(matrix)
    if not sizes.any():
        return Factors(np.empty((matrix.shape[1], 0)), matrix[:, :0], np.arange(len(matrix)))
    usual = np.take_along_axis(np.sort(sizes, axis=0), _middle_of_nonzero(sizes), axis=0)[0]
    even = matrix / np.where(usual > 0, usual, 1.0)
    even /= np.maximum(np.linalg.norm(even, axis=1, keepdims=True), 1e-300)
    triangle, order = qr(even.T, mode="r", pivoting=True, overwrite_a=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > dependent)
    columns = np.argsort(-sizes.max(axis=0))
    basis, _, pivots = qr(matrix[np.ix_(order[:rank], columns)].T, mode="economic", pivoting=True)
    basis, order[:rank] = basis[np.argsort(columns)], order[:rank][pivots]
    return Factors(basis, matrix[order] @ basis, order)


def _middle_of_nonzero(sizes: Floats) -> Indices:
    """Where each sorted column has the lower median of its positive entries."""
    return (len(sizes) - 1 - np.count_nonzero(sizes, axis=0) // 2)[None]
