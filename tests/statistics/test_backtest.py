import pickle
from fractions import Fraction
from itertools import combinations, pairwise
from math import comb, log

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import stats
from skfolio.datasets import load_sp500_index

import bpoe
from bpoe import backtest

DAYS = pd.bdate_range("2020-01-01", periods=300)


def market(shape=(300, 3), seed=0):
    rng = np.random.default_rng(seed)
    volatility = rng.uniform(0.5, 2, shape)
    return volatility * rng.standard_t(4, shape), 1.9 * volatility, 3 * volatility


def frames():
    return [pd.DataFrame(table, DAYS, list("abc")) for table in market()]


def run(losses, quantile, superquantile, alpha=0.95):
    return backtest(losses, alpha, quantile=quantile, superquantile=superquantile)


def figures(result):
    fields = [result.days, result.exceptions, *result.coverage, *result.independence]
    fields += [*result.shortfall, result.e_value, result.quantile_score, result.joint_score]
    return np.array([np.ravel(field) for field in fields], float)


def counted(days, counts, alpha):
    losses = np.arange(days)[:, None] < np.asarray(counts)
    return backtest(losses, alpha, quantile=0.5)


def kupiec(days, count, p):
    terms = (count, p), (days - count, 1 - p)
    return 2 * sum(n * log(n / (days * chance)) for n, chance in terms if n)


def christoffersen(hits):
    table = np.zeros((2, 2))
    for before, after in pairwise(hits):
        table[int(before), int(after)] += 1
    if 0 in (*table.sum(0), *table.sum(1)):
        return 0.0
    return stats.chi2_contingency(table, False, "log-likelihood").statistic


@pytest.mark.parametrize(("days", "alpha"), [(1, 0.99), (20, 0.5), (40, 0.9), (250, 0.99)])
def test_coverage_is_kupiecs_ratio_with_its_exact_pvalue(days, alpha):
    p, counts = 1 - Fraction(str(alpha)), range(days + 1)
    ratios = np.array([kupiec(days, count, float(p)) for count in counts])
    chances = np.array([float(comb(days, k) * p**k * (1 - p) ** (days - k)) for k in counts])
    result = counted(days, counts, alpha)
    np.testing.assert_allclose(result.coverage.statistic, ratios, atol=1e-9)
    exact = [chances[ratios >= ratio - 1e-9].sum() for ratio in ratios]
    np.testing.assert_allclose(result.coverage.pvalue, exact, rtol=1e-9, atol=1e-300)


def test_the_zones_are_basels():
    zones = counted(250, range(12), 0.99).zone
    assert zones.tolist() == ["green"] * 5 + ["amber"] * 5 + ["red"] * 2


@pytest.mark.parametrize(("days", "count"), [(2, 1), (9, 1), (9, 3), (8, 4), (7, 6), (5, 5)])
def test_independence_ranks_the_order_among_all_orders(days, count):
    orders = np.array([np.isin(range(days), c) for c in combinations(range(days), count)])
    ratios = np.array([christoffersen(order) for order in orders])
    result = backtest(orders.T, 0.9, quantile=0.5)
    np.testing.assert_allclose(result.independence.statistic, ratios, atol=1e-12)
    exact = [np.mean(ratios >= ratio - 1e-9) for ratio in ratios]
    np.testing.assert_allclose(result.independence.pvalue, exact, rtol=1e-10)


def test_independence_nears_its_chi_squared_limit():
    hits = np.random.default_rng(0).random((20_000, 5)) < 0.3
    statistic, pvalue = backtest(hits, 0.7, quantile=0.5).independence
    np.testing.assert_allclose(pvalue, stats.chi2.sf(statistic, 1), atol=0.02)


@pytest.mark.parametrize("unit", [1, 1e-250, 1e250])
def test_the_scores_and_z2_follow_their_formulas_in_any_units(unit):
    losses, v, e = (unit * table for table in market())
    result, excess = run(losses, v, e), np.maximum(losses - v, 0)
    pinball = np.maximum(0.95 * (losses - v), 0.05 * (v - losses))
    np.testing.assert_allclose(result.quantile_score, pinball.mean(0))
    joint = excess / (0.05 * e) + v / e + np.log(e) - 1
    np.testing.assert_allclose(result.joint_score, joint.mean(0))
    z2 = 1 - ((losses > v) * losses / e).mean(0) / 0.05
    np.testing.assert_allclose(result.shortfall.statistic, z2)
    np.testing.assert_allclose(result.shortfall.pvalue, run(*market()).shortfall.pvalue)


def test_the_e_value_is_a_product_of_bets_chosen_from_earlier_days():
    losses, v, e = market(300)
    stakes, wealths, product = 0.05 * np.array([0.25, 0.5, 1, 2]), np.ones(4), 1
    for payoff in np.maximum(losses - v, 0) / (0.05 * (e - v)):
        stake = np.average(stakes, weights=wealths)
        product *= 1 - stake + stake * payoff
        wealths *= 1 - stakes + stakes * payoff
    assert run(losses, v, e).e_value == pytest.approx(product)


@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.lognorm(0.5)])
def test_right_forecasts_are_rejected_as_often_as_stated(law):
    losses = law.rvs(size=(250, 4000), random_state=0)
    result = run(losses, law.ppf(0.975), bpoe.superquantile(law, 0.975), 0.975)
    assert 0.035 < np.mean(result.shortfall.pvalue <= 0.05) < 0.065
    for rejects in result.coverage[1] <= 0.05, result.independence[1] <= 0.05, result.e_value >= 20:
        assert rejects.mean() < 0.06


def test_understated_forecasts_are_rejected():
    losses = np.random.default_rng(0).normal(scale=1.3, size=2500)
    result = run(losses, 1.96, 2.338, 0.975)
    assert max(result.coverage.pvalue, result.shortfall.pvalue, 1 / result.e_value) < 1e-6
    assert "too many exceptions" in str(result) and "understated" in str(result)


def test_a_table_equals_its_columns_with_their_own_missing_days_removed():
    tables = market((300, 500))
    for k, table in enumerate(tables):
        table[np.random.default_rng(k).random(table.shape) < 0.1] = np.nan
    together = figures(run(*tables))
    for column in 0, 436, 499:
        kept = ~np.isnan(sum(tables)[:, column])
        alone = figures(run(*(table[kept, column] for table in tables)))
        np.testing.assert_allclose(together[:, [column]], alone)


def test_forecasts_are_aligned_by_day_and_column():
    losses, v, e = frames()
    shuffled = losses.iloc[:280].sample(frac=1, random_state=0)
    result = run(shuffled, v.iloc[:49:-1, ::-1], e[list("bca")].sample(frac=1, random_state=1))
    np.testing.assert_allclose(figures(result), figures(run(*(t[50:280] for t in market()))))
    assert result.zone.index.tolist() == result.coverage.pvalue.index.tolist() == list("abc")


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: np.asfortranarray(frame),
        lambda frame: frame.astype("Float64"),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: xr.DataArray(frame, dims=("day", "desk")),
        lambda frame: dd.from_pandas(frame, npartitions=2),
    ],
)
def test_other_forms_give_the_same_result(form):
    result = run(*map(form, frames()))
    np.testing.assert_allclose(figures(result), figures(run(*market())))
    assert len(str(result).splitlines()) == 6


def test_xarray_is_aligned_by_dimension_and_a_mapping_by_key():
    losses, v, e = (xr.DataArray(frame, dims=("day", "desk")) for frame in frames())
    np.testing.assert_allclose(figures(run(losses, v.T, e[::-1])), figures(run(*market())))
    losses, v, e = (frame["a"] for frame in frames())
    np.testing.assert_allclose(
        figures(run(losses, v[::-1].to_dict(), e)), figures(run(losses, v, e))
    )


def test_rival_forecasts_of_one_series_get_a_column_each():
    losses, v, e = frames()
    result = run(losses["b"], v, e)
    assert result.joint_score.idxmin() == result.quantile_score.idxmin() == "b"
    np.testing.assert_allclose(figures(result)[:, [1]], figures(run(losses.b, v.b, e.b)))


@pytest.mark.parametrize("days", [1, 3, 250])
def test_no_exceptions(days):
    result = run(np.ones(days), 1, 2, 0.99)
    assert (result.days, result.exceptions, result.zone) == (days, 0, "green")
    assert result.independence == (0, 1) and result.shortfall == (1, 1) and result.e_value < 1
    assert result.coverage.pvalue >= 0.99**days * (1 - 1e-12)


def test_a_superquantile_equal_to_its_quantile_claims_that_no_loss_is_larger():
    assert run([0, 1, 0], 1, 1).e_value == 1
    result = run([0, 2, 0], 1, 1)
    assert result.e_value == np.inf
    assert result.shortfall.pvalue == pytest.approx(stats.binom.sf(1, 3, 0.05))


def test_without_a_superquantile_its_figures_are_none():
    result = backtest([1, -2, 3], 0.9, quantile=-1)
    assert result.shortfall is result.e_value is result.joint_score is None
    assert result.exceptions == 2 and "shortfall" not in str(result)


def changed(frame, value):
    frame.loc["2020-01-03", "b"] = value
    return frame


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x, v, e: (x, v, changed(e, 0.1)), "at least its quantile.*2020-01-03.*column 'b'"),
        (lambda x, v, e: (x, -v, -e), "must be positive.*negate returns"),
        (
            lambda x, v, e: (changed(x, -np.inf), v, e),
            "losses must be finite, got -inf at row 2020",
        ),
        (lambda x, v, e: (x, v, changed(e, np.inf)), "superquantile must be finite"),
        (lambda x, v, e: (x, v.assign(c=np.nan), e), "no day has both.*column 'c'"),
        (lambda x, v, e: (x, v[["a", "b"]], e), "lacks the label 'c'"),
        (lambda x, v, e: (x, v["a"], e), r"a forecast for each loss, shape \(300, 3\)"),
        (lambda x, v, e: (x, v.to_numpy()[1:], e), "a forecast for each loss"),
        (lambda x, v, e: (x, v.reset_index(drop=True), e), "quantile cannot be aligned.*none of"),
        (lambda x, v, e: (x, v, e.tz_localize("UTC")), "time zones differ"),
        (lambda x, v, e: (x, pd.concat([v, v]), e), "repeated labels"),
        (lambda x, v, e: ([], [], []), "one or more days"),
        (lambda x, v, e: (x, v, e, 1), "strictly between"),
        (lambda x, v, e: (x, v, e, 97.5), "pass 0.975"),
    ],
)
def test_bad_input_is_named(spoil, message):
    with pytest.raises(ValueError, match=message):
        run(*spoil(*frames()))


def test_a_pickle_gives_the_same_report_and_names_nothing_private():
    for result in run(*frames()), run(*(frame["a"] for frame in frames())):
        stored = pickle.dumps(result)
        assert str(pickle.loads(stored)) == str(result) and b"bpoe._" not in stored


def test_a_long_report_shows_the_worst_series():
    losses, v, e = market((300, 100))
    losses[:, 77] *= 5
    lines = str(run(losses, v, e)).splitlines()
    assert len(lines) == 23 and lines[2].startswith("77 ") and "80 series" in lines[-1]


def test_scaling_by_volatility_mends_the_forecasts_of_the_sp500():
    losses = -load_sp500_index()["SP500"].pct_change().dropna()
    volatility = losses.pow(2).ewm(alpha=0.06, min_periods=50).mean().pow(0.5).shift()
    scales = pd.DataFrame({"plain": 1.0, "scaled": volatility})
    windows = bpoe.rolling(scales.rdiv(losses, axis=0), 1000, closed="left")
    var, es = scales * windows.quantile(0.975), scales * windows.superquantile(0.975)

    result = backtest(losses, 0.975, quantile=var.dropna(), superquantile=es)

    assert result.exceptions.to_dict() == {"plain": 244, "scaled": 191}
    assert result.zone.to_dict() == {"plain": "red", "scaled": "green"}
    assert result.joint_score.idxmin() == "scaled"
    assert result.independence.pvalue["scaled"] < 0.05 < result.shortfall.pvalue["scaled"]


def test_a_polars_frames_dates_label_its_days():
    dates = pd.date_range("2020", periods=200, tz="Europe/London")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), dates, ["a", "b"])
    frame = pl.from_pandas(table.reset_index(names="day"))
    forecast = bpoe.rolling(frame, 50, closed="left", times="day").quantile(0.8)
    expected = backtest(table, 0.8, quantile=bpoe.rolling(table, 50, closed="left").quantile(0.8))
    for losses, quantile in [
        (frame, forecast),
        (frame.drop("day"), forecast),
        (frame.sample(fraction=1, shuffle=True, seed=0), forecast[:20:-1].select("b", "day", "a")),
        (table, forecast[::-1]),
    ]:
        assert repr(backtest(losses, 0.8, quantile=quantile)) == repr(expected)


def test_forecasts_that_are_labelled_with_another_level_are_refused():
    losses = pd.Series(np.random.default_rng(0).normal(size=100))
    forecasts = bpoe.rolling(losses, 50, closed="left").quantile([0.8, 0.9])
    assert backtest(losses, 0.8, quantile=forecasts[[0.8]]).days.tolist() == [50]
    with pytest.raises(ValueError, match=r"levels \[0.8, 0.9\], but alpha is 0.8"):
        backtest(losses, 0.8, quantile=forecasts)
    with pytest.raises(TypeError, match="quantile must hold real numbers, got None"):
        backtest(losses, 0.8, quantile=None)


@pytest.mark.parametrize("unit", [1e-320, 1.0, 1e300])
def test_the_joint_score_sums_logarithms_of_any_size(unit):
    means = unit * np.random.default_rng(0).uniform(1, 100, 1500)
    result = backtest(np.zeros(1500), 0.9, quantile=0, superquantile=means)
    assert result.joint_score == pytest.approx(np.log(means).mean() - 1, rel=1e-13)
