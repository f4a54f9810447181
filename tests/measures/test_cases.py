"""Small samples on which tail measures commonly go wrong."""

import os
import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan

import bpoe
from tests.measures.oracles import MEASURES

TEN, HUNDRED = np.arange(1, 11), np.arange(1, 101)


@pytest.mark.parametrize(
    ("losses", "options", "alpha", "quantile", "superquantile"),
    [
        pytest.param(TEN, {}, 0.75, 8, 9.2, id="a boundary point counts in part"),
        pytest.param([1, 2, 2, 2, 5], {}, 0.5, 2, 3.2, id="ties"),
        pytest.param([0] * 98 + [10, 50], {}, 0.95, 0, 12, id="an atom at the quantile"),
        pytest.param(HUNDRED, {}, 0.07, 7, 54, id="0.07 * 100 rounds up"),
        pytest.param(HUNDRED, {}, 0.55, 55, 78, id="0.55 * 100 rounds up"),
        pytest.param([1, 2, 3], {"sample_weight": [0.7, 0.1, 0.2]}, 0.8, 2, 3, id="0.7 + 0.1"),
        pytest.param(range(1, 21), {}, 0.99, 20, 20, id="less than a point"),
        pytest.param([3], {}, 0.95, 3, 3, id="one point"),
        pytest.param(3, {}, 0.95, 3, 3, id="a scalar"),
        pytest.param(np.int8([-100, -90, 120, 127]), {}, 0.25, -100, 157 / 3, id="int8"),
        pytest.param([1, 2, 3, inf], {}, 0.75, 3, inf, id="inf"),
        pytest.param([1, inf, inf], {}, 0.5, inf, inf, id="inf at the quantile"),
        pytest.param([-inf, 1, 2, 3], {}, 0.25, -inf, 2, id="-inf outside the tail"),
        pytest.param([-inf, 1, 2, 3], {}, 0.2, -inf, -inf, id="-inf in the tail"),
        pytest.param([-inf, 0, inf], {}, 0, -inf, nan, id="no mean"),
        pytest.param([1, 2, nan, 3, 4], {"nan_policy": "omit"}, 0.5, 2, 3.5, id="omit"),
        pytest.param([1, 2, nan], {"nan_policy": "propagate"}, 0.5, nan, nan, id="propagate"),
        pytest.param([-9, 1, 2, 99], {"sample_weight": [0, 1, 1, 0]}, 0, 1, 1.5, id="zero, low"),
        pytest.param([-9, 1, 2, 99], {"sample_weight": [0, 1, 1, 0]}, 1, 2, 2, id="zero, high"),
        pytest.param([nan, 1, 2, inf], {"sample_weight": [0, 1, 1, 0]}, 0, 1, 1.5, id="removed"),
        pytest.param([0, 1, 9], {"sample_weight": [1e-30, 1, 1e-30]}, 1, 9, 9, id="light maximum"),
        pytest.param([0, 1, 9], {"sample_weight": [1e-30, 1, 1e-30]}, 0, 0, 1, id="light minimum"),
        pytest.param([-1.5e308, 1e308, 1.7e308], {}, 0, -1.5e308, 4e307, id="near overflow"),
    ],
)
def test_levels(losses, options, alpha, quantile, superquantile):
    expected = pytest.approx((quantile, superquantile), rel=1e-15, nan_ok=True)
    sample = bpoe.Empirical(losses, **options)
    assert (sample.quantile(alpha), sample.superquantile(alpha)) == expected
    ours = bpoe.quantile(losses, alpha, **options), bpoe.cvar(losses, alpha, **options)
    assert ours == expected


@pytest.mark.parametrize("size", [100, 1000, 300_000])
@pytest.mark.parametrize("weight", [0.01, 0.1, 1 / 3, 0.7])
def test_summed_weights_do_not_drift(size, weight):
    losses, weights = np.arange(1, size + 1), np.full(size, weight)
    steps = np.arange(1, 100, 1 if size < 10_000 else 14)
    for kind, expected in {"lower": steps * size // 100, "upper": steps * size // 100 + 1}.items():
        singly = [bpoe.quantile(losses, k / 100, kind=kind, sample_weight=weights) for k in steps]
        together = bpoe.Empirical(losses, sample_weight=weights).quantile(steps / 100, kind=kind)
        assert singly == together.tolist() == expected.tolist()


def test_a_level_just_past_a_cumulative_probability_is_past_it():
    assert bpoe.quantile(HUNDRED, 0.07 + 1e-14) == 8


@pytest.mark.parametrize(
    ("losses", "thresholds", "upper", "lower"),
    [
        (TEN, [5.5, 8, 9, 9.5, 10, 11], [1, 0.5, 0.3, 0.2, 0.1, 0], [1, 0.5, 0.3, 0.2, 0, 0]),
        (TEN, [-inf, 0, 1, inf], [1, 1, 1, 0], [1, 1, 1, 0]),
        ([2, 2, 2], [1, 2, 3], [1, 1, 0], [1, 0, 0]),
        ([1, 2, inf], [0, 1e308, inf], [1, 1, 1], [1, 1, 0]),
        ([-inf, 1, 3, 5], [-inf, 0, 3, 4, 6], [1, 0.75, 0.75, 0.5, 0], [1, 0.75, 0.75, 0.5, 0]),
        ([-inf, -inf], [-inf, 0], [1, 0], [0, 0]),
        ([-inf, 0, inf], [1], [1], [1]),
        ([-1.5e308, 1.5e308], [0.5e308], [0.75], [0.75]),
    ],
)
def test_thresholds(losses, thresholds, upper, lower):
    for kind, expected in {"upper": upper, "lower": lower}.items():
        expected = pytest.approx(expected, rel=1e-15)
        assert [bpoe.bpoe(losses, z, kind=kind) for z in thresholds] == expected
        assert bpoe.Empirical(losses).bpoe(thresholds, kind=kind) == expected


@pytest.mark.skipif("DANISH_FIRE_CSV" not in os.environ, reason="DANISH_FIRE_CSV is not set")
def test_the_danish_fire_losses():
    """The 2,167 losses in the R package fitdistrplus, whose licence keeps it out of here."""
    losses = pd.read_csv(os.environ["DANISH_FIRE_CSV"])["Total"]
    assert bpoe.superquantile(losses, 0.99) == pytest.approx(59.078711974, abs=1e-9)
    assert bpoe.bpoe(losses, 50) == pytest.approx(0.01354446, abs=1e-8)


def test_poe_is_strict():
    losses, thresholds = [-inf, 0, 1, inf], [-inf, 0, 1, inf]
    assert bpoe.poe(losses, thresholds).tolist() == [0.75, 0.5, 0.25, 0]
    assert bpoe.Empirical(losses).poe(thresholds).tolist() == [0.75, 0.5, 0.25, 0]


def test_a_tiny_bpoe_keeps_its_digits():
    found = bpoe.bpoe([0, 10, 20], 15, sample_weight=[1, 3e-40, 1e-40])
    assert found == pytest.approx(2e-40, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0, (1, 5.5, 1, 1)), (5.5, (1, 5.5, 1, 1)), (10, (0.1, 10, 9, 10)), (11, (0, 10, 10, 10))],
)
def test_tails_at_the_edges(threshold, expected):
    assert astuple(bpoe.tail(TEN, threshold=threshold)) == expected


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 3), (4, 5)])
def test_the_result_is_shaped_like_the_targets(name, shape):
    targets = np.random.default_rng(0).random(shape)
    singly = [getattr(bpoe, name)(TEN / 10, float(target)) for target in np.ravel(targets)]
    assert all(type(value) is float for value in singly)
    sample = bpoe.Empirical(TEN / 10)
    for result in getattr(bpoe, name)(TEN / 10, targets), getattr(sample, name)(targets):
        assert np.shape(result) == shape
        assert type(result) is (np.ndarray if shape else float)
        assert np.ravel(result) == pytest.approx(singly)


def test_empirical_keeps_its_own_copy_and_pickles():
    losses = np.arange(1.0, 11)
    sample = bpoe.Empirical(losses)
    losses[:] = 0
    stored = pickle.dumps((sample, sample.tail(alpha=0.75)))
    assert b"bpoe._" not in stored
    sample, tail = pickle.loads(stored)
    assert sample.superquantile(0.75) == tail.superquantile == 9.2
