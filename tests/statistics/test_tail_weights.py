"""The gradient in each loss, against fractions and finite differences."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpoe
from bpoe import tail_weights
from bpoe._statistics import gradients
from tests.measures.oracles import Exact
from tests.statistics.test_sensitivities import HELD, LOSSES, differences

RATIOS = np.random.default_rng(1).random(len(LOSSES))
samples = st.lists(st.tuples(st.integers(-2, 2), st.integers(1, 3)), min_size=1, max_size=12)


@given(samples.map(np.array), st.integers(0, 19))
def test_a_level_shares_its_boundary_among_ties(sample, twentieths):
    (losses, weights), alpha = sample.T, Fraction(twentieths, 20)
    cut, mass = Exact(*sample.T.tolist()).quantile(alpha), float((1 - alpha) * int(weights.sum()))
    part = (mass - weights[losses > cut].sum()) / weights[losses == cut].sum()
    expected = ((losses > cut) + (losses == cut) * part) * weights / mass
    found = tail_weights(losses, alpha=float(alpha), sample_weight=weights)
    assert found == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("weights", [None, RATIOS, bpoe.LikelihoodRatios(RATIOS)])
@pytest.mark.parametrize(
    ("measure", "goal"), [(bpoe.cvar, {"alpha": 0.913}), (bpoe.bpoe, {"threshold": 2})]
)
def test_finite_differences_and_the_chain_rule(measure, goal, weights):
    totals = LOSSES @ HELD
    found = tail_weights(totals, sample_weight=weights, **goal)
    slopes = differences(lambda x: measure(x, sample_weight=weights, **goal), totals)
    assert found == pytest.approx(slopes, abs=1e-7)
    if "alpha" in goal:
        by_position = bpoe.contributions(LOSSES, HELD, sample_weight=weights, **goal) / HELD
    else:
        by_position = bpoe.bpoe_gradient(LOSSES, HELD, sample_weight=weights, **goal)
    assert found @ LOSSES == pytest.approx(by_position, rel=1e-12)


def test_the_ends():
    assert tail_weights([1, 3, 3], alpha=[0, 1]).tolist() == [[1 / 3] * 3, [0, 0.5, 0.5]]
    assert not tail_weights([1, 2, 3], threshold=[-np.inf, 2, 4, np.inf]).any()
    assert tail_weights([1, np.inf, -np.inf, 0], alpha=0.5).tolist() == [0.5, 0.5, 0, 0]
    assert not tail_weights([1, 2, -np.inf], threshold=0).any()
    assert not tail_weights([1, 2, np.inf], threshold=5).any()
    assert not tail_weights(
        [1, 2], threshold=0, sample_weight=bpoe.LikelihoodRatios([1, 0.2])
    ).any()
    assert tail_weights([1, 2], alpha=[]).shape == (0, 2)


@pytest.mark.parametrize("chunk", [64, 500, gradients.CHUNK])
@pytest.mark.parametrize("goal", ["alpha", "threshold"])
def test_each_sample_of_an_array_in_any_chunks(monkeypatch, chunk, goal):
    cube, targets = np.round(LOSSES, 1).reshape(2, 200, 3), [0.7, 0.9]
    expected = np.empty((2, *cube.shape))
    for k, i, j in np.ndindex(2, 2, 3):
        options = {goal: targets[k], "sample_weight": RATIOS[:200]}
        expected[k, i, :, j] = tail_weights(cube[i, :, j], **options)
    whole = tail_weights(cube.ravel(), **{goal: 0.9}).reshape(cube.shape)
    monkeypatch.setattr(gradients, "CHUNK", chunk)
    found = tail_weights(cube, axis=-2, sample_weight=RATIOS[:200], **{goal: targets})
    np.testing.assert_allclose(found, expected, atol=1e-15)
    found = tail_weights(np.asfortranarray(cube), axis=None, **{goal: 0.9})
    np.testing.assert_allclose(found, whole, atol=1e-15)


def test_labels_and_missing_losses():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [3, np.nan, 1, np.nan]}, list("wxyz"))
    expected = pd.DataFrame({"a": [0, 0, 0.5, 0.5], "b": [1.0, 0, 0, 0]}, frame.index)
    assert tail_weights(frame, alpha=0.5, nan_policy="omit").equals(expected)
    assert tail_weights(frame.T, alpha=0.5, nan_policy="omit", axis=1).equals(expected.T)
    assert tail_weights(frame, alpha=0.5, nan_policy="propagate").equals(expected.assign(b=np.nan))
    assert tail_weights(frame["a"], alpha=[0.5, 0.75])[0.5].equals(expected["a"])
    found = tail_weights(pl.DataFrame(frame.to_dict("list")), alpha=0.5, nan_policy="omit")
    assert found.to_dict(as_series=False) == expected.to_dict("list")
    with pytest.raises(ValueError, match="first in column 'b' at row 'x'"):
        tail_weights(frame, alpha=0.5)
    with pytest.raises(ValueError, match="exactly one of alpha and threshold"):
        tail_weights(frame)
