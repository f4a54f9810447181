"""The optimisers against the plain linear programs, on awkward random problems."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import LinearConstraint

import bpoe
from tests.optimize import oracles
from tests.optimize.problems import (
    check_bpoe,
    check_cost,
    check_superquantile,
    returns_like,
    thin_tails,
)

CHECKS = [check_superquantile, check_bpoe, check_cost]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("check", CHECKS)
@settings(max_examples=100)
@given(seeds, st.sampled_from([40, 150, 8, 3, 1]), st.sampled_from([4, 12, 2, 1]))
@thin_tails
def test_small_problems(check, seed, height, width):
    check(np.random.default_rng(seed), height, width)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("seed", range(2))
def test_problems_too_long_to_solve_whole(check, seed):
    check(np.random.default_rng(seed), 2100, 4)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_more_assets_than_scenarios(storage):
    losses = returns_like(0, 60, 200) * (np.random.default_rng(1).random((60, 200)) < 0.5) + 1
    region = {"budget": 1, "bounds": (0, 0.1)}
    least = oracles.least_superquantile(losses, 0.9, **region)
    solution = bpoe.minimize_superquantile(storage(losses), 0.9, **region)
    oracles.assert_optimal(solution, least, **region)
    solution = bpoe.minimize_bpoe(storage(losses + np.eye(60, 1) * 9), least, **region)
    expected = oracles.least_bpoe(losses + np.eye(60, 1) * 9, least, **region)
    oracles.assert_optimal(solution, expected, **region)


@pytest.mark.parametrize("alpha", [0.05, 0.9])
@pytest.mark.parametrize(
    "region",
    [
        {"budget": 1},
        {"budget": 1, "bounds": (-1, 2)},
        {"budget": 1, "bounds": (0, 0.6)},
        {"budget": 0, "bounds": (-1, 1)},
        {"budget": None, "bounds": (0, 1)},
        {"budget": 1, "constraints": [LinearConstraint([0, 1, 1, 0], 0.2, 1)]},
    ],
)
def test_a_riskless_asset(region, alpha):
    losses = returns_like(0, 600, 4)
    losses[:, 0] = -0.01
    solution = bpoe.minimize_superquantile(losses, alpha, **region)
    oracles.assert_optimal(solution, oracles.least_superquantile(losses, alpha, **region), **region)


@pytest.mark.parametrize("at_most", [-0.02, -0.01, 0, 0.5])
@pytest.mark.parametrize("region", [{"budget": 1}, {"budget": None, "bounds": (-1, 1)}])
def test_a_limit_with_a_riskless_asset(region, at_most):
    losses = np.column_stack([returns_like(0, 600, 3), np.full(600, -0.01)])
    cost = losses.mean(axis=0)
    limits = [bpoe.SuperquantileLimit(losses, 0.9, at_most), bpoe.BpoeLimit(losses, 9, 0.01)]
    if at_most < -0.01:
        with pytest.raises(bpoe.InfeasibleError):
            bpoe.minimize_cost(cost, limits, **region)
    else:
        expected = oracles.least_cost(cost, limits, **region)
        oracles.assert_optimal(bpoe.minimize_cost(cost, limits, **region), expected, **region)


def test_holding_only_cash_is_proved_in_a_few_passes():
    losses = np.column_stack([returns_like(0, 50_000, 5), np.full(50_000, -0.01)])
    solution = bpoe.minimize_superquantile(losses, 0.95, budget=1)
    assert solution.x.tolist() == [0, 0, 0, 0, 0, 1]
    assert solution.gap <= 1e-8
    assert solution.n_iter < 8


@settings(max_examples=30)
@given(seeds, st.floats(0.3, 0.95), st.sampled_from([(0, None), (-1, 1)]))
def test_the_two_minimisers_are_each_others_inverse(seed, alpha, bounds):
    losses, region = returns_like(seed, 300, 4), {"budget": 1, "bounds": bounds}
    by_level = bpoe.minimize_superquantile(losses, alpha, **region)
    by_threshold = bpoe.minimize_bpoe(losses, by_level.value, **region)
    assert by_threshold.value == pytest.approx(1 - alpha, rel=1e-8)
    assert by_threshold.x == pytest.approx(by_level.x, abs=1e-6)
    back = bpoe.minimize_superquantile(losses, 1 - by_threshold.value, **region)
    assert back.value == pytest.approx(by_level.value, rel=1e-8)


@settings(max_examples=15)
@given(seeds, st.floats(-10, -0.01))
def test_without_a_scale_every_negative_threshold_has_the_bpoe_of_zero(seed, threshold):
    """Appendix A of Norton, Mafusalov and Uryasev."""
    losses, free = returns_like(seed, 100, 3), {"budget": None, "bounds": (None, None)}
    at_zero = bpoe.minimize_bpoe(losses, 0, **free)
    assert 0 < at_zero.value < 1
    assert bpoe.bpoe(losses @ (7 * at_zero.x), 0) == pytest.approx(at_zero.value)
    with pytest.raises(bpoe.NotAttainedError, match="not attained") as caught:
        bpoe.minimize_bpoe(losses, threshold, **free)
    assert caught.value.infimum == pytest.approx(at_zero.value, rel=1e-8)
    above = bpoe.minimize_bpoe(losses, -threshold, **free)
    assert above.value == 0
    assert above.x == pytest.approx(0, abs=1e-12)
