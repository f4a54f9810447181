"""Which column is the likeliest reason that float64 could not prove an answer."""

import numpy as np
from scipy.linalg import qr

from bpoe._core.matrix import dense
from bpoe._core.types import Floats, Matrix
from bpoe._inputs.axes import UNLABELLED, Axes

_PROBE_ENTRIES = 1 << 20
_GLARING = 1e3  # a smaller ratio is no reason
_COLLINEAR = 1e6, 1e14  # beyond the last, a column is an exact combination, which does no harm


def blame(X: Matrix, axes: Axes = UNLABELLED, name: str = "X") -> str:
    """A sentence, with a space before it, on the worst column; empty if the columns are tame."""
    probe = dense(X[:: 1 + X.shape[0] * X.shape[1] // _PROBE_ENTRIES])
    low, high = (np.ravel(dense(end)) for end in (X.min(axis=0), X.max(axis=0)))
    centre = np.median(probe, axis=0)
    reach = np.maximum(high - centre, centre - low)
    usual = np.quantile(np.abs(probe - centre), 0.75, axis=0, method="lower")
    if not reach.any():
        return ""
    quiet = np.quantile(reach[reach > 0], 0.25, method="lower")
    ratios = {
        "has an entry {:.0e} times its usual ones: clip or drop that": (
            reach / np.where(usual > 0, usual, np.inf)
        ),
        "varies {:.0e} times as much as others: standardise the columns": reach / quiet,
        "is a combination of the others to one part in {:.0e}: drop it": _collinearity(probe),
        "lies {:.0e} times its range away from 0: centre the columns": (
            np.abs(centre) / np.where(reach > 0, reach, np.inf)
        ),
    }
    for fault, ratio in ratios.items():
        if ratio.max() > _GLARING:
            column = axes.describe(1, int(ratio.argmax()), "Column")
            return f" {column} of {name} {fault.format(ratio.max())}."
    return ""


def _collinearity(probe: Floats) -> Floats:
    """Each column's length over its distance from the span of others, where that is telling."""
    centred, ratios = probe - probe.mean(axis=0), np.zeros(probe.shape[1])
    lengths = np.linalg.norm(centred, axis=0)
    triangle, order = qr(centred / np.where(lengths > 0, lengths, 1.0), mode="r", pivoting=True)
    distances = np.abs(triangle.diagonal())[: len(probe) - 1]  # centred rows span no more
    ratios[order[: len(distances)]] = 1 / np.maximum(distances, 1e-300)
    return ratios * (ratios > _COLLINEAR[0]) * (ratios < _COLLINEAR[1])
