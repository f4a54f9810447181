"""One round: its subproblem is solved roughly while sampling noise remains, and else exactly."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from bpoe._solver.primal.conic import STEP_FRACTIONS, conic_estimate
from bpoe._solver.primal.crossover import simplex
from bpoe._solver.primal.finishes import finishes
from bpoe._solver.primal.inner import estimates, qr_estimates
from bpoe._solver.primal.sampled import SampledProblem
from bpoe._solver.primal.step import InnerStart, Settings, Step, better, certified, is_proved, rough
from bpoe._solver.primal.subproblem import Estimate, Subproblem
from bpoe._solver.result import Point

_MOST_DENSE = 2000  # variables, for the stable method on a wide problem
_MOVED = 0.02  # a weighted row whose multiplier changes by this share of its cap has moved


def solve_round(
    sampled: SampledProblem, starts: list[InnerStart], settings: Settings, is_careful: bool
) -> Step | None:
    """Solve from the first of `starts` that works; None if there seems to be no optimum.

    If `is_careful`, the slow method that no scaling upsets follows the quick ones.
    """
    if sampled.scaling.is_wide:
        return _solve_wide(sampled, starts[-1].point, settings)
    subproblem, best, unfinished = sampled.subproblem, None, None
    for estimate in estimates(sampled, starts, settings, is_careful):
        if isinstance(estimate, Step):
            return estimate
        if _moves_weighted_rows(sampled, estimate):
            return rough(subproblem, estimate.point)
        estimate.on_kink[sampled.weighted_rows], estimate.active[sampled.weighted_rows] = (
            False,
            sampled.was_active,
        )
        for point in finishes(subproblem, estimate, sampled.scaling.problem.needs_vertex):
            best = better(best, certified(sampled, point, settings))
            if is_proved(best, settings):
                return best
        as_it_is = best if estimate.is_exact else certified(sampled, estimate.point, settings)
        unfinished = as_it_is and better(unfinished, as_it_is)
        if estimate.is_last and unfinished and is_proved(better(best, unfinished), settings):
            break
    return unfinished and better(best, unfinished)


def _moves_weighted_rows(sampled: SampledProblem, estimate: Estimate) -> bool:
    rows = sampled.weighted_rows
    if not len(rows):
        return False
    matters = np.append(True, estimate.binding[1:])[sampled.subproblem.group[rows]]
    shares = (
        estimate.point.beta[rows] / sampled.subproblem.multiplier_caps(estimate.point.lam)[rows]
    )
    moved = np.abs(shares - sampled.was_active) > (0.0 if estimate.is_exact else _MOVED)
    return bool((matters & moved).any())


def _solve_wide(sampled: SampledProblem, start: Point, settings: Settings) -> Step | None:
    best = None
    points = _wide_points(sampled.subproblem, start)
    if len(start.v) <= _MOST_DENSE:
        points = chain(
            points, (estimate.point for estimate in qr_estimates(sampled, start, settings))
        )
    for point in points:
        best = better(best, certified(sampled, point, settings))
        if is_proved(best, settings):
            break
    return best


def _wide_points(subproblem: Subproblem, start: Point) -> Iterator[Point]:
    """Ever better points. HiGHS and Clarabel factorise the whole subproblem sparsely."""
    if not subproblem.is_linear:
        estimates = (
            conic_estimate(subproblem, start.v, step_fraction) for step_fraction in STEP_FRACTIONS
        )
        yield from (estimate.point for estimate in estimates if estimate)
    elif vertex := simplex(subproblem, start, np.inf):
        yield vertex
        yield from filter(None, [simplex(subproblem, vertex, 1e-6)])
