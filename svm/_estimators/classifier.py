"""What a classifier adds to the base: classes, their pairs and weights, "auto" and the cut."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from bpoe._core import Floats, Matrix, State, thread_map
from bpoe._inputs import check_choice, check_number, is_lazy
from bpoe._solver import SolverError, suits_threads
from svm import _inputs
from svm._data import one_vs_one
from svm._data.dataset import Dataset
from svm._data.observations import Part
from svm._data.sparse_normals import SparseNormals, stacked
from svm._estimators.base import KernelModel, Solved
from svm._estimators.callbacks import with_callbacks
from svm._estimators.pairwise import PairwiseClassifier, cut_score
from svm._fits.auto import Choice, held_back, is_swamped, wanted
from svm._fits.cut import even_odds
from svm._problems.ends import ConvexRange
from svm._problems.training import Hyperplane


class Fit(NamedTuple):
    """A plane, scaled as in the estimator's own problem, and how that problem reads it."""

    plane: Hyperplane
    parameter: float
    objective: float
    multiplier: float
    """A row's multiplier is this times its weight and its share."""
    threshold: float
    bpoe: float


@dataclass(repr=False, eq=False, kw_only=True)
class BaseSVM(PairwiseClassifier, KernelModel):
    """A subclass is a dataclass that adds its parameter and overrides `_solve` or `fit`."""

    _parameter: ClassVar[str | None] = None
    _takes_auto: ClassVar[bool] = False
    """Whether that parameter may be "auto", which `_solve_auto` then serves."""
    _is_rebalanced = False
    """Whether the fit gave the classes equal weight of its own accord."""
    _sparse = cast(SparseNormals | None, None)
    """If set, it stands for `coef_`, which is made whenever it is read."""

    class_weight: dict[Any, float] | str | None = None
    cut: float | str = "auto"
    decision_function_shape: str = "ovr"
    random_state: int | np.random.RandomState | None = 0

    def _solve(self, ends: ConvexRange, start: Hyperplane | None) -> Fit:
        """Solve the class's problem. `start` is a plane of any scale, likely near the optimum."""
        raise NotImplementedError

    def _solve_auto(self, ends: ConvexRange, found: Choice | None) -> Fit:
        """The class's own form of the rule's choice, which is None if the data has no signal."""
        raise NotImplementedError

    @with_callbacks
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a hyperplane to each pair of classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals repetition, and 0 equals removal.
        """
        options = self._options()
        data = self._dataset(X, y, sample_weight)
        with self._fit_task(len(data.sides), X, y, sample_weight) as context:
            self._fit(data, options, context)
        return self

    def _options(self) -> dict[str, Any]:
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        if not _inputs.is_auto(self.cut):
            check_number("cut", self.cut, 'a finite number or "auto"')
        return super()._options() | {"seed": _inputs.seed(self.random_state)}

    def _dataset(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Dataset:
        return Dataset.of(self._observations(X, y, sample_weight), y, self.class_weight)

    def _fit(self, data: Dataset, options: dict[str, Any], context: Any) -> None:
        solved: list[Any] = self._fit_small(data, options)
        if context is None:  # callbacks hear of each pair as it is fitted
            self._fit_side_by_side(data, options, solved)
        for index in range(len(data.sides)):
            with self._subtask(context, "pair"):
                solved[index] = solved[index] or self._fit_pair(data, options, index)
                if solved[index] is None:
                    data, solved = data.balanced(), [None] * len(solved)
                    if context is None:
                        self._fit_side_by_side(data, options, solved)
                    for done in range(index + 1):
                        solved[done] = solved[done] or self._fit_pair(data, options, done)
        self._store(data, solved)

    def _fit_side_by_side(self, data: Dataset, options: dict[str, Any], solved: list[Any]) -> None:
        """Fill in pairs on the threads, until one fails. `_fit` then meets that failure in turn."""
        waiting = [index for index, pair in enumerate(solved) if pair is None]
        failures: list[int] = []

        def fit(index: int) -> None:
            with suppress(ValueError, SolverError):
                solved[index] = None if failures else self._fit_pair(data, options, index)
            if solved[index] is None:
                failures.append(index)

        if len(waiting) > 1 and shares_threads(data, options, 2 / len(data.classes)):
            thread_map(fit, waiting)

    def _fit_small(self, data: Dataset, options: dict[str, Any]) -> list[Solved | None]:
        """The pairs that the compiled driver proves, if the class's problem is one for it."""
        return [None] * len(data.sides)

    def _fit_pair(self, data: Dataset, options: dict[str, Any], index: int) -> Solved | None:
        """None if "auto" finds that the classes must be balanced first."""
        boosts = data.boosts_of(data.sides[index])
        with data.pair(data.sides[index], options) as pair:
            ends, start = pair.ends, self._warm_start(data, pair, index, len(data.sides))
            if start:
                level, cut = np.ravel(vars(self)["margin_level_"]), np.ravel(cut_score(self))
                b = (start.b + cut[index]) * self.fit_intercept
                start = replace(start, b=b, level=level[index])
            if not (self._takes_auto and _inputs.is_auto(getattr(self, str(self._parameter)))):
                return self._solved_pair(pair, self._solve(ends, start), boosts)
            found = wanted(ends, start)
            if boosts is None and is_swamped(ends, found):
                return None
            return self._solved_pair(pair, self._solve_auto(ends, found or held_back(ends)), boosts)

    def _solved_pair(self, pair: Part, fit: Fit, boosts: Floats | None) -> Solved:
        """`boosts` are the factors that balanced the two classes, if any did."""
        training, plane = pair.ends.training, fit.plane
        length = training.length(plane.w)
        cut, b = self._cut(pair, plane, length, boosts)
        numbers = {
            "cut_": cut,
            "objective_": float(fit.objective),
            "threshold_": float(fit.threshold),
            "bpoe_": float(fit.bpoe),
            "norm_": length,
            "margin_level_": float(plane.level),
            "total_weight_": training.total,
            "_widest_tail": 0.0 if fit.bpoe else training.widest_tail(plane),
        }
        if self._parameter:
            numbers[f"{self._parameter}_"] = float(fit.parameter)
        return self._solved(pair, replace(plane, b=b), fit.multiplier, numbers)

    def _cut(
        self, pair: Part, plane: Hyperplane, length: float, boosts: Floats | None
    ) -> tuple[float, float]:
        """How far the boundary lies from the middle of the margin, and the b that puts it there."""
        if not length:  # between balanced classes every b from -1 to 1 is optimal
            return 0.0, plane.b if boosts is None else float(np.sign(-np.diff(boosts)[0]))
        if not _inputs.is_auto(self.cut):
            return float(self.cut), plane.b - float(self.cut) * length
        if boosts is None or np.isclose(*boosts) or plane.level <= 0:
            return 0.0, plane.b
        score = even_odds(pair.ends.training, plane, boosts)
        return score / length, plane.b - score

    def _store(self, data: Dataset, solved: list[Solved]) -> None:
        super()._store(data, solved)
        self.classes_, self.class_weight_ = data.classes, data.class_weight
        self._is_rebalanced = data.boosts is not None

    def _store_normals(self, data: Any, solved: list[Solved]) -> None:
        self.n_support_ = np.bincount(data.labels[self.support_], minlength=len(data.classes))
        self.__dict__.pop("_sparse", None)
        if not data.has_sparse_normals:
            return super()._store_normals(data, solved)
        self._forget_normals()
        normals, _, supports, *_, owns = zip(*solved, strict=True)
        self._sparse = SparseNormals.of_own(stacked(owns, data.X.shape[1]), len(data.classes))
        if any(normal.any() for normal in normals):
            rows, expansion = data.X[self.support_].T.tocsr(), data.packed(supports, normals)[1]
            self._sparse = SparseNormals(self._sparse.own, rows, expansion, self.n_support_)

    def __getattr__(self, name: str) -> Any:
        if name == "coef_" and self._sparse:
            return self._sparse.dense()
        return super().__getattribute__(name)

    def _scores(self, X: Matrix) -> Floats:
        if not self._sparse:
            return super()._scores(X)
        assert_all_finite(X, input_name="X")
        return self._sparse.times(X) + self.intercept_

    def _to_state(self) -> State:
        """A linear model's pickle holds no rows."""
        return super()._to_state() | ({"_sparse": self._sparse.summed()} if self._sparse else {})

    def _from_state(self, state: State) -> None:
        super()._from_state(state)
        if "_sparse" in state:
            self._sparse = SparseNormals.of_own(state["_sparse"], len(self.classes_))

    def _expanded(self, sums: Callable[[slice, Floats], Floats]) -> Floats:
        if len(self.classes_) == 2:
            return super()._expanded(sums)
        return one_vs_one.expanded(sums, self._expansion, self.n_support_)


def shares_threads(data: Dataset, options: dict[str, Any], share: float) -> bool:
    """Whether fits to this share of the rows should run side by side."""
    height, stored = int(share * len(data.labels)), share * data.X.size
    return not is_lazy(data.X) and suits_threads(data.kernel, height, stored, options["cache_size"])


def constant_with_warning(ends: ConvexRange) -> Hyperplane:
    """What "auto" comes to where no convex C classifies, even with balanced classes."""
    _inputs.warn(
        "No convex C gives a classifier on this data, whose classes have the same mean, so the "
        "model predicts one class. Try other columns, or a kernel."
    )
    return ends.constant


@dataclass(repr=False, eq=False, kw_only=True)
class ExtendedSVM(BaseSVM):
    """An SVM whose range has a non-convex part."""

    search: str = "auto"

    def _options(self) -> dict[str, Any]:
        search = _inputs.search(self.search)
        return super()._options() | {"search": search}
