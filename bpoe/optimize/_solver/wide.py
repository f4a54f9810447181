"""Candidates for the optimum of a program with too many variables to hold their Hessian."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bpoe.optimize._solver.conic import BOLDNESS, conic_guess
from bpoe.optimize._solver.matrix import Floats, dense
from bpoe.optimize._solver.problem import dual_order, vector_norm
from bpoe.optimize._solver.program import Cone, Point, Program
from bpoe.optimize._solver.vertex import simplex

_ELLIPSOIDS = 500
_FILLED = 0.1  # a matrix with more of its entries stored is as good as dense


def wide_points(
    program: Program, start: Point, solve_narrow: Callable[[Program, Point], Point | None]
) -> Iterator[Point]:
    """Ever better points. HiGHS and Clarabel factorise the whole program sparsely."""
    if program.is_linear:
        if vertex := simplex(program, start, np.inf):
            yield vertex
            yield from filter(None, [simplex(program, vertex, 1e-6)])
        return
    height, count = program.matrix.shape
    if program.cone and height < count and program.matrix.size > _FILLED * height * count:
        yield from _by_ellipsoids(program, program.cone, start, solve_narrow)
    for boldness in BOLDNESS:
        if guess := conic_guess(program, start.v, boldness):
            yield guess.point


def _by_ellipsoids(
    program: Program, cone: Cone, start: Point, solve: Callable[[Program, Point], Point | None]
) -> Iterator[Point]:
    """Replace the norm by the ellipsoid that touches it at the last solution, again and again.

    Under a Euclidean norm w lies in the span of the rows, so each of those programs is narrow.
    """
    width, order = len(cone.scale), cone.order
    parts = dense(program.matrix), program.linear, program.equalities
    rows = np.concatenate([part[:, :width] for part in parts]) / cone.scale
    ends, axes = np.cumsum([len(part) for part in parts]), np.ones(width)
    for _ in range(_ELLIPSOIDS):
        basis, factor = np.linalg.qr((rows * axes).T)
        matrix, linear, equalities = (
            np.column_stack([narrow, part[:, width:]])
            for narrow, part in zip(np.split(factor.T, ends[:-1]), parts, strict=True)
        )
        rank = len(factor)
        narrow = replace(
            program,
            matrix=np.ascontiguousarray(matrix),
            linear=np.ascontiguousarray(linear),
            equalities=np.ascontiguousarray(equalities),
            quadratic=np.append(np.zeros(rank), program.quadratic[width:]),
            cone=Cone(2, np.ones(rank)),
        )
        point = solve(narrow, start._replace(v=np.append(np.zeros(rank), start.v[width:])))
        if point is None:
            return
        z = basis @ point.v[:rank]
        yield point._replace(v=np.append(axes * z / cone.scale, point.v[rank:]))
        if order == 2 or not z.any():
            return
        # Of the norm and its dual, the ellipsoid must bound the one of lower order from above.
        axes = _axes(axes * z, order) if order < 2 else 1 / _axes(z / axes, dual_order(order))


def _axes(w: Floats, order: float) -> Floats:
    """The semi-axes of the ellipsoid that touches the unit ball of this norm along `w`."""
    return np.maximum(np.abs(w) / vector_norm(w, order), 1e-12) ** (1 - order / 2)
