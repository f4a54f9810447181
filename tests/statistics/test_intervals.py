"""Confidence intervals: their coverage, their consistency and their edges."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bpoe
from benchmarks.coverage import PROCESSES, covered, shifted, simulate
from bpoe import confidence_interval

SAMPLE = np.random.default_rng(0).standard_t(4, 2000)


@pytest.mark.parametrize(("size", "alpha"), [(500, 0.95), (100, 0.95), (500, 0.999), (60, 0)])
@pytest.mark.parametrize("law", [stats.norm(1), stats.lognorm(1), stats.t(4, 1), stats.poisson(2)])
def test_coverage(law, size, alpha):
    assert simulate(law, size, alpha, trials=1000)[0] >= 0.92


def test_coverage_of_a_rare_large_loss_that_most_samples_miss():
    law = stats.rv_discrete(values=([0, 100], [0.998, 0.002]))
    assert simulate(law, 300, 0.95, trials=300)[0] >= 0.95


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_a_long_sample_gives_the_asymptotic_interval(confidence):
    losses = np.random.default_rng(1).normal(size=10**6)
    score = stats.norm.ppf((1 + confidence) / 2) / np.sqrt(len(losses))
    worst = bpoe.tail(losses, threshold=2)
    hinge = np.maximum(losses - worst.quantile, 0).std() * score
    for goal, middle, half in [
        ({"threshold": 2}, worst.probability, hinge / (2 - worst.quantile)),
        ({"alpha": 1 - worst.probability}, 2, hinge / worst.probability),
    ]:
        interval = confidence_interval(losses, confidence=confidence, **goal)
        assert interval == pytest.approx((middle - half, middle + half), abs=0.06 * half)


@pytest.mark.parametrize("failures", [3, 20, 100])
def test_losses_of_zero_or_one_give_clopper_and_pearsons_interval(failures):
    losses = np.arange(1000) < failures
    exact = stats.binomtest(failures, 1000).proportion_ci()
    assert confidence_interval(losses, threshold=1, max_loss=1) == pytest.approx(exact, rel=0.03)


def test_the_two_intervals_invert_each_other_and_hold_the_estimate():
    levels = np.array([0.1, 0.5, 0.9, 0.99])
    low, high = confidence_interval(SAMPLE, alpha=levels)
    assert (low < bpoe.superquantile(SAMPLE, levels)).all()
    assert (high > bpoe.superquantile(SAMPLE, levels)).all()
    assert confidence_interval(SAMPLE, threshold=low)[0] == pytest.approx(1 - levels)
    assert confidence_interval(SAMPLE, threshold=high)[1] == pytest.approx(1 - levels)


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.pareto(1.1), stats.poisson(0.001), stats.poisson(30)]
)
def test_sorting_only_the_top_changes_nothing(law):
    losses = law.rvs(size=20_000, random_state=0).astype(float)
    for alpha in (0.8, 0.99, 0.9999, 1):
        for name, target in [("alpha", alpha), ("threshold", bpoe.superquantile(losses, alpha))]:
            alone = confidence_interval(losses, **{name: target})
            low, high = confidence_interval(losses, **{name: [0, target]})
            assert alone == (low[1], high[1])
    padded = confidence_interval(np.append(losses, np.nan), alpha=0.99, nan_policy="omit")
    assert padded == confidence_interval(losses, alpha=0.99)


def test_thin_tails_widen():
    assert confidence_interval([1, 2, 3], alpha=0.5)[1] == np.inf
    assert confidence_interval([1, 2, 3], threshold=99) == (0, 1)
    assert confidence_interval(np.zeros(500), alpha=0.95) == (0, np.inf)
    assert confidence_interval(np.zeros(500), alpha=0) == (-np.inf, np.inf)
    assert confidence_interval(SAMPLE, alpha=1)[1] == np.inf
    low, high = confidence_interval(SAMPLE, threshold=2 * SAMPLE.max())
    assert low == 0 < high < 0.01
    assert confidence_interval(SAMPLE, threshold=-np.inf) == (1, 1)


def test_a_known_greatest_loss_bounds_what_was_not_seen():
    low, high = confidence_interval(np.zeros(500), alpha=0.95, max_loss=1)
    assert (low, high) == pytest.approx((0, (1 - 0.025 ** (1 / 500)) / 0.05), rel=0.01)
    assert confidence_interval(SAMPLE, alpha=1, max_loss=50)[1] == 50
    assert confidence_interval(SAMPLE, threshold=51, max_loss=50) == (0, 0)


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-200), (0, 1e200)])
def test_units_do_not_matter(shift, scale):
    moved = np.array(confidence_interval(shift + scale * SAMPLE, alpha=0.9))
    assert (moved - shift) / scale == pytest.approx(confidence_interval(SAMPLE, alpha=0.9))


def test_tables_labels_and_nan():
    frame = pd.DataFrame({"a": SAMPLE, "b": np.append(SAMPLE[:-1] * 2, np.nan)})
    before = frame.copy()
    low, high = confidence_interval(frame, alpha=[0.5, 0.9], nan_policy="omit")
    assert (low.at[0.9, "b"], high.at[0.9, "b"]) == confidence_interval(SAMPLE[:-1] * 2, alpha=0.9)
    low, _ = confidence_interval(frame, threshold=2, nan_policy="propagate")
    assert low.isna().to_dict() == {"a": False, "b": True}
    assert frame.equals(before)
    cube = SAMPLE.reshape(2, 250, 4)
    high = confidence_interval(cube, alpha=0.9, axis=1)[1]
    assert high[1, 2] == confidence_interval(cube[1, :, 2], alpha=0.9)[1]


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        (SAMPLE, {}, "exactly one"),
        (SAMPLE, {"alpha": 95}, "alpha must be in"),
        (SAMPLE, {"alpha": 0.9, "confidence": 95}, "confidence must be in"),
        (SAMPLE, {"alpha": 0.9, "confidence": 0.05}, "confidence must be in"),
        (SAMPLE, {"alpha": 0.9, "max_loss": 1}, "at least the largest loss"),
        (SAMPLE, {"alpha": 0.9, "max_loss": np.nan}, "max_loss must be a number"),
        (SAMPLE, {"alpha": 0.9, "measure": "poe"}, "with alpha, must be one of 'superquantile'"),
        (SAMPLE, {"threshold": 1, "measure": "cvar"}, "must be one of 'bpoe', 'poe', got 'cvar'"),
        (SAMPLE, {"alpha": 0.9, "independent": "yes"}, "independent must be True or False"),
        (SAMPLE, {"alpha": 0.9, "sample_weight": -abs(SAMPLE)}, "non-negative"),
        (np.r_[SAMPLE.cumsum(), -np.inf], {"alpha": 0.9, "measure": "quantile"}, "finite"),
        ([1, np.inf], {"alpha": 0.9}, "finite"),
        ([1, np.nan], {"alpha": 0.9}, "NaN"),
        ([], {"alpha": 0.9}, "empty"),
    ],
)
def test_bad_input(losses, options, message):
    with pytest.raises(ValueError, match=message):
        confidence_interval(losses, **options)


CLUSTERED = PROCESSES["GARCH(0.08, 0.90)"]((1, 2000))[0]
GOALS = [
    {"alpha": [0.5, 0.95]},
    {"alpha": [0.5, 0.95], "measure": "quantile"},
    {"threshold": [1, 2.5]},
    {"threshold": [1, 2.5], "measure": "poe"},
]


@pytest.mark.parametrize("name", ["GARCH(0.08, 0.90)", "AR(0.9)"])
def test_dependent_losses_are_covered_at_a_bounded_width(name):
    pooled = PROCESSES[name]((2000, 1000))
    arguments = pooled[:300], pooled.ravel(), 0.975
    (share, width), (naive, narrow) = covered(*arguments), covered(*arguments, independent=True)
    assert share >= 0.88 and naive < 0.7 and width <= 3.5 * narrow
    assert covered(*arguments, "quantile")[0] >= 0.88


def test_a_long_autoregression_widens_the_mean_by_its_long_run_variance():
    losses = PROCESSES["AR(0.5)"]((1, 200_000))[0]
    wide, narrow = (confidence_interval(losses, alpha=0, independent=k) for k in (False, True))
    assert np.ptp(wide) / np.ptp(narrow) == pytest.approx(3**0.5, rel=0.06)


@pytest.mark.parametrize("goal", GOALS)
def test_independent_samples_keep_their_width_also_when_sorted(goal):
    table = np.random.default_rng(2).standard_t(4, (500, 200))
    narrow = confidence_interval(table, independent=True, **goal)
    widths = np.ptp(confidence_interval(table, **goal), axis=0) / np.ptp(narrow, axis=0)
    assert widths.min() >= 1 - 1e-9 and widths.mean() < 1.03
    by_size = np.take_along_axis(table, abs(table).argsort(axis=0), axis=0)
    for ordered in np.sort(table, axis=0), np.sort(table, axis=0)[::-1], by_size:
        np.testing.assert_array_equal(confidence_interval(ordered, **goal), narrow)


@pytest.mark.parametrize("goal", GOALS)
def test_the_order_of_time_is_found_in_every_form(goal):
    expected = np.array(confidence_interval(CLUSTERED, **goal))
    assert (
        np.ptp(expected[:, 1])
        > np.ptp(confidence_interval(CLUSTERED, independent=True, **goal), 0)[1]
    )
    dated = pd.Series(CLUSTERED, pd.date_range("2000", periods=2000))
    table, gaps = CLUSTERED.reshape(-1, 4), np.insert(CLUSTERED, [5, 900], np.nan)
    for form, options in [
        (dated.sample(frac=1, random_state=0), {}),
        (table, {"axis": None}),
        (np.asfortranarray(table), {"axis": None}),
        (gaps, {"nan_policy": "omit"}),
        (gaps, {"sample_weight": 7 * ~np.isnan(gaps)}),
        (CLUSTERED, {"sample_weight": bpoe.LikelihoodRatios(np.ones(2000))}),
    ]:
        np.testing.assert_allclose(confidence_interval(form, **goal, **options), expected, 1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_change_the_dependence(scale):
    moved = np.array(confidence_interval(scale * CLUSTERED, alpha=0.9)) / scale
    assert moved == pytest.approx(confidence_interval(CLUSTERED, alpha=0.9))


@pytest.mark.parametrize("failures", [0, 1, 20, 999, 1000])
def test_poe_has_clopper_and_pearsons_interval(failures):
    found = confidence_interval(np.arange(1000) < failures, threshold=0.5, measure="poe")
    assert found == pytest.approx(stats.binomtest(failures, 1000).proportion_ci())


@pytest.mark.parametrize("size", [1, 5, 72, 2000])
def test_the_quantile_has_the_order_statistics_of_the_binomial_law(size):
    levels, points = np.array([0, 0.001, 0.03, 0.5, 0.9, 0.95, 0.999, 1]), SAMPLE[:size]
    padded, law = np.r_[-np.inf, np.sort(points), np.inf], stats.binom(size, levels)
    low, high = confidence_interval(points, alpha=levels, measure="quantile", independent=True)
    assert low.tolist() == padded[law.ppf(0.025).astype(int)].tolist()
    assert high.tolist() == padded[law.ppf(0.975).astype(int) + 1].tolist()


def test_dependent_losses_too_small_for_a_slope_keep_their_estimate_inside():
    low, high = confidence_interval(1e-310 * CLUSTERED, alpha=0.9)
    assert low < bpoe.superquantile(1e-310 * CLUSTERED, 0.9) < high


def test_a_known_greatest_loss_bounds_the_quantile_and_poe():
    assert confidence_interval(SAMPLE, alpha=0.9999, measure="quantile", max_loss=50)[1] == 50
    assert confidence_interval(SAMPLE, threshold=50, measure="poe", max_loss=50) == (0, 0)


@pytest.mark.parametrize("measure", ["superquantile", "quantile"])
def test_coverage_with_weights(measure):
    share, width = shifted(500, 1 - 1e-5, 400, measure)
    assert 0.92 <= share <= 0.99 and width < 0.04
    draws = np.random.default_rng(0).normal(0.7, 1.2, (400, 500))
    weights = stats.norm.pdf(draws) / stats.norm.pdf(draws, 0.7, 1.2) * 1e40
    assert 0.92 <= covered(draws, stats.norm(), 0.9, measure, sample_weight=weights)[0] <= 0.99


@pytest.mark.parametrize("goal", GOALS)
def test_a_ratio_of_zero_counts_as_a_draw_outside_the_tail(goal):
    ratios = bpoe.LikelihoodRatios(SAMPLE > -0.5)
    found = confidence_interval(SAMPLE, sample_weight=ratios, independent=True, **goal)
    expected = confidence_interval(SAMPLE, independent=True, **goal)
    np.testing.assert_allclose(np.array(found)[:, 1], np.array(expected)[:, 1], 0.02)


@pytest.mark.parametrize("goal", GOALS)
def test_a_point_that_outweighs_the_rest_stays_inside(goal):
    weights, target = np.where(np.arange(2000) == 7, 1, 1e-170), next(iter(goal.values()))
    name = goal.get("measure", "superquantile" if "alpha" in goal else "bpoe")
    estimate = getattr(bpoe, name)(SAMPLE, target, sample_weight=weights)
    low, high = confidence_interval(SAMPLE, sample_weight=weights, **goal)
    assert (low <= estimate + 1e-12).all() and (estimate - 1e-12 <= high).all()


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize(
    "goal",
    [{"alpha": [0.8, 0.999], "measure": "quantile"}, {"threshold": [1, 3], "measure": "poe"}],
)
def test_a_long_sample_that_is_not_sorted_whole_is_bounded_as_under_equal_weights(goal, decimals):
    losses = np.random.default_rng(0).normal(size=40_000).round(decimals)
    options = goal | {"independent": True, "confidence": 0.999999}
    weighted = bpoe.confidence_interval(losses, sample_weight=np.ones(40_000), **options)
    np.testing.assert_allclose(bpoe.confidence_interval(losses, **options), weighted, rtol=1e-9)
