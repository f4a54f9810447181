"""Where a user's rows, labels, weights and options become clean arrays and numbers."""

from copy import copy
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from bpoe._inputs.frames import is_lazy
from bpoe.optimize._solver.matrix import Floats, Indices, Matrix
from bpoe.optimize._solver.rows import Rows

MATRIX = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
"""How scikit-learn's validation is to convert X."""


def is_plain_matrix(X: Any) -> bool:
    """Whether X needs no conversion."""
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    return is_table and X.dtype == np.float64 and X.flags.c_contiguous


def are_plain_arrays(X: Any, y: Any) -> bool:
    """Whether X needs no conversion, and y is an array with an entry for each of its rows."""
    return is_plain_matrix(X) and type(y) is np.ndarray and y.shape == X.shape[:1]


def is_ready(X: Any, y: Any) -> bool:
    """Whether conversion would change and refuse nothing. It takes a tenth of a small fit."""
    return are_plain_arrays(X, y) and y.dtype.kind in "biuf" and bool(np.isfinite(y).all())


def loaded(value: Any) -> Any:
    """A dask collection as its like in memory, and anything else as it is."""
    return value.compute() if is_lazy(value) else value


def nameless(model: Any) -> Any:
    """A shallow copy of a fitted model that takes rows with no column names, and does not warn."""
    model = copy(model)
    vars(model).pop("feature_names_in_", None)
    return model


def check_entries(X: Matrix, squares: Any) -> None:
    """Refuse NaN, infinity and overflow, if a sum of `squares` over all of X shows any."""
    if not np.isfinite(squares):
        Rows.of(X, np.ones(X.shape[0])).checked("X")
        raise ValueError(f"X must have entries below 1e150 in size; got {abs(X).max():g}")


def check_row_labels(**arguments: Any) -> None:
    """Refuse pandas or dask arguments whose indexes differ, as rows are paired by position."""
    indexes = [(name, value.index) for name, value in arguments.items() if _has_index(value)]
    for (first, left), (second, right) in pairwise(indexes):
        left, right = loaded(left), loaded(right)
        if len(left) == len(right) and not left.equals(right):
            raise ValueError(
                f"{second} must have the same index as {first}; got {list(right[:3])}... against "
                f"{list(left[:3])}... Align them, or pass arrays to pair the rows by position."
            )


def _has_index(value: Any) -> bool:
    return hasattr(value, "iloc") or (hasattr(value, "index") and is_lazy(value))


def encoded(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and each row's place among them."""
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
    if isinstance(sample_weight, Real):
        sample_weight = np.full(count, sample_weight)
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


def number(
    name: str,
    value: Any,
    allowed: str,
    low: float = -np.finfo(float).max,
    high: float = np.finfo(float).max,
    kind: type = Real,
) -> float:
    """`value` as a float, if it is a number of that kind between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:  # type: ignore[arg-type]
        raise ValueError(f"{name} must be {allowed}; got {value!r}")
    return float(value)  # type: ignore[arg-type]


def numbers(name: str, values: Any, allowed: str) -> Floats:
    """`values` as an array, if they are one or more finite numbers in a list."""
    array = np.asarray(values)
    if (
        array.ndim != 1
        or array.dtype.kind not in "iuf"
        or not (array.size and np.isfinite(array).all())
    ):
        raise ValueError(f"{name} must be {allowed}; got {values!r}")
    return array.astype(float)


def count(name: str, value: Any) -> int:
    return int(number(name, value, "an integer of at least 1", 1, kind=Integral))


def norm(value: Any) -> float:
    return number("norm", value, "a number from 1 to numpy.inf", 1, np.inf)


def search(value: Any) -> str:
    return choice("search", value, "auto", "local", "global")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def choice(name: str, value: Any, *allowed: str) -> str:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}")
    return value


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
