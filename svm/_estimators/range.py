"""The range of the parameters within which a fit says something."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from svm._data.one_vs_one import per_pair
from svm._estimators.ecsvm import ECSVM
from svm._non_convex.fits import nonconvex_enu
from svm._problems.ends import ConvexRange


class ParameterRange(NamedTuple):
    """The useful range of ECSVM's C and of nu. With many classes each is an array over the pairs.

    Attributes
    ----------
    C_min : float
        The widest signed margin: below it no row has slack. It is exact where the classes separate.
        Where they overlap it is at most 0, and is the best margin found, so a safe lower bound.
    C_max : float
        Above it the optimum is ``w = 0``. It is 0 if no convex C gives a classifier.
    nu_min : float
        The nu that matches C = 0. Below it the problem is non-convex.
    nu_max : float
        The nu that matches `C_max`. Above it the problem is unbounded.
    """

    C_min: Any
    C_max: Any
    nu_min: Any
    nu_max: Any


ParameterRange.__module__ = "svm"


def parameter_range(
    X: ArrayLike,
    y: ArrayLike,
    *,
    norm: float = 2,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    class_weight: dict[Any, float] | str | None = None,
) -> ParameterRange:
    """The values of C and nu between which the linear SVMs change.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    norm, fit_intercept, sample_weight, class_weight
        As in `ECSVM` and its ``fit``.

    Returns
    -------
    ParameterRange

    Examples
    --------
    >>> X, y = [[0], [1], [2], [6], [3], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
    >>> [round(end, 6) for end in parameter_range(X, y)]
    [-1.5, 2.25, 0.4, 1.0]
    """
    model = ECSVM(norm=norm, fit_intercept=fit_intercept, class_weight=class_weight)
    options, data, ranges = model._options(), model._dataset(X, y, sample_weight), []
    for side in data.sides:
        with data.pair(side, options) as pair:
            ends = pair.ends
            ranges.append((least_C(ends), ends.C_max, ends.overlap.value, ends.training.nu_max))
    return ParameterRange(*(per_pair(list(map(float, end))) for end in zip(*ranges, strict=True)))


def least_C(ends: ConvexRange) -> float:
    """The widest signed margin that can be found."""
    if ends.widest or not ends.span.rank:
        return ends.margin
    return 0.0 - nonconvex_enu(ends, 0.0).value
