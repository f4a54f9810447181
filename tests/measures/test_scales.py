"""Losses and weights near the ends of a float's range, against exact fractions."""

import pickle
from fractions import Fraction
from functools import partial

import dask.array as da
import numpy as np
import pytest

import bpoe
from bpoe._measures.search import memory
from tests.measures.oracles import MEASURES, Exact

BASE = np.array([3.0, -2, 1, 7, 0, 5, -4, 6])
WEIGHTS = np.array([1, 2, 1, 3, 5, 1, 2, 4.0])
TARGETS = {"quantile": [0.3, 0.8], "superquantile": [0, 0.3, 0.8], "poe": [4.5], "bpoe": [4.5, 6.5]}
SIZES = [1e-300, 1e-150, 1, 1e150, 2e307]


def close(expected):
    return pytest.approx([float(value) for value in expected], rel=1e-13, abs=0)


def targets_of(measure, size):
    return np.array(TARGETS[measure]) * (size if "poe" in measure else 1)


def exactly(measure, targets, losses, weights=None):
    sample = Exact(list(losses), None if weights is None else list(weights))
    return close(getattr(sample, measure)(Fraction(target)) for target in targets)


def function(measure, losses, weights, form=np.asarray):
    return partial(getattr(bpoe, measure), form(losses), sample_weight=weights)


def empirical(measure, losses, weights):
    return getattr(bpoe.Empirical(losses, sample_weight=weights), measure)


def group(measure, losses, weights):
    ask = getattr(bpoe.grouped(losses, [0] * len(losses), sample_weight=weights), measure)
    return lambda targets: ask(targets)[:, 0]


@pytest.mark.parametrize("way", [function, empirical, group])
@pytest.mark.parametrize("measure", MEASURES)
def test_any_scale_of_losses_and_of_weights(way, measure):
    for size in SIZES:
        for weights in None, *(WEIGHTS * heavy for heavy in (1e-320, 1e-29, 1, 1e29, 3e307)):
            targets, losses = targets_of(measure, size), BASE * size
            found = way(measure, losses, weights)(targets)
            assert found == exactly(measure, targets, losses, weights)


@pytest.mark.parametrize("size", [1e-300, 2e307])
@pytest.mark.parametrize("form", [np.asarray, partial(da.from_array, chunks=3), da.from_array])
def test_searches_by_passes(monkeypatch, form, size):
    monkeypatch.setattr(memory, "CHUNK", 2)
    losses, weights = BASE * size, WEIGHTS * 1e-29
    for measure in "superquantile", "bpoe":
        targets = targets_of(measure, size)
        found = function(measure, losses, weights, form)(targets)
        assert found == exactly(measure, targets, losses, weights)


@pytest.mark.parametrize("way", [function, empirical, group])
@pytest.mark.parametrize("light", [1e-40, 1e-300])
def test_tiny_losses_of_tiny_probability(way, light):
    losses, weights = np.append(BASE * 1e-300, -1e200), np.append(WEIGHTS * light, 1)
    found = way("bpoe", losses, weights)([6.5e-300])
    assert found == exactly("bpoe", [6.5e-300], losses, weights)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_huge_column_group_or_window_costs_a_tiny_one_nothing(measure):
    table, weights = np.outer(BASE, [2e307, 1e-300]), WEIGHTS * 1e-29
    groups = bpoe.grouped(
        table.T.ravel(),
        np.repeat([0, 1], 8),
        sample_weight=np.outer([1e300, 1e-300], WEIGHTS).ravel(),
    )
    for k, size in enumerate([2e307, 1e-300]):
        targets = targets_of(measure, size)
        expected = exactly(measure, targets, table[:, k], weights)
        assert function(measure, table, weights)(targets)[:, k] == expected
        assert empirical(measure, table, weights)(targets)[:, k] == expected
        assert getattr(groups, measure)(targets)[:, k] == expected
        windows = getattr(bpoe.rolling(table.T.ravel(), 8), measure)(targets)
        assert windows[:, 8 * k + 7] == exactly(measure, targets, table[:, k])


def test_huge_and_tiny_losses_in_one_sample():
    losses = [-1.7e308, 1e-300, 3e-300, 1.7e308]
    for sample in bpoe.Empirical(losses), pickle.loads(pickle.dumps(bpoe.Empirical(losses))):
        assert sample.quantile(0.5) == 1e-300
        assert sample.poe(2e-300) == 0.5
    assert bpoe.tail(losses, alpha=0.5) == bpoe.Tail(0.5, 0.85e308, 1e-300, 3e-300)


def test_the_lightest_weight_still_counts():
    assert bpoe.quantile([1, 2], 1, sample_weight=[1e300, 1e-300]) == 2


@pytest.mark.parametrize("size", [1e-300, 2e307])
def test_statistics_follow_the_scale(size):
    table, weights = np.column_stack([BASE, BASE[::-1]]) / 2, WEIGHTS * 1e-29

    def statistics(scale):
        options = {"sample_weight": weights}
        return [
            *bpoe.contributions(table * scale, [1.5, 0.25], 0.6, **options) / scale,
            *bpoe.bpoe_gradient(table * scale, [1.5, 0.25], 4 * scale, **options),
            bpoe.buffered_auc(BASE > 0.5, table @ [1.5, 0.5] * scale, **options),
            bpoe.tail(BASE * scale, threshold=4.5 * scale, **options).quantile / scale,
        ]

    assert statistics(size) == close(statistics(1))
