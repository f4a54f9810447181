"""Constraint generation (Kelley, 1960), for hinges on the largest of several linear pieces.

``max(piece[k] @ v)`` over some of the pieces is never above that over all. So a relaxed problem's
bound holds for the problem, and its optimum is the problem's once it understates no active row.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bpoe._core.types import Floats
from bpoe._solver.certificate import Lagrangian
from bpoe._solver.data.pieces import PieceRows, SeriesRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.primal.relaxations import (
    DrawdownRelaxation,
    Relaxation,
    Relaxed,
    SeriesRelaxation,
)
from bpoe._solver.primal.step import Settings
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.result import Result, Warm

_ROUGH_GAP = 3e-3  # while pieces are missing, an exact solution would be wasted
_ROUGH_ERROR = 0.05  # in a residual
_REACH = 0.1  # how far new pieces are likely to move a residual


def generate_pieces(
    problem: Problem,
    start: Floats,
    warm: Warm | None,
    settings: Settings,
    max_iter: int,
    solve: Callable[[Problem, Floats, Warm | None, Settings], Result],
) -> Result:
    """The result has no multipliers of rows. `solve` takes the relaxed problems."""
    relaxations = [_relaxation(problem, h) for h in problem.hinges if isinstance(h.rows, PieceRows)]
    v, rough, n_iter, warm = start, _ROUGH_GAP, 0, warm and Warm(warm.reach)
    for relaxation in relaxations:
        relaxation.extend(v)
    for _ in range(max_iter):
        parts = [relaxation.relaxed(v) for relaxation in relaxations]
        relaxed = _relaxed(problem, [each.hinge for each in relaxations], parts)
        own = np.concatenate([v, *(part.start for part in parts)])
        found = solve(relaxed, own, warm, settings._replace(rough=rough))
        v, n_iter, warm = found.v[: len(v)], n_iter + found.n_iter, Warm(_REACH)
        error = _ROUGH_ERROR if found.gap > settings.tol else 0.0
        missed = max(relaxation.extend(v) for relaxation in relaxations)
        is_short = missed > error
        if not (is_short or (rough and error)):
            break
        rough *= is_short
    if missed:
        found = replace(found, gap=np.inf, is_feasible=False)  # its value is understated
    return replace(_own_part(found, problem), n_iter=n_iter)


def _relaxation(problem: Problem, hinge: Hinge) -> Relaxation:
    """The tail's weight follows from the cost of its quantile, if it has one."""
    cost = np.abs(problem.linear[hinge.group, hinge.rows.shape[1] : -1] @ hinge.mix[2, :-1])
    kind = SeriesRelaxation if isinstance(hinge.rows, SeriesRows) else DrawdownRelaxation
    return kind(hinge, float(cost) / hinge.factor)


def _relaxed(problem: Problem, hinges: Sequence[Hinge], parts: Sequence[Relaxed]) -> Problem:
    """The auxiliary variables come after the problem's own."""
    count, room = len(problem.units), sum(len(part.start) for part in parts)

    def widened(rows: Floats, before: int = 0, own: int = 0) -> Floats:
        places = [-1 - own] * before + [-1] * (room - before - own)
        return np.insert(rows, np.array(places, np.intp), 0.0, axis=1)

    def extended(values: Floats | None, filler: float) -> Floats | None:
        return None if values is None else np.append(values, np.full(room, filler))

    plain = [hinge for hinge in problem.hinges if not isinstance(hinge.rows, PieceRows)]
    plain += [hinge for part in parts for hinge in part.plain]
    plain = [replace(hinge, mix=widened(hinge.mix)) for hinge in plain]
    linear, before = problem.linear.copy(), 0
    inequalities = [
        widened(np.empty((0, count + 1)) if problem.inequalities is None else problem.inequalities)
    ]
    for hinge, part in zip(hinges, parts, strict=True):
        linear[hinge.group] += hinge.factor * part.linear
        hinged = widened(part.hinged, before, len(part.start))
        inequalities.append(widened(part.inequalities, before, len(part.start)))
        before += len(part.start)
        if len(hinged):
            rows = Rows.of(hinged[:, :-1].copy(), part.weight, offset=hinged[:, -1].copy())
            plain.append(Hinge(rows, np.eye(3, 1, -1), hinge.factor, group=hinge.group))
    return replace(
        problem,
        hinges=plain,
        optional=problem.width,
        linear=widened(linear),
        units=np.append(problem.units, np.ones(room)),
        quadratic=extended(problem.quadratic, 0.0),
        lower=extended(problem.lower, -np.inf),
        upper=extended(problem.upper, np.inf),
        box=extended(problem.box, np.inf),
        inequalities=np.vstack(inequalities),
        equalities=None if problem.equalities is None else widened(problem.equalities),
    )


def _own_part(found: Result, problem: Problem) -> Result:
    """A relaxed problem's result, without the auxiliary variables and their constraints."""
    own, rows = slice(len(problem.units)), problem.inequalities
    return replace(
        found,
        v=found.v[own],
        slopes=found.slopes[own],
        held=None if found.held is None else found.held[own],
        inequality_multipliers=found.inequality_multipliers[: 0 if rows is None else len(rows)],
        lagrangian=found.lagrangian
        and Lagrangian(*(np.append(sums[own], sums[-1]) for sums in found.lagrangian)),
        shares=(),
        point=None,
    )
