"""The driver: model the problem near a point, solve the model, check every row, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpoe.optimize._blas import single_threaded_blas
from bpoe.optimize._certificate import FEASIBLE
from bpoe.optimize._matrix import Floats
from bpoe.optimize._model import Frame, Model, Shares
from bpoe.optimize._problem import Problem, relative_gap
from bpoe.optimize._rows import Scan
from bpoe.optimize._step import Goal, Step, solve_model

_ROUNDS_UNDER_CEILING = 3
DEBUG = False


class SolverError(RuntimeError):
    """The solver found no optimum of a problem that should have one."""


@dataclass(frozen=True)
class Result:
    v: Floats
    value: float
    bound: float
    """Proved by the multipliers to be no more than the optimum."""
    gap: float
    """Infinite unless `v` is feasible."""
    shares: Sequence[Shares]
    """The multipliers of each hinge's rows."""
    group_multipliers: Floats
    inequality_multipliers: Floats
    equality_multipliers: Floats
    n_iter: int


def solve(
    problem: Problem,
    start: Floats,
    *,
    warm: bool = False,
    tol: float = 1e-8,
    max_iter: int = 100,
    ceiling: float = np.inf,
) -> Result:
    """Minimise until the proved gap is at most `tol`, or for `max_iter` rounds.

    `start` need not be feasible; `warm` says that it is near the optimum. The search gives up, and
    proves nothing, when it finds no value below `ceiling`. That spares it a trivial optimum with
    every row on the kink, which the caller can recognise more cheaply.
    """
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _Search(problem, start, warm).run(
            Goal(tol, problem.scale, problem.floor, ceiling), max_iter
        )


class _Search:
    """The point that the models are built around, and the size of their samples."""

    def __init__(self, problem: Problem, start: Floats, warm: bool) -> None:
        self.problem, self.frame = problem, Frame(problem)
        self.height = max(hinge.rows.shape[0] for hinge in problem.hinges)
        self.size, self.round = 0, 0
        self._grow(_first_size(self.height, len(start)))
        self.v, self.merit, self.warm = start, np.inf, warm
        self.lam = np.ones(len(self.frame.linear))
        self.lam[len(problem.linear) :] = 0.0
        self.scans = self._scan_centre()

    def run(self, goal: Goal, max_iter: int) -> Result:
        best: Result | None = None
        for self.round in range(1, max_iter + 1):  # noqa: B020
            model = self.frame.model(self.scans)
            scaled = self.v / self.problem.units
            step = solve_model(model, scaled, self.lam, self._first_mu(model, scaled), goal)
            whole = self.size >= self.height
            if step is not None:
                result, scans, merit = self._check(model, step, whole)
                if DEBUG:
                    print(self.round, self.size, len(model.stand_ins), "model", step.value, "true", result.value, "gap", result.gap)
                best = min(result, best or result, key=lambda r: (r.gap, r.value))
                hopeless = self.round >= _ROUNDS_UNDER_CEILING and best.value >= goal.ceiling
                if best.gap <= goal.tol or hopeless:
                    break
            if whole:
                break
            if step is None or not self._accept(step, result.v, scans, merit):
                self._grow(2 * self.size)
                self.scans = self._scan_centre()
        if best is None:
            raise SolverError(f"no optimum was found in {self.round} rounds")
        return best

    def _check(self, model: Model, step: Step, whole: bool) -> tuple[Result, list[Scan], float]:
        """Evaluate a step on every row. Returns it as a result, with its scans and its merit."""
        problem, point = self.problem, step.point
        v = self.frame.variables(point.v, exact=step.settled)
        scans = [] if whole else self._scan(v)
        groups = problem.groups(v, [scan.value for scan in scans]) if scans else [step.value]
        value, excess = float(groups[0]), np.maximum(groups[1:], 0.0)
        feasible = step.settled or (value <= problem.floor and not step.infeasibility > FEASIBLE)
        feasible &= not (excess > FEASIBLE * (1 + np.abs(point.v).max())).any()
        bound = max(step.bound, problem.floor)
        result = Result(
            v,
            value,
            bound,
            relative_gap(value, bound, problem.scale) if feasible else np.inf,
            model.shares(point),
            point.lam[: len(problem.linear)],
            *self.frame.constraint_multipliers(model.program, point),
            self.round,
        )
        merit = value + 2 * point.lam[1 : len(groups)] @ excess + step.infeasibility
        return result, scans, merit

    def _accept(self, step: Step, v: Floats, scans: list[Scan], merit: float) -> bool:
        """Move to a better point. The sample grows if the model promised much more than it gave."""
        gained, promised = self.merit - merit, self.merit - step.value
        if gained <= 0:
            return False
        self.v, self.lam, self.merit, self.warm, self.scans = v, step.point.lam, merit, True, scans
        if gained < 0.4 * promised:
            self._grow(2 * self.size)
            self.scans = self._scan_centre()
        return True

    def _grow(self, size: int) -> None:
        self.size = size if 2 * size < self.height else self.height

    def _scan(self, v: Floats) -> list[Scan]:
        return [
            hinge.rows.scan(hinge.coefficients(v), self.size, self.round + 1)
            for hinge in self.problem.hinges
        ]

    def _scan_centre(self) -> list[Scan]:
        if self.warm and self.size < self.height:
            return self._scan(self.v)
        return [hinge.rows.pilot(self.size) for hinge in self.problem.hinges]

    def _first_mu(self, model: Model, v: Floats) -> float:
        """Where on the central path to start: farther back the less is known of the optimum."""
        program = model.program
        distance = np.abs(program.residuals(v)[: len(program.cap)])
        drawn = slice(sum(len(scan.sample.position) for scan in model.scans))
        caps = program.cap[drawn]
        if self.warm:
            return MU_WARM * float(np.mean(caps * (distance[drawn] + 1e-6)))
        return MU_COLD * float(np.mean(caps * (distance[drawn] + 1.0)))


MU_WARM, MU_COLD = 0.3, 0.5
PER_VAR, PER_ROW = 25, 50


def _first_size(height: int, count: int) -> int:
    """A sample large enough to cut the error severalfold, at a cost like that of one pass."""
    return max(PER_VAR * count, height // PER_ROW, 1000)
