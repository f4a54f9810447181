"""Which rows a pass over data in memory visits, and how many passes it takes."""

import numpy as np

from bpoe._core import Floats, Indices, Matrix
from svm._data.merge import merge_rows

_FEW_ROWS = 2000
_LEAST_PASSES, _MOST_PASSES, _LEAST_VISITS = 5, 1000, 200_000


def signed_weights(labels: Indices, weight: Floats, negative: int, positive: int) -> Floats:
    """The weights with the sign of their side, and 0 outside the pair."""
    return weight * ((labels == positive).view(np.int8) - (labels == negative).view(np.int8))


def one_pass(X: Matrix, signed: Floats) -> tuple[Matrix, Floats, Indices]:
    """The rows, their signed weights at one visit, and the visits of one pass.

    A heavy row is visited several times with part of its weight, which steadies the steps. Few rows
    are first merged and sorted, so that a weight gives exactly what repetition does.
    """
    rows = np.flatnonzero(signed)
    weight, sign = np.abs(signed), np.sign(signed)
    if len(rows) <= _FEW_ROWS:
        X, sign, weight, *_ = merge_rows(X[rows], sign[rows].astype(np.int8), weight[rows])
    elif np.ptp(weight[rows]) == 0:
        return X, signed, rows
    unit = weight.sum() / _count_visits(weight)
    pieces = np.maximum(np.round(weight / unit), weight > 0).astype(np.intp)
    return X, sign * weight / np.maximum(pieces, 1), np.repeat(np.arange(len(weight)), pieces)


def auto_passes(weight: Floats) -> int:
    """The rule behind ``max_iter="auto"``."""
    return int(np.clip(np.ceil(_LEAST_VISITS / _count_visits(weight)), _LEAST_PASSES, _MOST_PASSES))


def _count_visits(weight: Floats) -> float:
    return float(max(np.count_nonzero(weight), min(weight.sum(), _FEW_ROWS)))
