"""A caller's constraints, read beside the objective's terms; and the `Solution` under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import LinearConstraint

from bpoe._core.types import Floats
from bpoe._inputs.axes import UNLABELLED, shown
from bpoe.optimize._inputs.bounds import check_sides
from bpoe.optimize._inputs.constraints import (
    Block,
    one_or_many,
    read_linear_constraint,
    read_region,
    read_sides,
)
from bpoe.optimize._inputs.region import Region
from bpoe.optimize._inputs.variables import Variables
from bpoe.optimize._limits import BpoeLimit, SuperquantileLimit
from bpoe.optimize._programs.optimum import Optimum
from bpoe.optimize._programs.risk import Risk
from bpoe.optimize._solution import InfeasibleError
from bpoe.optimize._terms.algebra import Constraint, Term
from bpoe.optimize._terms.linear import Groups
from bpoe.optimize._terms.reading import Limit

_LIMITS = SuperquantileLimit, BpoeLimit, Constraint
_COMPARED = "terms compared with bounds, such as Leverage() <= 1.6"


@dataclass(frozen=True)
class Problem:
    """Everything but the objective."""

    variables: Variables
    region: Region
    constraints: Sequence[Block | Limit]
    limit_count: int = 0
    """How many of the first constraints came as `limits`."""

    @classmethod
    def read(
        cls, terms: Sequence[Term], constraints: Any, budget: Any, bounds: Any, limits: Any = ()
    ) -> Self:
        """`terms` are those of the objective, whose labels come first."""
        allowed = f"SuperquantileLimit or BpoeLimit, or {_COMPARED}"
        limits = one_or_many("limits", limits, allowed, _LIMITS)
        allowed = f"LinearConstraint, or {_COMPARED}"
        constraints = one_or_many("constraints", constraints, allowed, (LinearConstraint, *_LIMITS))
        given = {
            f"{name}[{k}]": each._constraint() if hasattr(each, "_constraint") else each
            for name, group in (("limits", limits), ("constraints", constraints))
            for k, each in enumerate(group)
        }
        terms = [*terms, *(c._sides()[0] for c in given.values() if isinstance(c, Constraint))]
        variables = Variables(
            [table for term in terms for table in term._tables()]
            + [vector for term in terms for vector in term._vectors()]
            + [each.A for each in given.values() if isinstance(each, LinearConstraint)]
        )
        read = [_read_constraint(each, name, variables) for name, each in given.items()]
        blocks = [each for each in read if isinstance(each, Block)]
        return cls(variables, read_region(budget, bounds, blocks, variables), read, len(limits))

    @cached_property
    def limits(self) -> list[Limit]:
        return [each for each in self.constraints if isinstance(each, Limit)]

    @cached_property
    def risks(self) -> list[Risk]:
        """The limits' own."""
        return [self.simplified(limit.risk) for limit in self.limits]

    def simplified(self, risk: Risk) -> Risk:
        return risk.between(self.region.lower, self.region.upper)

    def with_equality(self, row: Floats, value: float, name: str) -> Self:
        """With ``row @ x == value`` as the last constraint."""
        block = Block(np.append(row, [value, value])[None], lambda _: name, np.asarray)
        region = self.region.with_equalities(row[None], value, name)
        return replace(self, region=region, constraints=[*self.constraints, block])

    def solve(self, optimise: Callable[[Sequence[Risk]], Optimum], *objective: Risk) -> Optimum:
        """`optimise` takes the limits. The `objective` is needed only for its kinks."""
        optimum = self._cleared(optimise)
        for risk in (*objective, *self.risks):
            optimum = optimum._replace(x=risk.snapped(optimum.x))
        return optimum

    def _cleared(self, optimise: Callable[[Sequence[Risk]], Optimum]) -> Optimum:
        """The optimum under the limits, tightened by their clearances if any x meets those."""
        optimum = optimise(self.risks)
        clearances = [limit.clearance(optimum.x) for limit in self.limits]
        if not any(clearances):
            return optimum
        tighter = [risk.less(-by) for risk, by in zip(self.risks, clearances, strict=True)]
        try:
            cleared = optimise(tighter)
        except InfeasibleError:
            return optimum
        return cleared._replace(bound=optimum.bound, n_iter=optimum.n_iter + cleared.n_iter)


def _read_constraint(given: Any, name: str, variables: Variables) -> Block | Limit:
    if isinstance(given, LinearConstraint):
        return read_linear_constraint(given, name, variables.width)
    try:
        term, bound = given._sides()
        if term._is_linear:
            return _read_rows(given, name, variables)
        if bound == -np.inf:
            raise InfeasibleError(f"the problem is infeasible: no x meets {given!r} in {name}")
        limit = term._limit(variables, bound)
    except (TypeError, ValueError) as error:
        error.add_note(f"in {name}")
        raise
    return limit._replace(risk=replace(limit.risk, name=f"{given!r} in {name}"))


def _read_rows(given: Constraint, name: str, variables: Variables) -> Block:
    term, bound = given._sides()
    risk, _, rows = term._read(variables)
    matrix = np.atleast_2d(risk.linear)
    by_label = any(isinstance(each, Groups) for _, each in term._as_sum().terms)
    sides = read_sides(bound, given.relation, rows or UNLABELLED, len(matrix), by_label)

    def row(i: int) -> str:
        return "" if rows is None else f"[{shown(rows.along(0)[i]) if rows.has(0) else i}]"

    def row_name(i: int) -> str:
        if isinstance(given.bound, Term):
            return f"{given!r}{row(i) and ' at '}{row(i)} in {name}"
        side = sides[i, int(given.relation == "<=")]
        is_sum = row(i) and term is term._as_sum()
        left = f"({term!r})" if is_sum else repr(term)
        return f"{left}{row(i)} {given.relation} {side:g} in {name}"

    def attach(values: Floats) -> Any:
        return float(values[0]) if rows is None else variables.attach_to(values, rows)

    check_sides(sides[:, 0], sides[:, 1], name, lambda i: f"{term!r}{row(i)}")
    return Block(np.column_stack([matrix, sides - risk.level]), row_name, attach)
