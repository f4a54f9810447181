"""SMO, the active set and continuation, each on its own, and the router's choices."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from bpoe._solver.data.linear_space import LinearSpace
from bpoe._solver.data.rows import Rows
from bpoe._solver.dispatch import solve
from bpoe._solver.dual.active_set import solve_active_set
from bpoe._solver.dual.box import Box
from bpoe._solver.dual.continuation import Continuation
from bpoe._solver.dual.objectives import Ball, Cone
from bpoe._solver.dual.smo import sweep
from bpoe._solver.dual.state import State
from bpoe._solver.problem import Hinge, Problem
from bpoe._solver.router import route

each_equality = pytest.mark.parametrize("keeps_sum", [True, False])


def program(size, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((size, size + 2))
    box = Box.empty(np.resize([1.0, -1.0], size), rng.uniform(0.1, 1, size))
    return X @ X.T, box, 2 * box.sign + rng.standard_normal(size)


def stationary(gram, linear, a, free, keeps_sum):
    """`a` with its free entries at the best values, whatever their bounds."""
    a, ones = np.where(free, 0.0, a), np.ones((free.sum(), int(keeps_sum)))
    system = np.block([[gram[np.ix_(free, free)], ones], [ones.T, 0 * ones.T @ ones]])
    sides = np.append((linear - gram @ a)[free], [-a.sum()] * keeps_sum)
    a[free] = np.linalg.solve(system, sides)[: free.sum()]
    return a


def by_enumeration(gram, box, linear, keeps_sum):
    """The best of all the ways to hold multipliers at their bounds."""
    points = [
        stationary(gram, linear, np.where(place < 0, box.low, box.high), place == 0, keeps_sum)
        for place in map(np.array, product((-1, 0, 1), repeat=len(linear)))
        if not place.all()
    ]
    feasible = [a for a in points if (box.low - 1e-12 <= a).all() and (a <= box.high + 1e-12).all()]
    return min(feasible, key=lambda a: a @ gram @ a / 2 - linear @ a)


@each_equality
@pytest.mark.parametrize("stiffness", [0.0, 0.7])
@pytest.mark.parametrize("seed", range(4))
def test_smo_reaches_the_optimum(keeps_sum, stiffness, seed):
    gram, box, linear = program(5, seed)
    gradient, hessian = linear.copy(), gram + stiffness * np.outer(box.sign, box.sign)
    assert any(sweep(gram, box, gradient, stiffness, 1e-11, keeps_sum) for _ in range(100))
    assert box.a == approx(by_enumeration(hessian, box, linear, keeps_sum), abs=1e-9)
    assert gradient == approx(linear - hessian @ box.a, abs=1e-11)


@each_equality
@pytest.mark.parametrize("seed", range(4))
def test_the_active_set_ends_at_the_best_point_of_a_face(keeps_sum, seed):
    gram, box, linear = program(30, seed)
    box.a = 0.05 * box.sign
    gradient, before = linear - gram @ box.a, box.a @ gram @ box.a / 2 - linear @ box.a
    solve_active_set(gram, box, gradient, 0.0, keeps_sum)
    assert 1 < box.free.sum() < 30 and (box.low <= box.a).all() and (box.a <= box.high).all()
    assert box.a == approx(stationary(gram, linear, box.a, box.free, keeps_sum), abs=1e-10)
    assert gradient == approx(linear - gram @ box.a, abs=1e-11)
    assert box.a @ gram @ box.a / 2 - linear @ box.a < before


@pytest.mark.parametrize("first", [1e-3, 0.5, 30.0])
@pytest.mark.parametrize(
    ("objective", "miss"),
    [
        (Ball(1 / 9.0, 1.0), lambda a: a.sum() / 9.0),
        (Cone(1.0, 8.0, 0.0), lambda a: np.sqrt(a @ (np.arange(1, 21) * a)) / 8.0),
    ],
    ids=["ball", "cone"],
)
def test_continuation_finds_the_level_on_a_known_path(objective, miss, first):
    """On orthogonal rows, a multiplier is the level over its row's square, up to its cap."""
    squares = np.arange(1.0, 21)
    space = LinearSpace(Rows.of(np.diag(np.sqrt(squares)), np.ones(20)))
    state = State.at_rest(space, Box.empty(np.ones(20), np.ones(20)), False, first)
    continuation = Continuation(objective, 20.0, 1e-9)
    for _ in range(15):
        state.move(np.minimum(state.level / squares, 1.0))
        continuation.rescale(state, state.survey())
        state.level = continuation.plan(state, state.survey())
        if continuation.is_held:
            break
    assert continuation.is_held and miss(state.box.a) == approx(1, abs=0.05)


def classifier(height, width, norm, storage=np.asarray, C=0.1):
    """Hinges at the level ``1 + C * norm(w)``, with an intercept."""
    X = np.random.default_rng(0).standard_normal((height, width))
    rows = Rows.of(storage(X), np.ones(height), sign=np.resize(np.int8([1, -1]), height))
    mix = np.array([[0, -1, 0], [0, 0, 0], [C, 0, 1.0]])
    hinges = [Hinge(rows, mix, 1 / height, -1.0)]
    return Problem(hinges, np.zeros((1, width + 3)), np.ones(width + 2), norm=norm)


@pytest.mark.parametrize(
    ("shape", "method"),
    [
        ((300, 10, 2), "row generation"),
        ((40, 200, 2), "dual"),
        ((40, 200, 2, sparse.csr_array), "dual"),
        ((600, 200, 2, np.asarray, 2.0), "dual"),
        ((600, 200, 2, np.asarray, 0.01), "row generation"),
        ((40, 200, 1), "column generation"),
        ((40, 200, np.inf), "row generation"),
        ((40, 200, 1.5), "row generation"),
        ((40, 500, 1.5), "reweighted dual"),
    ],
)
def test_the_router(shape, method):
    assert route(classifier(*shape)) == method


@pytest.mark.parametrize("method", ["auto", "smo", "coordinate descent", "column generation"])
def test_every_method_finds_the_same_optimum_and_is_named(method):
    wanted = solve(classifier(60, 50, 2, C=0.5), np.zeros(52), method="row generation")
    result = solve(classifier(60, 50, 2, C=0.5), np.zeros(52), method=method, max_iter=1000)
    assert result.method == ("dual" if method == "auto" else method)
    assert 0 < result.value == approx(wanted.value, rel=2e-8) and result.gap <= 1e-8


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match=r"method must be one of .*'simplex method'"):
        solve(classifier(10, 2, 2), np.zeros(4), method="simplex method")
