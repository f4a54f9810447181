"""A small program that stands for a problem, near the point at which its data was scanned.

The model has the problem's exact value and gradient at the scanned point. Its curvature comes from
the sampled rows, each weighted by the inverse of its chance. If only rows that were certain to be
drawn change sides, the model's multipliers are the problem's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bpoe.optimize._solver.matrix import (
    Floats,
    Indices,
    Mask,
)
from bpoe.optimize._solver.program import Point, Program
from bpoe.optimize._solver.rows import Scan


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
    is_wide: bool
    """Whether there are too many variables to hold their Hessian."""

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
