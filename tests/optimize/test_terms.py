"""The terms' values, their algebra, their labels, and what they refuse."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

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
)
from tests.optimize.problems import returns_like

NAMES = list("ABCD")
FRAME = pd.DataFrame(returns_like(0, 120, 4), columns=NAMES)
LOSSES = FRAME.to_numpy()
HELD = pd.Series([0.1, 0.2, 0.3, 0.4], NAMES)
SECTOR = pd.Series(["oil", "health", "health", "tech"], NAMES, name="sector")
X = pd.Series([0.5, -0.25, 0.25, 0.5], NAMES)
CVAR = Superquantile(FRAME, 0.9)
MODES = xr.DataArray(LOSSES.reshape(60, 2, 4), {"asset": NAMES}, ["draw", "mode", "asset"])
PATH = np.append(0, (LOSSES @ X).cumsum())

VALUES = [
    (Linear(HELD), HELD @ X),
    (Linear({"D": 2, "B": 1}), 0.75),
    (Mean(FRAME, offset=1, sample_weight=range(120)), np.average(LOSSES @ X, 0, range(120)) + 1),
    (CVAR, np.sort(LOSSES @ X)[-12:].mean()),
    (Superquantile(MODES, 0.9), np.sort((LOSSES @ X).reshape(60, 2).max(axis=1))[-6:].mean()),
    (Bpoe(FRAME, 1.0), bpoe.bpoe(LOSSES @ X, 1.0)),
    (Drawdown(FRAME, 1), max(PATH[t] - PATH[: t + 1].min() for t in range(121))),
    (Quadratic(FRAME.cov(), centre=HELD), (FRAME @ (X - HELD)).var()),
    (Quadratic(FRAME.cov().iloc[[2, 0, 3, 1]]), (FRAME @ X).var()),
    (Turnover(HELD, buy=2, sell=HELD[::-1]), 2 * 0.5 + 0.2 * 0.45 + 0.3 * 0.05),
    (Leverage(), 1.5),
    (1 - Linear(HELD) / 2 + np.float64(3) * sum([Leverage(), Leverage()]), 10 - HELD @ X / 2),
]


@pytest.mark.parametrize(("term", "expected"), VALUES, ids=repr)
def test_values_by_label_and_after_pickling(term, expected):
    reopened = pickle.loads(pickle.dumps(term <= 1)).term
    for x in X, X[::-1], pl.DataFrame(X[::-1].to_dict()):
        assert term(x) == reopened(x) == pytest.approx(expected)


def test_terms_with_several_values_are_labelled():
    assert Groups(SECTOR)(X[::-1]).to_dict() == {"oil": 0.5, "health": 0, "tech": 0.5}
    assert Groups([1, 2, 2, 1])([1, 2, 3, 4]) == {1: 5, 2: 5}
    exposures = pd.DataFrame([[1, 0, 0, 1], [0, 4, 0, 0]], ["size", "value"], NAMES)
    assert (2 * Linear(exposures) + 1)(X[::-1]).to_dict() == {"size": 3, "value": -1}


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: Mean(FRAME) - CVAR, r"Superquantile\(..., 0.9\) is convex, so subtracting"),
        (lambda: CVAR * CVAR, "product .* is not convex"),
        (lambda: Mean(FRAME) / CVAR, "maximize_ratio"),
        (lambda: Leverage() >= 1, "only a linear term takes >= and =="),
        (lambda: CVAR == 1, "only a linear term takes >= and =="),
        (lambda: Leverage() >= CVAR, "not convex: a term that is the bound must be linear"),
        (lambda: Bpoe(FRAME, 1) + Leverage(), "stands alone"),
        (lambda: Bpoe(FRAME, 1) <= 5, "for 5% pass 0.05"),
        (lambda: Groups(SECTOR) + Leverage(), "cannot be added up"),
        (lambda: Quadratic([[1, 2], [2, 1]]), "positive semi-definite.* from -1 to 3"),
        (lambda: Quadratic([[1e20, 0], [0, -1e-9]]), "positive semi-definite"),
        (lambda: Quadratic([[1, np.nan], [0, 1]]), "matrix must be finite"),
        (lambda: Quadratic(LOSSES), "matrix must be square"),
        (lambda: Turnover(HELD, sell=-0.01), "sell is a cost and must be at least 0, got -0.01"),
        (lambda: Turnover(HELD.replace(0.3, np.nan)), "previous must be finite.* label 'C'"),
        (lambda: Linear({"A": np.nan}), "coefficients must be finite.* label 'A'"),
        (lambda: np.nan * CVAR, "factor must be one finite number"),
        (lambda: np.nan >= CVAR, "must be one number, got nan"),
        (lambda: Groups(SECTOR) <= {"oil": np.nan}, "must be numbers"),
        (lambda: Groups(SECTOR.where(X > 0))(X), "no group for column 'B'"),
        (lambda: Drawdown(FRAME.shift(), 0.9)(X), "column 'A' has a NaN"),
        (lambda: Superquantile(MODES.where(MODES < 3), 0.9)(X), "losses must be finite"),
        (lambda: Superquantile(MODES, 0.9, offset=[1, 2])(X), r"shape \(60, 2\); got \(2,\)"),
        (lambda: minimize(Groups(SECTOR), budget=1), "objective must have one value"),
        (lambda: minimize(CVAR, Linear({"E": 1}) <= 1, budget=1), "has the label 'E'"),
        (lambda: minimize(CVAR, Groups(SECTOR) <= {"helth": 1}, budget=1), "label 'helth'"),
        (lambda: minimize(CVAR, Groups(SECTOR) <= [1, 1, 1], budget=1), "have no order"),
        (lambda: minimize(CVAR + Turnover(HELD[:3]), budget=1), "lacks the label 'D'"),
        (lambda: minimize(Leverage(), budget=1), "number of variables is not known"),
        (lambda: maximize_ratio(CVAR, CVAR, budget=1), "gain must be linear"),
    ],
)
def test_what_is_refused(write, message):
    with pytest.raises(ValueError, match=message):
        write()


def test_a_chained_comparison_does_not_drop_a_side():
    with pytest.raises(TypeError, match="two constraints"):
        minimize(CVAR, 0.1 <= Groups(SECTOR) <= 0.5, budget=1)


def test_a_later_change_to_a_vector_does_not_reach_a_term():
    held, caps = HELD.to_numpy().copy(), {"health": 0.2}
    term, cap = Turnover(held), Groups(SECTOR) <= caps
    held[:], caps["health"] = 0, 1
    assert term(HELD) == 0 and cap.bound == {"health": 0.2}
    assert Mean(LOSSES).losses is LOSSES


@pytest.mark.parametrize("table", [FRAME, pl.from_pandas(FRAME)])
@pytest.mark.parametrize("keys", [SECTOR[::-1], SECTOR[::-1].to_dict(), SECTOR.tolist()])
@pytest.mark.parametrize("caps", [{"health": 0.2}, pd.Series({"tech": 1, "health": 0.2})])
def test_a_sector_cap_goes_by_label(table, keys, caps):
    best = minimize(Superquantile(table, 0.9), [caps >= Groups(keys)], budget=1)
    assert np.ravel(best.x)[1:3].sum() == pytest.approx(0.2)
    prices = best.multipliers.constraints[0]
    assert prices["health"] < 0 == prices["oil"] == prices["tech"]


def test_a_solution_prints_as_a_report():
    constraints = [Groups(SECTOR) <= {"health": 0.4}, Leverage() <= 3, Turnover(HELD) <= 0.4]
    best = minimize(Linear({"B": -3, "A": -1, "C": 1}), constraints, budget=1, bounds=(0, 0.35))
    headline, *lines = str(best).splitlines()
    assert headline.startswith("value -0.85, proved optimal (gap")
    assert lines[0] == "holdings (4 of 4):"
    assert ["D", "0.35", "at", "its", "upper", "bound"] in [line.split() for line in lines]
    assert lines[-1].split()[-4:] == ["0.4", "in", "constraints[2]", f"{best.binding[-1][1]:.4g}"]
    assert "Leverage" not in str(best)


def test_the_constraints_in_conflict_are_named_as_written():
    cap = Groups(SECTOR) <= {"health": 0.2}
    named = r"Groups\(sector\)\['health'\] <= 0.2 in constraints\[0\]"
    with pytest.raises(bpoe.InfeasibleError, match=named + r", Linear\({'B': 1}\) >= 0.3"):
        minimize(CVAR, [cap, Linear({"B": 1}) >= 0.3], budget=1)
    message = named + r", no x meets Turnover\(...\) <= 0.5 in constraints\[2\].* 0.1 too large"
    with pytest.raises(bpoe.InfeasibleError, match=message):
        minimize(Bpoe(FRAME, 1), [cap, Leverage() <= 2, Turnover(HELD) <= 0.5], budget=1)


@pytest.mark.parametrize(
    "solve",
    [
        lambda: bpoe.minimize_cost(HELD, bpoe.BpoeLimit(FRAME, 9, 1e-5), budget=1),
        lambda: minimize(Mean(FRAME) + Superquantile(FRAME, 0.999), budget=1),
        lambda: bpoe.frontier(FRAME, 0.999, budget=1, points=3),
    ],
)
def test_a_tail_of_less_than_one_scenario_warns_once_at_the_callers_line(solve):
    with pytest.warns(UserWarning, match="less than one scenario.* worst of 120") as caught:
        solve()
    assert [each.filename for each in caught] == [__file__]


def test_one_scenario_or_the_worst_case_does_not_warn():
    worst = minimize(Superquantile(FRAME, 1), Bpoe(FRAME, 9) <= 0, budget=1)
    assert minimize(Superquantile(FRAME, 119 / 120), budget=1).value == pytest.approx(worst.value)


def test_a_drawdown_refuses_a_time_index_that_runs_backwards():
    dated = FRAME.set_axis(pd.date_range("2020", periods=len(FRAME)))
    assert Drawdown(dated, 0.9)(X) == Drawdown(FRAME, 0.9)(X)
    with pytest.raises(ValueError, match=r"runs backwards.*drawdowns.*sort_index"):
        minimize(Drawdown(dated[::-1], 0.9), budget=1)


def test_a_dict_names_the_variables_of_a_term_that_has_no_table():
    x = X[::-1].to_dict()
    assert Leverage()(x) == 1.5
    assert Linear({"D": 2, "B": 1})(x) == 0.75
    assert Turnover(HELD.to_dict())(x) == pytest.approx((X - HELD).abs().sum())
    assert Groups(SECTOR.to_dict())(x) == {"oil": 0.5, "health": 0, "tech": 0.5}


def test_dicts_alone_give_a_problem_its_variables_only_by_position():
    assert minimize(Linear({0: 2, 1: 3}) + Linear({2: 1}), budget=1).x.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match=r"a dict may leave some out.*pd\.Series"):
        minimize(Linear({"A": 1}), Groups(SECTOR.to_dict()) <= 0.5, budget=1)


@pytest.mark.parametrize("caps", [{"health": 0.1}, {"tech": 0.2, "health": 0.1}])
def test_a_polars_row_caps_groups_by_label(caps):
    as_row, as_dict = (Groups(SECTOR) <= each for each in (pl.DataFrame([caps]), caps))
    assert minimize(CVAR, as_row, budget=1).x.equals(minimize(CVAR, as_dict, budget=1).x)


def test_the_remedy_is_named_for_a_constant_by_group():
    with pytest.raises(ValueError, match="to the other side"):
        Groups(SECTOR) - Groups(SECTOR)(HELD)
