"""What the estimators share: scikit-learn's contract around one two-class fit."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.validation import validate_data

from bpoe._core.types import Floats, Indices, Matrix
from bpoe._inputs.axes import Axes
from bpoe._inputs.frames import is_lazy
from bpoe._solver.data.blame import blame
from svm import _inputs
from svm._data import one_vs_one
from svm._data.dataset import Dataset, Pair
from svm._data.one_vs_one import per_pair
from svm._dual import DualTraining, Kernel, KernelTraining
from svm._estimators.callbacks import Reporting, with_callbacks
from svm._estimators.pairwise import PairwiseClassifier
from svm._fits.auto import Choice, held_back, is_swamped, wanted
from svm._fits.cut import even_odds
from svm._problems.ends import Ends
from svm._problems.training import Plane

_NO_LIMIT = 2**31 - 1


class Fit(NamedTuple):
    """A plane, scaled as in the estimator's own problem, and how that problem reads it."""

    plane: Plane
    parameter: float
    objective: float
    multiplier: float
    """A row's multiplier is this times its weight and its share."""
    threshold: float
    bpoe: float


class Solved(NamedTuple):
    """One pair's fit in the user's terms, without the data that it was fitted to."""

    w: Floats
    """With a kernel, the coefficient of each row of the support."""
    b: float
    support: Indices
    dual: Floats
    numbers: dict[str, Any]
    """By the name of the attribute that each becomes."""


@dataclass(repr=False, eq=False, kw_only=True)
class BaseSVM(Reporting, PairwiseClassifier):
    """A subclass is a dataclass that adds its parameter and overrides `_solve` or `fit`."""

    _parameter: ClassVar[str | None] = None
    _gap_factor: ClassVar[float] = 1.0
    """The objective's relative gap over that of the problem which is solved in its place."""
    _is_rebalanced = False
    """Whether the fit gave the classes equal weight of its own accord."""
    _origin = None
    """That of a polynomial kernel whose `_expansion` has a coefficient for each monomial."""

    norm: float = 2
    kernel: str | Callable[..., Any] = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    cache_size: float = 200
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
    cut: float | str = "auto"
    tol: float | None = None
    max_iter: int = 1000
    warm_start: bool = False
    decision_function_shape: str = "ovr"
    random_state: int | np.random.RandomState | None = 0

    def _solve(self, ends: Ends, start: Plane | None) -> Fit:
        """Solve the class's problem. `start` is a plane of any scale, likely near the optimum."""
        raise NotImplementedError

    def _solve_auto(self, ends: Ends, found: Choice | None) -> Fit:
        """The class's own form of the rule's choice, which is None if the data has no signal."""
        raise NotImplementedError

    @property
    def _is_auto(self) -> bool:
        return False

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _scores(self, X: Matrix) -> Floats:
        if hasattr(self, "coef_"):
            return super()._scores(X)
        assert_all_finite(X, input_name="X")
        kernel = Kernel(self.kernel, self.gamma_, self.degree, self.coef0, origin=self._origin)
        if kernel.origin is not None:
            return kernel.features(X, self.fit_intercept) @ self._expansion.T + self.intercept_

        def sums(rows: slice, coefficients: Floats) -> Floats:
            return kernel.times(X, self.support_vectors_[rows], coefficients)

        return one_vs_one.expanded(sums, self._expansion, self.n_support_) + self.intercept_

    def _options(self) -> dict[str, Any]:
        """The checked keywords, as `Training` takes them."""
        _inputs.flag("warm_start", self.warm_start)
        _inputs.choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        if not _inputs.is_auto(self.cut):
            _inputs.number("cut", self.cut, 'a finite number or "auto"')
        self._warn_of_idle_keywords()
        seed = self.random_state
        if not isinstance(seed, int) or seed < 0:
            seed = check_random_state(seed).randint(2**31)
        return {
            "norm": _inputs.norm(self.norm),
            "fit_intercept": _inputs.flag("fit_intercept", self.fit_intercept),
            "tol": self._tol() / self._gap_factor,
            "max_iter": self._max_iter(),
            "seed": seed,
            "cache_size": _inputs.number("cache_size", self.cache_size, "a positive number", 1e-9),
        }

    def _warn_of_idle_keywords(self) -> None:
        names = "gamma", "degree", "coef0"
        idle = [name for name in names if getattr(self, name) != getattr(BaseSVM, name)]
        if idle and self.kernel == "linear":
            given = ", ".join(f"{name}={getattr(self, name)!r}" for name in idle)
            _inputs.warn(
                f'The kernel is "linear", which ignores {given}. Unlike in SVC, that is the '
                'default: pass kernel="rbf" or kernel="poly".'
            )

    def _max_iter(self) -> int:
        if isinstance(self.max_iter, Integral) and self.max_iter == -1:
            return _NO_LIMIT
        allowed = "an integer of at least 1, or -1 for no limit"
        return int(_inputs.number("max_iter", self.max_iter, allowed, 1, kind=Integral))

    def _tol(self) -> float:
        if self.tol is None:
            return 1e-8 if self.kernel == "linear" else 1e-6
        return _inputs.number("tol", self.tol, "a positive number or None", np.finfo(float).tiny)

    def _dataset(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Dataset:
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        sample_weight = _inputs.loaded(sample_weight)
        if is_lazy(X):
            from bpoe._inputs.lazy import header
            from svm._data.chunked import ChunkedDataset

            data = ChunkedDataset.of_chunks(X, y, sample_weight, self.class_weight, self.kernel)
            validate_data(self, header(X), skip_check_array=True)
            return data
        if _inputs.is_ready(X, y) and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = X.shape[1]
        else:
            X, y = _inputs.labelled(self, X, y)
        kernel = self.kernel, self.gamma, self.degree, self.coef0
        return Dataset.of(X, y, sample_weight, self.class_weight, kernel)

    def _fit(self, data: Dataset, options: dict[str, Any], context: Any) -> None:
        solved: list[Any] = []
        for index in range(len(data.sides)):
            with self._subtask(context, "pair"):
                solved.append(self._fit_pair(data, options, index))
                if solved[-1] is None:
                    data = data.balanced()
                    solved = [self._fit_pair(data, options, done) for done in range(index + 1)]
        self._store(data, solved)

    def _fit_pair(self, data: Dataset, options: dict[str, Any], index: int) -> Solved | None:
        """None if "auto" finds that the classes must be balanced first."""
        side = data.sides[index]
        with data.pair(side, options) as pair:
            self._resume(data, pair, side)
            start = self._last_plane(data, pair, index)
            if not self._is_auto:
                return self._solved(pair, self._solve(pair.ends, start))
            found = wanted(pair.ends, start)
            if pair.boosts is None and is_swamped(pair.ends, found):
                return None
            return self._solved(pair, self._solve_auto(pair.ends, found or held_back(pair.ends)))

    def _resume(self, data: Dataset, pair: Pair, side: tuple[int, int]) -> None:
        """Hand the dual solver the last fit's multipliers, if a warm start is wanted."""
        training = pair.ends.training
        if not (self.warm_start and isinstance(training, DualTraining)):
            return
        if len(getattr(self, "n_support_", ())) == len(data.classes):
            last = one_vs_one.unpacked(self.support_, self.dual_coef_, data.labels, side)
            training.resume(pair.gathered(np.abs(last)))

    def _last_plane(self, data: Dataset, pair: Pair, index: int) -> Plane | None:
        """The pair's plane in the fit before, if a warm start is wanted and that one suits."""
        if not (self.warm_start and hasattr(self, "coef_") and self.coef_.any(axis=1).all()):
            return None
        if self.coef_.shape != (len(data.sides), data.X.shape[1]):
            return None
        training, w = pair.ends.training, self.coef_[index]
        level = np.ravel(vars(self)["margin_level_"])[index]
        uncut = (self.intercept_ + cut_score(self))[index]
        b = (uncut + training.rows.centre @ w) * training.fit_intercept
        return Plane(w, b, level, np.nan, np.inf, np.empty(0), 0)

    def _solved(self, pair: Pair, fit: Fit) -> Solved:
        plane, gap = fit.plane, self._gap_factor * float(fit.plane.gap)
        length = pair.ends.training.length(plane.w)
        cut, b = self._cut(pair, plane, length)
        numbers = {
            "cut_": cut,
            "objective_": float(fit.objective),
            "duality_gap_": gap,
            "is_global_": bool(plane.is_global and gap <= self._tol()),
            "threshold_": float(fit.threshold),
            "bpoe_": float(fit.bpoe),
            "norm_": length,
            "margin_level_": float(plane.level),
            "n_iter_": int(plane.n_iter),
            "total_weight_": pair.ends.training.total,
            "_widest_tail": 0.0 if fit.bpoe else pair.ends.training.widest_tail(plane),
        }
        if self._parameter:
            numbers[f"{self._parameter}_"] = float(fit.parameter)
        if isinstance(training := pair.ends.training, KernelTraining):
            support, signed = pair.support(plane.shares)
            expansion = training.multiplier(plane) * signed
            return Solved(expansion, b, support, fit.multiplier * signed, numbers)
        support, signed = pair.support(plane.shares, fit.multiplier)
        return Solved(plane.w, b - training.rows.centre @ plane.w, support, signed, numbers)

    def _cut(self, pair: Pair, plane: Plane, length: float) -> tuple[float, float]:
        """How far the boundary lies from the middle of the margin, and the b that puts it there."""
        if not length:  # between balanced classes every b from -1 to 1 is optimal
            return 0.0, plane.b if pair.boosts is None else float(np.sign(-np.diff(pair.boosts)[0]))
        if not _inputs.is_auto(self.cut):
            return float(self.cut), plane.b - float(self.cut) * length
        if pair.boosts is None or np.isclose(*pair.boosts) or plane.level <= 0:
            return 0.0, plane.b
        score = even_odds(pair.ends.training, plane, pair.boosts)
        return score / length, plane.b - score

    def _blame(self, data: Dataset) -> str:
        """A sentence on the column that is likeliest to have spoilt the proof, if there is one."""
        if is_lazy(data.X) or self.kernel == "precomputed":
            return ""
        return blame(data.X, Axes((None, getattr(self, "feature_names_in_", None))))

    def _store(self, data: Dataset, solved: list[Solved]) -> None:
        normals, intercepts, supports, duals, numbers = zip(*solved, strict=True)
        gap = np.max([pair["duality_gap_"] for pair in numbers])
        if not gap <= self._tol():
            _inputs.warn(
                f"The proved gap is {gap:.2g}, above tol = {self._tol():g}. Raise max_iter "
                f"(now {self.max_iter}), or tol if it is near the rounding error of the data."
                + self._blame(data),
                ConvergenceWarning,
            )
        self.classes_, n_classes = data.classes, len(data.classes)
        self.class_weight_, self._is_rebalanced = data.class_weight, data.boosts is not None
        self.intercept_ = np.array(intercepts)
        self.support_, self.dual_coef_ = one_vs_one.packed(supports, duals, data.labels, n_classes)
        self.n_support_ = np.bincount(data.labels[self.support_], minlength=n_classes)
        for name in ("coef_", "gamma_", "support_vectors_", "_expansion"):  # of an earlier kernel
            self.__dict__.pop(name, None)
        if data.kernel.is_linear:
            self.coef_ = np.array(normals)
        else:
            self.gamma_, self.support_vectors_ = data.kernel.gamma, data.X[self.support_]
            self._origin = data.kernel.origin
            if self._origin is None:
                self._expansion = one_vs_one.packed(supports, normals, data.labels, n_classes)[1]
            else:
                self._expansion = np.array(normals)
        for name in numbers[0]:
            setattr(self, name, per_pair([pair[name] for pair in numbers]))


def cut_score(model: Any) -> Any:
    """What a model's cut took from the scores of the hyperplane that it fitted."""
    return model.cut_ * model.norm_ if hasattr(model, "cut_") else 0.0


def constant_with_warning(ends: Ends) -> Plane:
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
