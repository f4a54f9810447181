"""The soft margins of all the pairs of classes at once, where each has few rows."""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core import Floats, Indices, is_dense
from bpoe._solver import SoftMargin, small_capacity, soft_margins
from svm._data.dataset import Dataset
from svm._data.merge import merge_rows, places
from svm._fits.penalised import FAINT_GAIN


class SmallFit(NamedTuple):
    found: SoftMargin
    support: Indices
    dual: Floats
    total: float
    nu_max: float


def small_fits(data: Dataset, C: float, options: dict[str, Any]) -> list[SmallFit | None]:
    """For each pair, its proved optimum; None where that is left to the general route."""
    fits: list[SmallFit | None] = [None] * len(data.sides)
    X, kernel, has_intercept = data.X, data.kernel, options["fit_intercept"]
    if options["norm"] != 2 or "method" in options or kernel.origin is not None or not is_dense(X):
        return fits
    shape = (
        sum(sorted(np.bincount(data.labels).tolist())[-2:]) if len(fits) > 1 else len(X),
        X.shape[1],
    )
    if not (capacity := small_capacity(kernel, shape, len(fits), options["cache_size"])):
        return fits
    merged = merge_rows(X, data.labels, data.weight, always=True)
    if not (data.weight.all() or np.abs(X).max() < 1e100):  # a dropped row may still be refused
        return fits
    assert merged.source is not None and not isinstance(merged.portion, float)
    ends = np.searchsorted(merged.y, np.arange(len(data.classes) + 1)).tolist()
    totals = np.bincount(merged.y, merged.weight).tolist()
    spans = [(ends[low], ends[low + 1], ends[high], ends[high + 1]) for low, high in data.sides]
    settings = has_intercept, options["tol"], options["max_iter"], capacity
    members = [(data.labels == label).nonzero()[0] for label in range(len(totals))]
    caps, signed = C * merged.weight, np.zeros(len(merged.weight))
    for index, found in enumerate(soft_margins(kernel, merged.X, caps, spans, *settings)):
        (low, high), (start, stop, other, end) = data.sides[index], spans[index]
        total = totals[low] + totals[high]
        constant = 2 * min(totals[low], totals[high]) if has_intercept else total  # at w = 0
        if found and found.value < C * constant * (1 - FAINT_GAIN):
            signed[start:stop], signed[other:end] = found.a[: stop - start], found.a[stop - start :]
            rows: Indices = np.concatenate([members[low], members[high]], dtype=places(len(X)))
            rows.sort()
            dual = signed[merged.source[rows]] * merged.portion[rows]
            fits[index] = SmallFit(found, rows[dual != 0], dual[dual != 0], total, constant / total)
    return fits
