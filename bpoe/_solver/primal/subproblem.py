"""A small, explicit, well-scaled problem: what the inner methods and the finishes work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bpoe._core.matrix import absolute, weighted_sum
from bpoe._core.types import Floats, Indices, Mask, Matrix
from bpoe._solver.quadratic_form import QuadraticForm
from bpoe._solver.result import Point


class Estimate(NamedTuple):
    """A point near the optimum, and which constraints seem to hold it there."""

    point: Point
    on_kink: Mask
    active: Mask
    """The hinge rows on the positive side of the kink."""
    binding: Mask
    """The groups that are limits and hold with equality."""
    error: float
    """An estimate of the largest error in a variable."""
    is_first: bool = False
    """Whether it is the method's first, which is worth only a quick finish."""
    is_last: bool = True
    """Whether the method that made it can get no closer."""
    is_exact: bool = False
    """Whether the method ends on the optimum, so that the point may need no finish."""


class Progress(NamedTuple):
    value: float
    complementarity: float
    infeasibility: float
    """What the broken constraints are worth in the objective."""
    crossed: float
    """What the watched rows add to the Lagrangian."""

    @property
    def gap(self) -> float:
        return self.complementarity + self.infeasibility


class Cone(NamedTuple):
    """``norm(scale * v[:d], order) <= v[d]``, for an order strictly between 1 and infinity."""

    order: float
    scale: Floats


@dataclass(frozen=True)
class Subproblem:
    """Minimise group 0 while every other group is at most 0.

    Row i has the residual ``matrix[i] @ v + constant[i]``. The first ``len(cap)`` rows are hinges,
    which add ``cap[i] * max(residual, 0)`` to ``group[i]``. The rest are hard: at most 0.
    """

    matrix: Matrix
    constant: Floats
    cap: Floats
    group: Indices
    linear: Floats
    """Each group's affine part, as a row that multiplies ``(*v, 1)``."""
    quadratic: Floats
    equalities: Floats
    cone: Cone | None
    forms: Sequence[QuadraticForm] = ()

    @cached_property
    def sizes(self) -> Matrix:
        """The size of each entry of the matrix."""
        return absolute(self.matrix)

    @cached_property
    def is_linear(self) -> bool:
        return self.cone is None and not self.forms and not self.quadratic.any()

    def deviations(self, v: Floats) -> list[Floats]:
        return [form.deviation(v) for form in self.forms]

    def tangents(self, v: Floats) -> Floats:
        return self.planes(self.deviations(v))

    def planes(self, deviations: Sequence[Floats]) -> Floats:
        """`linear`, plus the tangent planes of each group's quadratic forms."""
        linear = self.linear.copy() if self.forms else self.linear
        for form, r in zip(self.forms, deviations, strict=True):
            linear[form.group] += form.plane(r, len(self.quadratic))
        return linear

    def plane_sizes(self, deviations: Sequence[Floats]) -> Floats | float:
        """The sizes of the terms in what `planes` adds."""
        sizes = np.zeros(self.linear.shape) if self.forms else 0.0
        for form, r in zip(self.forms, deviations, strict=True):
            sizes[form.group] += form.plane_sizes(r, len(self.quadratic))  # type: ignore[index]
        return sizes

    def add_form_hessians(self, v: Floats, lam: Floats, hessian: Floats) -> None:
        for form in self.forms:
            form.add_hessian(v, max(lam[form.group], 0.0), hessian)

    def residuals(self, v: Floats) -> Floats:
        return self.matrix @ v + self.constant

    def groups(self, v: Floats, residuals: Floats) -> Floats:
        """The objective and the limits at `v`."""
        hinged = self.by_group(np.maximum(residuals[: len(self.cap)], 0))
        values = affine(self.tangents(v), v) + hinged
        values[0] += self.quadratic @ v**2 / 2
        return values

    def row_terms(self, v: Floats) -> Floats:
        """The sum of the sizes of what makes up each residual."""
        return self.sizes @ np.abs(v) + np.abs(self.constant)

    def group_terms(self, v: Floats, counted_row_terms: Floats) -> Floats:
        """The same for each group, from those of the rows that count in it."""
        terms = affine(np.abs(self.linear), np.abs(v))
        for form in self.forms:
            terms[form.group] += form.terms(v)[0]
        return terms + self.by_group(counted_row_terms[: len(self.cap)])

    def by_group(self, values: Floats) -> Floats:
        """For each group, the sum over its hinge rows of cap times value."""
        if len(self.linear) == 1:
            return np.array([self.cap @ values])
        return np.bincount(self.group, self.cap * values, len(self.linear))

    def pull(self, shares: Floats, group: int) -> Floats:
        """The sum over a group's hinge rows of cap times share times the row and its constant."""
        weight = np.zeros(len(self.constant))
        weight[: len(self.cap)] = self.cap * shares * (self.group == group)
        return np.append(weighted_sum(weight, self.matrix), self.constant @ weight)

    def gradient(self, point: Point) -> Floats:
        """The Lagrangian's gradient, without the cone's part."""
        v, beta, lam, nu, _ = point
        small = lam @ self.tangents(v) + nu @ self.equalities
        return weighted_sum(beta, self.matrix) + small[:-1] + self.quadratic * v

    def multiplier_caps(self, lam: Floats) -> Floats:
        """The largest multiplier that each row may have."""
        caps = np.full(len(self.constant), np.inf)
        caps[: len(self.cap)] = self.cap * lam[self.group]
        return caps

    def folded(self, keep: Mask, shares: Floats) -> Self:
        """Keep some rows. Each other hinge turns linear, with the given share of its slope."""
        hinges = keep[: len(self.cap)]
        shares = np.where(hinges, 0.0, shares)
        return replace(
            self,
            matrix=self.matrix[keep],
            constant=self.constant[keep],
            cap=self.cap[hinges],
            group=self.group[hinges],
            linear=self.linear + [self.pull(shares, k) for k in range(len(self.linear))],
        )

    def unfolded(self, point: Point, keep: Mask, shares: Floats) -> Point:
        """A point of the folded subproblem as a point of this one."""
        beta = np.zeros(len(self.constant))
        beta[: len(self.cap)] = self.cap * point.lam[self.group] * shares
        beta[keep] = point.beta
        return point._replace(beta=beta)


def affine(rows: Floats, v: Floats) -> Floats:
    """``rows @ (*v, 1)``."""
    return rows[:, :-1] @ v + rows[:, -1]
