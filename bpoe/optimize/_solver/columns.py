"""Column generation: solve on a few columns, price every other one, and bring in the worst.

Under an L1 norm, or bounds at 0, most of w is 0 at the optimum. A solution on some columns is the
whole problem's once its multipliers give no other column a reason to move.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from bpoe.optimize._solver.matrix import Floats, Indices, Mask
from bpoe.optimize._solver.problem import Problem
from bpoe.optimize._solver.rows import Draw
from bpoe.optimize._solver.search import Result, Search, Warm
from bpoe.optimize._solver.step import Goal

_FIRST_COLUMNS = 64
_ROUGH_GAP = 3e-3  # while many columns are missing, an exact solution would be wasted
_ROUGH_ROUNDS = 12
_ROUNDING = 1e-10
_FEW = 0.1
_SPARE = 0.15  # this share more is brought in, as a round for a few latecomers costs as much
_COPIES = 10  # so many times the columns that are wanted are searched for distinct ones
_REACH = 0.1  # how far new columns are likely to move a residual


def has_few_columns_in_use(problem: Problem) -> bool:
    """Whether most of w is likely to be 0, and a choice of columns cannot break a limit."""
    width, rows = problem.width, problem.hinges[0].rows
    if width <= 2 * _FIRST_COLUMNS or len(problem.linear) > 1:
        return False
    if problem.lower is not None:
        return problem.norm is None and _optional(problem).sum() > 2 * _FIRST_COLUMNS
    if problem.upper is not None or problem.inequalities is not None:
        return False
    if problem.equalities is not None and problem.equalities[:, :width].any():
        return False
    if problem.norm == 1:
        return 20 * width > rows.shape[0]
    is_plain = problem.norm is None and problem.quadratic is None
    return is_plain and rows.is_dense and width > 4 * rows.shape[0]


def generate_columns(
    problem: Problem, start: Floats, warm: Warm | None, goal: Goal, max_iter: int
) -> Result:
    width, rough, v = problem.width, _ROUGH_GAP, start
    kept = _first_columns(problem, start, warm is not None)
    warm = warm and Warm(warm.reach)
    batch = _FIRST_COLUMNS * (1 if problem.hinges[0].rows.is_dense else 2)
    for n_iter in range(1, max_iter + 1):
        variables = np.append(np.flatnonzero(kept), np.arange(width, len(start)))
        search = Search(_restricted(problem, variables), v[variables], warm)
        result = search.run(goal._replace(ceiling=np.inf, rough=rough), max_iter)
        slope, urge = _prices(problem, result)
        v, slopes = np.zeros(len(start)), np.pad(slope, (0, len(start) - width))
        v[variables], slopes[variables] = result.v, result.slopes
        result = replace(result, v=v, slopes=slopes, n_iter=n_iter)
        is_missing = ~kept & (urge > _ROUNDING)
        is_complete = not is_missing.any() or result.value <= goal.floor
        if is_complete and (not rough or result.gap <= goal.tol):
            return result
        entering = _entering(urge, kept, batch)
        warm = Warm(_REACH if rough else _REACH / 4)
        if rough:  # columns leave only in these rounds, so the exact ones must end
            size = np.abs(v[:width] / problem.units[:width])
            is_idle = (urge < -_FEW * np.abs(urge[kept]).max()) & (size < _FEW**2 * size.max())
            kept = _feasible(problem, kept & ~is_idle)
            rough *= is_missing[entering].sum() > _FEW * kept.sum() and n_iter < _ROUGH_ROUNDS
        kept[entering] = True
        kept[np.flatnonzero(is_missing)[:1]] = True
    return replace(result, bound=goal.floor, gap=np.inf)


def _entering(urge: Floats, kept: Mask, batch: int) -> Indices:
    """The most urgent columns, and some that may soon be. Of equally urgent ones, only the first.

    Those are mostly copies, such as the words that occur in the same few texts.
    """
    outside, most = np.flatnonzero(~kept), max(int(kept.sum()), batch)
    if len(outside) > _COPIES * most:
        outside = outside[np.argpartition(-urge[outside], _COPIES * most)[: _COPIES * most]]
    values, first = np.unique(-urge[outside], return_index=True)
    is_new = ~np.isin(values, -urge[kept])
    wanted = np.count_nonzero(values[is_new] < -_ROUNDING) + int(_SPARE * kept.sum()) + 8
    return outside[first[is_new]][: min(wanted, most)]


def _optional(problem: Problem) -> Mask:
    """The columns that may be left out."""
    width = problem.width
    return np.ones(width, bool) if problem.lower is None else problem.lower[:width] == 0


def _first_columns(problem: Problem, start: Floats, warm: bool) -> Mask:
    """Those with the steepest slope at the start, and those that a warm start uses."""
    width = problem.width
    slope = problem.linear[0, :-1].copy()
    for hinge in problem.hinges:
        scan = hinge.rows.scan(hinge.coefficients(start), Draw(0))
        slope[:width] += hinge.factor * hinge.gain * scan.gradient[:width]
    order = np.argsort(slope[:width] if problem.lower is not None else -np.abs(slope[:width]))
    kept = warm & (start[:width] != 0)
    kept[order[:_FIRST_COLUMNS]] = True
    return _feasible(problem, kept)


def _feasible(problem: Problem, kept: Mask) -> Mask:
    """The kept columns, with those that it takes to meet the bounds and linear constraints."""
    if problem.lower is None:
        return kept
    kept = kept | ~_optional(problem)
    units = np.append(problem.units, 1.0)
    blocks = [
        np.empty((0, len(units))) if rows is None else rows * units
        for rows in (problem.inequalities, problem.equalities)
    ]
    blocks = [rows / np.abs(rows).max(axis=1, keepdims=True, initial=1e-300) for rows in blocks]
    upper = np.inf if problem.upper is None else problem.upper
    result = linprog(
        np.pad(1.0 * ~kept, (0, len(problem.units) - problem.width)),
        *(part for rows in blocks for part in (rows[:, :-1], -rows[:, -1])),
        bounds=np.column_stack([problem.lower / problem.units, upper / problem.units]),
    )
    return kept | (result.x[: problem.width] != 0 if result.status == 0 else True)


def _restricted(problem: Problem, variables: Indices) -> Problem:
    """The problem with every other variable at 0."""
    columns = variables[variables < problem.width]
    hinges = [replace(hinge, rows=hinge.rows.columns(columns)) for hinge in problem.hinges]
    changes = {}
    for name in ("units", "quadratic", "lower", "upper", "linear", "inequalities", "equalities"):
        if (values := getattr(problem, name)) is not None:
            changes[name] = values[variables] if values.ndim == 1 else values[:, [*variables, -1]]
    return replace(problem, hinges=hinges, **changes)


def _prices(problem: Problem, result: Result) -> tuple[Floats, Floats]:
    """The Lagrangian's slope in each column, and its relative fall as the column leaves 0."""
    width = problem.width
    terms = [problem.linear[0, :width]]
    for hinge, shares in zip(problem.hinges, result.shares, strict=True):
        terms.append(hinge.factor * hinge.gain * hinge.rows.pull(shares.dense()))
    if problem.inequalities is not None:
        terms.append(result.inequality_multipliers @ problem.inequalities[:, :width])
    if problem.equalities is not None:
        terms.append(result.equality_multipliers @ problem.equalities[:, :width])
    slope = np.sum(terms, axis=0)
    urge = -slope if problem.lower is not None else np.abs(slope) - result.norm_multiplier
    if problem.lower is None and problem.norm is None:
        return slope, urge * problem.units[:width]
    return slope, urge / max(np.abs(terms).max(), result.norm_multiplier, 1e-300)
