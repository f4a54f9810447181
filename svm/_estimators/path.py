"""The EC-SVM over many values of C, each fit started from its neighbour."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core import Floats
from bpoe._inputs import check_numbers
from svm._data.dataset import Dataset
from svm._estimators.base import Solved
from svm._estimators.classifier import BaseSVM
from svm._estimators.ecsvm import ECSVM, ec_reading
from svm._fits.ec import fit_ec
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane, TrainingData

Fitter: TypeAlias = Callable[[ConvexRange, float, Hyperplane | None], Hyperplane]

_CONFIDENCE = 0.7  # the share of the last miss within which the solver looks hardest
_LEAST_REACH = 1e-3
_FARTHEST = 2.0  # a prediction reaches at most this many of the last step ahead


def path(
    X: ArrayLike,
    y: ArrayLike,
    Cs: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    **params: Any,
) -> list[ECSVM]:
    """Fit an `ECSVM` at each C, for far less than the cost of separate fits.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    Cs : array-like of shape (n_Cs,)
        In any order, and none above C_max; see `parameter_range`.
    sample_weight : array-like of shape (n_samples,), optional
    **params
        Keywords of `ECSVM`, other than C.

    Returns
    -------
    list of ECSVM
        Fitted, in the order of `Cs`.
    """
    if "C" in params:
        raise TypeError(f"path takes its values of C from Cs; got C={params['C']!r} as well")
    Cs, template = check_numbers("Cs", Cs, "a list of finite numbers"), ECSVM(**params)
    options, data = template._options(), template._dataset(X, y, sample_weight)
    grid = np.repeat(Cs[:, None], len(data.sides), axis=1)
    models = [copy(template).set_params(C=C) for C in Cs.tolist()]
    for model, solved in zip(models, sweep(template, data, options, grid), strict=True):
        model._store(data, solved)
    return models


def sweep(
    model: BaseSVM,
    data: Dataset,
    options: dict[str, Any],
    grid: Floats,
    fit: Fitter = fit_ec,
) -> list[list[Solved]]:
    """The fits at a grid of C, which has a row for each model and a column for each pair."""
    solved: list[list[Solved]] = [[] for _ in grid]
    for side, Cs in zip(data.sides, grid.T, strict=True):
        with data.pair(side, options) as pair:
            for index, C, plane in _descend(pair.ends, Cs, fit):
                fitted = ec_reading(pair.ends, C, plane)
                solved[index].append(model._solved_pair(pair, fitted, data.boosts_of(side)))
    return solved


def _descend(ends: ConvexRange, Cs: Floats, fit: Fitter) -> Iterator[tuple[int, float, Hyperplane]]:
    """The fits from the largest C down, each with its place among `Cs`."""
    trail: list[tuple[float, Hyperplane]] = []
    for index in np.argsort(-Cs, kind="stable").tolist():
        C = float(Cs[index])
        guess = _predicted(trail, C)
        plane = fit(ends, C, guess)
        if plane.w.any() and plane.level > 0:
            trail = [*trail[-1:], (C, _as_start(ends.training, plane, guess))]
        yield index, C, plane


def _as_start(training: TrainingData, plane: Hyperplane, guess: Hyperplane | None) -> Hyperplane:
    """The plane at level 1. The next guess is expected to miss by about as much as this one did."""
    start = plane.scaled(1 / plane.level)
    if not (guess and plane.warm):
        return start
    reach = _CONFIDENCE * plane.level * training.distance(start, guess)
    return replace(start, warm=plane.warm._replace(reach=max(reach, _LEAST_REACH)))


def _predicted(trail: list[tuple[float, Hyperplane]], C: float) -> Hyperplane | None:
    """The plane at C on the line through the last two, where the path is smooth enough for that."""
    if not trail:
        return None
    (earlier, before), (later, last) = trail[0], trail[-1]
    if C < 0 or not 0 < later - C <= _FARTHEST * (earlier - later):
        return last
    step = (later - C) / (earlier - later)
    return replace(
        last, w=last.w + step * (last.w - before.w), b=last.b + step * (last.b - before.b)
    )
