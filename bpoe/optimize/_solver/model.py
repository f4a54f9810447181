"""A small program that stands for a problem, near the point at which its data was scanned.

The model has the problem's exact value and gradient at the scanned point. Its curvature comes from
the sampled rows, each weighted by the inverse of its chance. If only rows that were certain to be
drawn change sides, the model's multipliers are the problem's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bpoe.optimize._solver.certificate import ROUNDING, Lagrangian
from bpoe.optimize._solver.frame import Frame
from bpoe.optimize._solver.matrix import Floats, Indices, Mask, stack, weighted_sum
from bpoe.optimize._solver.program import Point, Program
from bpoe.optimize._solver.rows import Scan

_CANCELLED = 4e-16  # the error that a term leaves in a sum from which it is taken out again


class Shares(NamedTuple):
    """Each row's multiplier as a share of its largest: `active`, amended at some positions."""

    active: Mask
    position: Indices
    amended: Floats

    def dense(self) -> Floats:
        shares = self.active.astype(float)
        shares[self.position] = self.amended
        return shares


@dataclass(frozen=True)
class Model:
    program: Program
    scans: Sequence[Scan]
    stand_ins: Indices
    """The program's rows that stand for more than themselves."""
    was_active: Mask
    """Which of those were active at the scanned point."""
    frame: Frame
    chance: Floats
    """Of each row of the data."""
    taken_out: Floats
    """The weight with which each such row was taken out of a scan's gradient."""
    outside: Floats
    """The sizes of what the rows that were not drawn add to each group's affine part."""

    @classmethod
    def of(cls, frame: Frame, scans: Sequence[Scan], is_careful: bool = False) -> Self:
        """If `is_careful`, one more pass sums the rows not drawn, lest an outlier swamp them."""
        linear, outside, blocks = frame.linear.copy(), np.zeros(frame.linear.shape), []
        was_active, taken_out = [scan.active[scan.sample.position] for scan in scans], []
        for hinge, scan, active in zip(frame.problem.hinges, scans, was_active, strict=True):
            matrix, constant = frame.sampled_rows(hinge, scan)
            own, chance = hinge.factor * scan.sample.weight, scan.sample.chance
            gradient, taken = scan.gradient, own * active
            if is_careful and active.any():
                gradient, taken = hinge.rows.sum_of_undrawn(scan), 0 * taken
            rest = hinge.factor * frame.in_variables(hinge, gradient)
            standing_in = own * active * (1 / chance - 1)
            if active.any():
                rest -= np.append(weighted_sum(taken, matrix), taken @ constant)
                linear[hinge.group, :-1] -= weighted_sum(standing_in, matrix)
                linear[hinge.group, -1] -= standing_in @ constant
            linear[hinge.group] += rest
            outside[hinge.group] += np.abs(rest)
            blocks.append((matrix, constant, own / chance, hinge.group))
            taken_out.append(taken + standing_in)
        blocks += frame.hinged
        rows = [block[:2] for block in blocks] + [part for part in frame.hard if len(part[1])]
        program = Program(
            stack([matrix for matrix, _ in rows]),
            np.concatenate([constant for _, constant in rows]),
            np.concatenate([cap for _, _, cap, _ in blocks]),
            np.concatenate([np.full(len(cap), group) for _, _, cap, group in blocks]),
            linear,
            frame.quadratic,
            frame.equalities,
            frame.cone,
        )
        chance = np.concatenate([scan.sample.chance for scan in scans])
        stand_ins = np.flatnonzero(chance != 1)
        active = np.concatenate(was_active)[stand_ins]
        return cls(
            program, scans, stand_ins, active, frame, chance, np.concatenate(taken_out), outside
        )

    def lagrangian(self, point: Point) -> Lagrangian:
        """The whole problem's, in its own units, for multipliers that it allows."""
        program, frame, drawn, hinges = self.program, self.frame, self.drawn, len(self.program.cap)
        beta, lam, nu = np.zeros(len(point.beta)), point.lam.copy(), point.nu.copy()
        inequalities = slice(hinges, hinges + len(frame.inequality_sizes))
        beta[:drawn], beta[inequalities] = point.beta[:drawn], point.beta[inequalities]
        lam[len(frame.problem.linear) :], nu[len(frame.equality_sizes) :] = 0.0, 0.0
        slope = np.append(weighted_sum(beta, program.matrix), program.constant @ beta)
        slope += lam @ program.linear + nu @ program.equalities
        doubt = _CANCELLED / ROUNDING * self.taken_out * lam[program.group[:drawn]]
        beta[:drawn] -= doubt
        beta[self.stand_ins] = np.maximum(beta[self.stand_ins] * self.chance[self.stand_ins], 0.0)
        terms = np.append(weighted_sum(beta, program.sizes), np.abs(program.constant) @ beta)
        terms += lam @ (np.abs(frame.linear) + self.outside) + abs(nu) @ abs(program.equalities)
        return Lagrangian(slope / frame.units, terms / frame.units)

    @property
    def drawn(self) -> int:
        """How many of the program's rows, from the first on, are rows of the data."""
        return sum(len(scan.sample.position) for scan in self.scans)

    def far_sides(self) -> Floats:
        """The sign of the side that each stand-in was not on, and 0 for the other hinge rows."""
        sides = np.zeros(len(self.program.cap))
        sides[self.stand_ins] = np.where(self.was_active, -1.0, 1.0)
        return sides

    def uncertainty(self, point: Point) -> tuple[float, float]:
        """How far the sampling noise leaves a residual from its optimum, and the objective.

        Each stand-in that changed sides adds its weight squared to the gradient's variance. Rows of
        about that noise's weight must change sides to cancel it.
        """
        program, rows, drawn = self.program, self.stand_ins, self.drawn
        caps, residuals = program.multiplier_caps(point.lam)[:drawn], program.residuals(point.v)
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
        program, drawn = self.program, self.drawn
        caps = program.multiplier_caps(np.maximum(point.lam, 1e-3))[:drawn]
        within = np.abs(program.residuals(point.v)[:drawn]) < reach
        return reach * float(caps @ within + len(point.v) * caps.min()) / 4

    def shares(self, point: Point) -> list[Shares]:
        """The multipliers of each hinge's rows, drawn or not."""
        caps = self.program.multiplier_caps(point.lam)
        shares = np.divide(point.beta, caps, out=np.zeros(len(caps)), where=caps > 0)
        result = []
        for scan in self.scans:
            position = scan.sample.position
            result.append(Shares(scan.active, position, shares[: len(position)]))
            shares = shares[len(position) :]
        return result
