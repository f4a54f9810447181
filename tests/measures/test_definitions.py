"""The measures against their definitions, in exact fractions."""

from dataclasses import astuple
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bpoe
from tests.measures.oracles import Exact, eighths, levels, samples


class Functions:
    """The functions, behind the interface of Empirical."""

    def __init__(self, losses, sample_weight=None):
        self.losses, self.weights = losses, sample_weight

    def __getattr__(self, name):
        function = getattr(bpoe, name)
        return lambda *args, **kw: function(self.losses, *args, sample_weight=self.weights, **kw)


both_ways = pytest.mark.parametrize("make", [Functions, bpoe.Empirical])
scales = st.sampled_from([1, 0.1, 1 / 3, 1e-200, 1e300])


def close(expected):
    return pytest.approx(float(expected), rel=1e-14, abs=1e-14)


@both_ways
@settings(max_examples=100)
@given(samples(), levels, scales)
def test_measures_at_a_level(make, sample, alpha, scale):
    losses, weights = sample
    exact = Exact(losses, weights)
    ours = make(losses, sample_weight=weights and [scale * weight for weight in weights])
    for level in (alpha, *exact.levels[:3]):
        lower, upper = exact.quantile(level), exact.quantile(level, "upper")
        mean = close(exact.superquantile(level))
        assert ours.quantile(float(level)) == lower
        assert ours.quantile(float(level), kind="upper") == upper
        assert ours.superquantile(float(level)) == mean
        assert astuple(ours.tail(alpha=float(level))) == (close(1 - level), mean, lower, upper)


@both_ways
@settings(max_examples=100)
@given(samples(), eighths, scales)
def test_measures_at_a_threshold(make, sample, threshold, scale):
    losses, weights = sample
    exact = Exact(losses, weights)
    ours = make(losses, sample_weight=weights and [scale * weight for weight in weights])
    for z in (threshold, max(losses), min(losses)):
        assert ours.poe(z) == close(exact.poe(z))
        assert ours.bpoe(z) == close(exact.bpoe(z))
        assert ours.bpoe(z, kind="lower") == close(exact.bpoe(z, "lower"))


@both_ways
@settings(max_examples=150)
@given(samples(st.integers(-6, 6)), st.integers(1, 99))
def test_the_minimisers_of_bpoe_are_the_quantiles(make, sample, percent):
    """Property 4 of Norton, Mafusalov and Uryasev."""
    exact = Exact(*sample)
    threshold = round(4 * (exact.mean + (exact.points[-1] - exact.mean) * percent / 100)) / 4
    assume(exact.mean < threshold < exact.points[-1])
    ratios = exact.ratios(threshold)
    least = min(ratios.values())
    minimisers = [g for g, ratio in ratios.items() if ratio == least]

    found = make(sample[0], sample_weight=sample[1]).tail(threshold=threshold)

    assert astuple(found) == (close(least), threshold, minimisers[0], minimisers[-1])
    assert found.quantile == exact.quantile(1 - least)
    assert found.upper_quantile == exact.quantile(1 - least, "upper")


@both_ways
@given(samples(), levels)
def test_bpoe_and_the_superquantile_are_inverses(make, sample, alpha):
    exact, ours = Exact(*sample), make(sample[0], sample_weight=sample[1])
    assume(1 - alpha > exact.chances[-1])
    threshold = ours.superquantile(float(alpha))
    assert ours.bpoe(threshold) == pytest.approx(float(1 - alpha), rel=1e-11)
    assert ours.superquantile(1 - ours.bpoe(threshold)) == pytest.approx(threshold, abs=1e-12)


@both_ways
@given(samples(), eighths)
def test_the_tail_at_a_threshold_is_the_tail_at_its_level(make, sample, threshold):
    exact = Exact(*sample)
    level = 1 - Fraction(exact.bpoe(threshold))
    assert astuple(make(sample[0], sample_weight=sample[1]).tail(threshold=threshold)) == (
        close(1 - level),
        close(exact.superquantile(level)),
        exact.quantile(level),
        exact.quantile(level, "upper"),
    )


@both_ways
@given(samples(st.floats(allow_nan=False, allow_infinity=False)), levels, st.data())
def test_any_finite_floats(make, sample, alpha, data):
    exact, ours = Exact(*sample), make(sample[0], sample_weight=sample[1])
    size = float(max(abs(exact.points[0]), abs(exact.points[-1])))
    assert ours.superquantile(float(alpha)) == pytest.approx(
        float(exact.superquantile(alpha)), abs=1e-14 * size + 1e-322
    )
    threshold = data.draw(st.sampled_from(sample[0]))
    assume(size < 1e250 or all(x == 0 or abs(x) > 1e-250 for x in sample[0]))
    assert ours.bpoe(threshold) == pytest.approx(float(exact.bpoe(threshold)), rel=1e-13)


@given(samples(), st.lists(eighths, min_size=7, max_size=12))
def test_many_targets_equal_one_at_a_time(sample, thresholds):
    ours, alphas = Functions(*sample), [abs(z) / 5 for z in thresholds]
    for name, targets in {"alpha": alphas, "threshold": thresholds}.items():
        singly = [astuple(ours.tail(**{name: target})) for target in targets]
        together = np.transpose(astuple(ours.tail(**{name: targets})))
        np.testing.assert_allclose(together, singly, rtol=1e-14, atol=1e-14)
