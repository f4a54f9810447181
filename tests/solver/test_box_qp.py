"""The dual engine on plain problems, against a general solver."""

from dataclasses import replace

import clarabel
import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from bpoe._solver.data.kernel import KernelFunction
from bpoe._solver.data.kernel_space import KernelRows
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.router import route

RBF = KernelFunction("rbf", 0.3, 3, 0.0)


def problem_of(rows, hinges, costs):
    """``norm(w)**2 / 2 + costs @ extra`` and hinges, each a factor, a gain and a mix."""
    width, size = rows.shape[1], rows.shape[1] + len(costs)
    return Problem(
        [Hinge(rows, np.array(mix, float), factor, gain) for factor, gain, mix in hinges],
        np.concatenate([np.zeros(width), costs, [0.0]])[None],
        np.ones(size),
        quadratic=1.0 * (np.arange(size) < width),
    )


def tube(rows, C=2.0, tau=0.3, epsilon=0.1):
    """The extra variable is b. The residuals are ``+-(y - score - b) - epsilon``."""
    above, below = [[-1, 0], [0, 1], [0, -epsilon]], [[1, 0], [0, -1], [0, -epsilon]]
    return problem_of(rows, [(C * tau, -1.0, above), (C * (1 - tau), 1.0, below)], [0.0])


def tube_through_zero(rows):
    return problem_of(rows, [(1.0, -1.0, [[0], [1], [0]]), (1.0, 1.0, [[0], [-1], [0]])], [])


def free_tube(rows, C=1.0, nu=0.4):
    """The extra variables are b and epsilon."""
    above, below = [[-1, 0, 0], [0, 0, 1], [0, -1, 0]], [[1, 0, 0], [0, 0, -1], [0, -1, 0]]
    costs = [0.0, C * nu * rows.weight.sum()]
    return problem_of(rows, [(C, -1.0, above), (C, 1.0, below)], costs)


def one_class(rows, nu=0.2):
    """The extra variable is rho, and the residuals are ``rho - score``."""
    return problem_of(rows, [(1.0, -1.0, [[0, 0], [0, 0], [1, 0]])], [-nu * rows.weight.sum()])


each_problem = pytest.mark.parametrize("stated", [tube, tube_through_zero, free_tube, one_class])


def sample(height, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((height, width)) / np.sqrt(width) + 0.3
    y = np.sin(3 * X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(height)
    return X, y, rng.uniform(0.5, 2, height)


def kernel_rows(X, y, weight, cache_size=200):
    rows = KernelRows.under(RBF, X, weight, np.ones(len(X), np.int8), True, cache_size)
    return replace(rows, offset=y)


def value_at(problem, v):
    rows, w = problem.hinges[0].rows, v[: problem.width]
    extended = np.column_stack([rows.project(w), rows.sign, rows.offset, np.ones(len(rows.sign))])
    value = rows.norm(w, 2) ** 2 / 2 + problem.linear[0, :-1] @ v
    for hinge in problem.hinges:
        residuals = extended @ np.append(hinge.gain, hinge.coefficients(v)[-3:])
        value += hinge.factor * rows.weight @ np.maximum(residuals, 0)
    return value


def general_optimum(problem, X):
    """Clarabel's, with a slack for each residual. X stands for the problem's rows."""
    rows, costs = problem.hinges[0].rows, problem.linear[0, problem.width : -1]
    ends = np.column_stack([rows.sign, rows.offset, np.ones(len(X))])
    affine = np.vstack([np.hstack([h.gain * X, ends @ h.mix]) for h in problem.hinges])
    slack = sparse.eye_array(len(affine))
    A = sparse.block_array([[sparse.csr_array(affine[:, :-1]), -slack], [None, -slack]])
    q = np.concatenate([0 * X[0], costs, *(h.factor * rows.weight for h in problem.hinges)])
    P = sparse.diags_array(1.0 * (np.arange(len(q)) < X.shape[1]))
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_rel, settings.tol_gap_abs = False, 1e-10, 1e-10
    b, cones = (
        np.append(-affine[:, -1], np.zeros(len(affine))),
        [clarabel.NonnegativeConeT(A.shape[0])],
    )
    return clarabel.DefaultSolver(P.tocsc(), q, A.tocsc(), b, cones, settings).solve().obj_val


def assert_solved(problem, method, optimum=None):
    result = solve(problem, np.zeros(len(problem.units)), method=method, max_iter=1000)
    assert result.gap <= 1e-8 and result.method == method
    assert value_at(problem, result.v) == approx(result.value, rel=1e-10)
    if optimum is not None:
        assert result.value == approx(optimum, rel=3e-8)
        assert result.bound <= optimum + 1e-9 * abs(optimum)
    return result


@each_problem
@pytest.mark.parametrize("method", ["smo", "coordinate descent"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(2))
def test_linear_rows(stated, method, storage, seed):
    X, y, weight = sample(50, 80, seed)
    problem = stated(Rows.of(storage(X), weight, offset=y))
    assert route(problem) == "dual"
    assert_solved(problem, method, general_optimum(problem, X))


@each_problem
@pytest.mark.parametrize("seed", range(3))
def test_a_kernel(stated, seed):
    X, y, weight = sample(60, 3, seed)
    values, vectors = np.linalg.eigh(RBF.matrix(X, X))
    problem = stated(kernel_rows(X, y, weight))
    assert_solved(problem, "dual", general_optimum(problem, vectors * np.sqrt(values.clip(0))))


@each_problem
def test_a_kernel_beyond_its_cache(stated):
    data = sample(800, 3)
    whole = assert_solved(stated(kernel_rows(*data)), "dual")
    assert_solved(stated(kernel_rows(*data, cache_size=0.5)), "dual", whole.value)


@each_problem
def test_both_engines_have_the_same_multipliers(stated):
    X, y, weight = sample(40, 60)
    problem = stated(Rows.of(X, weight, offset=y))
    primal, dual = (assert_solved(problem, method) for method in ("row generation", "dual"))
    assert dual.v[:60] == approx(primal.v[:60], abs=1e-3)
    signed = [
        sum(h.gain * h.factor * s.dense() for h, s in zip(problem.hinges, each.shares, strict=True))
        for each in (primal, dual)
    ]
    assert signed[1] == approx(signed[0], abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"quadratic": None},
        {"quadratic": np.arange(81.0)},
        {"lower": np.zeros(81)},
        {"linear": np.ones((1, 82))},
        {"equalities": np.ones((1, 82))},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_problems_are_left_to_the_primal(change):
    X, y, weight = sample(50, 80)
    problem = replace(tube(Rows.of(X, weight, offset=y)), **change)
    assert route(problem) == "row generation"
    with pytest.raises(ValueError, match="method 'smo' cannot"):
        solve(problem, np.zeros(81), method="smo")


@pytest.mark.parametrize(("height", "nu"), [(100, 0.005), (100, 1.0), (6000, 0.5)])
def test_a_free_level_is_found_in_few_rounds(height, nu):
    assert assert_solved(free_tube(kernel_rows(*sample(height, 3)), 3.0, nu), "dual").n_iter < 40


@each_problem
def test_a_guess_at_the_multipliers_spares_rounds(stated):
    data = sample(1500, 3)
    cold, rows = assert_solved(stated(kernel_rows(*data)), "dual"), kernel_rows(*data)
    rows.cache.shares = np.concatenate([each.dense() for each in cold.shares])
    assert assert_solved(stated(rows), "dual", cold.value).n_iter < cold.n_iter


@pytest.mark.parametrize("stated", [tube, free_tube])
def test_constants_with_a_long_tail(stated):
    X, y, weight = sample(2000, 3)
    assert assert_solved(stated(kernel_rows(X, np.exp(3 * y), weight)), "dual").n_iter < 40


@pytest.mark.parametrize("nu", [0.02, 0.5, 1.0])
def test_a_free_level_whose_constants_dwarf_the_kernel(nu):
    assert_solved(free_tube(kernel_rows(*sample(40, 3)), 1e-16, nu), "dual")
