"""The solver's entry point."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from bpoe._core.blas import single_threaded_blas
from bpoe._core.types import Floats, Mask
from bpoe._solver.certificate import minima
from bpoe._solver.data.kernel_space import KernelRows
from bpoe._solver.dual.box_qp import BoxQP
from bpoe._solver.dual.driver import solve_qp
from bpoe._solver.dual.reweighted import solve_reweighted
from bpoe._solver.primal.column_generation import generate_columns
from bpoe._solver.primal.piece_generation import generate_pieces
from bpoe._solver.primal.row_generation import RowGeneration
from bpoe._solver.primal.step import INNER_METHODS, Settings
from bpoe._solver.problem import Problem
from bpoe._solver.result import Result, Warm
from bpoe._solver.router import (
    DUAL_METHODS,
    PATIENCE,
    PRIMAL_METHODS,
    route,
    route_primal,
    successor,
)
from bpoe._solver.row_space import RowSpace


def solve(
    problem: Problem,
    start: Floats,
    *,
    method: str = "auto",
    warm: Warm | None = None,
    tol: float = 1e-8,
    max_iter: int = 100,
    cutoff: float = np.inf,
) -> Result:
    """Minimise until the proved gap is at most `tol`, or for `max_iter` rounds.

    `start` need not be feasible; `warm` says that it is near the optimum. The search gives up, and
    proves nothing, when it finds no value below `cutoff`. That spares it a trivial optimum with
    every row on the kink, which the caller can recognise more cheaply.

    `method` is "auto", which asks the router and lets the primal engine take over from the dual;
    "primal", which asks it among that engine's methods; or one of the router's methods.
    """
    settings = Settings(tol, problem.scale, problem.floor, cutoff)
    with single_threaded_blas(), np.errstate(all="ignore"):
        read = cache(partial(BoxQP.of, problem))
        chosen = route(problem, lambda _: read()) if method == "auto" else method
        if chosen == "piece generation":
            inner = partial(_primal, method=route_primal(problem), max_iter=max_iter)
            return replace(
                generate_pieces(problem, start, warm, settings, max_iter, inner), method=chosen
            )
        if chosen not in DUAL_METHODS:
            return _primal(problem, start, warm, settings, method, max_iter)
        qp, after = _checked(read(), chosen), None
        if method == "auto" and chosen == "reweighted dual":
            after = "primal"
        elif method == "auto" and max_iter > PATIENCE:
            after = successor(problem)
        if chosen == "reweighted dual":
            found = solve_reweighted(qp, tol, max_iter, cutoff)
        else:
            found = solve_qp(qp, chosen, tol, PATIENCE if after else max_iter, cutoff)
        result = qp.result(found, chosen)
        if not after or found.gap <= tol or found.bound >= cutoff or found.n_iter == max_iter:
            return result
        if after == "primal":
            return _primal(problem, start, warm, settings, "primal", max_iter)
        return min(_in_row_space(qp, settings, max_iter), result, key=lambda each: each.gap)


def _checked(qp: BoxQP | None, method: str) -> BoxQP:
    norm = (qp and qp.problem.norm) or 2
    is_reweighted = method == "reweighted dual"
    if qp and (1 < norm < np.inf and qp.is_plain if is_reweighted else norm == 2):
        has_columns = not isinstance(qp.rows, KernelRows)
        if has_columns or method in ("dual", "smo"):
            return qp
    raise ValueError(f"method {method!r} cannot solve a problem of this form")


def _primal(
    problem: Problem,
    start: Floats,
    warm: Warm | None,
    settings: Settings,
    method: str,
    max_iter: int,
) -> Result:
    if method in ("auto", "primal"):
        method = "column generation" if warm and warm.columns is not None else route_primal(problem)
    if method not in PRIMAL_METHODS:
        raise ValueError(f"method must be one of {PRIMAL_METHODS + DUAL_METHODS}; got {method!r}")
    if method == "column generation":
        result = generate_columns(problem, start, warm, settings, max_iter)
    else:
        settings = settings._replace(inner=method if method in INNER_METHODS else None)
        result = RowGeneration(problem, start, warm, settings).run(max_iter)
    return replace(result, held=_held(problem, result, settings.tol), method=method)


def _held(problem: Problem, result: Result, tol: float) -> Mask | None:
    """The variables that the box holds back: by the proof or, failing one, by their values."""
    if problem.box is None:
        return None
    if result.gap > tol:
        held = problem.is_on_box(result.v)
        return held if held.any() else None
    if not (result.lagrangian and result.is_boxed):
        return None
    inside, everywhere = (minima(problem, result.lagrangian, boxed) for boxed in (True, False))
    pull = np.abs(result.lagrangian.slope[:-1]) * np.where(everywhere < inside, problem.box, 0.0)
    return (pull >= 1e-3 * pull.max()) | problem.is_on_box(result.v)


def _in_row_space(qp: BoxQP, settings: Settings, max_iter: int) -> Result:
    space = qp.rows.cache.row_space = qp.rows.cache.row_space or RowSpace(qp.rows)
    problem = space.restated(qp)
    start = np.clip(0.0, *problem.bounds)
    return space.original(_primal(problem, start, None, settings, "primal", max_iter))
