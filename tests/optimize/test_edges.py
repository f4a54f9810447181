"""Known answers, the ends of each range, and problems with no solution."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import bpoe
from tests.optimize import oracles
from tests.optimize.problems import returns_like, thin_tails

SMALL = -np.array([[-4, 2], [2, -2], [1, 1], [3, 1]])
LOSSES = returns_like(0, 200, 5)
FREE = {"budget": None, "bounds": (None, None)}


def test_a_case_worked_exactly():
    by_level = bpoe.minimize_superquantile(SMALL, 0.5, budget=1)
    by_threshold = bpoe.minimize_bpoe(SMALL, 0.25, budget=1)
    assert (by_level.value, by_threshold.value) == pytest.approx((1 / 6, 7 / 15), rel=1e-13)
    for solution in (by_level, by_threshold):
        assert solution.x == pytest.approx([1 / 6, 5 / 6], rel=1e-13)
        assert solution.mean_loss == pytest.approx(-0.5)
    assert by_level.tail.probability == 0.5
    assert by_level.tail.superquantile == by_level.value
    assert by_threshold.tail.probability == by_threshold.value
    assert by_threshold.tail.superquantile == pytest.approx(0.25)


@pytest.mark.parametrize("alpha", [0.999, 1 - 1e-15, 1])
@thin_tails
def test_a_tail_of_less_than_one_scenario_is_the_worst_loss(alpha):
    solution = bpoe.minimize_superquantile(LOSSES, alpha, budget=1)
    oracles.assert_optimal(solution, oracles.least_superquantile(LOSSES, 1, budget=1), budget=1)


@pytest.mark.parametrize(("threshold", "value", "alpha"), [(5, 0, 1), (1e9, 0, 1), (-5, 1, 0)])
def test_ties_in_bpoe_go_to_the_least_worst_or_mean_loss(threshold, value, alpha):
    solution = bpoe.minimize_bpoe(LOSSES, threshold, budget=1)
    assert (solution.value, solution.gap) == (value, 0)
    least = oracles.least_superquantile(LOSSES, alpha, budget=1)
    assert bpoe.superquantile(LOSSES @ solution.x, alpha) == pytest.approx(least, rel=1e-9)


def test_a_sure_gain_gives_a_bpoe_of_zero_at_any_threshold():
    losses = np.column_stack([LOSSES, -1 - np.abs(LOSSES[:, 0])])
    solution = bpoe.minimize_bpoe(losses, -1e6, **FREE)
    assert solution.value == 0
    assert (losses @ solution.x).max() < -1e6


def test_an_infimum_shared_with_a_direction_is_still_attained():
    solution = bpoe.minimize_bpoe(LOSSES, 0, budget=None, bounds=(0, None))
    oracles.assert_optimal(solution, oracles.least_bpoe(LOSSES, 0, budget=None), budget=None)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
@pytest.mark.parametrize("height", [200, 5000])
def test_the_units_of_the_losses_do_not_matter(unit, height):
    losses = returns_like(1, height, 5)

    def decisions(unit):
        table, region = losses * unit, {"budget": 1, "bounds": (-0.1, None)}
        limit = bpoe.BpoeLimit(table, 3 * unit, 0.05)
        yield bpoe.minimize_superquantile(table, 0.9, **region).x
        yield bpoe.minimize_bpoe(table, 2 * unit, **region).x
        yield bpoe.minimize_cost(table.mean(axis=0), limit, **region).x
        yield bpoe.frontier(table, 0.9, points=3, **region)[1].x

    assert np.array([*decisions(unit)]) == pytest.approx(np.array([*decisions(1)]), abs=1e-10)


@pytest.mark.parametrize("budget", [1e-9, 1e12])
def test_the_units_of_the_decision_do_not_matter(budget):
    one = bpoe.minimize_bpoe(LOSSES, 2, budget=1, bounds=(-1, 1e30))
    many = bpoe.minimize_bpoe(LOSSES, 2 * budget, budget=budget, bounds=(-budget, 1e30))
    assert many.x / budget == pytest.approx(one.x, abs=1e-10)


@thin_tails
def test_an_optimum_far_beyond_the_problems_apparent_size():
    solution = bpoe.minimize_superquantile(SMALL[2:], 0.5, budget=1, bounds=(-1e7, None))
    assert solution.value == pytest.approx(-1)
    solution = bpoe.minimize_superquantile(SMALL[3:], 0.5, budget=1, bounds=(-1e7, None))
    assert solution.x == pytest.approx([1 + 1e7, -1e7], rel=1e-12)


def test_a_limit_that_is_met_only_far_away():
    limit = bpoe.SuperquantileLimit([[1, 1 - 1e-4], [0, -1]], 1, at_most=0)
    solution = bpoe.minimize_cost([0, 1], limit, budget=1, bounds=(None, None))
    assert solution.value == pytest.approx(1e4, rel=1e-8)


@pytest.mark.parametrize("height", [200, 5000])
def test_a_limit_at_the_least_superquantile_is_met(height):
    losses = returns_like(2, height, 5)
    least = bpoe.minimize_superquantile(losses, 0.9, budget=1)
    limit = bpoe.SuperquantileLimit(losses, 0.9, least.value)
    solution = bpoe.minimize_cost(np.arange(5), limit, budget=1)
    assert solution.x == pytest.approx(least.x, abs=1e-6)
    assert solution.gap <= 1e-8


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("at_most", [0, 0.001])
@thin_tails
def test_rounding_does_not_break_a_bpoe_limit_on_the_worst_loss(seed, at_most):
    losses = returns_like(seed, 50, 4)
    solution = bpoe.minimize_cost(
        losses.mean(axis=0), bpoe.BpoeLimit(losses, 1.1, at_most), budget=None, bounds=(0, None)
    )
    assert (losses @ solution.x).max() == pytest.approx(1.1, rel=1e-11)
    assert bpoe.bpoe(losses @ solution.x, 1.1, kind="lower") == 0


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ({"bounds": (0, 0.1)}, r"budget is 1, but the bounds keep sum\(x\) between 0 and 0.5"),
        ({"bounds": (1, 0)}, "bounds keeps column 0 at least 1 and at most 0"),
        ({"constraints": LinearConstraint(np.ones(5), 2, 1)}, r"constraints\[0\] keeps row 0"),
        ({"constraints": LinearConstraint(np.arange(5), 4.001)}, "no x meets"),
        ({"constraints": LinearConstraint(np.zeros(5), 1)}, "no x meets"),
    ],
)
@pytest.mark.parametrize("name", ["minimize_superquantile", "minimize_bpoe", "frontier"])
def test_an_empty_region(name, region, message):
    with pytest.raises(bpoe.InfeasibleError, match=f"infeasible: {message}"):
        getattr(bpoe, name)(LOSSES, 0.9, budget=1, **region)


def test_a_region_of_one_point_up_to_rounding():
    solution = bpoe.minimize_superquantile(returns_like(0, 50, 10), 0.9, budget=1, bounds=(0, 0.1))
    assert solution.x == pytest.approx(0.1, abs=1e-15)


def test_an_infeasible_limit_is_named_with_how_far_off_it_is():
    limits = [bpoe.BpoeLimit(SMALL, 9, 0.5), bpoe.SuperquantileLimit(SMALL, 0.5, 0)]
    with pytest.raises(bpoe.InfeasibleError, match=r"limits\[1\]\..* 0.166667 too large"):
        bpoe.minimize_cost([1, 2], limits, budget=1)


def test_limits_that_conflict_are_named():
    limits = [bpoe.SuperquantileLimit([row], 0.5, 0.4) for row in ([1, 0], [0, 0], [0, 1])]
    with pytest.raises(
        bpoe.InfeasibleError, match=r"0.4 in limits\[0\] and .* limits\[2\] together"
    ):
        bpoe.minimize_cost([1, 2], limits, budget=1)


def test_unbounded_problems():
    assert issubclass(bpoe.UnboundedError, ValueError)
    with pytest.raises(bpoe.UnboundedError, match="problem is unbounded"):
        bpoe.minimize_superquantile(LOSSES, 0.01, budget=None, bounds=(0, None))
    with pytest.raises(bpoe.UnboundedError, match="problem is unbounded"):
        bpoe.minimize_cost(
            -np.ones(5), bpoe.SuperquantileLimit(LOSSES, 0.01, 1), budget=None, bounds=(0, None)
        )
    with pytest.raises(bpoe.UnboundedError, match="the mean loss falls"):
        bpoe.frontier(LOSSES, 0.9, budget=1, bounds=(None, None))


@pytest.mark.parametrize("seed", range(6))
def test_bpoe_on_its_jump_is_what_the_caller_computes(seed):
    losses = returns_like(seed, 50, 4)
    threshold = bpoe.minimize_superquantile(losses, 1, budget=1, offset=0.3).value
    solution = bpoe.minimize_bpoe(losses, threshold, budget=1, offset=0.3)
    assert solution.value == pytest.approx(bpoe.bpoe(losses @ solution.x + 0.3, threshold))
    assert solution.value <= 4 / 50 + 1e-9
    assert solution.gap <= 1e-8
