"""Likelihood ratios are divided by the number of draws."""

import pickle
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bpoe
from bpoe import LikelihoodRatios
from tests.measures.oracles import MEASURES

RNG = np.random.default_rng(0)
TABLE, RATIOS = RNG.normal(size=(60, 3)), RNG.random((60, 3))
TARGETS = [0.8, 0.95]  # as levels and as thresholds

draws = st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 8)), min_size=1, max_size=12)


@given(draws.filter(lambda rows: any(r for _, r in rows)), st.integers(1, 16), st.integers(-6, 12))
def test_the_definitions_in_fractions(rows, sixteenths, halves):
    chances = [(loss, Fraction(quarters, 4 * len(rows))) for loss, quarters in rows if quarters]
    mass, points = sum(chance for _, chance in chances), [loss for loss, _ in chances]
    losses, ratios = [loss for loss, _ in rows], LikelihoodRatios([r / 4 for _, r in rows])

    def above(cut):
        return sum(chance for loss, chance in chances if loss > cut)

    def excess(cut):
        return sum(chance * max(loss - cut, 0) for loss, chance in chances)

    def check(name, target, exact):
        found = getattr(bpoe, name)(losses, float(target), sample_weight=ratios)
        assert found == pytest.approx(float(exact), abs=1e-13)

    z, p = Fraction(halves, 2), Fraction(sixteenths, 16)
    check("poe", z, min(above(z), 1))
    check("bpoe", z, min([1, mass, *(excess(g) / (z - g) for g in points if g < z)]))
    if p > mass:
        with pytest.raises(ValueError, match=r"alpha must be at least .* ratios average"):
            bpoe.quantile(losses, float(1 - p), sample_weight=ratios)
    else:
        check("quantile", 1 - p, min(g for g in points if above(g) <= p))
        check("superquantile", 1 - p, min(g + excess(g) / p for g in points))


def test_a_rare_tail_is_found_from_shifted_draws():
    law, shift = stats.norm(), stats.norm.isf(1e-5)
    losses = np.random.default_rng(1).normal(shift, size=10_000)
    weights = {"sample_weight": LikelihoodRatios(law.pdf(losses) / law.pdf(losses - shift))}
    assert bpoe.poe(losses, shift, **weights) == pytest.approx(1e-5, rel=0.05)
    worst = bpoe.tail(losses, alpha=1 - 1e-5, **weights)
    assert worst.superquantile == pytest.approx(bpoe.cvar(law, 1 - 1e-5), rel=0.003)
    back = bpoe.tail(losses, threshold=worst.superquantile, **weights)
    assert (back.probability, back.quantile) == pytest.approx((1e-5, worst.quantile), rel=1e-9)


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("shared", [False, True])
def test_each_sample_has_its_own_draws(name, shared):
    table, measure = np.where(TABLE < -1, np.nan, TABLE), getattr(bpoe, name)
    ratios, full = (RATIOS[:, 0], RATIOS[:, [0, 0, 0]]) if shared else (RATIOS, RATIOS)
    pairs = [(x[x == x], LikelihoodRatios(r[x == x])) for x, r in zip(table.T, full.T, strict=True)]
    expected = np.transpose([measure(x, TARGETS, sample_weight=r) for x, r in pairs])
    options = {"sample_weight": LikelihoodRatios(ratios), "nan_policy": "omit"}
    by_group = {"sample_weight": LikelihoodRatios(full.ravel()), "nan_policy": "omit"}
    groups = bpoe.grouped(table.ravel(), np.arange(table.size) % 3, **by_group)
    held = pickle.loads(pickle.dumps([bpoe.Empirical(table, **options), groups]))
    for found in (
        measure(table, TARGETS, **options),
        measure(da.from_array(table, (25, 2)), TARGETS, **options),
        *(getattr(each, name)(TARGETS) for each in held),
    ):
        np.testing.assert_allclose(found, expected, 1e-13)


@pytest.mark.parametrize("name", MEASURES)
def test_forms_of_the_same_ratios_agree(name):
    losses, ratios, measure = pd.Series(TABLE[:, 0]), pd.Series(RATIOS[:, 0]), getattr(bpoe, name)
    expected = measure(losses.values, 0.9, sample_weight=LikelihoodRatios(ratios.values))
    frame = dd.from_pandas(pd.DataFrame({"loss": losses, "ratio": ratios}), npartitions=3)
    for values, weights, options in [
        (losses, ratios[::-1], {}),
        (losses, ratios[::-1].to_dict(), {}),
        (losses.tolist(), ratios.to_frame(), {}),
        (losses.values, da.from_array(ratios.values, 7), {}),
        (frame["loss"], frame["ratio"], {"nan_policy": "omit"}),
        (losses.values.reshape(6, 10), ratios.values.reshape(6, 10), {"axis": None}),
    ]:
        found = measure(values, 0.9, sample_weight=LikelihoodRatios(weights), **options)
        assert found == pytest.approx(expected, rel=1e-13)


def test_tiny_ratios_keep_their_scale():
    assert bpoe.poe([1, 2], 1, sample_weight=LikelihoodRatios([1e-200, 4e-200])) == 2e-200


@pytest.mark.parametrize("ratios", [[1, -1], [1, np.nan], [0, 0], [1], [1, np.inf]])
def test_bad_ratios(ratios):
    with pytest.raises(ValueError, match="sample_weight"):
        bpoe.poe([1, 2], 1, sample_weight=LikelihoodRatios(ratios))


def test_what_takes_no_ratios_refuses_them():
    with pytest.raises(TypeError, match="LikelihoodRatios"):
        bpoe.buffered_auc([0, 1], [1, 2], sample_weight=LikelihoodRatios([1, 1]))
