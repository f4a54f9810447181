"""Sums of terms and ratios under limits, judged in exact arithmetic against rival points."""

import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from math import fsum

import cvxpy
import numpy as np

import bpoe
from tests.fuzz import exact
from tests.fuzz.kinds import KINDS, kind_of
from tests.fuzz.outcome import Outcome, Status
from tests.optimize.mandates import draw_mandate

_MET = 1e-9  # of its terms: how far the library's x may miss a limit that has next to no room
_NOTHING = 1e-4  # risk for each unit of gain; an ordinary mandate has about 10


def draw(seed):
    """A mandate, and the same on the table as it was before it was spoiled."""
    rng = np.random.default_rng([2, seed])
    height, width = rng.choice([6, 30, 120, 1500], p=[0.1, 0.5, 0.35, 0.05]), rng.choice([2, 5, 12])
    clean = 0.01 * rng.standard_t(4, (height, width)) * rng.uniform(0.5, 2, width)
    clean += 0.01 * rng.standard_normal((height, 1)) - rng.normal(0.001, 0.001, width)
    if rng.random() < 0.1:
        clean[:, 0] = -rng.choice([0, 1e-4])
    table, weights, _ = KINDS[kind_of(seed)](rng, clean)
    weights = np.ones(height) if weights is None else weights
    return [
        draw_mandate(np.random.default_rng([3, seed]), each, weights) for each in (table, clean)
    ]


def ends(case):
    return np.where([end is None for end in case.bounds], [-np.inf, np.inf], case.bounds) + 0.0


def allows(case, x, rounding):
    """Whether x is feasible with so much room to spare; a negative share forgives as much."""
    if not (np.isfinite(x).all() and (np.clip(x, *ends(case)) == x).all()):
        return False
    forgiven = max(-rounding, 1e-15) * np.abs(x).sum()
    if case.budget is not None and abs(x.sum() - case.budget) > forgiven:
        return False
    return all(spec.value(x, rounding) <= bound for spec, bound in case.limits)


def rivals(case, tame, found):
    """Feasible points, some of which may be good."""
    points = [np.full(case.width, 1 / case.width), *np.eye(case.width)[:3]]
    with suppress(cvxpy.SolverError):
        points.append(case.by_cvxpy(margin=1e-7)[1])
    with suppress(bpoe.NoSolutionError, bpoe.SolverError):
        points.append(tame.solve().x)
    points = [x for x in points if x is not None and np.isfinite(x).all()]
    if found is not None:
        points += [found + size * (x - found) for x in points[-2:] for size in (1e-3, 1e-7)]
    low, high = ends(case)
    for x in (np.clip(x, low, high).astype(float) for x in points):
        if case.budget is not None:
            x[np.minimum(x - low, high - x).argmax()] += case.budget - x.sum()
            x[np.abs(x).argmin()] += fsum([case.budget, *-x])  # a wild column would gain by it
        if allows(case, x, exact.ROUNDING):
            yield x


def judge(case, tame):
    try:
        found = case.solve()
    except bpoe.SolverError as error:
        return Status.UNSOLVED, str(error)
    except bpoe.NoSolutionError as verdict:
        is_false = _is_false(case, verdict, list(rivals(case, tame, None)))
        return (Status.FALSE_VERDICT, repr(verdict)) if is_false else (Status.RIGHT_VERDICT, "")
    x, value, bound = found.x, found.value, found.lower_bound
    if case.job == "ratio":
        value, bound = 1 / value, 1 / found.upper_bound
    if not found.gap <= 1e-8 or not allows(case, x, -_MET):
        return Status.FALSE_PROOF, f"x is infeasible, or its gap {found.gap:g} is too large"
    low, high = (case.value(x, sign * exact.ROUNDING) for sign in (-1, 1))
    slack = 1e-13 * abs(value)
    if not low - slack <= value <= high + slack:
        return Status.FALSE_PROOF, f"the value {value!r} is outside {low!r}, {high!r}"
    terms = max(abs(value), (high - low) / exact.ROUNDING, 1 + np.abs(x).sum())
    if case.job == "sum" and value - bound > 1e-8 * terms:
        return Status.FALSE_PROOF, f"the gap is {found.gap:g}, from {value!r} to {bound!r}"
    for rival in rivals(case, tame, x):
        if (better := case.value(rival, exact.ROUNDING)) < bound - slack:
            return Status.FALSE_PROOF, f"the bound {bound!r} is above {better!r}"
    return Status.SOLVED, ""


def _is_false(case, verdict, feasible):
    best = min((case.value(x, exact.ROUNDING) for x in feasible), default=np.inf)
    if isinstance(verdict, bpoe.InfeasibleError):
        return best < np.inf
    is_finite = np.isfinite(ends(case).astype(float))
    is_bounded = is_finite.all() or (is_finite.any() and case.budget is not None)
    if isinstance(verdict, bpoe.NotAttainedError):
        return (is_bounded and case.budget is not None) or best < (1 - 1e-8) / verdict.infimum
    if case.job == "ratio":
        return not (
            any(case.value(x) <= _NOTHING for x in feasible) or _has_gain_without_risk(case)
        )
    return is_bounded or not _falls(case)


def _boxed(case, size):
    return replace(case, bounds=tuple(np.clip(ends(case), -size, size).tolist()))


def _falls(case):
    """Whether one variable alone, or a far larger box, lets the objective fall far more."""
    rays = np.vstack([np.eye(case.width), -np.eye(case.width)]) * 1e40
    if any(allows(case, x, 0.0) and case.value(x, exact.ROUNDING) < -1e30 for x in rays):
        return True
    falls = []
    for first in 100.0 ** np.arange(
        1, 11
    ):  # a small box may be empty, or hide the fall in a constant
        try:
            near, middle, far = (_boxed(case, first * k).solve().value for k in (1, 10, 1000))
        except (bpoe.InfeasibleError, bpoe.SolverError):
            continue
        falls.append(middle - far > 10 * (near - middle) > 0)
        if falls[-1] or len(falls) == 4:
            break
    if not falls:
        raise bpoe.SolverError("no box could be solved")
    return falls[-1]


def _has_gain_without_risk(case):
    """Whether a small gain can be had at a risk that is nothing beside it."""
    failure = None
    for gain in (1e-4, 1e-6, 1e-9, 1e-13, 1e4):
        limited = replace(case, job="sum", limits=[*case.limits, (case.loss, -gain)])
        for problem in (limited, _boxed(limited, 1e8)):
            try:
                x = problem.solve().x
            except bpoe.UnboundedError:
                return _falls(limited)
            except bpoe.InfeasibleError:
                break
            except bpoe.SolverError as error:  # a box or another gain may still give a witness
                failure = error
                continue
            if case.objective.value(x, -_MET) <= _NOTHING * gain or _has_riskless_swap(case, x):
                return True
            break
    if failure:
        raise failure
    return False


def _has_riskless_swap(case, x):
    """Whether a huge trade of one variable for another, as of two copies, makes it so."""
    swaps = (x + 2.0**30 * (buy - sell) for buy, sell in permutations(np.eye(case.width), 2))
    return any(allows(case, y, -1e-15) and case.value(y) <= _NOTHING for y in swaps)


def run(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "The tail of .* holds less than one scenario")
        case, tame = draw(seed)
        try:
            status, detail = judge(case, tame)
        except bpoe.SolverError as error:
            status, detail = Status.UNSOLVED, f"a verdict could not be checked: {error}"
    return Outcome(kind_of(seed), status, f"{case}. {detail}")
