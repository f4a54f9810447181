"""A problem in variables divided by their units, and its points back in the problem's own."""

import numpy as np

from bpoe._core.capacity import check_square
from bpoe._core.matrix import diagonal, stack, standardized
from bpoe._core.norms import vector_norm
from bpoe._core.types import Floats, Indices, Matrix
from bpoe._solver.data.rows import Scan
from bpoe._solver.primal.subproblem import Cone, Subproblem
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.result import Point

_LIGHT = 120_000  # entries, counting ten for each row


class Scaling:
    """The parts of a problem that hold no data, in variables divided by their units."""

    def __init__(self, problem: Problem, is_wide: bool) -> None:
        self.problem = problem
        self.units = np.append(problem.units, 1.0)
        count = len(problem.units)
        self.is_wide = is_wide
        self.is_sparse = self.is_wide or not all(hinge.rows.is_dense for hinge in problem.hinges)
        box = _given(problem.box, count, np.inf)
        self.lower = np.maximum(problem.bounds[0], -box) / problem.units
        self.upper = np.minimum(problem.bounds[1], box) / problem.units
        self.quadratic = _given(problem.quadratic, count, 0.0) * problem.units**2
        self.forms = [form.scaled(self.units) for form in problem.forms]
        self.linear = np.ascontiguousarray(problem.linear * self.units)
        self.equalities, self.equality_sizes = self._normalized(problem.equalities)
        inequalities, self.inequality_sizes = self._normalized(problem.inequalities)
        self.hard: list[tuple[Matrix, Floats]] = [(inequalities[:, :-1], inequalities[:, -1])]
        self.hinged: list[tuple[Matrix, Floats, Floats, int]] = []
        self.bounded: list[tuple[float, Indices]] = []
        self.cone: Cone | None = None
        if np.isfinite([self.lower, self.upper]).any():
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

    def variables(self, v: Floats) -> Floats:
        """The problem's variables. Those on a bound here are exactly on it there."""
        lower, upper = self.problem.bounds
        inside = np.clip(v * self.problem.units, lower, upper)
        units = self.problem.units
        return np.where(v <= lower / units, lower, np.where(v >= upper / units, upper, inside))

    def deviations(self, point: Point) -> list[Floats]:
        """Where a point's tangent planes touch the problem's quadratic forms."""
        touched = point.deviations or [form.deviation(point.v) for form in self.forms]
        return [r * form.unit(self.units) for r, form in zip(touched, self.forms, strict=True)]

    def tidied(self, v: Floats, noise: float) -> Floats:
        """Variables within their bounds and the norm's, and on a bound or 0 if within `noise`."""
        v = np.where(np.abs(v) < noise, 0.0, v)
        v = np.where(v < self.lower + noise, self.lower, v)
        v = np.where(v > self.upper - noise, self.upper, v)
        if (order := self.problem.norm) is not None:
            t = self.problem.width
            length = vector_norm(v[:t] * self.units[:t], order) / self.units[t]
            if length > self.upper[t]:
                v[:t] *= self.upper[t] / length
            v[t] = min(max(v[t], length), self.upper[t])
        return v

    def constraint_multipliers(self, subproblem: Subproblem, point: Point) -> tuple[Floats, Floats]:
        """The multipliers of the problem's inequalities and of its equalities."""
        hard = point.beta[len(subproblem.cap) :][: len(self.inequality_sizes)]
        equal = point.nu[: len(self.equality_sizes)]
        return hard / self.inequality_sizes, equal / self.equality_sizes

    def bound_multipliers(self, subproblem: Subproblem, point: Point) -> Floats:
        """Each variable's lower bound's multiplier less its upper bound's."""
        slopes = np.zeros(len(self.lower))
        beta = point.beta[len(subproblem.cap) + len(self.inequality_sizes) :]
        for side, bounded in self.bounded:
            slopes[bounded] -= side * beta[: len(bounded)]
            beta = beta[len(bounded) :]
        slopes[self.lower == self.upper] = -point.nu[len(self.equality_sizes) :]
        return slopes / self.problem.units

    def sampled_rows(self, hinge: Hinge, scan: Scan) -> tuple[Matrix, Floats]:
        width, sample = hinge.rows.shape[1], scan.sample
        sign = sample.sign.astype(float)
        by_column = hinge.gain * self.units[:width]
        mix = hinge.mix * self.units[width:]
        extra = np.column_stack([sign, sample.offset, np.ones(len(sign))]) @ mix
        return standardized(
            sample.matrix, hinge.rows.centre, by_column, sign, extra[:, :-1]
        ), extra[:, -1]

    def in_variables(self, hinge: Hinge, extended: Floats) -> Floats:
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
        fixed = self.lower == self.upper
        for side, bound in ((-1.0, self.lower), (1.0, self.upper)):
            if len(finite := np.flatnonzero(np.isfinite(bound) & ~fixed)):
                identity = diagonal(np.ones(count), count, self.is_sparse)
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


def is_wide(problem: Problem) -> bool:
    """Whether a square matrix of the variables would dwarf the data."""
    count = len(problem.units)
    height = sum(hinge.rows.shape[0] for hinge in problem.hinges)
    stored = sum(hinge.rows.stored for hinge in problem.hinges)
    return count > 500 and not problem.forms and (count > 4 * height or count**2 > 200 * stored)


def _is_light(problem: Problem) -> bool:
    """Whether a pass costs little beside a Newton step, or beside the overhead of a round."""
    work = sum(hinge.rows.stored + 10 * hinge.rows.shape[0] for hinge in problem.hinges)
    return work < _LIGHT + len(problem.units) ** 3 / 20


def _given(values: Floats | None, count: int, default: float) -> Floats:
    return np.full(count, default) if values is None else values
