"""The terms in which every problem is stated: linear, hinge, superquantile, norm and quadratic.

Terms add, and multiply by numbers, so that a problem reads like its formula. The soft margin is::

    w, b = Variable(units), Variable()
    Formulation(w, square(w) / 2 + C * hinge(1 - scores(rows, b)))

Nothing here checks convexity: a hinge, a norm or a square must not be subtracted.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows

HARD_CAP = 2.0
"""A weight at which a hinge is a constraint, where the multipliers sum to 1 and never reach it."""


class _Arithmetic:
    """What follows from adding, and from multiplying by a number."""

    __array_ufunc__ = None  # so that an array on the left leaves the operation to this class

    def __add__(self, other: Any) -> Any:
        raise NotImplementedError

    def __mul__(self, factor: Any) -> Any:
        raise NotImplementedError

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __rmul__(self, factor: Any) -> Any:
        return self * factor

    def __truediv__(self, divisor: float) -> Any:
        return self * (1 / divisor)

    def __neg__(self) -> Any:
        return self * -1.0

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other


@dataclass(eq=False)
class Term(_Arithmetic):
    """A convex function of some variables; or, if it is linear, perhaps several."""

    linear: dict["Variable | None", Any] = field(default_factory=dict)
    """Each variable's coefficient, with a row for each function. That of None is the constant."""
    hinges: tuple[tuple[float, "Residuals"], ...] = ()
    """Each adds its factor times the weighted sum of the positive residuals."""
    squares: dict["Variable | None", Any] = field(default_factory=dict)
    """The coefficient of each variable's square."""
    forms: tuple[tuple[float, Floats, Floats, "Variable | None"], ...] = ()
    """Each adds its factor times a `quadratic_form`."""

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Residuals):
            return other + self
        if not isinstance(other, Term):
            return Term(_sum(self.linear, {None: other}), self.hinges, self.squares, self.forms)
        linear, squares = _sum(self.linear, other.linear), _sum(self.squares, other.squares)
        return Term(linear, self.hinges + other.hinges, squares, self.forms + other.forms)

    def __mul__(self, factor: Any) -> "Term":
        return Term(
            {variable: factor * each for variable, each in self.linear.items()},
            tuple((factor * each, residuals) for each, residuals in self.hinges),
            {variable: factor * each for variable, each in self.squares.items()},
            tuple((factor * each, *rest) for each, *rest in self.forms),  # type: ignore[misc]
        )


class Range(NamedTuple):
    """What is known of a variable, in the order of `Variable`'s arguments."""

    unit: Any
    start: Any
    lower: Any
    upper: Any
    box: Any


class Variable(Term):
    """A number; or a vector, if `unit` is, which enters a term as ``coefficients @ variable``.

    `unit` is its typical size, and `start` where the search begins. See `Problem` for `box`.
    """

    def __init__(
        self,
        unit: Floats | float = 1.0,
        start: Floats | float = 0.0,
        lower: Floats | float = -np.inf,
        upper: Floats | float = np.inf,
        box: Floats | float = np.inf,
    ) -> None:
        super().__init__({self: 1.0})
        self.range = Range(unit, start, lower, upper, box)

    def __rmatmul__(self, coefficients: Floats) -> Term:
        return Term({self: coefficients})


class Norm(Variable):
    """The p-norm of the vector that the rows multiply: a variable that is held above it."""

    def __init__(self, order: float, *known: float) -> None:
        super().__init__(*known)
        self.order = order


@dataclass(eq=False)
class Residuals(_Arithmetic):
    """For each row, ``sign * (gain * (x - centre) @ w + signed) + offset * shift + common``."""

    rows: Rows
    gain: float
    signed: Term
    shift: Term
    common: Term

    def __add__(self, other: Any) -> "Residuals":
        return Residuals(self.rows, self.gain, self.signed, self.shift, self.common + other)

    def __mul__(self, factor: float) -> "Residuals":
        parts = self.gain, self.signed, self.shift, self.common
        return Residuals(self.rows, *(part * factor for part in parts))  # type: ignore[arg-type]


def scores(rows: Rows, intercept: Term | float = 0.0, shift: Term | float = 0.0) -> Residuals:
    """For each row, ``sign * ((x - centre) @ w + intercept) + offset * shift``."""
    return Residuals(rows, 1.0, _ZERO + intercept, _ZERO + shift, _ZERO)


def hinge(residuals: Residuals) -> Term:
    """``sum(weight * max(residual, 0))``. Residuals should be of order one."""
    return Term(hinges=((1.0, residuals),))


def superquantile(losses: Residuals, mass: float, quantile: Term) -> Term:
    """The mean of the largest losses that together weigh `mass`, once `quantile` is minimised out.

    That is ``q + sum(weight * max(loss - q, 0)) / mass`` (Rockafellar and Uryasev, 2000).
    """
    return quantile + hinge(losses - quantile) / mass


def square(variable: Variable) -> Term:
    """The sum of the squares of its entries. Only the objective may have one."""
    return Term(squares={variable: 1.0})


def quadratic_form(
    matrix: Floats, divisor: Variable | None = None, centre: Floats | None = None
) -> Term:
    """``d @ matrix @ d / a`` for ``d = w - a * centre``, where a is 1 or a positive variable.

    `matrix` is positive semi-definite.
    """
    return Term(
        forms=((1.0, matrix, np.zeros(len(matrix)) if centre is None else centre, divisor),)
    )


def _sum(first: dict[Any, Any], second: dict[Any, Any]) -> dict[Any, Any]:
    total = first | second
    for key in first.keys() & second.keys():
        total[key] = first[key] + second[key]
    return total


_ZERO = Term()
