"""How terms add, multiply and compare. Only what is convex can be written."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, ClassVar

import numpy as np

from bpoe._core.types import Floats
from bpoe._inputs.axes import without_column_axis
from bpoe._inputs.numbers import as_numbers
from bpoe._inputs.options import read_number
from bpoe._stored import Stored
from bpoe.optimize._inputs.arguments import is_number
from bpoe.optimize._inputs.variables import Variables, kept
from bpoe.optimize._terms.reading import Limit, Measured, Reading, no_limit

_LONGEST_BOUND = 60  # characters


class Term(Stored):
    """The base of every term: a convex function of the decision x.

    Terms add, and multiply by numbers. ``term(x)`` is its value at x. ``term <= bound`` is a
    `Constraint`, and a linear term also takes ``>=`` and ``==``. What would not be convex raises
    `ValueError`.
    """

    __module__ = "bpoe.optimize"
    __array_ufunc__ = None  # with the next, an array on the left leaves the operation to this class
    __pandas_priority__ = 5000

    _is_linear: ClassVar[bool] = False

    @property
    def _has_rows(self) -> bool:
        """Whether it has several values."""
        return False

    def _tables(self) -> tuple[Any, ...]:
        """Its scenarios, with the variables along the last axis."""
        return ()

    def _vectors(self) -> tuple[Any, ...]:
        """Its other arguments that may have the variables along their last axis."""
        return ()

    def _read(self, variables: Variables) -> Reading:
        raise NotImplementedError

    def _limit(self, variables: Variables, bound: float) -> Limit:
        risk, measure, _ = self._read(variables)
        risk = risk.less(bound) if bound < np.inf else no_limit(variables.width)
        return Limit(risk, measure, bound=bound)

    def _as_sum(self) -> "Sum":
        return Sum(((1.0, self),))

    def _constant(self, given: Any) -> float:
        if self._has_rows and not is_number(given):
            raise ValueError(
                f"only one number can be added to {self!r}; move a number for each row or group to "
                "the other side, as in Groups(keys) <= benchmark + 0.05"
            )
        return read_number("What is added to a term", given)

    def __call__(self, x: Any) -> Any:
        """The value at x, which is matched by label; or one for each row or group."""
        x = without_column_axis(x)
        variables = Variables(
            [*self._tables(), *self._vectors(), x], x if isinstance(x, Mapping) else None
        )
        reading = self._read(variables)
        value = reading.measure(variables.read("x", x, variables.width)).value
        return float(value) if reading.rows is None else variables.attach_to(value, reading.rows)

    def __add__(self, other: Any) -> "Sum":
        own = self._as_sum()
        if not isinstance(other, Term):
            return Sum(own.terms, own.constant + self._constant(other))
        other = other._as_sum()
        return Sum(own.terms + other.terms, own.constant + other.constant)

    def __mul__(self, factor: Any) -> "Sum":
        if isinstance(factor, Term):
            raise ValueError(f"the product of {self!r} and {factor!r} is not convex")
        own, factor = self._as_sum(), read_number("A term's factor", factor)
        return Sum(tuple((factor * each, term) for each, term in own.terms), factor * own.constant)

    def __truediv__(self, divisor: Any) -> "Sum":
        if isinstance(divisor, Term):
            raise ValueError(
                f"{self!r} over {divisor!r} is not convex; maximize_ratio finds the best ratio"
            )
        return self * (1 / read_number("A term's divisor", divisor))

    def __radd__(self, other: Any) -> "Sum":
        return self + other

    def __rmul__(self, factor: Any) -> "Sum":
        return self * factor

    def __neg__(self) -> "Sum":
        return self * -1

    def __sub__(self, other: Any) -> "Sum":
        return self + (-other if isinstance(other, Term) else -self._constant(other))

    def __rsub__(self, other: Any) -> "Sum":
        return -self + other

    def __le__(self, bound: Any) -> "Constraint":
        return Constraint(self, "<=", bound)

    def __ge__(self, bound: Any) -> "Constraint":
        if isinstance(bound, Term) and not bound._is_linear:
            return Constraint(bound, "<=", self)
        return Constraint(self, ">=", bound)

    def __eq__(self, bound: Any) -> Any:
        is_other = bound is None or isinstance(bound, str)
        return NotImplemented if is_other else Constraint(self, "==", bound)

    def __lt__(self, bound: Any) -> Any:
        raise TypeError("a constraint cannot be strict: write <= or >=")

    __gt__ = __lt__
    __hash__ = object.__hash__


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Term):
    """What adding and multiplying terms gives.

    Attributes
    ----------
    terms : tuple of (float, Term)
        Each term, after its factor.
    constant : float
    """

    __module__ = "bpoe.optimize"

    terms: tuple[tuple[float, Term], ...]
    constant: float = 0.0

    def __post_init__(self) -> None:
        for factor, term in self.terms:
            if factor < 0 and not term._is_linear:
                raise ValueError(
                    f"{term!r} is convex, so subtracting it or multiplying it by {factor:g} is "
                    "not. Only a linear term may have a negative factor. To take costs from a "
                    "gain, pass them to maximize_ratio as costs."
                )
        with_rows = sum(term._has_rows for _, term in self.terms)
        if with_rows > 1 or (with_rows and not self._is_linear):
            raise ValueError(
                f"{self!r} cannot be added up: a term with a value for each row or group can be "
                "added only to numbers, and to linear terms with one value"
            )

    @property
    def _is_linear(self) -> bool:  # type: ignore[override]
        return all(term._is_linear for _, term in self.terms)

    @property
    def _has_rows(self) -> bool:
        return any(term._has_rows for _, term in self.terms)

    def _tables(self) -> tuple[Any, ...]:
        return tuple(table for _, term in self.terms for table in term._tables())

    def _vectors(self) -> tuple[Any, ...]:
        return tuple(vector for _, term in self.terms for vector in term._vectors())

    def _as_sum(self) -> "Sum":
        return self

    def _read(self, variables: Variables) -> Reading:
        factors = [factor for factor, _ in self.terms]
        parts = [term._read(variables) for _, term in self.terms]

        def measure(x: Floats) -> Measured:
            found = [part.measure(x) for part in parts]
            value = sum(factor * each.value for factor, each in zip(factors, found, strict=True))
            ranked = sorted(found, key=lambda each: each.tail is None)
            means = (each.mean_loss for each in ranked if each.mean_loss is not None)
            doubts = tuple(doubt for each in found for doubt in each.doubts)
            return Measured(value + self.constant, ranked[0].tail, next(means, None), doubts)

        risk = reduce(add, (part.risk * each for each, part in zip(factors, parts, strict=True)))
        rows = next((part.rows for part in parts if part.rows is not None), None)
        return Reading(risk.less(-self.constant), measure, rows)

    def __repr__(self) -> str:
        parts = [{1: "", -1: "-"}.get(f, f"{f:g} * ") + repr(term) for f, term in self.terms]  # type: ignore[call-overload]
        return " + ".join(parts + [f"{self.constant:g}"] * bool(self.constant)).replace("+ -", "- ")


@dataclass(frozen=True, eq=False, repr=False)
class Constraint(Stored):
    """What comparing a term gives, as in ``Leverage() <= 1.6``.

    Attributes
    ----------
    term : Term
    relation : {"<=", ">=", "=="}
    bound : float, mapping, array or Term
        A term with a value for each row or group also takes a bound for each, or for some by
        label. A term as the bound must be linear.
    """

    __module__ = "bpoe.optimize"

    term: Term
    relation: str
    bound: Any

    def __post_init__(self) -> None:
        if self.relation != "<=" and not self.term._is_linear:
            raise ValueError(
                f"{self!r} is not convex: only a linear term takes >= and ==, and this one only <="
            )
        if isinstance(self.bound, Term) and not self.bound._is_linear:
            raise ValueError(f"{self!r} is not convex: a term that is the bound must be linear")
        term, bound = self._sides()
        numbers = as_numbers(list(bound.values()) if isinstance(bound, Mapping) else bound, "bound")
        if np.isnan(numbers).any() or (not is_number(bound) and not term._has_rows):
            allowed = "numbers, with inf for none" if term._has_rows else "one number"
            raise ValueError(f"the bound on {self.term!r} must be {allowed}, got {bound!r:.200}")
        if not isinstance(self.bound, Term):
            object.__setattr__(self, "bound", float(numbers) if is_number(bound) else kept(bound))

    def _sides(self) -> tuple[Term, Any]:
        """With every term on the left."""
        if isinstance(self.bound, Term):
            return self.term - self.bound, 0.0
        return self.term, self.bound

    def __bool__(self) -> bool:
        raise TypeError(
            f"{self!r} is a constraint, and neither true nor false. Write low <= term <= high as "
            "two constraints; to test an x, compare term(x)."
        )

    def __repr__(self) -> str:
        bound = f"{self.bound:g}" if isinstance(self.bound, float) else repr(self.bound)
        is_long = not isinstance(self.bound, Term) and (
            len(bound) > _LONGEST_BOUND or "\n" in bound
        )
        return f"{self.term!r} {self.relation} {'...' if is_long else bound}"


def check_objective(name: str, given: Any) -> Term:
    """A term with one value."""
    if not isinstance(given, Term):
        raise TypeError(
            f"{name} must be a term, such as Superquantile(losses, 0.95) or Linear(cost); got "
            f"{type(given).__name__}"
        )
    if given._has_rows:
        raise ValueError(
            f"{name} must have one value, but {given!r} has one for each row or group, as only a "
            "constraint may"
        )
    return given
