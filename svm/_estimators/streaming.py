"""The EC-SVM for data that arrives in pieces."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import unique_labels

from bpoe._core import Floats, Indices, Matrix, State, storage, vector_norm
from bpoe._inputs import check_choice, check_count, check_flag, check_number
from svm import _inputs
from svm._data import one_vs_one
from svm._data.dataset import Dataset
from svm._data.observations import observations
from svm._data.one_vs_one import per_pair
from svm._estimators.pairwise import PairwiseClassifier, cut_score
from svm._stream.learner import Budget
from svm._stream.objective import MeanHinge
from svm._stream.pairs import Estimate, Pairs
from svm._stream.visits import auto_passes

_READINGS = "coef_", "intercept_", "norm_", "margin_level_", "objective_", "bpoe_", "cut_"
"""The attributes that `partial_fit` leaves to be worked out when one is first read."""
_TERMS = "C_", "threshold_", "class_weight_", "total_weight_"
"""Those that it also leaves under ``C="auto"``."""
_MEGABYTE = 2**20
_LEAST_CACHE, _MOST_CACHE = 8 * _MEGABYTE, 2048 * _MEGABYTE  # for each pair, and for all of them
_SAMPLED = 0.25  # how a given cache_size is split: the reservoir's part over the memory's


@dataclass(repr=False, eq=False)
class StreamingECSVM(PairwiseClassifier):
    """The convex EC-SVM by stochastic subgradients, for streams. It proves no gap.

    It approaches the minimum of ``sum(s * max(1 + C * norm(w) - y * (X @ w + b), 0))``. If the rows
    are sorted or drift, it fits a sample of them all. For data in memory, `ECSVM` is exact.

    Parameters
    ----------
    C : float or "auto"
        A margin of at least 0 in the units of X, as in `ECSVM`. "auto" applies that class's rule as
        the stream grows. It also balances uneven classes, and then cuts the scores where the
        classes are equally likely under the weights given.
    norm, fit_intercept, class_weight, decision_function_shape
        As in `ECSVM`. `partial_fit` cannot take ``class_weight="balanced"``.
    cache_size : float or "auto"
        The megabytes of rows near the margin that may be kept for each pair of classes. Their exact
        fit corrects the steps on short, wide or nearly separable streams. 0 keeps no rows.
        "auto" is 8, or ten rows for each column if that is more, up to 2,048 for all pairs.
        A uniform sample takes a fifth of a number; "auto" adds as much again, or 50 rows a column.
    store_rows : bool
        Whether a pickle holds the kept rows. Without them it predicts the same and goes on
        learning; with them it goes on exactly as the model itself would.
    max_iter : int or "auto"
        The shuffled passes that `fit` makes. "auto" is five, or on small data enough to visit
        200,000 rows, up to 1,000.
    warm_start : bool
        Whether `fit` goes on from the state that the last call left.
    random_state : int, RandomState or None
        Shuffles the rows in `fit`.

    Attributes
    ----------
    coef_, intercept_, classes_, norm_, margin_level_, total_weight_, threshold_, C_
        As in `ECSVM`.
    class_weight_, cut_
        As in `ECSVM`.
    objective_, bpoe_ : float
        After `fit`, the objective and its mean. After `partial_fit` they are estimates, for all the
        weight seen.
    is_global_ : bool
        False, as nothing is proved.
    n_iter_ : int
        The passes made by the last call.
    """

    __module__ = "svm"

    _auto = None  # the state of the rule, if it steers the stream
    _factors = None  # the caller's class weights in the last call

    C: float | str = "auto"
    _: KW_ONLY
    norm: float = 2
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
    cache_size: float | str = "auto"
    store_rows: bool = False
    max_iter: int | str = "auto"
    warm_start: bool = False
    decision_function_shape: str = "ovr"
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Make `max_iter` shuffled passes over the data.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            A dask collection is loaded whole. If it is too large, give its blocks to `partial_fit`.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative; 0 equals removal.
        """
        objective, random = self._options(), check_random_state(self.random_state)
        resumes = check_flag("warm_start", self.warm_start) and hasattr(self, "_streams")
        matrix, y, sample_weight = self._validated(X, y, sample_weight, reset=not resumes)
        data = Dataset.of(observations(matrix, sample_weight), y, self.class_weight)
        is_auto = _inputs.is_auto(self.max_iter)
        passes = auto_passes(data.weight) if is_auto else check_count("max_iter", self.max_iter)
        budget = self._budget(data.classes)
        pairs = self._pairs(objective, data.classes, resumes)
        results = pairs.make_passes(data, passes, random.randint(2**31), budget)
        self._store(pairs, objective, data.class_weight, passes)
        self._publish(pairs, results)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from these rows once, in the order given.

        The result does not depend on how a stream is cut into calls. While rows are kept, the
        first prediction or reading of the model after a call makes an exact fit to them.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional
            Every label of the stream. Without it, the first call's y must hold them all.
        """
        objective, resumes = self._options(), hasattr(self, "_streams")
        if self.class_weight == "balanced":
            raise ValueError(
                'class_weight must be None or a dict in partial_fit; got "balanced", which needs '
                "the whole stream. Estimate the weights from a sample."
            )
        matrix, y, sample_weight = self._validated(X, y, sample_weight, reset=not resumes)
        if resumes and (classes is None or np.array_equal(classes, self.classes_)):
            known = self.classes_
        else:
            known = unique_labels(y if classes is None else _inputs.label_array(classes))
        labels = _positions(y, known)
        weight = np.zeros(len(y))
        if sample_weight is None or np.any(sample_weight) or np.size(sample_weight) != len(y):
            weight = _inputs.sample_weights(sample_weight, len(y))  # a piece may have no weight
        factors = _inputs.class_weights(self.class_weight, known, labels, weight)
        budget = self._budget(known)
        pairs = self._pairs(objective, known, resumes)
        pairs.learn(matrix, labels, weight * factors[labels], budget)
        self._store(pairs, objective, factors, 1)
        if any(learner.lacks_room for learner in pairs.learners):
            _inputs.warn(
                f"cache_size = {self.cache_size!r} holds too few of these rows, so the model may "
                "stay far from the optimum. Start again with more megabytes, and with the rows "
                "shuffled if they are sorted, or use ECSVM.",
                ConvergenceWarning,
            )
        return self

    def __getattr__(self, name: str) -> Any:
        is_pending = name in _READINGS or (name in _TERMS and self._auto)
        if is_pending and "_streams" in vars(self):
            pairs = self._last_pairs()
            self._publish(pairs, pairs.results())
            if any(learner.is_misled for learner in pairs.learners):
                _inputs.warn(
                    "The rows are not in random order, and too few are kept to make up for it, so "
                    "the model may be far from the optimum. Shuffle them, or start again with a "
                    "larger cache_size and, if the model is pickled on the way, store_rows=True.",
                    ConvergenceWarning,
                )
        return super().__getattribute__(name)

    def _to_state(self) -> State:
        if self.store_rows or "_streams" not in vars(self):
            return super()._to_state()
        planes = np.column_stack([self.coef_, self.intercept_ + cut_score(self)])
        streams, auto = self._last_pairs().without_rows(planes).state()
        return super()._to_state() | {"_streams": streams, "_auto": auto}

    def __copy__(self) -> Self:
        """A copy, unlike a pickle, stays in this process, and so keeps the rows."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(deepcopy(vars(self), memo))
        return twin

    def _options(self) -> MeanHinge:
        check_flag("store_rows", self.store_rows)
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        allowed = '"auto" or a finite number of at least 0 (ECSVM takes any)'
        return MeanHinge(
            0.0 if _inputs.is_auto(self.C) else check_number("C", self.C, allowed, 0),
            _inputs.norm(self.norm),
            check_flag("fit_intercept", self.fit_intercept),
        )

    def _budget(self, classes: NDArray[Any]) -> Budget:
        """That of each pair of classes."""
        if _inputs.is_auto(self.cache_size):
            share = _MOST_CACHE / len(one_vs_one.sides(len(classes)))
            return Budget(_LEAST_CACHE, max(share, _LEAST_CACHE), 1.0)
        allowed = '"auto" or a number of megabytes from 0 to 16,000'  # offsets have 32 bits
        size = _MEGABYTE * check_number("cache_size", self.cache_size, allowed, 0, 16_000)
        size /= 1 + _SAMPLED
        return Budget(size, size, _SAMPLED)

    def _validated(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> tuple[Matrix, NDArray[Any], Any]:
        """The arguments in memory, with X and y checked."""
        X, y, sample_weight = map(_inputs.loaded, (X, y, sample_weight))
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        matrix, labels = _inputs.table(self, X, reset=reset), _inputs.label_array(y)
        _inputs.check_length(labels, matrix.shape[0])
        values = storage(matrix)[0]
        with np.errstate(over="ignore", invalid="ignore"):
            _inputs.check_entries(matrix, np.einsum("i,i->", values, values))
        return matrix, labels, sample_weight

    def _pairs(self, objective: MeanHinge, classes: NDArray[Any], resumes: bool) -> Pairs:
        """The learners for a call, new or from the saved state."""
        if not resumes:
            pairs = Pairs.new(objective, len(classes), self.n_features_in_)
            self.classes_ = classes
        elif np.array_equal(classes, self.classes_):
            pairs = Pairs.restored(objective, len(classes), self._streams, self._auto)
        else:
            raise ValueError(f"classes must stay {self.classes_.tolist()}; got {classes.tolist()}")
        return pairs.steered(_inputs.is_auto(self.C))

    def _last_pairs(self) -> Pairs:
        """The learners as the last call left them, whatever the keywords are now."""
        objective, n_classes = MeanHinge(*self._objective), len(self.classes_)
        pairs = Pairs.restored(objective, n_classes, self._streams, self._auto)
        return pairs.steered(self._auto is not None)

    def _store(self, pairs: Pairs, objective: MeanHinge, factors: Floats, passes: int) -> None:
        """Save the state, and drop the readings of the state before."""
        self._streams, self._auto = pairs.state()
        self._objective: tuple[Any, ...] = tuple(objective)
        self._factors, count = factors, len(pairs.learners)
        self.is_global_, self.n_iter_ = per_pair([False] * count), per_pair([passes] * count)
        for name in _READINGS + _TERMS:
            self.__dict__.pop(name, None)
        if not pairs.auto:
            self._publish_terms(pairs, [learner.weight for learner in pairs.learners])

    def _publish_terms(self, pairs: Pairs, totals: Sequence[float]) -> None:
        """Set the attributes that say which problem is being solved."""
        self.C_ = per_pair([learner.objective.C for learner in pairs.learners])
        self.threshold_, self.total_weight_ = -self.C_, per_pair(list(totals))
        if self._factors is not None:
            self.class_weight_ = self._factors * (pairs.auto.boosts if pairs.auto else 1.0)

    def _publish(self, pairs: Pairs, results: list[Estimate]) -> None:
        """Set the readings."""
        planes, means, totals = zip(*results, strict=True)
        self._publish_terms(pairs, totals)
        self.coef_, order = np.array(planes)[:, :-1].copy(), pairs.learners[0].objective.norm
        lengths = np.array([vector_norm(w, order) for w in self.coef_])
        levels = 1 + self.C_ * lengths
        scores = levels * (pairs.auto.cuts() if pairs.auto else 0.0)
        self.intercept_ = np.array(planes)[:, -1] - scores
        self.cut_ = per_pair((scores / np.where(lengths, lengths, np.inf)).tolist())
        self.norm_, self.margin_level_ = per_pair(lengths.tolist()), per_pair(levels.tolist())
        self.bpoe_ = per_pair([min(mean, 1.0) for mean in means])
        self.objective_ = per_pair(np.multiply(means, totals).tolist())
        is_useless = (
            each.weight and 0 < each.constant <= mean and not each.is_misled
            for each, mean in zip(pairs.learners, means, strict=True)
        )
        if not pairs.auto and any(is_useless):
            _inputs.warn(
                f"At C = {self._objective[0]:g} the mean hinge is no better than w = 0 would give. "
                'Lower C, which is a margin in the units of X, or pass C="auto", which also '
                "allows for a rare class. If C is small, look for a huge cell in X."
            )


def _positions(y: NDArray[Any], classes: NDArray[Any]) -> Indices:
    """Each label's place among the classes."""
    if len(classes) < 2:
        raise ValueError(
            "classes must name at least two labels, or the first y hold them all; "
            f"got {len(classes)} class"
        )
    labels = np.full(len(y), -1)
    for position, label in enumerate(classes):
        labels[y == label] = position
    if labels.min() < 0:
        raise ValueError(
            f"y must hold only the classes {classes.tolist()}; got {y[labels < 0].tolist()[0]!r}. "
            "Name them all in the first call, as classes=[...]."
        )
    return labels
