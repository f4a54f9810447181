"""Row generation with importance sampling (after Portnoy and Koenker, 1997).

At a point v, ``sum(s[i] * max(r[i], 0))`` is replaced by the same sum over a sample, each row
weighted by the inverse of its chance, plus the linear term that makes its gradient at v exact. That
subproblem is solved, its optimum is checked on every row, and the next round starts from there.
"""

from typing import NamedTuple

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.certificate import FEASIBLE
from bpoe._solver.data.rows import Draw, Scan
from bpoe._solver.primal.round import solve_round
from bpoe._solver.primal.sampled import SampledProblem
from bpoe._solver.primal.scaling import Scaling, is_wide
from bpoe._solver.primal.step import InnerStart, Settings, Step, is_proved, loose_start
from bpoe._solver.problem import Problem, relative_gap
from bpoe._solver.result import Point, Result, SolverError, Warm

_ROUNDS_UNDER_CUTOFF = 3
_WARM_GAP = 30.0  # a warm start joins the central path at this many times its expected error
_REACH = 2.0  # rows are drawn densely out to this many times a residual's expected error
_GAIN = 8.0  # the most that one round is trusted to shrink the residuals' error
_ROWS_PER_VARIABLE = 30  # with these a round cuts the error severalfold,
_ROWS_PER_DRAW = 50  # and its subproblem costs about as much as its pass
_LEAST_PER_VARIABLE = 8
_USUAL_ROWS, _AMPLE_ROWS = 1000, 30_000
_ROUGH_MISS = 10.0  # a subproblem misses the true value by so many times the error that it leaves
_NEAR = 0.03  # from a start with a smaller reach, few rows are in doubt
_CRAWL = 1e-9  # a round that proves nothing must gain this share of the objective
_FAILURES = 2
_SETBACKS = 16  # by then the sample has doubled as far as the rows allow


class _Centre(NamedTuple):
    """The point that a subproblem is built around, and how far from the optimum it seems to be."""

    point: Point
    reach: float
    """In the residuals; infinite if nothing is known."""
    error: float
    """In the objective."""
    merit: float = np.inf

    def followed_by(self, point: Point, reach: float, error: float) -> "_Centre":
        """The next centre. Its estimates are held back, as ties on the kink make them too small."""
        if self.reach < np.inf:
            reach, error = max(reach, self.reach / _GAIN), max(error, self.error / _GAIN**2)
        return _Centre(point, reach, error)


class RowGeneration:
    """The rounds of one solve, over all the problem's columns."""

    def __init__(
        self, problem: Problem, start: Floats, warm: Warm | None, settings: Settings
    ) -> None:
        self.problem, self.settings = problem, settings
        self.scaling = Scaling(problem, settings.allows("sparse", is_wide(problem)))
        self.round = self.setbacks = self.failures = 0
        self.most_drawn = max(hinge.rows.most_drawn for hinge in problem.hinges)
        self.height = max(hinge.rows.shape[0] for hinge in problem.hinges)
        self.cold = self.scaling.first_point(start)
        point, known = self.cold, warm and warm.previous and warm.previous.point
        if known and _is_alike(known, point):
            point = known._replace(v=point.v)
        self.centre = _Centre(point, warm.reach if warm else np.inf, np.inf)
        self._resample(
            _sample_size(self.height, len(start), self.centre.reach, self.scaling.is_sparse)
        )

    @property
    def is_whole(self) -> bool:
        """Whether the sample is every row, so that the subproblem is the problem itself."""
        return self.size == self.height

    @property
    def is_careful(self) -> bool:
        """Whether the quick methods have failed often enough to suspect the data's scales."""
        return self.failures >= _FAILURES

    @property
    def is_last(self) -> bool:
        """Whether no larger sample is left to try."""
        return self.size >= min(self.height, self.most_drawn)

    def run(self, max_iter: int) -> Result:
        settings = self.settings
        best: Result | None = None
        while self.round < max_iter and self.setbacks < _SETBACKS:
            self.round += 1
            sampled = SampledProblem.of(self.scaling, self.scans, self.is_careful)
            step = solve_round(
                sampled, self._starts(sampled), settings, self.is_careful or self.is_last
            )
            self.failures += step is None or bool(step.lagrangian and not is_proved(step, settings))
            if step is None and self.is_whole:
                break
            if step is None:
                self._retreat()
                continue
            result, reached, scans = self._check(sampled, step, settings)
            best = min(result, best or result, key=lambda r: (r.gap, r.value))
            hopeless = self.round >= _ROUNDS_UNDER_CUTOFF and best.value >= settings.cutoff
            enough = settings.rough * settings.size(best.value)
            if (
                abs(reached.merit - step.value) < _ROUGH_MISS * enough
                and not self.scaling.is_sparse
            ):
                return result
            if best.gap <= settings.tol or hopeless or self.is_whole or self.centre.error < enough:
                break
            self._move(step, reached, scans)
        if best is None:
            raise SolverError(f"no optimum was found in {self.round} rounds")
        return best

    def _check(
        self, sampled: SampledProblem, step: Step, settings: Settings
    ) -> tuple[Result, _Centre, list[Scan]]:
        """Evaluate a step on every row."""
        problem, point = self.problem, step.point
        v = self.scaling.variables(point.v)
        value, feasible, reached, scans = step.value, step.settled, self.centre, []
        terms = np.broadcast_to(step.group_terms, len(point.lam))[: len(problem.linear)]
        groups = np.array([value])
        if not self.is_whole:
            reached = self.centre.followed_by(point, *sampled.uncertainty(point))
            scans = self._scan(v, reached.reach)
            groups = problem.groups(v, [scan.value for scan in scans])
            value, excess = float(groups[0]), np.maximum(groups[1:], 0.0)
            feasible &= bool((groups <= 2 * FEASIBLE * terms)[1:].all())
            penalty = 2 * point.lam[1 : len(groups)] @ excess + step.infeasibility
            reached = reached._replace(merit=value + float(penalty))
        elif len(terms) > 1:
            subproblem = sampled.subproblem
            groups = subproblem.groups(point.v, subproblem.residuals(point.v))[: len(terms)]
        value, bound = settings.snapped(value, terms[0]), max(step.bound, settings.floor)
        result = Result(
            v,
            value,
            bound,
            relative_gap(value, bound, step.scale) if feasible else np.inf,
            sampled.shares(point, stands_for_all=settings.rough > 0),
            point.lam[: len(problem.linear)],
            *self.scaling.constraint_multipliers(sampled.subproblem, point),
            self.scaling.bound_multipliers(sampled.subproblem, point),
            self.round,
            point,
            step.scale,
            step.lagrangian,
            terms,
            step.is_boxed,
            is_feasible=feasible,
            limits=groups[1:],
            deviations=self.scaling.deviations(point),
        )
        return result, reached, scans

    def _move(self, step: Step, reached: _Centre, scans: list[Scan]) -> None:
        """Go to a better point, and draw more rows if the gain is tiny or far below the promise."""
        gained, promised = self.centre.merit - reached.merit, self.centre.merit - step.value
        if not gained > 0:
            self._retreat()
            return
        error = max(reached.error, (reached.merit - step.value) / 2)
        self.centre, self.scans = reached._replace(error=error), scans
        least = 0.0 if step.lagrangian else _CRAWL * abs(reached.merit)
        if gained < max(0.4 * promised, least):
            self._retreat()

    def _retreat(self) -> None:
        """The subproblem misled, so trust the centre less and draw more rows."""
        self.centre = self.centre._replace(reach=2 * self.centre.reach, error=4 * self.centre.error)
        self.setbacks += 1
        self._resample(2 * self.size)

    def _resample(self, size: int) -> None:
        self.size = size if 2 * size < self.height and not self.scaling.is_whole else self.height
        self.size = min(self.size, self.most_drawn)
        if self.centre.reach < np.inf and not self.is_whole:
            v = self.scaling.variables(self.centre.point.v)
            self.scans = self._scan(v, self.centre.reach)
        else:
            self.scans = [hinge.rows.pilot(self.size) for hinge in self.problem.hinges]

    def _scan(self, v: Floats, reach: float) -> list[Scan]:
        draw = Draw(self.size, _REACH * reach, self.round + 1)
        return [hinge.rows.scan(hinge.coefficients(v), draw) for hinge in self.problem.hinges]

    def _starts(self, sampled: SampledProblem) -> list[InnerStart]:
        """From the centre; and, where no larger sample is left to try, afresh."""
        point, reach, error, _ = self.centre
        if reach == np.inf:
            return [loose_start(sampled, point)]
        if error == np.inf:
            error = sampled.error_at(point, reach)
            self.centre = self.centre._replace(error=error)
        warm = InnerStart(point, _WARM_GAP * error / sampled.drawn, reach)
        return [warm, loose_start(sampled, self.cold)] if self.is_whole else [warm]


def _sample_size(height: int, variables: int, reach: float, is_sparse: bool) -> int:
    """A sample that is a good part of dense rows needs fewer of them for each variable."""
    ample = max(_ROWS_PER_VARIABLE * variables, _USUAL_ROWS)
    if is_sparse or ample < height // 10:
        return max(ample, min(height // _ROWS_PER_DRAW, _AMPLE_ROWS))
    size = max(min(ample, height // 5), _LEAST_PER_VARIABLE * variables, _USUAL_ROWS // 2)
    return size * 2 // 5 if reach < _NEAR else size


def _is_alike(one: Point, other: Point) -> bool:
    """Whether two points have as many variables, groups and equalities as each other."""
    return (len(one.v), len(one.lam), len(one.nu)) == (len(other.v), len(other.lam), len(other.nu))
