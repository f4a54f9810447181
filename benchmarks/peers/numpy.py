"""The measures as one would write them with numpy: a sort and a running sum."""

from typing import Any

import numpy as np


def bpoe(losses: np.ndarray, threshold: float) -> float:
    """bPOE at a threshold between the mean and the maximum."""
    descending = np.sort(losses)[::-1]
    rank = int(np.argmax(np.cumsum(descending - threshold) < 0))
    cut = descending[rank]
    return float(np.sum(descending[:rank] - cut) / (threshold - cut) / len(losses))


def quantile(losses: np.ndarray, alpha: float, weights: np.ndarray | None = None) -> Any:
    """The lower quantile of each column."""
    return np.quantile(losses, alpha, axis=0, method="inverted_cdf", weights=weights)


def superquantile(losses: np.ndarray, alpha: float, weights: np.ndarray | None = None) -> Any:
    """The superquantile of each column, at a level below 1."""
    cut = quantile(losses, alpha, weights)
    return cut + np.average(np.maximum(losses - cut, 0), axis=0, weights=weights) / (1 - alpha)
