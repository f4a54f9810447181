"""From terms to the solver's form, and from its answer back to the terms."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.quadratic_form import QuadraticForm
from bpoe._solver.terms import Norm, Term, Variable, hinge, scores


class Formulation:
    """Minimise `objective`, with every limit and inequality at most 0 and every equality 0.

    `w` is the vector that the rows multiply, and the other variables are numbers. A limit may have
    hinges; inequalities and equalities are linear. `options` are further fields of `Problem`.
    """

    def __init__(
        self,
        w: Variable,
        objective: Term,
        limits: Sequence[Term] = (),
        inequalities: Sequence[Term] = (),
        equalities: Sequence[Term] = (),
        **options: Any,
    ) -> None:
        groups, width = [objective, *limits], len(w.range.unit)
        if not any(group.hinges for group in groups):  # the solver needs one, even if it is idle
            groups[0] += hinge(scores(Rows.of(np.zeros((1, width)), np.ones(1))) - 1)
        named = dict.fromkeys(_variables(*groups, *inequalities, *equalities))
        others = [variable for variable in named if variable not in (w, None)]
        others.sort(key=lambda variable: not isinstance(variable, Norm))
        self._count = width + len(others)
        self._places: dict[Variable | None, Any] = {w: slice(width), None: -1}
        self._places.update(zip(others, range(width, self._count), strict=True))
        ranges = np.empty((len(w.range), self._count))
        for row, values in enumerate(w.range):
            ranges[row, :width] = values
        for variable in others:
            ranges[:, self._places[variable]] = variable.range
        units, self.start, lower, upper, box = ranges
        squares = objective.squares
        self.problem = Problem(
            list(self._hinges(groups, width)),
            self._table(groups),
            units,
            quadratic=2 * self._table([Term(squares)])[0, :-1] if squares else None,
            lower=lower,
            upper=upper,
            inequalities=self._stacked(inequalities),
            equalities=self._stacked(equalities),
            norm=others[0].order if others and isinstance(others[0], Norm) else None,
            box=box if box.min() < np.inf else None,
            forms=[
                QuadraticForm(matrix, centre, factor, group, self._places[divisor])
                for group, term in enumerate(groups)
                for factor, matrix, centre, divisor in term.forms
            ],
            **options,
        )

    def part(self, variable: Any, values: Floats) -> Any:
        """A variable's entries in a vector like the problem's variables; 0 if no term has it."""
        return values[self._places[variable]] if variable in self._places else 0.0

    def value(self, term: Term | float, v: Floats) -> float:
        """That of a linear term, at the problem's variables `v`."""
        if not isinstance(term, Term):
            return term
        return float(self._table([term])[0] @ np.append(v, 1.0))

    def _hinges(self, groups: Sequence[Term], width: int) -> Iterator[Hinge]:
        for group, term in enumerate(groups):
            for factor, each in term.hinges:
                mix = self._table([each.signed, each.shift, each.common], width)
                yield Hinge(each.rows, mix, factor, each.gain, group)

    def _table(self, terms: Sequence[Term], first: int = 0) -> Floats:
        """A row for each term's linear part, which multiplies ``(*v[first:], 1)``."""
        table = np.zeros((len(terms), self._count + 1 - first))
        for row, term in zip(table, terms, strict=True):
            for variable, coefficient in term.linear.items():
                place = self._places[variable]
                row[place - first if first and variable else place] = coefficient
        return table

    def _stacked(self, terms: Sequence[Term]) -> Floats | None:
        """`_table`, for terms that may each be several functions."""
        blocks = []
        for term in terms:
            places = [self._places[variable] for variable in term.linear]
            parts = list(zip(places, term.linear.values(), strict=True))
            heights = [np.shape(c)[: -1 if isinstance(at, slice) else None] for at, c in parts]
            blocks.append(np.zeros((*(max(heights) or (1,)), self._count + 1)))
            for place, coefficients in parts:
                blocks[-1][:, place] = coefficients
        return np.concatenate(blocks) if sum(map(len, blocks)) else None


def _variables(*terms: Term) -> Iterator[Variable | None]:
    for term in terms:
        for _, each in term.hinges:
            yield from _variables(each.signed, each.shift, each.common)
        yield from term.linear | term.squares
        yield from (divisor for *_, divisor in term.forms)
