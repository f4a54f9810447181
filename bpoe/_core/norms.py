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


def norm_gradient(vector: Floats, order: float) -> Floats:
    """A subgradient u of the p-norm: ``u @ vector`` is the norm, and u has dual norm 1."""
    size = np.abs(vector)
    if order == np.inf:
        return np.sign(vector) * (np.arange(len(vector)) == size.argmax())
    return np.sign(vector) * (size / vector_norm(vector, order)) ** (order - 1)
