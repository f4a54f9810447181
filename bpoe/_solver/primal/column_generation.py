"""Column generation (Dantzig and Wolfe, 1960): solve on a few columns, and price the others.

Under an L1 norm, or bounds at 0, most of w is 0 at the optimum. Column j's reduced cost is the
Lagrangian's slope, ``c[j] + sum(beta[i] * a[i, j])``. A solution on some columns is the whole
problem's once no other column's reduced cost gives it a reason to move.
"""

from dataclasses import replace

import numpy as np

from bpoe._core.types import Floats, Indices, Mask
from bpoe._solver.certificate import Lagrangian, beyond_rounding, lower_bound
from bpoe._solver.data.rows import Draw
from bpoe._solver.primal.interrupt import linprog
from bpoe._solver.primal.row_generation import RowGeneration
from bpoe._solver.primal.step import Settings
from bpoe._solver.problem import Problem, relative_gap
from bpoe._solver.result import Result, Warm

FIRST_COLUMNS = 64
_ROUGH_GAP = 3e-3  # while many columns are missing, an exact solution would be wasted
_ROUGH_ROUNDS = 12
_BY_VARIABLE = "units", "quadratic", "lower", "upper", "box", "linear", "inequalities", "equalities"
_FEW = 0.1
_SPARE = 0.15  # this share more is brought in, as a round for a few latecomers costs as much
_COPIES = 10  # so many times the columns that are wanted are searched for distinct ones
_REACH = 0.1  # how far new columns are likely to move a residual


def generate_columns(
    problem: Problem, start: Floats, warm: Warm | None, settings: Settings, max_iter: int
) -> Result:
    problem, width, rough, v = _without_centres(problem), problem.width, _ROUGH_GAP, start
    if warm and warm.columns is not None:
        kept, rough = warm.columns.copy(), 0.0
    else:
        kept, warm = _first_columns(problem, start, warm is not None), warm and Warm(warm.reach)
    batch = FIRST_COLUMNS * (1 if problem.hinges[0].rows.is_dense else 2)
    for n_iter in range(1, max_iter + 1):
        variables = np.append(np.flatnonzero(kept), np.arange(width, len(start)))
        part, own = _restricted(problem, variables), settings._replace(cutoff=np.inf, rough=rough)
        found = RowGeneration(part, v[variables], warm, own).run(max_iter)
        result, violation = _priced(problem, replace(found, n_iter=n_iter), variables, settings)
        v, is_missing = result.v, ~kept & (violation > 0)
        if result.gap <= settings.tol or not (rough or is_missing.any()):
            return result
        entering = _entering(violation, kept, batch)
        warm = Warm(_REACH if rough else _REACH / 4)
        if rough:  # columns leave only in these rounds, so the exact ones must end
            size = np.abs(v[:width] / problem.units[:width])
            is_idle = (violation < -_FEW * np.abs(violation[kept]).max()) & (
                size < _FEW**2 * size.max()
            )
            kept = _feasible(problem, kept & ~is_idle)
            rough *= is_missing[entering].sum() > _FEW * kept.sum() and n_iter < _ROUGH_ROUNDS
            if settings.rough and not rough:
                return result
        kept[entering] = True
        kept[np.flatnonzero(is_missing)[:1]] = True
    return result


def _without_centres(problem: Problem) -> Problem:
    """So that a column that is left out adds nothing to a quadratic form."""
    linear, forms = problem.linear.copy(), []
    for form in problem.forms:
        plain, row = form.expanded(len(problem.units))
        linear[form.group] += row
        forms.append(plain)
    return replace(problem, linear=linear, forms=forms) if forms else problem


def _entering(violation: Floats, kept: Mask, batch: int) -> Indices:
    """The most urgent columns, and some that may soon be. Of equally urgent ones, only the first.

    Those are mostly copies, such as the words that occur in the same few texts.
    """
    outside, most = np.flatnonzero(~kept), max(int(kept.sum()), batch)
    if len(outside) > _COPIES * most:
        outside = outside[np.argpartition(-violation[outside], _COPIES * most)[: _COPIES * most]]
    values, first = np.unique(-violation[outside], return_index=True)
    is_new = ~np.isin(values, -violation[kept])
    wanted = np.count_nonzero(values[is_new] < 0) + int(_SPARE * kept.sum()) + 8
    return outside[first[is_new]][: min(wanted, most)]


def is_bounded(problem: Problem) -> bool:
    """Whether some entry of w has a lower bound."""
    return bool(np.isfinite(problem.bounds[0][: problem.optional or problem.width]).any())


def may_be_zero(problem: Problem) -> Mask:
    """The columns that may be left out."""
    is_optional = np.arange(problem.width) < (problem.optional or problem.width)
    return is_optional & ((problem.bounds[0][: problem.width] == 0) | (not is_bounded(problem)))


def _first_columns(problem: Problem, start: Floats, warm: bool) -> Mask:
    """Those with the steepest slope at the start, and those that a warm start uses."""
    width = problem.width
    slope = problem.linear[0, :-1].copy()
    for hinge in problem.hinges:
        scan = hinge.rows.scan(hinge.coefficients(start), Draw(0))
        slope[: hinge.rows.shape[1]] += hinge.factor * hinge.gain * scan.gradient[:-3]
    order = np.argsort(slope[:width] if is_bounded(problem) else -np.abs(slope[:width]))
    kept = warm & (start[:width] != 0)
    kept[order[:FIRST_COLUMNS]] = True
    return _feasible(problem, kept)


def _feasible(problem: Problem, kept: Mask) -> Mask:
    """The kept columns, with those that it takes to meet the bounds and linear constraints."""
    kept = kept | ~may_be_zero(problem)
    if not is_bounded(problem):
        return kept
    units = np.append(problem.units, 1.0)
    blocks = [
        np.empty((0, len(units))) if rows is None else rows * units
        for rows in (problem.inequalities, problem.equalities)
    ]
    is_auxiliary = (problem.bounds[1] == np.inf) & ~blocks[1][:, :-1].any(axis=0)
    is_auxiliary &= problem.bounds[0] == -np.inf
    is_auxiliary[: problem.optional] = False
    blocks[0] = blocks[0][~blocks[0][:, :-1][:, is_auxiliary].any(axis=1)]  # those can be met
    blocks = [rows / np.abs(rows).max(axis=1, keepdims=True, initial=1e-300) for rows in blocks]
    result = linprog(
        np.pad(1.0 * ~kept, (0, len(problem.units) - problem.width)),
        *(part for rows in blocks for part in (rows[:, :-1], -rows[:, -1])),
        bounds=(problem.bounds / problem.units).T,
    )
    return kept | (result.x[: problem.width] != 0 if result.status == 0 else True)


def _restricted(problem: Problem, variables: Indices) -> Problem:
    """The problem with every other variable at 0."""
    hinges = []
    for hinge in problem.hinges:
        columns, others = np.split(variables, [np.searchsorted(variables, hinge.rows.shape[1])])
        mix = hinge.mix[:, [*(others - hinge.rows.shape[1]), -1]]
        hinges.append(replace(hinge, rows=hinge.rows.columns(columns), mix=mix))
    changes = {}
    for name in _BY_VARIABLE:
        if (values := getattr(problem, name)) is not None:
            changes[name] = values[variables] if values.ndim == 1 else values[:, [*variables, -1]]
    forms = [form.restricted(variables) for form in problem.forms]
    return replace(problem, hinges=hinges, forms=forms, **changes)


def _priced(
    problem: Problem, found: Result, variables: Indices, settings: Settings
) -> tuple[Result, Floats]:
    """A result on some variables as one on all, and each column's reduced cost, negated."""
    width, v = problem.width, np.zeros(len(problem.units))
    v[variables] = found.v
    sums = _lagrangian(problem, found, variables)
    slopes = sums[0, :-1].copy()
    slopes[variables] = found.slopes
    lagrangian, bound = None, settings.floor
    if found.lagrangian:
        sums[:, [*variables, -1]] = found.lagrangian
        lagrangian = Lagrangian(*sums)
        bound = max(bound, lower_bound(problem, lagrangian, v, found.is_boxed))
    left = beyond_rounding(*sums[:, :width])
    if problem.norm:
        violation = np.abs(left) - np.abs(left[variables[variables < width]]).max()
    else:
        violation = -left if is_bounded(problem) else np.abs(left) * problem.units[:width]
    gap = relative_gap(found.value, bound, found.scale) if found.gap < np.inf else np.inf
    return replace(
        found, v=v, slopes=slopes, bound=bound, gap=gap, lagrangian=lagrangian
    ), violation


def _lagrangian(problem: Problem, result: Result, variables: Indices) -> Floats:
    """The slope in each entry of w and, below it, that sum's terms. The other entries are 0."""
    width, sums = problem.width, np.zeros((2, len(problem.units) + 1))
    for hinge, shares in zip(problem.hinges, result.shares, strict=True):
        factor = hinge.factor * hinge.gain * result.group_multipliers[hinge.group]
        own = hinge.rows.pull_and_terms(shares.dense())
        sums[:, : own.shape[1]] += [[factor], [abs(factor)]] * own
    for form, own in zip(problem.forms, result.deviations, strict=True):
        r, count = np.zeros(len(form.matrix)), len(problem.units)
        r[variables[: len(own)]] = own
        tangent = np.array([form.plane(r, count), form.plane_sizes(r, count)])
        sums[:, :width] += result.group_multipliers[form.group] * tangent[:, :width]
    for rows, multipliers in (
        (problem.linear, result.group_multipliers),
        (problem.inequalities, result.inequality_multipliers),
        (problem.equalities, result.equality_multipliers),
    ):
        if rows is not None:
            sums[0, :width] += multipliers @ rows[:, :width]
            sums[1, :width] += np.abs(multipliers) @ np.abs(rows[:, :width])
    return sums
