import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats
from skfolio.datasets import load_sp500_index

import bpoe
from bpoe import confidence_interval, fit_tail


def draw(law, size=1000, seed=0):
    return law.rvs(size=size, random_state=np.random.default_rng(seed))


def pareto_sample(shape, size=1000, seed=0):
    return draw(stats.genpareto(shape), size, seed)


def log_likelihood(excesses, shape, scale):
    return stats.genpareto.logpdf(excesses, shape, scale=scale).sum()


@pytest.mark.parametrize("shape", [-0.6, -0.2, 0, 0.3, 1.5, 4])
@pytest.mark.parametrize("size", [60, 2000])
def test_the_fit_is_scipys_maximum_with_more_digits(shape, size):
    excesses = pareto_sample(shape, size)
    fit = fit_tail(excesses, threshold=0)
    theirs, _, scale = stats.genpareto.fit(excesses, shape, floc=0, scale=1)
    assert (fit.shape, fit.scale) == pytest.approx((theirs, scale), abs=1e-3)
    assert log_likelihood(excesses, fit.shape, fit.scale) >= log_likelihood(excesses, theirs, scale)


def test_a_likelihood_with_no_maximum_gives_the_uniform_law():
    fit = fit_tail(np.sqrt(np.arange(1, 101)), threshold=0)
    assert (fit.shape, fit.scale, fit.quantile(1)) == (-1, 10, 10)
    low, high = confidence_interval(fit, alpha=0.99)
    assert low < fit.superquantile(0.99) < high < 11


@pytest.mark.parametrize("shape", [-0.4, 0, 0.3])
def test_the_measures_are_those_of_the_sample_joined_to_the_law(shape):
    losses = pareto_sample(shape).round(2)
    fit = fit_tail(losses)
    law, share = stats.genpareto(fit.shape, fit.threshold, fit.scale), fit.count / fit.size
    # The oracle: the law as 20,000 equally likely slices, each at its own mean.
    edges = np.linspace(0, 1, 20_001)
    slices = -np.diff((1 - edges) * np.nan_to_num(bpoe.superquantile(law, edges), posinf=0)) * 2e4
    body = losses[losses <= fit.threshold]
    weights = np.append(np.full(len(body), 1 / fit.size), np.full(20_000, share / 20_000))
    joined = bpoe.Empirical(np.append(body, slices), sample_weight=weights)
    levels = [0, 0.3, 0.5, 1 - share, 0.95, 0.999]
    thresholds = [-1, *joined.superquantile(levels[1:]), fit.threshold, np.inf]
    for name, targets in ("quantile", levels), ("superquantile", levels):
        found = getattr(bpoe, name)(fit, targets)
        np.testing.assert_allclose(found, getattr(joined, name)(targets), rtol=2e-3)
    for name in "poe", "bpoe":
        found = getattr(bpoe, name)(fit, thresholds)
        np.testing.assert_allclose(found, getattr(joined, name)(thresholds), atol=1e-5)
    for goal in {"alpha": levels[:3]}, {"threshold": thresholds[:3]}, {"threshold": thresholds[5]}:
        ours, theirs = vars(bpoe.tail(fit, **goal)), vars(joined.tail(**goal))
        np.testing.assert_allclose([*ours.values()], [*theirs.values()], rtol=2e-3)
    assert fit.quantile(1 - share, kind="upper") == fit.threshold
    assert fit.quantile(1) == fit.superquantile(1) == pytest.approx(law.support()[1])


def test_far_levels_keep_their_digits_and_bpoe_inverts_them():
    fit = fit_tail(pareto_sample(0.2))
    law, share = stats.genpareto(fit.shape, fit.threshold, fit.scale), fit.count / fit.size
    tails = 2.0 ** -np.array([[10, 20], [30, 50]])
    np.testing.assert_allclose(fit.quantile(1 - tails), law.isf(tails / share), rtol=1e-12)
    np.testing.assert_allclose(fit.poe(fit.quantile(1 - tails)), tails, rtol=1e-12)
    np.testing.assert_allclose(fit.bpoe(fit.superquantile(1 - tails)), tails, rtol=1e-12)


def test_a_shape_of_one_or_more_has_an_infinite_superquantile():
    fit = fit_tail(pareto_sample(1.6))
    assert fit.shape > 1 and np.isfinite(fit.quantile([0.5, 0.9999])).all()
    assert (fit.superquantile([0, 0.5, 0.999, 1]) == np.inf).all()
    assert (fit.bpoe([0, 1e9]) == 1).all()
    assert np.isinf(confidence_interval(fit, alpha=[0.5, 0.999])).all()


def test_a_shape_that_may_be_below_one_has_a_finite_lower_bound():
    fit = fit_tail(pareto_sample(1.1, 300), threshold=3)
    low, high = confidence_interval(fit, alpha=[0, 0.5, 0.999])
    assert fit.shape > 1 and np.isfinite(low).all() and (high == np.inf).all()
    low, high = confidence_interval(fit, threshold=[1, 50, 1e4])
    assert (np.diff(low) < 0).all() and (high == 1).all()


@pytest.mark.parametrize("shape", [-0.3, 0.3])
def test_each_end_of_an_interval_is_where_the_profile_likelihood_has_fallen_enough(shape):
    losses = pareto_sample(shape, 600)
    fit, tail = fit_tail(losses, threshold=1.5), 1e-3
    excesses = losses[losses > 1.5] - 1.5

    def cost(point, superquantile):
        shape, share = point
        scale = (superquantile - 1.5) * (1 - shape) / (((share / tail) ** shape - 1) / shape + 1)
        counts = stats.binom.logpmf(fit.count, fit.size, share)
        return min(1e9, -2 * (log_likelihood(excesses, shape, scale) + counts))

    start = fit.shape, fit.count / fit.size
    best = cost(start, fit.superquantile(1 - tail))
    scores = stats.norm.ppf(0.95) + np.array([0, 2 / np.sqrt(fit.count)])
    ends = confidence_interval(fit, alpha=1 - tail, confidence=0.9)
    for end, score in zip(ends, scores, strict=True):
        least = optimize.minimize(cost, start, (end,), "Nelder-Mead").fun
        assert least - best == pytest.approx(score**2, abs=0.02)
        bounds = confidence_interval(fit, threshold=end, confidence=0.9)
        assert min(np.abs(np.array(bounds) / tail - 1)) < 1e-9


def test_intervals_cover_below_the_threshold_and_beyond_the_sample():
    law, levels = stats.genpareto(0.2), [0.5, 0.85, 0.9999]
    truth, covered = bpoe.superquantile(law, levels), []
    for seed in range(150):
        low, high = confidence_interval(fit_tail(draw(law, seed=seed)), alpha=levels)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0).min() > 0.9


@pytest.mark.parametrize(("measure", "inverse"), [("quantile", "poe"), ("superquantile", "bpoe")])
def test_intervals_hold_their_estimates_and_meet_at_the_threshold(measure, inverse):
    fit = fit_tail(pareto_sample(0.1, 2000))
    levels = np.array([0, 0.5, *(1 - (fit.count + np.array([0.5, -0.5])) / fit.size), 0.9999])
    losses = getattr(fit, measure)(levels)
    for name, goal in (measure, {"alpha": levels}), (inverse, {"threshold": losses}):
        low, high = confidence_interval(fit, measure=name, **goal)
        estimate = getattr(fit, name)(*goal.values())
        assert (low <= estimate).all() and (estimate <= high).all()
        assert high[2] - low[2] == pytest.approx(high[3] - low[3], rel=0.3)


def test_repeated_losses_count_for_less_unless_called_independent():
    once = pareto_sample(0, 2000)
    series = pd.Series(once.repeat(8), pd.date_range("2000", periods=16_000, freq="h"))

    def width(losses, **options):
        fit = fit_tail(losses, threshold=2)
        return np.ptp(confidence_interval(fit, alpha=[0.5, 0.999], **options), axis=0)

    np.testing.assert_allclose(width(series), width(once), rtol=0.3)
    np.testing.assert_allclose(width(series.sample(frac=1, random_state=0)), width(series))
    assert (width(series, independent=True) < 0.45 * width(once)).all()


def test_the_threshold_rises_to_losses_that_have_a_cause_of_their_own():
    rng = np.random.default_rng(0)
    losses = np.append(rng.uniform(0, 1, 20_000), 1 + 5 * rng.pareto(3, 200))
    assert 25 <= fit_tail(losses).count <= 210


def test_rounding_does_not_raise_the_threshold():
    samples = [pareto_sample(0.1, 10_000, seed) for seed in range(9)]
    assert np.median([fit_tail((3 * losses).round()).count for losses in samples]) > 250


def test_a_mass_at_zero_stays_in_the_sample():
    fit = fit_tail(np.append(np.zeros(5000), pareto_sample(0.2, 80)))
    assert fit.count <= 80 and fit.quantile(0.9) == 0 < fit.threshold


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (3, -1e4)])
def test_units_and_order_do_not_matter(unit, origin):
    losses = pareto_sample(0.2)
    fit, other = fit_tail(losses), fit_tail(origin + unit * np.sort(losses))
    assert (other.count, other.shape) == pytest.approx((fit.count, fit.shape))
    for ours, theirs in zip(
        *(confidence_interval(f, alpha=[0.5, 0.999]) for f in (fit, other)), strict=True
    ):
        np.testing.assert_allclose((theirs - origin) / unit, ours, rtol=1e-6)


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pd.DataFrame, np.float32])
def test_other_forms_give_the_same_fit(form):
    losses = (1000 * pareto_sample(0.2)).astype(int)
    assert repr(fit_tail(form(losses))) == repr(fit_tail(losses))


def test_it_keeps_its_own_copy_through_a_pickle():
    losses = pareto_sample(0.2)
    fit = fit_tail(losses)
    expected = fit_tail(losses).superquantile([0.5, 0.999])
    losses[:] = 0
    assert (fit.superquantile([0.5, 0.999]) == expected).all()
    stored = pickle.dumps(fit)
    assert (pickle.loads(stored).superquantile([0.5, 0.999]) == expected).all()
    assert b"bpoe._" not in stored and b"Empirical" not in stored


LOSSES = pareto_sample(0.2)


def test_missing_losses_may_be_left_out():
    assert repr(fit_tail(np.append(LOSSES, np.nan), nan_policy="omit")) == repr(fit_tail(LOSSES))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_tail(LOSSES, threshold=np.sort(LOSSES)[-10]), "too few excesses.*got 9 of"),
        (lambda: fit_tail(LOSSES, threshold=1e9), "too few excesses"),
        (lambda: fit_tail([0, 1] * 500, threshold=0), "different sizes, got 500 of 1"),
        (lambda: fit_tail([0, 1] * 500), "too few values.*1,000 of 2 sizes"),
        (lambda: fit_tail(LOSSES[:39]), "too few values"),
        (lambda: fit_tail(LOSSES, threshold=np.nan), "threshold must be one finite number"),
        (lambda: fit_tail(LOSSES.reshape(-1, 2)), "one sample to fit a tail"),
        (lambda: fit_tail([*LOSSES, np.inf]), "must be finite"),
        (lambda: fit_tail([*LOSSES, -1e308]), "at most 1e300"),
        (lambda: fit_tail([*LOSSES, np.nan]), "contains NaN"),
        (lambda: bpoe.poe(fit_tail(LOSSES), 1, sample_weight=LOSSES), "sample_weight must be None"),
        (lambda: confidence_interval(fit_tail(LOSSES), alpha=0.9, max_loss=99), "max_loss must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize(("name", "measure"), [("alpha", "quantile"), ("threshold", "poe")])
def test_below_the_threshold_an_interval_is_the_samples(name, measure, independent):
    losses = np.random.default_rng(0).normal(size=500).repeat(4)
    options = {name: 0.5, "measure": measure, "independent": independent}
    found = confidence_interval(fit_tail(losses), **options)
    assert found == confidence_interval(losses, **options)
    assert found != confidence_interval(losses, **options | {"independent": not independent})


def test_errors_offer_only_what_is_taken():
    with pytest.raises(ValueError, match=r"to leave them out$"):
        fit_tail(np.append(LOSSES, np.nan))
    with pytest.raises(ValueError, match="one of 'raise', 'omit', got 'propagate'"):
        fit_tail(LOSSES, nan_policy="propagate")
    with pytest.raises(TypeError, match="a ParetoTail, which this function does not take"):
        bpoe.tail_weights(fit_tail(LOSSES), alpha=0.9)


def test_market_crises_leave_a_finite_interval_inside_the_sample():
    losses = -100 * load_sp500_index()["SP500"].pct_change().dropna()
    for goal in {"alpha": 0.975}, {"threshold": 5}:
        low, high = confidence_interval(losses, **goal)
        assert high - low < np.ptp(confidence_interval(fit_tail(losses), **goal)) < 2 * (high - low)
