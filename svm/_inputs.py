"""Where a user's rows, labels, weights and options become clean arrays and numbers."""

from copy import copy
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from bpoe._core import Floats, Indices, Matrix, canonical
from bpoe._core import warn as warn
from bpoe._inputs import (
    LikelihoodRatios,
    as_numbers,
    axes_of,
    check_choice,
    check_columns,
    check_number,
    check_numbers,
    has_labels,
    is_frame,
    is_lazy,
    library_of,
    plain_array,
    without_column_axis,
)
from bpoe._inputs import loaded as loaded
from bpoe._solver import Rows

MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
_NO_TARGET = "This call requires y to be passed, but the target y is None"
_LARGEST_TARGET = 1e150


def nameless(model: Any) -> Any:
    """A shallow copy of a fitted model that takes rows with no column names, and does not warn."""
    model = copy(model)
    vars(model).pop("feature_names_in_", None)
    return model


def share_columns(model: Any, other: Any) -> None:
    """Let `other` know the columns that `model` has noted."""
    for name in "n_features_in_", "feature_names_in_":
        vars(other).pop(name, None)
        if hasattr(model, name):
            setattr(other, name, getattr(model, name))


def table(model: Any, X: Any, *, reset: bool) -> Matrix:
    """X as floats, finite or not, unless dask holds it. `reset` notes its columns on `model`."""
    if _is_plain(X) and not hasattr(model, "feature_names_in_"):
        if reset:
            model.n_features_in_ = X.shape[1]
        if X.shape[1] == model.n_features_in_:
            return canonical(X)
    if is_lazy(X):
        from bpoe._inputs import header

        validate_data(model, header(X), reset=reset, skip_check_array=True)
        return X
    options = MATRIX | {"order": "C" if reset else None}
    if not is_frame(X) or hasattr(X, "sparse"):
        X = validate_data(model, X, reset=reset, ensure_all_finite=not reset, **options)
        return canonical(X)
    validate_data(model, X, reset=reset, skip_check_array=True)
    values = check_array(as_numbers(X, "X"), ensure_all_finite=False, estimator=model, **options)
    with np.errstate(over="ignore", invalid="ignore"):
        check_columns(values, np.einsum("ij,ij->j", values, values), "X", axes_of(X))
    return values


def _is_plain(X: Any) -> bool:
    """Whether X needs no conversion. scikit-learn's validation takes a tenth of a small fit."""
    is_csr = sparse.issparse(X) and X.format == "csr"
    is_laid_out = is_csr or (type(X) is np.ndarray and X.flags.c_contiguous)
    return is_laid_out and X.dtype == np.float64 and X.ndim == 2 and 0 not in X.shape


def check_length(y: Any, height: int) -> None:
    if len(y) != height:
        raise ValueError(f"y must have one label for each of {height} rows; got {len(y)}")


def label_array(y: Any) -> NDArray[Any]:
    """Labels of any container and dtype as a vector of numbers or of text, with none missing."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf" and np.isfinite(y).all():
        return y
    if y is None:
        raise ValueError(_NO_TARGET)
    if sparse.issparse(y):
        raise TypeError("y must be a dense vector of labels; got a sparse matrix")
    y = loaded(y)
    labels = plain_array(y)
    labels = column_or_1d(labels.astype(object) if labels.dtype.kind == "T" else labels, warn=True)
    if labels.dtype.kind == "O":
        kinds = set(map(type, labels))
        if all(issubclass(kind, str) for kind in kinds):
            return labels
        if not all(issubclass(kind, Real | np.bool_) for kind in kinds):
            _check_present(np.array(list(map(_is_missing, labels))), y)
            names = sorted(kind.__name__ for kind in kinds)
            raise ValueError(f"Unknown label type: y must be all numbers or all text; got {names}")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        _check_present(~np.isfinite(labels), y)
    return labels


def targets(y: Any, height: int) -> Floats:
    """A regression's y as a vector of finite floats, one for each row."""
    if y is None:
        raise ValueError(_NO_TARGET)
    values = y = loaded(y)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype == np.float64):
        values = column_or_1d(as_numbers(y, "y"), dtype=np.float64, warn=True)
    if len(values) != height:
        raise ValueError(f"y must have one target for each of {height} rows; got {len(values)}")
    if not (values.min() > -_LARGEST_TARGET and values.max() < _LARGEST_TARGET):
        first = int(np.argmin(np.abs(values) < _LARGEST_TARGET))
        raise ValueError(
            f"Input y must have no NaN or infinity, and be below 1e150 in size; got "
            f"{values[first]} at {axes_of(y).describe(0, first, 'row')}. Drop such rows."
        )
    return values


def _is_missing(label: Any) -> bool:
    is_nan = isinstance(label, float) and np.isnan(label)
    return is_nan or label is None or type(label).__name__ in ("NAType", "NaTType")


def _check_present(is_missing: NDArray[np.bool_], y: Any) -> None:
    if is_missing.any():
        row = axes_of(y).describe(0, int(is_missing.argmax()), "row")
        raise ValueError(
            f"Input y contains NaN, infinity or a missing label at {row}, and {is_missing.sum()} "
            "in all. Drop those rows from X and y, or give them a class of their own."
        )


def check_entries(X: Matrix, squares: Any) -> None:
    """Refuse NaN, infinity and overflow, if a sum of `squares` over all of X shows any."""
    if not np.isfinite(squares):
        checked(Rows.of(X, np.ones(X.shape[0])))
        raise ValueError(f"X must have entries below 1e150 in size; got {abs(X).max():g}")


def checked(rows: Rows) -> Rows:
    """The rows of X, unless their spreads show an entry that is not finite or that overflows."""
    check_columns(rows.matrix, rows.spread, "X")
    return rows


def check_row_labels(**arguments: Any) -> None:
    """Rows go by position, so refuse two arguments with the same row labels in another order."""
    found = {name: axes_of(value) for name, value in arguments.items()}
    labelled = {name: axes for name, axes in found.items() if axes.has(0)}
    indexes = {name: axes.along(0) for name, axes in labelled.items() if len(labelled) > 1}
    for (first, left), (second, right) in combinations(indexes.items(), 2):
        is_other = len(left) == len(right) and hasattr(left, "equals") and not left.equals(right)
        if is_other and has_labels(left, right):
            raise ValueError(
                f"{second} must have the same index as {first}, or another altogether; got its "
                f"labels in another order, {list(right[:3])}... against {list(left[:3])}... Align "
                "them with .loc, or pass arrays to pair the rows by position."
            )


def encoded(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and each row's place among them."""
    if not len(y):
        return y, np.empty(0, np.intp)
    if y.dtype.kind in "biuf":
        low, high = y.min(), y.max()
        is_high = y == high
        if low % 1 == high % 1 == 0 and np.count_nonzero(y == low) + is_high.sum() == len(y):
            return np.array([low, high]), is_high.astype(np.intp)  # two classes need no sort
    if y.dtype.kind not in "biu" or np.ptp(y.astype(float)) > 20:  # it warns of many classes, too
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def sample_weights(sample_weight: ArrayLike | None, count: int) -> Floats:
    """One finite, non-negative weight for each row, not all zero."""
    if sample_weight is None:
        return np.ones(count)
    if isinstance(sample_weight, LikelihoodRatios):
        raise TypeError(
            "sample_weight must be numbers; got LikelihoodRatios, which only bpoe's measures and "
            "optimisers take. Pass its .ratios to count each row by its ratio."
        )
    sample_weight = loaded(sample_weight)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(count, sample_weight)
    if library_of(sample_weight) or hasattr(sample_weight, "num_chunks"):  # which may hold nulls
        sample_weight = as_numbers(without_column_axis(sample_weight), "sample_weight")
    weight = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weight.shape != (count,):
        raise ValueError(
            f"sample_weight must have one entry for each row of X, shape ({count},); "
            f"got shape {weight.shape}"
        )
    if weight.min() < 0:
        raise ValueError(f"sample_weight must be non-negative; got {weight.min():g}")
    if not weight.any():
        raise ValueError("sample_weight must have a positive entry; all weights are zero")
    return weight


def class_weights(
    class_weight: dict[Any, float] | str | None,
    classes: NDArray[Any],
    labels: Indices,
    weight: Floats,
) -> Floats:
    """The factor on each class's weights. "balanced" gives every class the same total."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        totals = np.bincount(labels, weight, len(classes))
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if isinstance(class_weight, dict):
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
        if np.isfinite(factors).all() and factors.min() >= 0:
            return factors
    raise ValueError(
        'class_weight must be None, "balanced" or a dict of finite, non-negative weights; '
        f"got {class_weight!r}"
    )


def norm(value: Any) -> float:
    return check_number("norm", value, "a number from 1 to numpy.inf", 1, np.inf)


def share(name: str, value: Any) -> float:
    return check_number(name, value, "a number above 0 and at most 1", 1e-300, 1)


def level(value: Any) -> float:
    allowed = "a number strictly between 0 and 1"
    return check_number("quantile", value, allowed, 1e-300, np.nextafter(1, 0))


def levels(value: Any) -> Floats:
    """One level or several, as a vector."""
    if np.ndim(value):
        value = check_numbers("quantile", value, "a number or a list of them, between 0 and 1")
    return np.array([level(each) for each in np.ravel(value).tolist()])


def search(value: Any) -> str:
    return check_choice("search", value, ("auto", "local", "global"))


def seed(random_state: Any) -> int:
    is_seed = isinstance(random_state, int) and random_state >= 0
    return random_state if is_seed else int(check_random_state(random_state).randint(2**31))


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
