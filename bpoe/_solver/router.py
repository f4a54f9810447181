"""Which method solves a problem. The choice depends on the problem's shape and on nothing else."""

from collections.abc import Callable

import numpy as np

from bpoe._solver.data.kernel import KernelFunction
from bpoe._solver.data.kernel_space import KernelRows
from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.data.pieces import PieceRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.dual.box import Box
from bpoe._solver.dual.box_qp import BoxQP
from bpoe._solver.dual.objectives import Ball, Shifted
from bpoe._solver.primal.column_generation import FIRST_COLUMNS, is_bounded, may_be_zero
from bpoe._solver.primal.step import INNER_METHODS
from bpoe._solver.problem import Problem

PRIMAL_METHODS = "row generation", "column generation", *INNER_METHODS
"""An inner method stands for row generation with that one alone."""
DUAL_METHODS = "dual", "smo", "coordinate descent", "reweighted dual"
"""The first chooses between the next two, round by round."""

PATIENCE = 60
"""The rounds that the dual has, if the primal can take over."""

_FEWEST_COLUMNS, _MIDDLING, _WIDE_SPARSE, _WIDE = 50, 150, 600, 1500  # columns
_WIDE_CURVED = 400, 1000  # columns under other norms: on a few rows, and on many
_SMALL, _SMALL_LINEAR, _SMALL_OF_MANY = 1200, 400, 4000  # rows
_SMALL_ENTRIES = 1 << 19
_THREADED_ENTRIES, _THREADED_ROWS = (50_000, 1 << 20), 700
_DENSE_STEP, _SPARSE_STEP = 1000, 2500  # what a step towards a cap costs, in squared columns


def route(problem: Problem, read: Callable[[Problem], BoxQP | None] = BoxQP.of) -> str:
    """The dual for curved norms on wide rows, the primal on narrow ones, and either between."""
    rows, norm = problem.hinges[0].rows, problem.norm or 2
    if isinstance(rows, KernelRows):
        return "dual"
    if any(isinstance(hinge.rows, PieceRows) for hinge in problem.hinges):
        return "piece generation"
    if (is_wide(rows, norm) or _is_middling(rows, norm)) and (qp := read(problem)):
        if norm != 2 and qp.is_plain:
            return "reweighted dual"
        if norm == 2 and (_has_many_columns(rows) or _needs_few_steps(qp)):
            return "dual"
    return route_primal(problem)


def route_primal(problem: Problem) -> str:
    return "column generation" if _has_few_columns_in_use(problem) else "row generation"


def successor(problem: Problem) -> str | None:
    """What takes over where "dual" fails: "primal", that in the "row space", or nothing."""
    rows = problem.hinges[0].rows
    height, width = rows.shape
    if isinstance(rows, KernelRows):
        return None
    if width <= min(2 * height, _WIDE):
        return "primal"
    entries, room = height * np.count_nonzero(rows.spread), rows.cache.size * 2**15
    is_small = 0 < entries <= max(rows.stored, room) and height**2 <= min(2 * room, _WIDE**2)
    return "row space" if is_small else None


def is_wide(rows: Rows, norm: float) -> bool:
    """Whether the dual takes every problem that bounds this norm on these rows."""
    height, width = rows.shape
    if type(rows) is not Rows or norm in (1, np.inf):
        return isinstance(rows, KernelRows)
    if norm != 2:
        return width > min(max(2 * height, _WIDE_CURVED[0]), _WIDE_CURVED[1])
    return _has_many_columns(rows) or (width >= _WIDE_SPARSE and not rows.is_dense)


def small_capacity(
    kernel: KernelFunction, shape: tuple[int, int], count: int, cache_size: float
) -> int:
    """The compiled driver's working set for `count` soft margins on dense rows; 0 if too large.

    Among many problems on linear rows, most separate nearly, so it tries taller ones too.
    """
    height, width = shape
    capacity = min(_SMALL_LINEAR if kernel.is_linear else _SMALL, height)
    tallest = _SMALL_OF_MANY if kernel.is_linear and count > 1 else capacity
    fits = height * capacity <= cache_size * 2**15 and height * width <= _SMALL_ENTRIES
    return capacity if kernel.formula and kernel.is_surely_psd and height <= tallest and fits else 0


def suits_threads(kernel: KernelFunction, height: int, stored: float, cache_size: float) -> bool:
    """Whether several fits, each to so many rows with so many entries, should run side by side.

    Smaller ones would mostly wait for the GIL, and larger ones use the threads themselves.
    """
    if kernel.is_linear:
        return _THREADED_ENTRIES[0] <= stored <= _THREADED_ENTRIES[1]
    return bool(kernel.formula) and _THREADED_ROWS**2 <= height**2 <= cache_size * 2**14


def _has_many_columns(rows: Rows) -> bool:
    return rows.shape[1] >= min(_WIDE, max(rows.shape[0] / 2, _FEWEST_COLUMNS))


def _is_middling(rows: Rows, norm: float) -> bool:
    height, width = rows.shape
    return norm == 2 and type(rows) is Rows and width >= _MIDDLING and height <= width**2


def _needs_few_steps(qp: BoxQP) -> bool:
    """Coordinate descent slows as the level falls, and the primal does not."""
    rows, objective = qp.rows, qp.objective
    if isinstance(objective, Ball | Shifted):  # whose level cannot be foreseen
        return is_wide(rows, 2)
    most, variance = (
        Box.empty(qp.sign, qp.caps).most(qp.has_intercept),
        float(rows.size @ rows.size),
    )
    level = objective.first_level(most, qp.caps, variance, LinearSpace.looseness)
    steps = variance * qp.caps.mean() / level
    return bool(steps * (_DENSE_STEP if rows.is_dense else _SPARSE_STEP) < rows.shape[1] ** 2)


def _has_few_columns_in_use(problem: Problem) -> bool:
    """Whether most of w is likely to be 0, and a choice of columns cannot break a limit."""
    width, rows = problem.width, problem.hinges[0].rows
    if width <= 2 * FIRST_COLUMNS or not _are_elastic(problem):
        return False
    if is_bounded(problem):
        return problem.norm is None and may_be_zero(problem).sum() > 2 * FIRST_COLUMNS
    if np.isfinite(problem.bounds[1][:width]).any() or problem.inequalities is not None:
        return False
    if problem.equalities is not None and problem.equalities[:, :width].any():
        return False
    if problem.norm == 1:
        return 20 * width > rows.shape[0]
    is_plain = problem.norm is None and problem.quadratic is None and not problem.forms
    return is_plain and rows.is_dense and width > 4 * rows.shape[0]


def _are_elastic(problem: Problem) -> bool:
    """Whether every limit has a variable that can rise without end, and so meet it."""
    extras = slice(problem.width, len(problem.units))
    can_rise = (problem.linear[1:, extras] < 0) & (problem.bounds[1][extras] == np.inf)
    return bool(can_rise.any(axis=1).all())
