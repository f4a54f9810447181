"""The extended C-SVM, with C chosen by cross-validation inside its useful range."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from bpoe._core import Floats, Indices, thread_map
from bpoe._inputs import check_count, check_numbers, is_lazy
from svm import _inputs
from svm._data.dataset import Dataset
from svm._data.one_vs_one import per_pair
from svm._estimators.base import Solved
from svm._estimators.callbacks import with_callbacks
from svm._estimators.classifier import ExtendedSVM, shares_threads
from svm._estimators.folds import Fold, Given, fold_scorer, folds_of
from svm._estimators.path import sweep
from svm._estimators.range import least_C
from svm._fits.auto import disturbance, is_swamped, wanted
from svm._fits.ec import fit_ec, fit_ec_or_none
from svm._non_convex.fits import nonconvex_enu
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane

_NARROW = 0.8  # the convex part is narrow where nu_min is more than this share of nu_max
_TIED = 1e-12


@dataclass(repr=False, eq=False)
class ECSVMCV(ExtendedSVM):
    """`ECSVM`, with C chosen by cross-validation.

    The candidates lie between the widest margin and C_max. Where that convex part is narrow a third
    of them are negative, and where it is empty all are. Each fold is one warm-started path.
    Unless the candidates are given, it balances the classes where `ECSVM` would. The keywords
    and other attributes are those of `ECSVM`.

    Parameters
    ----------
    Cs : int or array-like
        How many candidates to try, or the candidates themselves. With many classes each pair has
        its own range, and a candidate takes the same place in each.
    cv : int, splitter or iterable of (train, test)
        As in scikit-learn. An integer makes stratified folds. A class of one row is never held out.
    scoring : str, callable or None
        As in scikit-learn. None is accuracy under the sample and class weights, or the area under
        the ROC curve if the fit balanced two classes. Any other gets the sample weights alone, and
        if it needs probabilities, those of a sigmoid through the training scores.
    n_jobs : int or None
        How many processes take the folds. With None, folds of moderate size share the threads.

    Attributes
    ----------
    C_ : float
        The candidate of best mean score; of several, the middle convex one, or else the largest.
    Cs_ : ndarray of shape (n_Cs,), or (n_Cs, n_pairs) with many classes
    scores_ : ndarray of shape (n_folds, n_Cs)
        A candidate that gives ``w = 0`` on a fold is scored there as that constant. A fold that
        cannot be scored is NaN, and is left out of the mean.
    """

    __module__ = "svm"
    _parameter = "C"

    Cs: int | ArrayLike = 20
    cv: Any = 5
    scoring: Any = None
    n_jobs: int | None = None

    __metadata_request__fit: ClassVar = {"groups": True}

    @with_callbacks
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score each candidate on each fold, and fit the best to all the rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `ECSVM`.
        groups : array-like of shape (n_samples,), optional
            For `cv`. If that is an integer, no group is split between folds.
        """
        _inputs.check_row_labels(X=X, groups=groups)
        _inputs.check_row_labels(y=y, groups=groups)
        options = self._options()
        data = self._dataset(X, y, sample_weight)
        with self._fit_task(2, X, y, sample_weight) as context:
            given = self._scored_rows(data, X, sample_weight)
            folds = folds_of(self.cv, data, given.X, groups)
            if isinstance(self.Cs, Integral) and _is_any_swamped(data, options):
                data = data.balanced()
            grid = self._grid(data, options)
            scores = self._cross_validate(data, options, grid, context, given, folds)
            chosen = grid[[_best(scores, grid.min(axis=1))]]
            with self._subtask(context, "refit"):
                self._store(data, sweep(self, data, options, chosen, fit_ec)[0])
            self.Cs_, self.scores_ = np.transpose(per_pair(list(grid.T))), scores
        return self

    def _scored_rows(self, data: Dataset, X: Any, sample_weight: Any) -> Given:
        X, y = indexable(data.X if is_lazy(X) else X, data.classes[data.labels])
        weight = data.weight if self.scoring is None else sample_weight
        return Given(X, y, None if weight is None else _inputs.sample_weights(weight, len(y)))

    def _grid(self, data: Dataset, options: dict[str, Any]) -> Floats:
        """A row for each candidate, and a column for each pair."""
        if not isinstance(self.Cs, Integral):
            Cs = check_numbers("Cs", self.Cs, "a positive integer or a list of finite numbers")
            return np.repeat(Cs[:, None], len(data.sides), axis=1)
        count, columns = check_count("Cs", self.Cs), []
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
        folds: list[Fold],
    ) -> Floats:
        ranks = data.boosts is not None and len(data.classes) == 2
        ranks = ranks and any(len(np.unique(data.labels[fold.test])) == 2 for fold in folds)
        blank, scores = self._blank(named=not is_lazy(given.X)), []
        paths: list[Any] = [None] * len(folds)
        is_free = context is None and self.n_jobs is None and Parallel().n_jobs == 1
        if is_free and shares_threads(data, options, 2 / len(data.classes)):
            fit = partial(blank._fit_fold, data, options, grid)  # a scorer need not be thread-safe
            paths = thread_map(fit, [fold.train for fold in folds])
        with self._subtask(context, "cross-validation", len(folds)) as stage:
            running = Parallel(self.n_jobs, return_as="generator")(
                delayed(blank._score_fold)(data, options, grid, given, ranks, *fold, path)
                for fold, path in zip(folds, paths, strict=True)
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

    def _fit_fold(
        self, data: Dataset, options: dict[str, Any], grid: Floats, train: Indices
    ) -> tuple[Dataset, list[list[Solved]]]:
        """The held-out rows leave the fit by losing their weight."""
        fold = replace(data, weight=data.weight * np.bincount(train, minlength=len(data.labels)))
        return fold, sweep(self, fold, options, grid, _fit_or_constant)

    def _score_fold(
        self,
        data: Dataset,
        options: dict[str, Any],
        grid: Floats,
        given: Given,
        ranks: bool,
        train: Indices,
        test: Indices,
        path: tuple[Dataset, list[list[Solved]]] | None,
    ) -> list[float]:
        """Each candidate's score. `path` is `_fit_fold`, if that has been run."""
        if not len(test):
            return [np.nan] * len(grid)
        score = fold_scorer(self, given, train, test, ranks=ranks)
        model, scores = copy(self), []
        fold, fits = path or self._fit_fold(data, options, grid, train)
        for solved in fits:
            model._store(fold, solved)
            scores.append(score(model))
        return scores


def _is_any_swamped(data: Dataset, options: dict[str, Any]) -> bool:
    """Whether `ECSVM` would balance the classes."""
    totals = np.bincount(data.labels, data.weight)
    for side in data.sides:
        if not np.isclose(totals[side[0]], totals[side[1]], atol=0):
            with data.pair(side, options) as pair:
                if is_swamped(pair.ends, wanted(pair.ends)):
                    return True
    return False


def _fit_or_constant(ends: ConvexRange, C: float, start: Hyperplane | None) -> Hyperplane:
    return fit_ec_or_none(ends, C, start) or ends.constant


def _best(scores: Floats, Cs: Floats) -> int:
    """The place of the best mean score, over the folds that could be scored at all."""
    scored = scores[~np.isnan(scores).all(axis=1)]
    scores = scored.mean(axis=0) if len(scored) else scores[0]
    if np.isnan(scores).all():
        raise ValueError("scoring must give a number for some candidate; every mean score is NaN")
    tied = np.flatnonzero(scores >= np.nanmax(scores) - _TIED)
    tied = tied[np.argsort(Cs[tied], kind="stable")]
    convex = tied[Cs[tied] >= 0]
    return int(convex[len(convex) // 2] if len(convex) else tied[-1])


def _candidates(ends: ConvexRange, count: int, is_linear: bool) -> Floats:
    """Rising values of C, which crowd towards the place where the convex range starts."""
    training, negative = ends.training, np.empty(0)
    if is_linear and ends.overlap.value > _NARROW * training.nu_max and ends.span.rank:
        top = 0.0 if ends.C_max else -nonconvex_enu(ends, training.nu_max).value
        depth = max(top - least_C(ends), 0.0)
        if not ends.C_max:
            return top - (depth or disturbance(training)) * np.geomspace(0.5, 0.005, count)
        negative = -depth * np.geomspace(0.3, 0.01, count // 3 if depth else 0)
    if not (room := ends.room):
        return np.full(count, ends.margin / 2)
    least = min(disturbance(training) / 10, room / 100)
    return np.append(negative, ends.margin + np.geomspace(least, 0.9 * room, count - len(negative)))
