"""The EC-SVM over many values of C, each fit started from its neighbour."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bpoe.optimize._matrix import Floats
from svm import _inputs
from svm._base import BaseSVM, Solved
from svm._dataset import Dataset
from svm._ecsvm import ECSVM, ec_reading
from svm._ends import Ends
from svm._fit_ec import fit_ec
from svm._training import Plane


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
    Cs, template = _inputs.numbers("Cs", Cs, "a list of finite numbers"), ECSVM(**params)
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
    fit: Callable[[Ends, float, Plane | None], Plane] = fit_ec,
) -> list[list[Solved]]:
    """The fits at a grid of C, which has a row for each model and a column for each pair."""
    solved: list[list[Solved]] = [[] for _ in grid]
    for side, Cs in zip(data.sides, grid.T, strict=True):
        with data.pair(side, options) as pair:
            plane = None
            for index in np.argsort(-Cs, kind="stable"):
                C = float(Cs[index])
                plane = fit(pair.ends, C, plane if plane and plane.w.any() else None)
                solved[index].append(model._solved(pair, ec_reading(pair.ends, C, plane)))
    return solved
