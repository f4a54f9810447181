"""From a problem and one scan of its data to a model, and from its points back to the problem."""

from collections.abc import Sequence

import numpy as np

from bpoe._capacity import check_square
from bpoe.optimize._solver.matrix import (
    Floats,
    Indices,
    Matrix,
    diagonal,
    stack,
    standardized,
)
from bpoe.optimize._solver.model import Model
from bpoe.optimize._solver.problem import Hinge, Problem
from bpoe.optimize._solver.program import Cone, Point, Program
from bpoe.optimize._solver.rows import Scan

_LIGHT = 120_000  # entries, counting ten for each row


class Frame:
    """The parts of a problem that hold no data, in variables divided by their units."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.units = np.append(problem.units, 1.0)
        count = len(problem.units)
        self.is_wide = _is_wide(problem)
        self.is_sparse = self.is_wide or not all(hinge.rows.is_dense for hinge in problem.hinges)
        self.lower = _given(problem.lower, count, -np.inf) / problem.units
        self.upper = _given(problem.upper, count, np.inf) / problem.units
        self.quadratic = _given(problem.quadratic, count, 0.0) * problem.units**2
        self.linear = np.ascontiguousarray(problem.linear * self.units)
        self.equalities, self.equality_sizes = self._normalized(problem.equalities)
        inequalities, self.inequality_sizes = self._normalized(problem.inequalities)
        self.hard: list[tuple[Matrix, Floats]] = [(inequalities[:, :-1], inequalities[:, -1])]
        self.hinged: list[tuple[Matrix, Floats, Floats, int]] = []
        self.bounded: list[tuple[float, Indices]] = []
        self.cone: Cone | None = None
        if problem.lower is not None or problem.upper is not None:
            self._add_bounds()
        if problem.norm is not None:
            self._add_norm(problem.norm)
        is_curved = self.cone is not None or self.quadratic.any()
        self.is_whole = self.is_wide or (is_curved and _is_light(problem))
        """Whether a sample of the rows would save no time."""

    def first_point(self, v: Floats) -> Point:
        """The problem's variables as a point, before anything is known of the multipliers."""
        hard = np.zeros(sum(len(constant) for _, constant in self.hard))
        lam = 1.0 * (np.arange(len(self.linear)) < len(self.problem.linear))
        return Point(v / self.problem.units, hard, lam, np.zeros(len(self.equalities)))

    def model(self, scans: Sequence[Scan]) -> Model:
        linear, blocks = self.linear.copy(), []
        was_active = [scan.active[scan.sample.position] for scan in scans]
        for hinge, scan, active in zip(self.problem.hinges, scans, was_active, strict=True):
            matrix, constant = self._sampled_rows(hinge, scan)
            cap = hinge.factor * scan.sample.weight / scan.sample.chance
            drawn = cap * active
            linear[hinge.group] += hinge.factor * self._in_variables(hinge, scan.gradient)
            linear[hinge.group] -= np.append(drawn @ matrix, drawn @ constant)
            blocks.append((matrix, constant, cap, hinge.group))
        blocks += self.hinged
        rows = [block[:2] for block in blocks] + [part for part in self.hard if len(part[1])]
        program = Program(
            stack([matrix for matrix, _ in rows]),
            np.concatenate([constant for _, constant in rows]),
            np.concatenate([cap for _, _, cap, _ in blocks]),
            np.concatenate([np.full(len(cap), group) for _, _, cap, group in blocks]),
            linear,
            self.quadratic,
            self.equalities,
            self.cone,
        )
        stand_ins = np.flatnonzero(np.concatenate([scan.sample.chance for scan in scans]) != 1)
        return Model(program, scans, stand_ins, np.concatenate(was_active)[stand_ins], self.is_wide)

    def variables(self, v: Floats, *, exact: bool) -> Floats:
        """The problem's variables. Exact ones go onto a bound, or an L1 zero, within rounding."""
        if exact:
            rounding = 1e-13 * np.abs(v).max()
            v = np.where(v < self.lower + rounding, self.lower, v)
            v = np.where(v > self.upper - rounding, self.upper, v)
            if self.problem.norm == 1:
                v[np.abs(v) < rounding] = 0.0
        return np.clip(v * self.problem.units, self.problem.lower, self.problem.upper)

    def constraint_multipliers(
        self, program: Program, point: Point
    ) -> tuple[Floats, Floats, float]:
        """The multipliers of the problem's inequalities, its equalities and its L1 norm."""
        hard = point.beta[len(program.cap) :][: len(self.inequality_sizes)]
        equal = point.nu[: len(self.equality_sizes)]
        norm = point.lam[-1] / self.units[self.problem.width] if self.problem.norm == 1 else 0.0
        return hard / self.inequality_sizes, equal / self.equality_sizes, float(norm)

    def bound_multipliers(self, program: Program, point: Point) -> Floats:
        """Each variable's lower bound's multiplier less its upper bound's."""
        slopes = np.zeros(len(self.lower))
        beta = point.beta[len(program.cap) + len(self.inequality_sizes) :]
        for side, bounded in self.bounded:
            slopes[bounded] -= side * beta[: len(bounded)]
            beta = beta[len(bounded) :]
        slopes[self.lower == self.upper] = -point.nu[len(self.equality_sizes) :]
        return slopes / self.problem.units

    def _sampled_rows(self, hinge: Hinge, scan: Scan) -> tuple[Matrix, Floats]:
        width, sample = self.problem.width, scan.sample
        sign = sample.sign.astype(float)
        by_column = hinge.gain * self.units[:width]
        mix = hinge.mix * self.units[width:]
        extra = np.column_stack([sign, sample.offset, np.ones(len(sign))]) @ mix
        return standardized(
            sample.matrix, hinge.rows.centre, by_column, sign, extra[:, :-1]
        ), extra[:, -1]

    def _in_variables(self, hinge: Hinge, extended: Floats) -> Floats:
        """An extended row as a row that multiplies ``(*v, 1)``."""
        return np.append(hinge.gain * extended[:-3], extended[-3:] @ hinge.mix) * self.units

    def _normalized(self, rows: Floats | None) -> tuple[Floats, Floats]:
        if rows is None:
            return np.empty((0, len(self.units))), np.empty(0)
        rows = rows * self.units
        sizes = np.abs(rows[:, :-1]).max(axis=1)
        sizes[sizes == 0] = 1.0
        return rows / sizes[:, None], sizes

    def _add_bounds(self) -> None:
        count = len(self.lower)
        identity = diagonal(np.ones(count), count, self.is_sparse)
        fixed = self.lower == self.upper
        for side, bound in ((-1.0, self.lower), (1.0, self.upper)):
            finite = np.flatnonzero(np.isfinite(bound) & ~fixed)
            self.bounded.append((side, finite))
            self.hard.append((side * identity[finite], -side * bound[finite]))
        check_square(fixed.sum(), count)
        pins = np.zeros((fixed.sum(), count + 1))
        pins[np.arange(len(pins)), np.flatnonzero(fixed)] = 1.0
        pins[:, -1] = -self.lower[fixed]
        self.equalities = np.concatenate([self.equalities, pins])

    def _add_norm(self, order: float) -> None:
        width, count = self.problem.width, len(self.lower)
        scale = self.units[:width] / self.units[width]
        if order == 1:  # a limit of its own, as |w| = 2 max(w, 0) - w
            identity = diagonal(np.ones(width), count, self.is_sparse)
            self.hinged.append((identity, np.zeros(width), 2 * scale, len(self.linear)))
            limit = np.concatenate([-scale, [-1.0], np.zeros(count - width)])
            self.linear = np.concatenate([self.linear, [limit]])
        elif order == np.inf:
            extra = np.tile(-np.eye(1, count - width), (width, 1))
            for side in (scale, -scale):
                rows = stack([diagonal(side, width, self.is_sparse), extra], axis=1)
                self.hard.append((rows, np.zeros(width)))
        else:
            self.cone = Cone(order, scale)


def _is_wide(problem: Problem) -> bool:
    """Whether a square matrix of the variables would dwarf the data."""
    count = len(problem.units)
    height = sum(hinge.rows.shape[0] for hinge in problem.hinges)
    stored = sum(hinge.rows.stored for hinge in problem.hinges)
    return count > 500 and (count > 4 * height or count**2 > 200 * stored)


def _is_light(problem: Problem) -> bool:
    """Whether a pass costs little beside a Newton step, or beside the overhead of a round."""
    work = sum(hinge.rows.stored + 10 * hinge.rows.shape[0] for hinge in problem.hinges)
    return work < _LIGHT + len(problem.units) ** 3 / 20


def _given(values: Floats | None, count: int, default: float) -> Floats:
    return np.full(count, default) if values is None else values
