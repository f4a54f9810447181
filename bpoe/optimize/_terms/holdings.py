"""Convex terms that need no scenarios: a variance, trades and leverage."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats
from bpoe._inputs.aligning import aligned
from bpoe._inputs.axes import Axes, axes_of, without_column_axis
from bpoe._inputs.missing import check_columns
from bpoe._inputs.numbers import as_numbers
from bpoe.optimize._inputs.variables import Variables, finite_entries, kept
from bpoe.optimize._programs.parts import Form, Kinks
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._terms.algebra import Term
from bpoe.optimize._terms.reading import Measured, Reading


@dataclass(frozen=True, eq=False, repr=False)
class Quadratic(Term):
    """``(x - centre) @ matrix @ (x - centre)``: a variance, or a tracking variance.

    Parameters
    ----------
    matrix : array-like of shape (variables, variables)
        Positive semi-definite, as a covariance is.
    centre : float or array-like of shape (variables,), default 0
        Such as a benchmark's weights.

    Examples
    --------
    >>> Quadratic([[2, 0], [0, 1]], centre=[1, 1])([0, 3])
    6.0
    """

    __module__ = "bpoe.optimize"

    matrix: Any
    _: KW_ONLY
    centre: Any = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", kept(self.matrix))
        _keep_vector(self, "centre")
        _check_semidefinite(self.matrix)

    def _vectors(self) -> tuple[Any, ...]:
        return self.matrix, self.centre

    def _read(self, variables: Variables) -> Reading:
        matrix = _symmetric(self.matrix, variables.axes)
        variables.check_width("matrix", len(matrix))
        form = Form(matrix, variables.vector("centre", self.centre))
        risk = Risk(np.zeros(len(matrix)), forms=(form,) * bool(matrix.diagonal().any()))
        return Reading(risk, lambda x: Measured(max(form.value(x), 0.0)))

    def __repr__(self) -> str:
        return "Quadratic(...)"


@dataclass(frozen=True, eq=False, repr=False)
class Turnover(Term):
    """``buy @ max(x - previous, 0) + sell @ max(previous - x, 0)``: what is traded, or its cost.

    Parameters
    ----------
    previous : float or array-like of shape (variables,)
        What is held now.
    buy, sell : float or array-like of shape (variables,), default 1
        The cost of a unit, at least 0. By default a switch from one asset to another counts twice.

    Examples
    --------
    >>> Turnover([0.5, 0.5], sell=2)([0.75, 0.25])
    0.75
    """

    __module__ = "bpoe.optimize"

    previous: Any
    _: KW_ONLY
    buy: Any = 1.0
    sell: Any = 1.0

    def __post_init__(self) -> None:
        _keep_vector(self, "previous")
        for name in ("buy", "sell"):
            if (least := _keep_vector(self, name).min(initial=0.0)) < 0:
                raise ValueError(
                    f"{name} is a cost and must be at least 0, got {least:g}; state a rebate on "
                    "holdings with a Linear term"
                )

    def _vectors(self) -> tuple[Any, ...]:
        return self.previous, self.buy, self.sell

    def _read(self, variables: Variables) -> Reading:
        return _trades(*map(variables.vector, ("previous", "buy", "sell"), self._vectors()))

    def __repr__(self) -> str:
        return "Turnover(...)"


@dataclass(frozen=True, eq=False)
class Leverage(Term):
    """``sum(abs(x))``. With a budget of 1, ``Leverage() <= 1.6`` is a 130/30 portfolio.

    Examples
    --------
    >>> Leverage()([1.5, -0.5])
    2.0
    """

    __module__ = "bpoe.optimize"

    def _read(self, variables: Variables) -> Reading:
        ones = np.ones(variables.width)
        return _trades(0 * ones, ones, ones)


def _trades(previous: Floats, buy: Floats, sell: Floats) -> Reading:
    def measure(x: Floats) -> Measured:
        return Measured(buy @ np.maximum(x - previous, 0) + sell @ np.maximum(previous - x, 0))

    kinks = (Kinks(buy + sell, previous),) * bool((buy + sell).any())
    return Reading(Risk(-sell, float(sell @ previous), kinks=kinks), measure)


def _keep_vector(term: Term, name: str) -> Floats:
    """Replace an argument with a copy, and give its numbers."""
    object.__setattr__(term, name, kept(without_column_axis(getattr(term, name))))
    return finite_entries(name, getattr(term, name))


def _symmetric(given: Any, order: Axes) -> Floats:
    """The symmetric part, which is all that counts. Unlabelled rows follow the columns."""
    own = axes_of(given)
    rows = aligned(given, Axes((own.along(1), None)), "the rows of matrix") if own.has(1) else given
    matrix = np.asarray(as_numbers(rows, "matrix"), np.float64)
    if own.has(1) and order.has(0):
        places = aligned(dict(map(reversed, enumerate(own.along(1)))), order, "matrix")  # type: ignore[arg-type]
        matrix = matrix[np.ix_(places, places)]
    return (matrix + matrix.T) / 2


def _check_semidefinite(given: Any) -> None:
    """But for the rounding of each entry, whatever the variables' units."""
    table = as_numbers(given, "matrix")
    if table.ndim != 2 or not 0 < len(table) == table.shape[1]:
        raise ValueError(f"matrix must be square, got shape {table.shape}")
    check_columns(table, np.abs(table).max(axis=0), "matrix", axes_of(given))
    matrix = _symmetric(given, Axes())
    is_flat = matrix.diagonal() <= 0
    sizes = np.sqrt(np.where(is_flat, 1.0, matrix.diagonal()))
    scaled = matrix / sizes / sizes[:, None]
    scaled[np.diag_indices(len(scaled))] += ENTRY_ROUNDING * len(scaled)
    if matrix[is_flat].any() or dpotrf(scaled.T, overwrite_a=True, clean=False)[1]:
        values = np.linalg.eigvalsh(matrix)
        raise ValueError(
            f"matrix must be positive semi-definite, or the term is not convex; its eigenvalues "
            f"run from {values[0]:.3g} to {values[-1]:.3g}. Estimate a covariance in float64 on "
            "rows with no gaps, or shrink it, or clip its eigenvalues at 0."
        )
