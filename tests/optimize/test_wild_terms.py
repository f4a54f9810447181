"""Sums of terms, limits and ratios where one column or one cell dwarfs the rest."""

import numpy as np
import pandas as pd
import pytest

import bpoe
from bpoe.optimize import Drawdown, Linear, Mean, Quadratic, Superquantile, maximize_ratio, minimize
from tests.fuzz import exact

FREE = (None, None)


def table(seed, height=120, width=4):
    return np.random.default_rng(seed).normal(-0.001, 0.02, (height, width))


def with_times(losses):
    """With a last column of nanoseconds."""
    return np.c_[losses, 1.7e18 + 1e15 * np.random.default_rng(0).random(len(losses))]


def solved_exactly(matrix, right):
    rows = exact.fractions(np.c_[matrix, right])
    for k in range(len(rows)):
        rows[k] /= rows[k, k]
        for i in set(range(len(rows))) - {k}:
            rows[i] -= rows[i, k] * rows[k]
    return rows[:, -1]


@pytest.mark.parametrize("term", [Drawdown, Superquantile])
def test_a_limit_with_vast_room_changes_nothing(term):
    losses = table(0)
    wild = with_times(losses)
    room = Superquantile(wild, 0.9) <= 3e17
    found = minimize(term(wild, 0.75), room, budget=1)
    assert found.value == pytest.approx(minimize(term(losses, 0.75), budget=1).value, rel=1e-8)
    best = maximize_ratio(Linear(np.ones(5)), term(wild, 0.75), room, budget=1)
    assert 1 / best.value == pytest.approx(found.value, rel=1e-8)


def test_a_value_of_zero_has_a_bound_near_zero_under_a_vast_limit():
    losses = table(1)
    room = Quadratic(np.cov(losses.T)) <= 2e19
    found = minimize(Superquantile(losses, 0.9), room, budget=None, bounds=(0, None))
    assert found.value == 0
    assert found.lower_bound > -1e-12


@pytest.mark.parametrize("wildness", [1, 1e3, 1e6])
def test_a_tracking_variance_keeps_its_digits_beside_a_wild_asset(wildness):
    matrix, centre = np.cov((table(2) * [1, 1, 1, wildness]).T), np.array([0.1, 0.2, 0.3, 0.3])
    found = minimize(Quadratic(matrix, centre=centre), budget=1, bounds=FREE)
    least = (1 - exact.fractions(centre).sum()) ** 2 / solved_exactly(matrix, np.ones(4)).sum()
    assert found.value == pytest.approx(float(least), rel=1e-8)
    assert found.lower_bound == pytest.approx(float(least), rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_no_tracking_error_leaves_only_the_benchmark(seed):
    losses, benchmark = table(seed), np.array([0.125, 0.125, 0.25, 0.5])
    tracks = Quadratic(np.cov(losses.T), centre=benchmark) <= 0
    found = minimize(Superquantile(losses, 0.9), tracks, budget=1)
    assert found.x == pytest.approx(benchmark, abs=1e-10)


def test_a_benchmark_with_a_gain_has_no_best_ratio():
    risk = Quadratic([[2e-38, 0], [0, 4e-4]], centre=[0.25, 0.75])
    with pytest.raises(bpoe.UnboundedError, match="benchmark"):
        maximize_ratio(Linear([1e-3, 2e-3]), risk, budget=1)


def test_a_ratio_that_only_a_swap_of_two_copies_nears_is_not_attained():
    losses = table(3)[:, [0, 1, 2, 0]]
    risk = Quadratic(np.cov(losses.T)) + Linear([0.01, 0, 0, 0]) + 1.0
    with pytest.raises(bpoe.NotAttainedError) as verdict:
        maximize_ratio(Linear([2e-3, 0, 0, 0]), risk, budget=1, bounds=FREE)
    assert verdict.value.infimum == pytest.approx(0.2, rel=1e-7)


def test_the_budget_keeps_a_wild_column_from_going_short():
    losses = table(4, width=1)
    found = bpoe.minimize_superquantile(with_times(losses), 0.9, budget=1, bounds=(-0.5, 1))
    assert found.x.tolist() == [1, 0]
    assert found.value == pytest.approx(bpoe.superquantile(losses[:, 0], 0.9), rel=1e-12)


def test_a_bound_that_the_budget_implies_is_priced_as_its_causes():
    losses = table(5, width=1) + np.array([0, 0.25])
    found = bpoe.minimize_superquantile(losses, 0.9, budget=1, bounds=(-0.5, 1))
    assert found.multipliers.upper == pytest.approx([-0.25, 0])
    assert found.multipliers.lower.tolist() == [0, 0]
    assert found.multipliers.budget == pytest.approx(found.value + 0.25)


@pytest.mark.parametrize("mode", [0, 1])
def test_a_mode_that_never_fails_takes_no_digits_from_the_mean(mode):
    modes, region = table(6).reshape(60, 2, 4), {"budget": 1, "bounds": (0.1, 1)}
    modes[0, mode, 0] = -100
    expected = minimize(Superquantile(modes, 0), **region).value
    modes[0, mode, 0] = -1e10
    found = minimize(Superquantile(modes, 0), **region)
    assert found.lower_bound == pytest.approx(expected, rel=1e-9)


def test_a_huge_gain_takes_no_digits_from_later_drawdowns():
    losses, region = table(7), {"budget": 1, "bounds": (0.1, 1)}
    losses[50, 0] = -100
    expected = minimize(Drawdown(losses, 0.5), **region).value
    losses[50, 0] = -1e10
    assert minimize(Drawdown(losses, 0.5), **region).value == pytest.approx(expected, rel=1e-9)


def test_a_mean_of_exactly_zero_is_not_below_a_tiny_bound():
    losses = np.array([[1.0, 2.0], [-1.0, -2.0]])
    with pytest.raises(bpoe.InfeasibleError, match="Mean"):
        minimize(Superquantile(losses, 0.5), Mean(losses) <= -1e-19, budget=1)


@pytest.mark.parametrize("seed", range(3))
def test_free_weights_on_rounded_funds_reach_the_optimum_of_their_rounding_errors(seed):
    """A fund less its own mixture is computed exactly, and is then a tame column."""
    assets, mix = table(seed, 400, 2), np.array([0.375, 0.625])
    fund = (assets @ mix).round(8)
    error = 1e7 * exact.affine(assets, -mix, fund)
    row = Linear([1, 1, 0]) == 1
    tame = minimize(Superquantile(np.c_[assets, error], 0.9), row, budget=None, bounds=FREE)
    found = bpoe.minimize_superquantile(np.c_[assets, fund], 0.9, budget=1, bounds=FREE)
    assert found.value == pytest.approx(tame.value, rel=2e-8)


def test_a_quadratic_that_float64_cannot_prove_names_a_column():
    sizes, names = np.array([1, 1, 1, 1e16]), ["A", "B", "C", "ID"]
    matrix = pd.DataFrame(np.cov((table(8) * sizes).T), names, names)
    with pytest.raises(bpoe.SolverError, match="Column 'ID' of a Quadratic varies"):
        minimize(Quadratic(matrix, centre=[0.1, 0.2, 0.3, 0.3]), budget=1, bounds=FREE)
