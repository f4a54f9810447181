"""The p-norms."""

import numpy as np

from bpoe._core.types import Floats


def vector_norm(vector: Floats, order: float) -> float:
    """The p-norm, free of the overflow that a large p brings."""
    largest = float(np.abs(vector).max(initial=0.0))
    return largest and largest * float(np.linalg.norm(vector / largest, order))


def dual_order(order: float) -> float:
    """The q for which the q-norm is dual to the p-norm."""
    return np.inf if order == 1 else 1 / (1 - 1 / order)


def norm_gradient(vectors: Floats, order: float) -> Floats:
    """A subgradient u of the p-norm at a vector, or at each row of a matrix.

    ``u @ vector`` is the norm, and u has dual norm 1.
    """
    if order == 1:
        return np.sign(vectors)
    size = np.abs(vectors)
    if order == np.inf:
        return np.sign(vectors) * (np.arange(size.shape[-1]) == size.argmax(-1, keepdims=True))
    size = size / size.max(axis=-1, keepdims=True, initial=0.0)
    size /= np.linalg.norm(size, order, axis=-1, keepdims=True)
    return np.sign(vectors) * size ** (order - 1)
