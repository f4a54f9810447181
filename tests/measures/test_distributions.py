"""Distributions, against Gauss quadrature, plain sums and other formulas."""

import subprocess
import sys
from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

import bpoe
from bpoe._measures.distributions.closed_forms import FORMS

LEVELS = np.array([0.01, 0.3, 0.5, 0.95, 1 - 1e-6, 1 - 1e-9])

CLOSED = [
    stats.norm(3, 2),
    *(stats.lognorm(s, scale=2) for s in (0.05, 1, 3)),
    stats.expon(-1, 4),
    *(stats.pareto(b) for b in (1.2, 6)),
    *(stats.genpareto(c, 1, 2) for c in (-0.4, -1e-9, 0, 0.7)),
    stats.laplace(1, 3),
    stats.logistic(loc=1, scale=3),
    *(stats.t(df, 1) for df in (1.5, 4, 300, np.inf)),
    *(stats.weibull_min(c=c) for c in (0.3, 1, 5)),
    *(stats.gamma(a) for a in (0.7, 40)),
    *(stats.genextreme(c) for c in (-0.7, -0.011, -0.009, 0, 1e-10, 0.011, 0.4)),
    stats.gumbel_r(2, 3),
    stats.invweibull(2.5),
]
OTHERS = [
    stats.beta(2, 5),
    stats.chi2(3),
    stats.fisk(3),
    stats.gumbel_l(5),
    stats.invgamma(1.5),
    stats.johnsonsu(-1, 0.8),
    stats.skewnorm(4, 1, 2),
    stats.triang(0.3),
]


def name_of(law):
    return f"{law.dist.name}{law.args or law.kwds}"


def near(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=0)


def mean_beyond(law, cut, tail):
    """By quadrature of the density, in the logarithm of the distance from the cut."""
    reach = min(np.log(law.support()[1] - cut), 200)
    unit = np.log(law.isf(tail / 2) - cut)
    kinks = [np.log(kink - cut) for kink in (0.3, 1) if kink > cut]  # of triang and laplace
    knots = np.sort([*kinks, *(unit + np.array([-25, -4, 0, 2, 5, 12, 40, 200]))]).clip(max=reach)

    def excess(log_distance):
        with np.errstate(all="ignore"):
            return np.nan_to_num(law.pdf(cut + np.exp(log_distance))) * np.exp(2 * log_distance)

    parts = [integrate.fixed_quad(excess, a, b, n=400)[0] for a, b in pairwise(knots)]
    return cut + sum(parts) / tail


def test_every_closed_form_is_checked():
    assert {type(law.dist) for law in CLOSED} == set(FORMS)


@pytest.mark.parametrize("law", CLOSED + OTHERS, ids=name_of)
def test_continuous_laws_match_quadrature(law):
    cuts = law.isf(1 - LEVELS)
    means = np.array([mean_beyond(law, *point) for point in zip(cuts, 1 - LEVELS, strict=True)])
    assert bpoe.quantile(law, LEVELS) == near(cuts)
    assert bpoe.superquantile(law, LEVELS) == near(means)
    assert bpoe.poe(law, cuts[:-1]) == near(1 - LEVELS[:-1])
    worst = bpoe.tail(law, threshold=means)
    assert worst.probability == near(1 - LEVELS)
    assert worst.quantile == near(cuts, 1e-8) == worst.upper_quantile


def test_the_standard_normal():
    expected = [0.3810856042, 0.05799177957, 0.003532992033, 8.401159025e-5]
    assert bpoe.bpoe(stats.norm(), [1, 2, 3, 4]) == near(expected, 2e-10)
    assert bpoe.bpoe(stats.norm, 1) == near(expected[0])
    assert type(bpoe.superquantile(stats.norm(), 0.5)) is float


@pytest.mark.parametrize("law", [stats.expon(scale=2), stats.chi2(2)], ids=name_of)
def test_the_exponential_far_out(law):
    thresholds = np.array([2.001, 10, 100, 1000])
    assert bpoe.bpoe(law, thresholds) == near(np.exp(1 - thresholds / 2))


@pytest.mark.parametrize("index", [1.01, 3])
def test_power_tails_are_followed_to_infinity(index):
    law, expected = stats.lomax(index), (1 - LEVELS) ** (-1 / index) * index / (index - 1) - 1
    assert bpoe.superquantile(law, LEVELS) == near(expected)
    assert bpoe.bpoe(law, 1e60) == near((1e60 * (index - 1) / index) ** -index)


def test_close_to_an_upper_end():
    threshold = 1 - 5e-10
    assert bpoe.bpoe(stats.uniform(), threshold) == near(2 * (1 - threshold))
    assert astuple(bpoe.tail(stats.uniform(), threshold=3)) == (0, 1, 1, 1)
    mirrored = -special.xlogy(LEVELS, LEVELS) / (1 - LEVELS)  # of one minus an exponential
    assert bpoe.superquantile(stats.pearson3(-2), LEVELS) == near(mirrored)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (2, 0.1), (0.1, 2)])
def test_unbounded_densities(a, b):
    law, levels = stats.beta(a, b), np.array([0.05, 0.3, 0.6])
    cuts = law.ppf(levels)
    assert bpoe.quantile(law, levels) == near(cuts)
    expected = law.mean() * stats.beta(a + 1, b).sf(cuts) / (1 - levels)
    assert bpoe.superquantile(law, levels) == near(expected)


def test_a_histogram_with_a_gap():
    law = stats.rv_histogram(([2, 0, 1, 1], [0, 1, 3.3, 4.3, 5.3]), density=False)
    assert astuple(bpoe.tail(law, alpha=0.5)) == near((0.5, 4.3, 1, 3.3))
    assert astuple(bpoe.tail(law, threshold=4.3)) == near((0.5, 4.3, 1, 3.3))


def test_a_narrow_peak_far_out_is_found():
    parts = [stats.Normal(), stats.Normal(mu=1000, sigma=0.1)]
    law = stats.Mixture(parts, weights=[1 - 1e-6, 1e-6])
    assert bpoe.superquantile(law, 1 - 5e-7) == near(1000 + 0.1 * np.sqrt(2 / np.pi))


@pytest.mark.parametrize(
    "law",
    [
        stats.binom(4, 0.5),
        stats.binom(5, 1),
        stats.dlaplace(0.8, 2),
        stats.hypergeom(30, 12, 6),
        stats.nbinom(0.5, 1e-3),
        stats.poisson(3, loc=-5),
        stats.poisson(20_000),
        stats.randint(7, 31),
        stats.rv_discrete(values=([-3, 1, 40], [0.5, 0.4, 0.1]))(loc=1),
    ],
    ids=name_of,
)
def test_discrete_laws_match_a_plain_sum(law):
    points = np.arange(-100, 60_000)
    sample = bpoe.Empirical(points, sample_weight=law.pmf(points))
    levels = np.append(LEVELS, [1e-6, 11 / 16, 0.9])
    assert np.allclose(
        astuple(bpoe.tail(law, alpha=levels)), astuple(sample.tail(alpha=levels)), 1e-9, 1e-12
    )
    thresholds = np.append(sample.superquantile(LEVELS), sample.quantile([0.99, 1 - 1e-9]))
    assert bpoe.poe(law, thresholds) == near(sample.poe(thresholds))
    for kind in ("lower", "upper"):
        assert bpoe.bpoe(law, thresholds, kind=kind) == near(sample.bpoe(thresholds, kind=kind))
    assert np.allclose(
        astuple(bpoe.tail(law, threshold=thresholds)), astuple(sample.tail(threshold=thresholds))
    )


def test_discrete_laws_too_wide_to_list():
    law = stats.zipf(2.1)
    cuts = bpoe.quantile(law, LEVELS)
    above, at = (special.zeta(2.1, cuts + k) / special.zeta(2.1) for k in (1, 0))
    assert ((above <= 1 - LEVELS + 1e-15) & (at > 1 - LEVELS)).all()
    excess = special.zeta(1.1, cuts + 1) / special.zeta(2.1) - cuts * above
    assert bpoe.superquantile(law, LEVELS) == near(cuts + excess / (1 - LEVELS))
    assert bpoe.superquantile(stats.geom(1e-9), 0) == near(1e9)
    assert bpoe.superquantile(stats.randint(0, 10**12), 0.5) == near(0.75e12)


@pytest.mark.parametrize(
    "law",
    [
        stats.cauchy(),
        stats.genextreme(-1),
        stats.genpareto(1),
        stats.invweibull(0.9),
        stats.levy(),
        stats.lomax(1),
        stats.pareto(1),
        stats.t(1),
        stats.zipf(2),
    ],
    ids=name_of,
)
def test_an_infinite_mean(law):
    assert bpoe.superquantile(law, [0, 0.5, 1]).tolist() == [np.inf] * 3
    assert bpoe.bpoe(law, [-5, 1e300]).tolist() == [1, 1]
    assert bpoe.quantile(law, 0.9) == near(law.ppf(0.9))


def test_only_the_lower_tail_is_heavy():
    assert bpoe.superquantile(stats.levy_l(), 0) == -np.inf
    assert bpoe.bpoe(stats.levy_l(), bpoe.superquantile(stats.levy_l(), 0.5)) == near(0.5)
    assert bpoe.superquantile(stats.t(3, 1), 1e-100) == near(1)


@pytest.mark.parametrize("law", [stats.norm(1), stats.expon(), stats.chi2(1), stats.poisson(1)])
def test_the_ends(law):
    low = law.support()[0]
    assert bpoe.quantile(law, [0, 1]).tolist() == [low, np.inf]
    assert bpoe.superquantile(law, [0, 1]) == near([1, np.inf])
    assert bpoe.poe(law, [-np.inf, -1e300, 1e300, np.inf]).tolist() == [1, 1, 0, 0]
    assert bpoe.bpoe(law, [-np.inf, 0.5, 1e300, np.inf]).tolist() == [1, 1, 0, 0]
    assert astuple(bpoe.tail(law, threshold=0.5)) == near((1, 1, low, low))
    assert bpoe.bpoe(law, []).shape == (0,)


@pytest.mark.parametrize("family", [stats.t, stats.chi2])
def test_array_parameters_act_as_columns(family):
    shapes, shifts = np.array([3, 5, 3]), np.array([[0], [10]])
    for measure, targets in [(bpoe.superquantile, [0.5, 0.9]), (bpoe.bpoe, [12, 20])]:
        result = measure(family(shapes, shifts, 2), targets)
        assert result.shape == (2, 2, 3)
        for i, j in np.ndindex(2, 3):
            assert result[:, i, j] == near(measure(family(shapes[j], shifts[i, 0], 2), targets))


def test_a_subclass_is_not_taken_for_its_parent():
    class Shifted(type(stats.norm)):
        def _pdf(self, x):
            return super()._pdf(x - 1)

    assert bpoe.superquantile(Shifted(name="norm")(), 0) == near(1)


@pytest.mark.parametrize(
    ("law", "options", "error", "message"),
    [
        (stats.t, {}, TypeError, "frozen"),
        (stats.multivariate_normal([0, 0]), {}, TypeError, "real numbers"),
        (stats.t(-1), {}, ValueError, "does not allow"),
        (stats.norm(0, 0), {}, ValueError, "does not allow"),
        (stats.norm(), {"sample_weight": [1]}, ValueError, "sample_weight must be None"),
        (stats.levy_stable(1.7, 0), {}, ValueError, "inexact"),
        (stats.vonmises(1), {}, ValueError, "does not total 1"),
    ],
)
def test_bad_input(law, options, error, message):
    with pytest.raises(error, match=message):
        bpoe.superquantile(law, 0.9, **options)


def test_the_statistics_load_no_heavy_library():
    code = (
        "import sys, bpoe; bpoe.buffered_auc, bpoe.confidence_interval, bpoe.contributions;"
        "assert not {'scipy.stats', 'matplotlib', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "law", [stats.binom(9, 0.5), stats.rv_discrete(values=([0.3, 4], [0.4, 0.6]))()]
)
@pytest.mark.parametrize("loc", [0.1, 0.7, -1.3])
def test_a_shift_keeps_each_atom_on_its_side_of_a_threshold(law, loc):
    shifted, levels = law.dist(*law.args, loc=loc), np.linspace(0, 1, 12)
    for measure in bpoe.poe, bpoe.bpoe:
        expected = measure(law, bpoe.quantile(law, levels))
        assert measure(shifted, bpoe.quantile(shifted, levels)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("transformed", "frozen"),
    [
        (lambda: stats.exp(stats.Normal()), stats.lognorm(1)),
        (lambda: stats.abs(stats.Normal()), stats.halfnorm()),
        (lambda: stats.truncate(stats.Normal(), -1, 2), stats.truncnorm(-1, 2)),
        (lambda: stats.Normal() ** 2, stats.chi2(1)),
        (lambda: 1 - 2 * stats.log(stats.Uniform(a=0, b=1)), stats.expon(1, 2)),
        (lambda: stats.order_statistic(stats.Uniform(a=0, b=1), r=2, n=5), stats.beta(2, 4)),
        (lambda: stats.Mixture([stats.exp(stats.Normal())] * 2), stats.lognorm(1)),
    ],
)
def test_a_transformed_law_is_the_law_that_it_equals(transformed, frozen):
    start = frozen.ppf(0.95)
    mean = frozen.expect(lb=start, conditional=True, epsabs=1e-12, epsrel=1e-12)
    found = bpoe.tail(transformed(), alpha=0.95)
    assert (found.quantile, found.superquantile) == pytest.approx((start, mean), rel=1e-8)
