"""Soft margins on few dense rows, by the compiled driver."""

from typing import Any, NamedTuple

import numpy as np

from bpoe._core import Floats, Indices, is_dense
from bpoe._solver import Rows, SoftMargin, small_capacity, soft_margins
from svm._data.dataset import Dataset
from svm._data.kernel import Kernel
from svm._data.merge import merge_rows, places
from svm._data.observations import LINEAR
from svm._fits.penalised import FAINT_GAIN
from svm._problems.training import Hyperplane, TrainingData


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


def small_plane(training: TrainingData, penalty: float) -> Hyperplane | None:
    """The proved optimum of `Penalised` at a power of 2; None where that is left to it."""
    rows, kernel, C = training.rows, Kernel(*LINEAR), 1 / (penalty * training.total)
    is_plain = type(rows) is Rows and rows.is_dense and training.method == "auto"
    capacity = is_plain and small_capacity(kernel, rows.shape, 1, rows.cache.size)
    if not (capacity and training.norm == 2 and 1e-50 < C < 1e50 and rows.weight.all()):
        return None
    order, negatives = np.argsort(rows.sign, kind="stable"), int(np.sum(rows.sign < 0))
    X, caps = rows.matrix[order] - rows.centre, C * rows.weight[order]
    settings = training.fit_intercept, training.tol, training.max_iter, capacity
    (found,) = soft_margins(kernel, X, caps, [(0, negatives, negatives, len(X))], *settings)
    if not (found and (value := found.value * penalty) < training.nu_max * (1 - FAINT_GAIN)):
        return None
    shares = np.empty(len(X))
    shares[order] = np.abs(found.a) / caps
    plane = Hyperplane(found.w, found.b, 1.0, value, found.gap, shares, found.n_iter)
    return training.with_central_intercept(plane)
