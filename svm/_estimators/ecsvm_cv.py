"""The extended C-SVM, with C chosen by cross-validation inside its useful range."""

from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.parallel import Parallel, delayed

from bpoe._inputs.frames import is_lazy
from bpoe.optimize._solver.matrix import Floats, Indices
from svm import _inputs
from svm._data.dataset import Dataset
from svm._data.one_vs_one import per_pair
from svm._estimators.base import ExtendedSVM, Given
from svm._estimators.path import sweep
from svm._estimators.range import least_C
from svm._non_convex.fits import nonconvex_enu
from svm._problems.ends import Ends
from svm._problems.fit_ec import fit_ec, fit_ec_or_none
from svm._problems.training import Plane

_NARROW = 0.8  # the convex part is narrow where nu_min is more than this share of nu_max
_TIED = 1e-12


@dataclass(repr=False, eq=False)
class ECSVMCV(ExtendedSVM):
    """`ECSVM`, with C chosen by cross-validation.

    The candidates lie between the widest margin and C_max. Where that convex part is narrow a third
    of them are negative, and where it is empty all are. Each fold is one warm-started path. The
    keywords and other attributes are those of `ECSVM`.

    Parameters
    ----------
    Cs : int or array-like
        How many candidates to try, or the candidates themselves. With many classes each pair has
        its own range, and a candidate takes the same place in each.
    cv : int, splitter or iterable of (train, test)
        As in scikit-learn. An integer makes stratified folds.
    scoring : str, callable or None
        As in scikit-learn. None is accuracy under the sample and class weights; any other gets
        the sample weights alone.
    n_jobs : int or None
        How many folds to run at once.

    Attributes
    ----------
    C_ : float
        The candidate of best mean score; of several, the middle convex one, or else the largest.
    Cs_ : ndarray of shape (n_Cs,), or (n_Cs, n_pairs) with many classes
    scores_ : ndarray of shape (n_folds, n_Cs)
        A candidate that gives ``w = 0`` on a fold is scored there as that constant.
    """

    __module__ = "svm"
    _parameter = "C"

    Cs: int | ArrayLike = 20
    cv: Any = 5
    scoring: Any = None
    n_jobs: int | None = None

    def _fit(self, data: Dataset, options: dict[str, Any], context: Any, given: Given) -> None:
        grid = self._grid(data, options)
        scores = self._cross_validate(data, options, grid, context, given)
        chosen = grid[[_best(scores.mean(axis=0), grid.min(axis=1))]]
        with self._subtask(context, "refit"):
            self._store(data, sweep(self, data, options, chosen, fit_ec)[0])
        self.Cs_, self.scores_ = np.transpose(per_pair(list(grid.T))), scores

    def _count_tasks(self, data: Dataset) -> int:
        return 2

    def _grid(self, data: Dataset, options: dict[str, Any]) -> Floats:
        """A row for each candidate, and a column for each pair."""
        if not isinstance(self.Cs, Integral):
            Cs = _inputs.numbers("Cs", self.Cs, "a positive integer or a list of finite numbers")
            return np.repeat(Cs[:, None], len(data.sides), axis=1)
        count, columns = _inputs.count("Cs", self.Cs), []
        for side in data.sides:
            with data.pair(side, options) as pair:
                columns.append(_candidates(pair.ends, count, self.kernel == "linear"))
        return np.column_stack(columns)

    def _cross_validate(
        self,
        data: Dataset,
        options: dict[str, Any],
        grid: Floats,
        context: Any,
        given: Given,
    ) -> Floats:
        X, y = indexable(data.X if is_lazy(given.X) else given.X, data.classes[data.labels])
        weight = data.weight if self.scoring is None else _inputs.loaded(given.sample_weight)
        given = Given(X, y, None if weight is None else _inputs.sample_weights(weight, len(y)))
        folds = list(check_cv(self.cv, y, classifier=True).split(X, y))
        blank, scores = self._blank(named=not is_lazy(X)), []
        with self._subtask(context, "cross-validation", len(folds)) as stage:
            running = Parallel(self.n_jobs, return_as="generator")(
                delayed(blank._score_fold)(data, options, grid, given, *fold) for fold in folds
            )
            for _ in folds:
                with self._subtask(stage, "fold"):
                    scores.append(next(running))
        return np.array(scores + list(running))

    def _blank(self, *, named: bool) -> Self:
        """A model for the workers: it knows the columns, and has no callbacks or folds."""
        blank = type(self)(**self.get_params(deep=False) | {"cv": None})
        blank.n_features_in_ = self.n_features_in_
        if named and hasattr(self, "feature_names_in_"):
            blank.feature_names_in_ = self.feature_names_in_
        return blank

    def _score_fold(
        self,
        data: Dataset,
        options: dict[str, Any],
        grid: Floats,
        given: Given,
        train: Indices,
        test: Indices,
    ) -> list[float]:
        """Each candidate's score. The held-out rows leave the fit by losing their weight."""
        rows = np.arange(len(data.labels))
        fold = replace(data, weight=data.weight * np.bincount(rows[train], minlength=len(rows)))
        if missing := data.classes[np.bincount(fold.labels, fold.weight) == 0].tolist():
            raise ValueError(f"cv must train on every class in each fold; one lacks {missing}")
        test = rows[test][data.weight[test] > 0]
        X, y, weight = (part if part is None else _safe_indexing(part, test) for part in given)
        weighted = {} if weight is None else {"sample_weight": weight}
        scorer, model, scores = check_scoring(self, self.scoring), copy(self), []
        for solved in sweep(self, fold, options, grid, _fit_or_constant):
            model._store(fold, solved)
            if self.scoring is None and not is_lazy(X):  # `score`, less its checks of the labels
                scores.append(np.average(model.predict(cast(Any, X)) == y, weights=weight))
            else:
                scores.append(scorer(model, X, y, **weighted))
        return scores


def _fit_or_constant(ends: Ends, C: float, start: Plane | None) -> Plane:
    return fit_ec_or_none(ends, C, start) or ends.constant


def _best(scores: Floats, Cs: Floats) -> int:
    if np.isnan(scores).all():
        raise ValueError("scoring must give a number for some candidate; every mean score is NaN")
    tied = np.flatnonzero(scores >= np.nanmax(scores) - _TIED)
    tied = tied[np.argsort(Cs[tied], kind="stable")]
    convex = tied[Cs[tied] >= 0]
    return int(convex[len(convex) // 2] if len(convex) else tied[-1])


def _candidates(ends: Ends, count: int, is_linear: bool) -> Floats:
    """Rising values of C, which crowd towards the place where the convex range starts."""
    training, negative = ends.training, np.empty(0)
    if is_linear and ends.overlap.value > _NARROW * training.nu_max and ends.span.rank:
        top = 0.0 if ends.C_max else -nonconvex_enu(ends, training.nu_max).value
        depth = max(top - least_C(ends), 0.0)
        if not ends.C_max:
            return top - (depth or training.disturbance) * np.geomspace(0.5, 0.005, count)
        negative = -depth * np.geomspace(0.3, 0.01, count // 3 if depth else 0)
    if not (room := ends.room):
        return np.full(count, ends.margin / 2)
    least = min(training.disturbance / 10, room / 100)
    return np.append(negative, ends.margin + np.geomspace(least, 0.9 * room, count - len(negative)))
