"""Which column of X is the likeliest reason that float64 could not prove an answer."""

import numpy as np

from bpoe._core.matrix import dense
from bpoe._core.types import Matrix
from bpoe._inputs.axes import UNLABELLED, Axes

_PROBE_ENTRIES = 1 << 20
_GLARING = 1e3  # a smaller ratio is no reason


def blame(X: Matrix, axes: Axes = UNLABELLED) -> str:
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
        "lies {:.0e} times its range away from 0: centre the columns": (
            np.abs(centre) / np.where(reach > 0, reach, np.inf)
        ),
    }
    for fault, ratio in ratios.items():
        if ratio.max() > _GLARING:
            column = axes.describe(1, int(ratio.argmax()), "Column")
            return f" {column} of X {fault.format(ratio.max())}."
    return ""
