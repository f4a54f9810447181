"""A subproblem that stands for the problem, near the point at which its data was scanned.

It has the problem's exact value and gradient there. Its curvature comes from the sampled rows, each
weighted by the inverse of its chance. If only rows that were certain to be drawn change sides, its
multipliers are the problem's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bpoe._core.matrix import stack, weighted_sum
from bpoe._core.tolerances import ENTRY_ROUNDING
from bpoe._core.types import Floats, Indices, Mask
from bpoe._solver.certificate import Lagrangian
from bpoe._solver.data.rows import Scan
from bpoe._solver.primal.scaling import Scaling
from bpoe._solver.primal.subproblem import Subproblem
from bpoe._solver.result import NormalizedDuals, Point

_CANCELLED = 4e-16  # the error that a term leaves in a sum from which it is taken out again


@dataclass(frozen=True)
class SampledProblem:
    subproblem: Subproblem
    scans: Sequence[Scan]
    weighted_rows: Indices
    """The subproblem's rows that stand for more than themselves."""
    was_active: Mask
    """Which of those were active at the scanned point."""
    scaling: Scaling
    chance: Floats
    """Of each row of the data."""
    taken_out: Floats
    """The weight with which each such row was taken out of a scan's gradient."""
    outside: Floats
    """The sizes of what the rows that were not drawn add to each group's affine part."""

    @classmethod
    def of(cls, scaling: Scaling, scans: Sequence[Scan], is_careful: bool = False) -> Self:
        """If `is_careful`, one more pass sums the rows not drawn, lest an outlier swamp them."""
        linear, outside, blocks = scaling.linear.copy(), np.zeros(scaling.linear.shape), []
        was_active, taken_out = [scan.active[scan.sample.position] for scan in scans], []
        for hinge, scan, active in zip(scaling.problem.hinges, scans, was_active, strict=True):
            matrix, constant = scaling.sampled_rows(hinge, scan)
            own, chance = hinge.factor * scan.sample.weight, scan.sample.chance
            gradient, taken = scan.gradient, own * active
            if is_careful and active.any():
                gradient, taken = hinge.rows.sum_of_undrawn(scan), 0 * taken
            rest = hinge.factor * scaling.in_variables(hinge, gradient)
            standing_in = own * active * (1 / chance - 1)
            if active.any():
                rest -= np.append(weighted_sum(taken, matrix), taken @ constant)
                linear[hinge.group, :-1] -= weighted_sum(standing_in, matrix)
                linear[hinge.group, -1] -= standing_in @ constant
            linear[hinge.group] += rest
            outside[hinge.group] += np.abs(rest)
            blocks.append((matrix, constant, own / chance, hinge.group))
            taken_out.append(taken + standing_in)
        blocks += scaling.hinged
        rows = [block[:2] for block in blocks] + [part for part in scaling.hard if len(part[1])]
        subproblem = Subproblem(
            stack([matrix for matrix, _ in rows]),
            np.concatenate([constant for _, constant in rows]),
            np.concatenate([cap for _, _, cap, _ in blocks]),
            np.concatenate([np.full(len(cap), group) for _, _, cap, group in blocks]),
            linear,
            scaling.quadratic,
            scaling.equalities,
            scaling.cone,
            scaling.forms,
        )
        chance = np.concatenate([scan.sample.chance for scan in scans])
        weighted_rows = np.flatnonzero(chance != 1)
        active = np.concatenate(was_active)[weighted_rows]
        return cls(
            subproblem,
            scans,
            weighted_rows,
            active,
            scaling,
            chance,
            np.concatenate(taken_out),
            outside,
        )

    def lagrangian(self, point: Point) -> Lagrangian:
        """The whole problem's, in its own units, for multipliers that it allows."""
        subproblem, scaling, drawn, hinges = (
            self.subproblem,
            self.scaling,
            self.drawn,
            len(self.subproblem.cap),
        )
        beta, lam, nu = np.zeros(len(point.beta)), point.lam.copy(), point.nu.copy()
        inequalities = slice(hinges, hinges + len(scaling.inequality_sizes))
        beta[:drawn], beta[inequalities] = point.beta[:drawn], point.beta[inequalities]
        lam[len(scaling.problem.linear) :], nu[len(scaling.equality_sizes) :] = 0.0, 0.0
        slope = np.append(weighted_sum(beta, subproblem.matrix), subproblem.constant @ beta)
        touched = point.deviations or subproblem.deviations(point.v)
        slope += lam @ subproblem.planes(touched) + nu @ subproblem.equalities
        doubt = _CANCELLED / ENTRY_ROUNDING * self.taken_out * lam[subproblem.group[:drawn]]
        beta[:drawn] -= doubt
        beta[self.weighted_rows] = np.maximum(
            beta[self.weighted_rows] * self.chance[self.weighted_rows], 0.0
        )
        terms = np.append(weighted_sum(beta, subproblem.sizes), np.abs(subproblem.constant) @ beta)
        if not point.deviations:  # each is a difference, and has the error of its centre
            pairs = zip(touched, subproblem.forms, strict=True)
            touched = [np.abs(r) + np.abs(form.centre) for r, form in pairs]
        terms += lam @ (np.abs(scaling.linear) + self.outside + subproblem.plane_sizes(touched))
        terms += abs(nu) @ abs(subproblem.equalities)
        return Lagrangian(slope / scaling.units, terms / scaling.units)

    @property
    def drawn(self) -> int:
        """How many of the subproblem's rows, from the first on, are rows of the data."""
        return sum(len(scan.sample.position) for scan in self.scans)

    def far_sides(self) -> Floats:
        """The sign of the side that each weighted row was not on, and 0 for other hinge rows."""
        sides = np.zeros(len(self.subproblem.cap))
        sides[self.weighted_rows] = np.where(self.was_active, -1.0, 1.0)
        return sides

    def uncertainty(self, point: Point) -> tuple[float, float]:
        """How far the sampling noise leaves a residual from its optimum, and the objective.

        Each weighted row that changed sides adds its weight squared to the gradient's variance.
        Rows of about that noise's weight must change sides to cancel it.
        """
        subproblem, rows, drawn = self.subproblem, self.weighted_rows, self.drawn
        caps, residuals = (
            subproblem.multiplier_caps(point.lam)[:drawn],
            subproblem.residuals(point.v),
        )
        crossed = caps[rows[(residuals[rows] > 0) != self.was_active]]
        noise = np.sqrt(len(point.v) * (crossed @ crossed))
        distance = np.abs(residuals[:drawn])
        order = np.argsort(distance)
        rank = max(np.searchsorted(np.cumsum(caps[order]), 2 * noise), 2 * len(point.v))
        within = order[: rank + 1]
        reach = float(distance[within[-1]]) + 1e-9
        return reach, reach * float(caps[within].sum()) / 4

    def error_at(self, point: Point, reach: float) -> float:
        """How far the objective is from its optimum, if a residual is about `reach` from its."""
        subproblem, drawn = self.subproblem, self.drawn
        caps = subproblem.multiplier_caps(np.maximum(point.lam, 1e-3))[:drawn]
        within = np.abs(subproblem.residuals(point.v)[:drawn]) < reach
        return reach * float(caps @ within + len(point.v) * caps.min()) / 4

    def shares(self, point: Point, stands_for_all: bool) -> list[NormalizedDuals]:
        """The multipliers of each hinge's rows, drawn or not.

        If `stands_for_all`, a weighted row that has moved carries the move of those it stands for.
        """
        caps, rows = self.subproblem.multiplier_caps(point.lam), self.weighted_rows
        shares = np.divide(point.beta, caps, out=np.zeros(len(caps)), where=caps > 0)
        if stands_for_all:
            shares[rows] = self.was_active + (shares[rows] - self.was_active) / self.chance[rows]
        result = []
        for scan in self.scans:
            position = scan.sample.position
            result.append(NormalizedDuals(scan.active, position, shares[: len(position)]))
            shares = shares[len(position) :]
        return result
