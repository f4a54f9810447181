"""Data on which a proof was once false, or an ordinary problem went unsolved."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

import bpoe
from bpoe._solver.certificate import Lagrangian, lower_bound
from bpoe._solver.data.rows import Rows
from bpoe._solver.problem import Hinge, Problem
from bpoe.optimize import Mean, Quadratic, minimize
from bpoe.optimize._terms.reading import no_limit

FREE = (None, None)


def table(seed, height=200, width=5):
    return np.random.default_rng(seed).normal(-0.001, 0.02, (height, width))


def bound_of(slope, terms, constant=7.0, at=0.0, **fields):
    """What a slope in one variable proves, seen from the point `at`."""
    hinge = Hinge(Rows.of(np.zeros((1, 1)), np.ones(1)), np.zeros((3, 1)), 1.0)
    problem = Problem([hinge], np.zeros((1, 2)), np.ones(1), **fields)
    lagrangian = Lagrangian(np.array([slope, constant]), np.array([terms, abs(constant)]))
    return lower_bound(problem, lagrangian, np.full(1, at))


def test_a_slope_is_judged_by_its_own_terms():
    assert bound_of(1e-14, 1.0) == bound_of(1e6, 1e20) == pytest.approx(7, rel=1e-15)
    assert bound_of(1e-30, 1e-20) == -np.inf


def test_a_larger_slope_is_charged_over_the_true_range():
    assert bound_of(2.0, 2.0, lower=np.array([-3.0])) == pytest.approx(1)
    assert bound_of(2.0, 2.0, inequalities=np.array([[-2.0, -6.0]])) == pytest.approx(1)
    assert bound_of(2.0, 2.0, quadratic=np.ones(1)) == pytest.approx(5)
    assert bound_of(2.0, 2.0, box=np.ones(1)) == -np.inf


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("height", [200, 5000])
@pytest.mark.parametrize("gain", [1e7, 1e9, 1e12])
def test_a_gain_outside_the_tail_changes_nothing(gain, height, storage):
    losses = table(1, height)
    losses[0, 0] = -1
    expected = bpoe.minimize_superquantile(losses, 0.95, budget=1)
    losses[0, 0] = -gain
    found = bpoe.minimize_superquantile(storage(losses), 0.95, budget=1)
    assert found.value == pytest.approx(expected.value, rel=1e-9)
    assert found.lower_bound <= expected.value * (1 + 1e-12)
    assert len(bpoe.frontier(storage(losses), 0.95, budget=1, points=3)) == 3


@pytest.mark.parametrize("height", [200, 5000])
def test_a_huge_loss_all_but_rules_its_asset_out(height):
    losses = table(2, height)
    losses[0, 0] = 2e10
    without = bpoe.minimize_superquantile(losses[:, 1:], 0.95, budget=1).value
    assert bpoe.minimize_superquantile(losses, 0.95, budget=1).value == pytest.approx(without)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("bounds", [(0, None), (-0.5, 1)])
@pytest.mark.parametrize("spoil", [np.float32, lambda losses: losses.round(10)])
def test_funds_of_the_assets_add_nothing(spoil, bounds, seed):
    assets = table(seed, 250, 4)
    funds = assets @ np.random.default_rng(seed).dirichlet(np.ones(4), 4).T
    found = bpoe.minimize_superquantile(spoil(np.c_[assets, funds]), 0.95, budget=1, bounds=bounds)
    expected = bpoe.minimize_superquantile(assets, 0.95, budget=1)
    assert found.value == pytest.approx(expected.value, rel=1e-6)


def test_a_shift_of_every_loss_changes_no_decision():
    losses, cost = (table(22, 50, 3) + 1e6) - 1e6, [0.3, -1.0, 0.5]

    def solutions(shift):
        limit = bpoe.SuperquantileLimit(losses + shift, 0.9, shift + 2**-5)
        yield bpoe.minimize_cost(cost, limit, budget=1)
        yield bpoe.minimize_superquantile(losses + shift, 0.9, budget=1)
        yield bpoe.minimize_bpoe(losses + shift, shift + 2**-6, budget=1)

    for near, far in zip(solutions(0.0), solutions(1e6), strict=True):
        assert far.x == pytest.approx(near.x, abs=1e-9)


def test_the_budgets_multiplier_holds_the_shift():
    best = bpoe.minimize_superquantile(table(3) + 1e6, 0.9, budget=1)
    assert best.multipliers.budget == pytest.approx(best.value, abs=1e-8)


def test_a_tiny_column_is_not_taken_for_cash():
    losses = table(4, 800, 3) * [1, 1e-14, 2e-14]
    expected = bpoe.minimize_superquantile(losses[:, 1:] * 1e14, 0.9, budget=1).value
    found = bpoe.minimize_superquantile(losses, 0.9, budget=1)
    assert 0.9 * expected < found.value * 1e14 <= expected * (1 + 1e-8)


def test_a_weighted_limit_takes_memory_in_proportion_to_its_rows():
    rng = np.random.default_rng(10)
    losses, _ = rng.normal(-0.002, 0.02, (50_000, 3)), rng.random(50_000)
    weights, cost = rng.lognormal(0, 2, 50_000), rng.standard_normal(3)
    cap = 1.05 * bpoe.superquantile(losses.mean(axis=1), 0.95, sample_weight=weights)
    limit = bpoe.SuperquantileLimit(losses, 0.95, cap, sample_weight=weights)
    bpoe.minimize_cost(cost, limit, budget=1)
    tracemalloc.start()
    best = bpoe.minimize_cost(cost, limit, budget=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.gap <= 1e-8
    assert peak < 100 * losses.nbytes


def test_the_constraints_in_conflict_are_named():
    losses = pd.DataFrame(table(5, 20, 4), columns=list("ABCD"))
    constraints = [
        LinearConstraint([0, 0, 1, 1], ub=0.9),
        LinearConstraint([[1, 0, 0, 0], [1, 1, 0, 0]], ub=[0.8, 0.2]),
        LinearConstraint([0, 1, 0, 0], lb=0.3),
    ]
    message = r"row 1 of constraints\[1\], constraints\[2\] and the bounds on column 'A' together"
    with pytest.raises(bpoe.InfeasibleError, match=message):
        bpoe.minimize_superquantile(losses, 0.9, budget=1, constraints=constraints)


def test_a_constraint_with_an_entry_that_highs_refuses_is_feasible():
    constraint = LinearConstraint([[1e16, 1, 0], [1, 1e-10, 0]], lb=[2e15, 0.6])
    best = bpoe.minimize_superquantile(table(6, 20, 3), 0.9, budget=1, constraints=constraint)
    assert best.x[0] == pytest.approx(0.6)


def test_what_float64_cannot_prove_names_a_column():
    losses = pd.DataFrame(table(7, 200, 3), columns=["A", "B", "COPY"])
    losses["COPY"] = losses["B"] + 1e-11 * losses["COPY"]
    with pytest.raises(bpoe.SolverError, match=r"in float64.* Column '(B|COPY)' .* combination"):
        bpoe.minimize_superquantile(losses, 0.9, budget=1, bounds=FREE)


def test_a_bound_that_is_the_rounding_error_of_huge_multipliers_proves_nothing():
    noise = 4 * np.spacing(1e55)
    assert bound_of(1e55 + noise, 1e55, -1e55, 1.0, lower=np.ones(1)) < 0


def test_an_x_that_breaks_a_limit_is_never_returned(monkeypatch):
    losses = table(8)
    limit = Quadratic(np.cov(losses.T)) <= 0.9e-4
    assert minimize(Mean(losses), limit, budget=1).binding
    monkeypatch.setattr("bpoe.optimize._problem.Problem.risks", property(lambda _: [no_limit(5)]))
    with pytest.raises(bpoe.SolverError):
        minimize(Mean(losses), limit, budget=1)
