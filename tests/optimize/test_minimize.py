"""Sums of terms, ratios and risk parity, against cvxpy and skfolio."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from skfolio import RiskMeasure
from skfolio.optimization import MeanRisk, ObjectiveFunction, RiskBudgeting

import bpoe
from bpoe.optimize import (
    Bpoe,
    Drawdown,
    Groups,
    Leverage,
    Linear,
    Mean,
    Quadratic,
    Superquantile,
    Turnover,
    maximize_ratio,
    minimize,
    risk_parity,
)
from tests.optimize.mandates import draw_mandate
from tests.optimize.problems import returns_like

LOSSES = 0.01 * returns_like(1, 203, 6)
HELD = np.array([0.3, 0.3, 0.1, 0.1, 0.1, 0.1])
CVAR, GAIN = Superquantile(LOSSES, 0.95), -Mean(LOSSES)


@pytest.mark.parametrize("seed", range(40))
def test_random_mandates_against_cvxpy(seed):
    rng = np.random.default_rng(seed)
    case = draw_mandate(rng, 0.01 * returns_like(seed, 40, 5), rng.integers(1, 4, 40) * 1.0)
    expected, x = case.by_cvxpy()
    if expected == np.inf or expected < (1e-6 if case.job == "ratio" else -1e6):
        with pytest.raises(bpoe.InfeasibleError if expected == np.inf else bpoe.UnboundedError):
            case.solve()
        return
    try:
        best = case.solve()
    except bpoe.NotAttainedError as error:
        assert 1 / error.infimum == pytest.approx(expected, rel=1e-5) and np.abs(x).max() > 1e4
        return
    assert best.gap <= 1e-8
    assert case.value(best.x) == pytest.approx(expected, rel=1e-5, abs=1e-9)
    assert all(spec.value(best.x, -1e-9) <= bound for spec, bound in case.limits)


@pytest.mark.parametrize("modes", [1, 2])
def test_least_bpoe_under_limits_inverts_the_least_superquantile(modes):
    losses = LOSSES[:200].reshape(-1, modes, 6)
    data = {"offset": 0.002 * np.sin(np.arange(200)).reshape(-1, modes)}
    limits = [Turnover(HELD) <= 0.2, Quadratic(np.cov(LOSSES.T), centre=HELD) <= 2e-6]
    least = minimize(Superquantile(losses, 0.875, **data), limits, budget=1)
    surest = minimize(Bpoe(losses, least.value, **data), limits, budget=1)
    assert surest.value == pytest.approx(0.125) and min(surest.multipliers.constraints) < 0
    capped = minimize(Linear({0: -1}), Bpoe(losses, least.value, **data) <= 0.125, budget=1)
    assert capped.limit_tails[0].probability == pytest.approx(0.125)


@pytest.mark.parametrize(
    ("solve", "model"),
    [
        (
            lambda: minimize(
                2 * CVAR - GAIN + 3 * Turnover(HELD, buy=1e-4, sell=1e-4),
                Leverage() <= 1.1,
                budget=1,
                bounds=(-0.1, 0.3),
            ),
            MeanRisk(
                ObjectiveFunction.MAXIMIZE_UTILITY,
                RiskMeasure.CVAR,
                risk_aversion=2,
                min_weights=-0.1,
                max_weights=0.3,
                max_short=0.05,
                previous_weights=HELD,
                transaction_costs=1e-4,
            ),
        ),
        (
            lambda: maximize_ratio(GAIN, CVAR, budget=1),
            MeanRisk(ObjectiveFunction.MAXIMIZE_RATIO, RiskMeasure.CVAR),
        ),
        (
            lambda: minimize(Drawdown(LOSSES, 0.95), budget=1),
            MeanRisk(risk_measure=RiskMeasure.CDAR),
        ),
        (lambda: risk_parity(LOSSES, 0.95), RiskBudgeting(RiskMeasure.CVAR)),
    ],
)
def test_against_skfolio(solve, model):
    assert solve().x == pytest.approx(model.fit(-LOSSES).weights_, abs=2e-4)


@pytest.mark.parametrize(
    "solve",
    [
        lambda *limits, **region: minimize(CVAR + Turnover(HELD) / 1000, limits, **region),
        lambda *limits, **region: minimize(Bpoe(LOSSES, 0.02), limits, **region),
        lambda *limits, **region: maximize_ratio(GAIN, CVAR, limits, **region),
        lambda *limits, **region: maximize_ratio(
            GAIN, CVAR, limits, costs=Turnover(HELD) / 1e4, **region
        ),
    ],
)
def test_multipliers_are_derivatives(solve):
    def at(budget, group, turnover, variance):
        return solve(
            Groups(list("aabbcc")) <= {"a": group},
            Turnover(HELD) <= turnover,
            1e5 * Quadratic(np.cov(LOSSES.T), centre=HELD) <= variance,
            budget=budget,
        )

    sides = np.array([1.0, 0.45, 0.36, 0.6])
    best = at(*sides)
    groups, *others = best.multipliers.constraints
    found = [best.multipliers.budget, groups["a"], *others]
    slopes = [(at(*(sides + 1e-6 * step)).value - best.value) / 1e-6 for step in np.eye(4)]
    assert np.count_nonzero(found) >= 3 and found == pytest.approx(slopes, rel=1e-3, abs=1e-7)


def test_a_start_changes_nothing_though_the_assets_do():
    frame = pd.DataFrame(0.01 * returns_like(2, 3000, 6), columns=list("ABCDEF"))
    earlier = minimize(Superquantile(frame.iloc[:-50, :5], 0.95), budget=1)
    for objective in Superquantile(frame.iloc[50:, :0:-1], 0.95), Bpoe(frame, 0.03):
        cold, warm = (minimize(objective, budget=1, start=start) for start in (None, earlier))
        assert warm.value == pytest.approx(cold.value, rel=1e-8)
    with pytest.raises(ValueError, match="must have one entry for each variable"):
        minimize(CVAR, budget=1, start=earlier)


def test_cash_under_other_terms_is_proved_optimal():
    losses = np.column_stack([0.01 * returns_like(0, 20_000, 3), np.zeros(20_000)])
    objective = Superquantile(losses, 0.9) + Turnover([0.5, 0, 0, 0.5]) / 1e4
    best = minimize(objective, Leverage() <= 1.6, budget=1, bounds=(-1, 2))
    assert best.x[:3].tolist() == [0, 0, 0] and best.value == pytest.approx(1e-4)


def test_what_is_not_worth_trading_is_left_exactly_as_it_is():
    assert minimize(CVAR + Turnover(HELD), budget=1).x.tolist() == HELD.tolist()


def test_a_square_bounds_only_the_directions_that_it_curves():
    free, matrix = {"budget": None, "bounds": (None, None)}, 1e-6 * np.array([[1, 1], [1, 1]])
    assert minimize(Quadratic(matrix) - Linear([2, 2]), **free).value == pytest.approx(-1e6)
    with pytest.raises(bpoe.UnboundedError):
        minimize(Quadratic(matrix) - Linear([2, 1]), **free)


def test_a_ratio_with_no_best_says_why():
    half_line = {"budget": None, "bounds": (0, None)}
    with pytest.raises(bpoe.InfeasibleError, match="needs an x with a positive gain"):
        maximize_ratio(GAIN - 1, CVAR, budget=1)
    with pytest.raises(bpoe.UnboundedError, match="risk falls to 0 or below"):
        maximize_ratio(GAIN, CVAR - 1, budget=1)
    with pytest.raises(bpoe.UnboundedError, match="risk is a square"):
        maximize_ratio(GAIN, Quadratic(np.eye(6)), budget=None, bounds=(0, 1))
    with pytest.raises(bpoe.UnboundedError, match="grows at no more risk"):
        maximize_ratio(Linear([1]), Superquantile([[0], [0]], 0.5, offset=[0, 1]), **half_line)
    with pytest.raises(bpoe.NotAttainedError, match="as x shrinks to 0"):
        maximize_ratio(Linear([1]), Drawdown([[1]], 1) + Quadratic([[1]]), **half_line)
    with pytest.raises(bpoe.NotAttainedError, match="ever closer to 1 as x grows"):
        maximize_ratio(Linear([1]), Leverage() + 1, **half_line)


@pytest.mark.parametrize(("height", "alpha"), [(30, 0.5), (30, 1), (200, 0.9), (1000, 0.95)])
def test_risk_parity_solves_its_convex_problem(height, alpha):
    rng = np.random.default_rng(height)
    losses, weight = returns_like(0, height, 5) + 0.3, rng.random(height)
    shares, units = np.array([1e-3, 1, 2, 3, 4]) / 10.001, 10.0 ** np.array([0, -6, 0, 3, 6])
    best = risk_parity(losses * units, alpha, shares=7 * shares, sample_weight=weight)
    y, q = cp.Variable(5), cp.Variable()
    caps = np.minimum(weight / weight.sum() / max(1 - alpha, 1e-9), 1)
    cp.Problem(cp.Minimize(q + caps @ cp.pos(losses @ y - q) - shares @ cp.log(y))).solve(
        "CLARABEL"
    )
    found = best.x * units / best.value
    assert best.gap <= 1e-8 and best.x.sum() == pytest.approx(1)
    rival = y.value / bpoe.superquantile(losses @ y.value, alpha, sample_weight=weight)
    assert shares @ np.log(found) >= shares @ np.log(rival) - 1e-12
    assert found == pytest.approx(y.value, rel=1e-2)


@pytest.mark.parametrize("hedge", [0 * LOSSES[:, 0], -LOSSES[:, 0], -LOSSES[:, 0] - 1e-4])
def test_risk_parity_needs_a_positive_risk(hedge):
    with pytest.raises(bpoe.UnboundedError, match="no positive risk to share"):
        risk_parity(np.column_stack([LOSSES, hedge]), 0.9)


def test_likelihood_ratios_are_divided_by_the_number_of_draws():
    ratios = np.random.default_rng(0).random(203)
    given, plain = {"sample_weight": bpoe.LikelihoodRatios(ratios)}, {"sample_weight": ratios}
    least = bpoe.minimize_superquantile(LOSSES, 0.95, budget=1, **given)
    same = bpoe.minimize_superquantile(LOSSES, 1 - 0.05 / ratios.mean(), budget=1, **plain)
    assert least.value == pytest.approx(same.value)
    assert least.value == pytest.approx(bpoe.superquantile(LOSSES @ least.x, 0.95, **given))
    assert least.mean_loss == pytest.approx(np.mean(ratios * (LOSSES @ least.x)))
    assert bpoe.minimize_bpoe(LOSSES, least.value, budget=1, **given).value == pytest.approx(0.05)
    limit = bpoe.BpoeLimit(LOSSES, least.value, 0.06, **given)
    x = bpoe.minimize_cost(-np.eye(6)[0], limit, budget=1).x
    assert bpoe.bpoe(LOSSES @ x, least.value, **given) == pytest.approx(0.06)


def test_a_frontier_takes_limits_and_mean_losses_to_reach():
    options = {"budget": 1, "constraints": Turnover(HELD) <= 0.5}
    spaced = bpoe.frontier(LOSSES, 0.9, points=4, **options)
    reached = bpoe.frontier(LOSSES, 0.9, points=[s.mean_loss for s in spaced[2::-1]], **options)
    assert [s.value for s in reached] == pytest.approx([s.value for s in spaced[2::-1]])
    assert spaced[-1].mean_loss == pytest.approx(minimize(-GAIN, **options).value)
    assert max(Turnover(HELD)(s.x) for s in spaced) == pytest.approx(0.5)
    with pytest.raises(bpoe.InfeasibleError, match="a mean loss of -1"):
        bpoe.frontier(LOSSES, 0.9, budget=1, points=[-1])


def test_a_series_system_is_designed_to_the_bpoe_of_its_worst_mode():
    rng = np.random.default_rng(0)
    strength = rng.normal(1, 0.05, (2000, 2, 1)) * np.eye(2)
    load = rng.gumbel([3, 5], 0.4, (2000, 2))
    failure = Bpoe(-strength, 0, offset=load)

    design = minimize(Linear([2, 1]), failure <= 0.01, budget=None, bounds=(0, None))

    assert bpoe.bpoe((load - strength @ design.x).max(axis=1), 0) == pytest.approx(0.01)
    assert failure(design.x) == pytest.approx(0.01)
