"""`minimize_normalized_bpoe`: formulas (14) and (15)."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

from svm import minimize_normalized_bpoe
from tests.svm import oracles
from tests.svm.oracles import BruteForce, Problem
from tests.svm.samples import each_norm


def scenarios(n=30, d=2, seed=0, mean=-0.5):
    return np.random.default_rng(seed).standard_normal((n, d)) + mean


def as_problem(losses, weights=None, norm=2):
    """Formula (15) is the EC-SVM's objective for one class and no intercept."""
    return Problem(losses, -np.ones(len(losses)), weights, norm, intercept=False)


@each_norm
@settings(max_examples=15)
@given(seed=st.integers(0, 2**16), threshold=st.floats(-0.4, 0.8), weighted=st.booleans())
def test_proposition_2(norm, seed, threshold, weighted):
    """The optimum (x, gamma) of (14) gives the optimum x / (threshold - gamma) of (15)."""
    losses = scenarios(seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, 30) if weighted else None
    problem = as_problem(losses, weights, norm)
    best = minimize_normalized_bpoe(losses, threshold, norm=norm, sample_weight=weights)
    assume(0 < best.value < 1)
    gamma = best.tail.quantile
    assert problem.length(best.x) == approx(1)
    assert oracles.bpoe(losses @ best.x, problem.p, threshold) == approx(best.value)
    assert problem.value(best.x / (threshold - gamma), 0, -threshold) == approx(best.value)
    if threshold <= 0:
        least = oracles.cone_value(problem, -threshold)
    else:
        least = BruteForce(problem).value(-threshold)
    assert best.is_global == (threshold <= 0 or norm != 2)
    assert best.lower_bound <= least + 1e-9
    assert best.value == approx(least, abs=1e-7 if best.is_global else 1e-3)
    assert best.gap <= 1e-8 if best.is_global else (best.lower_bound, best.gap) == (0, 1)


@each_norm
@pytest.mark.parametrize(("mean", "threshold"), [(-4, -0.1), (-4, 1), (-0.5, 50)])
def test_where_many_have_bpoe_0_the_worst_loss_is_least(norm, mean, threshold):
    losses = scenarios(mean=mean)
    problem = as_problem(losses, norm=norm)
    best = minimize_normalized_bpoe(losses, threshold, norm=norm)
    margin = oracles.hard_margin(problem) if mean == -4 else BruteForce(problem).hard_margin
    assert (best.value, best.gap, best.is_global) == (0, 0, True)
    assert (losses @ best.x).max() == approx(-margin, rel=1e-7)


@each_norm
def test_where_all_have_bpoe_1_the_mean_loss_is_least(norm):
    losses = scenarios(d=4)
    best = minimize_normalized_bpoe(losses, -50, norm=norm)
    assert (best.value, best.gap, best.is_global) == (1, 0, True)
    assert best.mean_loss == approx(-np.linalg.norm(losses.mean(axis=0), oracles.DUAL_NORM[norm]))


@pytest.mark.parametrize(("threshold", "value"), [(-1, 1), (0, 1), (1, 0)])
def test_losses_that_are_all_0(threshold, value):
    best = minimize_normalized_bpoe(np.zeros((5, 3)), threshold)
    assert (best.value, best.is_global) == (value, True)
    assert np.linalg.norm(best.x) == approx(1)


def test_a_perfect_hedge_is_taken():
    losses = scenarios()
    best = minimize_normalized_bpoe(np.column_stack([losses, losses[:, 0]]), 0.01)
    assert (best.value, best.is_global) == (0, True)
    assert np.abs(best.x) == approx(np.sqrt([0.5, 0, 0.5]), abs=1e-9)


@pytest.mark.parametrize("threshold", [-0.2, 0.2])
@pytest.mark.parametrize("n", [50, 5000])
def test_the_form_of_the_losses_does_not_matter(threshold, n):
    losses, counts = scenarios(n, 4), np.arange(n) % 3
    expected = minimize_normalized_bpoe(losses.repeat(counts, axis=0), threshold)
    assert 0 < expected.value < 1
    for form, scale in (sparse.csr_array(losses), 1), (1e9 * losses, 1e9), (losses / 1e6, 1e-6):
        best = minimize_normalized_bpoe(form, scale * threshold, sample_weight=counts)
        assert best.x == approx(expected.x, abs=1e-7)


def test_a_frame_labels_the_decision():
    best = minimize_normalized_bpoe(pd.DataFrame(scenarios(), columns=["a", "b"]), 0.1)
    assert list(best.x.index) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threshold", np.nan),
        ("norm", 0.5),
        ("search", "everywhere"),
        ("search", "global"),
        ("sample_weight", [1, 2]),
        ("losses", [[np.nan]]),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        minimize_normalized_bpoe(**{"losses": scenarios(), "threshold": 0.1, name: value})
