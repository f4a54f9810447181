"""Each multiplier against the change in the optimum when its constraint moves."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

import bpoe
from tests.optimize.problems import returns_like

LOSSES = returns_like(3, 157, 6) + np.array([3, -1, 0, 0, 0, 2])
STEP = 1e-7
SIDES = {
    "budget": 1.0,
    "lower": np.array([0, 0, -1, 0, 0, 0.02]),
    "upper": np.array([1, 0.3, 1, 1, 1, 1]),
    "low": np.array([0.35, -np.inf]),
    "high": np.array([np.inf, 9.0]),
    "fixed": 0.01,
    "at_most": np.array([2.0, 0.043]),
}


def solve(name, budget, lower, upper, low, high, fixed, at_most):
    constraints = [
        LinearConstraint([[0, 0, 1, 0, 0, 0], np.arange(6)], low, high),
        LinearConstraint([0, 0, 0, 1, -0.5, 0], fixed, fixed),
    ]
    region = {"budget": budget, "bounds": Bounds(lower, upper), "constraints": constraints}
    if name == "cost":
        limits = [
            bpoe.SuperquantileLimit(LOSSES, 0.9, at_most[0]),
            bpoe.BpoeLimit(LOSSES, at_most[0] + 9, at_most[1]),
        ]
        return bpoe.minimize_cost([-1, 1, 0.5, 0, 0.1, 0], limits, **region)
    return getattr(bpoe, f"minimize_{name}")(LOSSES, 0.9, **region)


@pytest.mark.parametrize("name", ["superquantile", "bpoe", "cost"])
def test_multipliers_are_derivatives(name):
    solution = solve(name, **SIDES)
    found = solution.multipliers
    assert [len(each) for each in found.constraints] == [2, 1]
    expected = {
        "budget": [found.budget],
        "lower": found.lower,
        "upper": found.upper,
        "low": np.maximum(found.constraints[0], 0),
        "high": np.minimum(found.constraints[0], 0),
        "fixed": found.constraints[1],
        "at_most": found.limits,
    }
    assert np.count_nonzero(np.concatenate([*expected.values()])) >= 4
    for side, multipliers in expected.items():
        for k, multiplier in enumerate(multipliers):
            step = STEP * np.eye(len(multipliers))[k].reshape(np.shape(SIDES[side]))
            moved = solve(name, **SIDES | {side: SIDES[side] + step})
            assert (moved.value - solution.value) / STEP == pytest.approx(multiplier, abs=1e-4)


def test_a_bpoe_limits_multiplier_is_in_its_probability():
    def least(at_most):
        limit = bpoe.BpoeLimit(LOSSES, 2.5, at_most)
        return bpoe.minimize_cost([-1, 1, 0.5, 0, 0.1, 0], limit, budget=1)

    slope = (least(0.1 + STEP).value - least(0.1).value) / STEP
    assert slope < -0.1
    assert least(0.1).multipliers.limits == pytest.approx([slope], rel=1e-4)


def test_a_riskless_optimums_multipliers_balance():
    losses = np.column_stack([returns_like(0, 2000, 3), np.full(2000, -0.01)])
    found = bpoe.minimize_superquantile(losses, 0.9, budget=1).multipliers
    assert found.budget == pytest.approx(-0.01)
    assert (found.lower >= 0).all()
    assert found.lower[-1] == 0
