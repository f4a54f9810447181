"""What the exact models share: scikit-learn's contract around the solver's hyperplanes.

A model's ``fit`` takes `_options` and `_observations`, solves a problem on each `Part` of them,
from `_warm_start`, and hands what `_solved` makes of each to `_store`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite

from bpoe._core import Floats, Indices, Matrix
from bpoe._inputs import Axes, check_flag, check_number, is_lazy
from bpoe._solver import blame
from svm import _inputs
from svm._data.kernel import Kernel
from svm._data.observations import LINEAR, Observations, Part, observations
from svm._data.one_vs_one import per_pair
from svm._data.sparse_normals import factor_of
from svm._estimators.callbacks import Reporting
from svm._estimators.model import Model
from svm._problems.training import Hyperplane, TrainingData

_NO_LIMIT = 2**31 - 1
_CACHE_SIZE = 200  # megabytes


class Solved(NamedTuple):
    """One hyperplane in the user's terms, without the data that it was fitted to."""

    w: Floats
    """With a kernel, the coefficient of each row of the support."""
    b: float
    support: Indices
    dual: Floats
    numbers: dict[str, Any]
    """By the name of the attribute that each becomes."""
    own: tuple[Indices, Floats] | None = None
    """If set, `w` is as with a kernel, and the normal also has these places and values."""


@dataclass(repr=False, eq=False, kw_only=True)
class ExactModel(Reporting, Model):
    """A linear model with a proved gap. A subclass is a dataclass that adds its parameters."""

    _is_squared: ClassVar[bool] = False
    """Whether the objective goes as the square of that of the problem solved in its place."""

    norm: float = 2
    fit_intercept: bool = True
    tol: float | None = None
    max_iter: int = 1000
    warm_start: bool = False

    @property
    def _kernel_keywords(self) -> tuple[Any, ...]:
        return LINEAR

    def _options(self) -> dict[str, Any]:
        """The checked keywords, as `TrainingData` takes them."""
        check_flag("warm_start", self.warm_start)
        tol = self._tol()
        return {
            "norm": _inputs.norm(self.norm),
            "fit_intercept": check_flag("fit_intercept", self.fit_intercept),
            "tol": tol / (1 + (1 + tol) ** 0.5) if self._is_squared else tol,
            "max_iter": self._max_iter(),
            "seed": 0,
            "cache_size": _CACHE_SIZE,
        }

    def _max_iter(self) -> int:
        if isinstance(self.max_iter, Integral) and self.max_iter == -1:
            return _NO_LIMIT
        allowed = "an integer of at least 1, or -1 for no limit"
        return int(check_number("max_iter", self.max_iter, allowed, 1, kind=Integral))

    def _tol(self) -> float:
        if self.tol is None:
            return 1e-8 if self._kernel_keywords[0] == "linear" else 1e-6
        return check_number("tol", self.tol, "a positive number or None", np.finfo(float).tiny)

    def _observations(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Observations:
        _inputs.check_row_labels(X=X, y=y, sample_weight=sample_weight)
        X = _inputs.table(self, X, reset=True)
        return observations(X, sample_weight, self._kernel_keywords)

    def _warm_start(
        self, data: Observations, part: Part, index: int, count: int
    ) -> Hyperplane | None:
        """`_last_plane`. The dual solver is also handed the multipliers of the fit before."""
        training = part.ends.training
        if self._is_warm(count) and not is_lazy(data.X):
            last = data.unpacked(self.support_, self.dual_coef_, index)
            training.resume(part.gathered(np.abs(last)))
        return self._last_plane(training, index, count)

    def _is_warm(self, count: int) -> bool:
        return self.warm_start and np.size(getattr(self, "intercept_", ())) == count

    def _last_plane(self, training: TrainingData, index: int, count: int) -> Hyperplane | None:
        """Hyperplane `index` of the fit before, at level 1, if that fit had `count` and suits."""
        if not (self._is_warm(count) and "coef_" in vars(self)) or training.source is not None:
            return None
        w, b = np.atleast_2d(self.coef_)[index], np.ravel(self.intercept_)[index]
        if len(w) != training.width or not w.any():
            return None
        b = (b + training.rows.centre @ w) * training.fit_intercept
        return Hyperplane(w, b, 1.0, np.nan, np.inf, np.empty(0), 0)

    def _solved(
        self, part: Part, plane: Hyperplane, multiplier: float, numbers: dict[str, Any]
    ) -> Solved:
        """A row's multiplier is `multiplier` times its weight and its share."""
        training, gap = part.ends.training, float(plane.gap)
        gap = gap * (2 + gap) if self._is_squared else gap
        is_global = bool(plane.is_global and gap <= self._tol())
        numbers = dict(numbers, duality_gap_=gap, is_global_=is_global, n_iter_=int(plane.n_iter))
        if training.is_kernel:
            support, (expansion, signed) = part.joint_support(
                training.own_shares(plane), plane.shares
            )
            return Solved(expansion, plane.b, support, multiplier * signed, numbers)
        support, signed = part.support(plane.shares, multiplier)
        w, b = plane.w, plane.b - training.rows.centre @ plane.w
        if part.columns is None:
            return Solved(w, b, support, signed, numbers)
        factor = multiplier and factor_of(training.rows, plane.shares, w, plane.level) / multiplier
        used = np.flatnonzero(w[:0] if factor else w)
        return Solved(factor * signed, b, support, signed, numbers, (part.columns[used], w[used]))

    def _store(self, data: Any, solved: list[Solved]) -> None:
        _, intercepts, supports, duals, numbers, _ = zip(*solved, strict=True)
        self._check_gap(data, np.max([each["duality_gap_"] for each in numbers]))
        self.intercept_ = np.array(intercepts)
        self.support_, self.dual_coef_ = data.packed(supports, duals)
        self._store_normals(data, solved)
        for name in numbers[0]:
            setattr(self, name, per_pair([each[name] for each in numbers]))

    def _store_normals(self, data: Observations, solved: list[Solved]) -> None:
        self.coef_ = np.array([each.w for each in solved])

    def _check_gap(self, data: Observations, gap: float) -> None:
        """Warn of a gap above tol, and name the column that is likeliest to have spoilt it."""
        if gap <= self._tol():
            return
        has_columns = not (is_lazy(data.X) or data.kernel.kind == "precomputed")
        columns = Axes((None, getattr(self, "feature_names_in_", None)))
        _inputs.warn(
            f"The proved gap is {gap:.2g}, above tol = {self._tol():g}. Raise max_iter "
            f"(now {self.max_iter}), or tol if it is near the rounding error of the data."
            + (blame(data.X, columns) if has_columns else ""),
            ConvergenceWarning,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class KernelModel(ExactModel):
    """An exact model that may take a kernel. With one it has no `coef_`."""

    _origin = None
    """That of a polynomial kernel whose `_expansion` has a coefficient for each monomial."""

    kernel: str | Callable[..., Any] = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    cache_size: float = _CACHE_SIZE

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def _kernel_keywords(self) -> tuple[Any, ...]:
        return self.kernel, self.gamma, self.degree, self.coef0

    def _options(self) -> dict[str, Any]:
        names = "gamma", "degree", "coef0"
        idle = [name for name in names if getattr(self, name) != getattr(type(self), name)]
        if idle and self.kernel == "linear":
            given = ", ".join(f"{name}={getattr(self, name)!r}" for name in idle)
            _inputs.warn(
                f'The kernel is "linear", which ignores {given}. Unlike in SVC, that is the '
                'default: pass kernel="rbf" or kernel="poly".'
            )
        cache_size = check_number("cache_size", self.cache_size, "a positive number", 1e-9)
        return super()._options() | {"cache_size": cache_size}

    def _forget_normals(self) -> None:
        for name in ("coef_", "gamma_", "support_vectors_", "_expansion"):
            self.__dict__.pop(name, None)

    def _store_normals(self, data: Observations, solved: list[Solved]) -> None:
        self._forget_normals()
        if data.kernel.is_linear:
            return super()._store_normals(data, solved)
        normals, _, supports, *_ = zip(*solved, strict=True)
        self.gamma_, self.support_vectors_ = data.kernel.gamma, data.X[self.support_]
        self._origin = data.kernel.origin
        by_rows = self._origin is None
        self._expansion = data.packed(supports, normals)[1] if by_rows else np.array(normals)

    def _warm_shares(self, data: Observations, part: Part, caps: list[float]) -> None:
        """Hand the dual the last fit's multipliers, over each hinge's signed cap for weight 1."""
        if self._is_warm(1) and not is_lazy(data.X):
            rows, last = part.ends.training.rows, data.unpacked(self.support_, self.dual_coef_, 0)
            shares = part.gathered(last) / np.where(rows.weight > 0, rows.weight, np.inf)
            rows.cache.shares = np.clip(shares / np.array(caps)[:, None], 0, 1).ravel()

    def _store_one(self, data: Observations, solved: Solved) -> None:
        """With the attributes that scikit-learn's SVR and OneClassSVM have."""
        if not data.kernel.is_linear and data.kernel.origin is None:
            solved = solved._replace(dual=solved.w)  # which the predictions use, to the last digit
        self._store(data, [solved])
        self.n_support_: Any = np.array([len(self.support_)], np.int32)
        self.shape_fit_ = len(data.weight), self.n_features_in_
        self.fit_status_ = int(solved.numbers["duality_gap_"] > self._tol())

    def _scores(self, X: Matrix) -> Floats:
        if hasattr(self, "coef_"):
            return super()._scores(X)
        assert_all_finite(X, input_name="X")
        kernel = Kernel(self.kernel, self.gamma_, self.degree, self.coef0, origin=self._origin)
        if kernel.origin is not None:
            return kernel.features(X, self.fit_intercept) @ self._expansion.T + self.intercept_

        def sums(rows: slice, coefficients: Floats) -> Floats:
            return kernel.times(X, self.support_vectors_[rows], coefficients)

        return self._expanded(sums) + self.intercept_

    def _expanded(self, sums: Callable[[slice, Floats], Floats]) -> Floats:
        """``sums(rows, coefficients)`` combines some support rows, once for each column given."""
        return sums(slice(None), self._expansion.T)
