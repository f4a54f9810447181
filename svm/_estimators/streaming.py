"""The EC-SVM for data that arrives in pieces."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import validate_data

from bpoe.optimize._solver.blas import single_threaded_blas
from bpoe.optimize._solver.matrix import Floats, Indices, Matrix, canonical, storage
from bpoe.optimize._solver.problem import vector_norm
from svm import _inputs
from svm._data import one_vs_one
from svm._data.dataset import Dataset
from svm._data.one_vs_one import per_pair
from svm._estimators.pairwise import PairwiseClassifier
from svm._stream.kernels import Stream
from svm._stream.method import learn, new_stream, recent_objective
from svm._stream.visits import auto_passes, one_pass, signed_weights


@dataclass(repr=False, eq=False)
class StreamingECSVM(PairwiseClassifier):
    """The convex EC-SVM by stochastic subgradients, for streams. It proves no gap.

    It approaches the minimum of ``sum(s * max(1 + C * norm(w) - y * (X @ w + b), 0))`` and keeps no
    rows. They should come in random order, with standardised columns. For data that fits in memory,
    `ECSVM` is exact.

    Parameters
    ----------
    C : float
        A margin of at least 0 in the units of X, as in `ECSVM`; 0.03 suits standardised columns.
    norm, fit_intercept, class_weight, decision_function_shape
        As in `ECSVM`. `partial_fit` cannot take ``class_weight="balanced"``.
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
    objective_, bpoe_ : float
        After `fit`, the objective and its mean. After `partial_fit` they are estimates, for all the
        weight seen, from the losses of the latest rows before each was learnt from.
    is_global_ : bool
        False, as nothing is proved.
    n_iter_ : int
        The passes made by the last call.
    """

    __module__ = "svm"

    C: float
    _: KW_ONLY
    norm: float = 2
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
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
        options, random = self._options(), check_random_state(self.random_state)
        resumes = _inputs.flag("warm_start", self.warm_start) and hasattr(self, "_streams")
        X, y, sample_weight = map(_inputs.loaded, (X, y, sample_weight))
        matrix, y = self._validated(X, y, sample_weight, reset=not resumes)
        data = Dataset.of(matrix, y, sample_weight, self.class_weight)
        is_auto = _inputs.is_auto(self.max_iter)
        passes = auto_passes(data.weight) if is_auto else _inputs.count("max_iter", self.max_iter)
        streams = self._resumed(data.classes) if resumes else self._started(data.classes)
        shuffler, objectives, totals = np.random.default_rng(random.randint(2**31)), [], []
        with single_threaded_blas():
            for stream, side in zip(streams, data.sides, strict=True):
                signed = signed_weights(data.labels, data.weight, *side)
                rows, shares, visits = one_pass(data.X, signed)
                for _ in range(passes):
                    learn(stream, rows, shares, shuffler.permutation(visits), **options)
                totals.append(np.abs(signed).sum())
                objectives.append(self._objective(stream.average, data.X, signed) / totals[-1])
        return self._store(streams, objectives, totals, passes)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from these rows once, in the order given.

        The result does not depend on how a stream is cut into calls.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional
            Every label of the stream. Without it, the first call's y must hold them all.
        """
        options, resumes = self._options(), hasattr(self, "_streams")
        if self.class_weight == "balanced":
            raise ValueError(
                'class_weight must be None or a dict in partial_fit; got "balanced", which needs '
                "the whole stream. Estimate the weights from a sample."
            )
        X, y, sample_weight = map(_inputs.loaded, (X, y, sample_weight))
        matrix, y = self._validated(X, y, sample_weight, reset=not resumes)
        if resumes and (classes is None or np.array_equal(classes, self.classes_)):
            known = self.classes_
        else:
            known = unique_labels(y if classes is None else classes)
        labels = _positions(y, known)
        weight = np.zeros(len(y))
        if sample_weight is None or np.any(sample_weight) or np.size(sample_weight) != len(y):
            weight = _inputs.sample_weights(sample_weight, len(y))  # a piece may have no weight
        weight *= _inputs.class_weights(self.class_weight, known, labels, weight)[labels]
        streams = self._resumed(known) if resumes else self._started(known)
        with single_threaded_blas():
            for stream, side in zip(streams, one_vs_one.sides(len(known)), strict=True):
                signed = signed_weights(labels, weight, *side)
                learn(stream, matrix, signed, np.flatnonzero(signed), **options)
        totals = [stream.tally["weight"][0] for stream in streams]
        return self._store(streams, list(map(recent_objective, streams)), totals, 1)

    def _options(self) -> dict[str, Any]:
        _inputs.choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        return {
            "C": _inputs.number("C", self.C, "a finite number of at least 0 (ECSVM takes any)", 0),
            "norm": _inputs.norm(self.norm),
            "fit_intercept": _inputs.flag("fit_intercept", self.fit_intercept),
        }

    def _validated(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> tuple[Matrix, NDArray[Any]]:
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        # scikit-learn's conversion takes longer than learning from a thousand rows.
        skip = not reset and _inputs.are_plain_arrays(X, y)
        X, labels = validate_data(
            self, X, y, reset, skip_check_array=skip, ensure_all_finite=False, **_inputs.MATRIX
        )
        matrix = canonical(X)
        values = storage(matrix)[0]
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.einsum("i,i->", values, values)
        if not np.isfinite(squares):
            _inputs.check_entries(matrix, squares)
        return matrix, labels

    def _started(self, classes: NDArray[Any]) -> list[Stream]:
        self.classes_ = classes
        return [new_stream(self.n_features_in_) for _ in one_vs_one.sides(len(classes))]

    def _resumed(self, classes: NDArray[Any]) -> list[Stream]:
        """The saved state. An array that a load has left read-only is copied."""
        if not np.array_equal(classes, self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}; got {classes.tolist()}")
        return [
            Stream(**{name: np.require(array, requirements="W") for name, array in state.items()})
            for state in self._streams
        ]

    def _objective(self, plane: Floats, X: Matrix, signed: Floats) -> float:
        w, b = plane[:-1], plane[-1]
        slack = 1 + self.C * vector_norm(w, self.norm) - np.sign(signed) * (X @ w + b)
        return float(np.abs(signed) @ np.maximum(slack, 0))

    def _store(
        self, streams: list[Stream], means: list[float], totals: list[float], passes: int
    ) -> Self:
        self._streams: list[dict[str, Any]] = [stream._asdict() for stream in streams]
        planes = np.array([stream.average for stream in streams])
        self.coef_, self.intercept_ = planes[:, :-1].copy(), planes[:, -1].copy()
        C, count = float(self.C), len(streams)
        lengths = [vector_norm(w, self.norm) for w in self.coef_]
        self.norm_ = per_pair(lengths)
        self.margin_level_ = per_pair([1 + C * length for length in lengths])
        self.bpoe_ = per_pair([min(float(mean), 1.0) for mean in means])
        self.total_weight_ = per_pair(list(map(float, totals)))
        self.objective_ = per_pair(np.multiply(means, totals).tolist())
        self.C_, self.threshold_ = per_pair([C] * count), per_pair([-C] * count)
        self.is_global_, self.n_iter_ = per_pair([False] * count), per_pair([passes] * count)
        return self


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
