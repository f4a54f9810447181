"""Each way to estimate a curved problem's optimum, alone, against Clarabel."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from bpoe import SolverError
from bpoe._core.lapack import add_products, solve_definite
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.primal import augmented_lagrangian
from bpoe._solver.problem import Hinge, Problem

WIDTH = 6
W, T, B, RHO, ONE = slice(WIDTH), *range(WIDTH, WIDTH + 4)


def curved_problem(form, norm, height, storage):
    """A mean hinge loss in the variables (w, t, b, rho), where t bounds the norm of w."""
    rng = np.random.default_rng(height)
    X = np.round(rng.standard_t(3, (height, WIDTH)), 1) * (rng.random((height, WIDTH)) < 0.6)
    sign = np.where(X.sum(axis=1) + rng.standard_normal(height) > 0.5, 1, -1).astype(np.int8)
    weight = rng.integers(0, 3, height) + 0.0
    linear, quadratic, level, pins = np.zeros(ONE + 1), np.zeros(ONE), np.zeros(ONE + 1), None
    if form == "radius":
        level[RHO], linear[RHO], pins = 1.0, -0.6, np.eye(1, ONE + 1, T) - np.eye(1, ONE + 1, ONE)
    else:
        level[ONE], level[T] = 1.0, 0.05 * (form == "margin")
        linear[T], quadratic[T] = 0.02 * (form == "penalty"), 0.01 * (form == "square")
    mix = np.array([-np.eye(ONE + 1)[B], np.zeros(ONE + 1), level])[:, WIDTH:]
    hinge = Hinge(Rows.of(storage(X), weight, sign=sign), mix, 1 / weight.sum(), -1.0)
    return Problem([hinge], linear[None], np.ones(ONE), quadratic, equalities=pins, norm=norm)


def solved(problem, method="auto", **options):
    result = solve(problem, np.eye(1, ONE, T)[0], method=method, **options)
    assert result.method == method.replace("auto", "row generation")
    return result


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("norm", [1.3, 2, 5])
@pytest.mark.parametrize("form", ["margin", "penalty", "square", "radius"])
def test_the_method_of_multipliers_needs_no_help(form, norm, storage):
    problem = curved_problem(form, norm, 150, storage)
    result = solved(problem, "augmented lagrangian")
    expected = solved(problem, "sparse")
    assert max(result.gap, expected.gap) <= 1e-8
    assert result.value == pytest.approx(expected.value, rel=1e-8)
    assert result.v[W] == pytest.approx(expected.v[W], abs=1e-5)


@pytest.mark.parametrize("height", [150, 20_000])
@pytest.mark.parametrize("form", ["margin", "penalty", "square", "radius"])
def test_the_interior_point_method_takes_over_when_it_stalls(monkeypatch, form, height):
    problem = curved_problem(form, 2, height, np.asarray)
    expected = solved(problem, "augmented lagrangian")
    monkeypatch.setattr(augmented_lagrangian.AugmentedLagrangian, "steps", lambda _: iter([]))
    # At the default gap of 1e-8 the solver may stop with w off by about its square root.
    result = solved(problem, tol=1e-12)
    assert max(result.gap, expected.gap) <= 1e-12
    assert result.value == pytest.approx(expected.value, rel=1e-12)
    assert result.v[W] == pytest.approx(expected.v[W], abs=1e-9)


def test_a_radius_with_constant_terms_is_left_to_the_other_methods():
    problem = curved_problem("radius", 2, 150, np.asarray)
    mix = problem.hinges[0].mix + np.outer([1, 0, 0], [0, 0, 0, 0.3])
    shifted = replace(problem, hinges=[replace(problem.hinges[0], mix=mix)])
    with pytest.raises(SolverError):
        solved(shifted, "augmented lagrangian")
    result = solved(shifted)
    assert result.value == pytest.approx(solved(problem).value, rel=1e-9)


def test_the_routines_of_lapack_work_on_the_lower_triangle():
    rows, total = np.random.default_rng(0).standard_normal((9, 4)), np.eye(4)
    add_products(rows, 2.0, total)
    matrix, vector = np.eye(4) + 2 * rows.T @ rows, np.ones(4)
    assert total == pytest.approx(np.tril(matrix))
    assert solve_definite(total, vector)
    assert matrix @ vector == pytest.approx(1)
    assert not solve_definite(-np.eye(4), vector)
