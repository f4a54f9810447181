"""Contributions and bPOE's gradient, against fractions and finite differences."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import bpoe
from bpoe import bpoe_gradient, contributions
from bpoe._statistics import book
from tests.measures.oracles import Exact

LOSSES = np.random.default_rng(0).standard_t(5, (400, 3))
HELD = np.array([0.5, -0.2, 0.7])

small = st.integers(-2, 2)
books = st.lists(st.tuples(small, small, st.integers(1, 3)), min_size=1, max_size=12).map(np.array)
pairs = st.tuples(small, small).map(np.array)


def differences(function, point, step=1e-7):
    steps = step * np.eye(len(point))
    return np.array([function(point + h) - function(point - h) for h in steps]) / (2 * step)


@given(books, pairs, st.integers(0, 19))
def test_contributions_equal_the_definition(book, held, twentieths):
    losses, weights, alpha = book[:, :2], book[:, 2], Fraction(twentieths, 20)
    totals = losses @ held
    cut = Exact(totals.tolist(), weights.tolist()).quantile(alpha)
    mass = (1 - alpha) * int(weights.sum())
    boundary = (mass - int(weights[totals > cut].sum())) / int(weights[totals == cut].sum())
    theta = (totals > cut) + (totals == cut) * float(boundary)
    expected = held * ((theta * weights) @ losses) / float(mass)
    weighted = contributions(losses, held, float(alpha), sample_weight=weights)
    assert weighted == pytest.approx(expected, abs=1e-13)
    repeated = contributions(losses.repeat(weights, axis=0), held, float(alpha))
    assert repeated == pytest.approx(expected, abs=1e-13)


@given(books, pairs, st.integers(-8, 16), pairs)
def test_the_gradient_lies_between_the_one_sided_slopes(book, held, halves, direction):
    losses, weights, threshold = book[:, :2], book[:, 2], Fraction(halves, 2)
    sample, step = Exact((losses @ held).tolist(), weights.tolist()), Fraction(1, 10**12)

    def at(move):
        point = held.astype(object) + move * direction.astype(object)
        return Exact((losses.astype(object) @ point).tolist(), weights.tolist()).bpoe(threshold)

    slope = bpoe_gradient(losses, held, float(threshold), sample_weight=weights) @ direction
    if threshold != sample.points[-1]:
        left, right = (at(0) - at(-step)) / step, (at(step) - at(0)) / step
        assert min(left, right) - 1e-8 <= slope <= max(left, right) + 1e-8


def test_smooth_points_match_finite_differences():
    weights = np.random.default_rng(1).random(len(LOSSES))
    slopes = differences(lambda x: bpoe.bpoe(LOSSES @ x, 2, sample_weight=weights), HELD)
    assert bpoe_gradient(LOSSES, HELD, 2, sample_weight=weights) == pytest.approx(slopes, rel=1e-6)
    slopes = differences(lambda x: bpoe.superquantile(LOSSES @ x, 0.913), HELD)
    assert contributions(LOSSES, HELD, 0.913) == pytest.approx(HELD * slopes, rel=1e-6)


def test_a_tail_of_whole_scenarios_gives_the_central_slope():
    losses = np.arange(1, 11)[:, None]
    slopes = differences(lambda x: bpoe.bpoe(losses @ x, 8), np.ones(1))
    assert bpoe_gradient(losses, [1], 8) == pytest.approx(slopes, rel=1e-5)


def test_the_ends():
    losses = np.arange(1, 11)[:, None]
    assert bpoe_gradient(losses, [1], [5.5, 10, 11]).ravel() == pytest.approx([0, 1, 0])
    assert contributions([[2, 0], [0, 2], [0, 0]], [1, 1], 1).tolist() == [1, 1]
    levels = [0, 0.5, 0.999, 1]
    shares = contributions(LOSSES, HELD, levels)
    assert shares.sum(axis=1) == pytest.approx(bpoe.superquantile(LOSSES @ HELD, levels), rel=1e-13)


def test_totals_that_differ_by_rounding_tie():
    losses = [[0.1, 0.2], [0.3, 0], [0, 0], [0, 0]]
    assert contributions(losses, [1, 1], 0.75) == pytest.approx([0.2, 0.1])


def test_an_outlier_does_not_make_ties():
    losses = [[1e15, 0], [0, 2], [1.9, 0], [0, 0]]
    assert contributions(losses, [1, 1], 0.5)[1] == 1


def test_a_zero_weight_removes_a_row():
    losses = np.vstack([LOSSES, [np.nan, np.inf, 0]])
    weights = np.arange(len(losses)) < len(LOSSES)
    expected = contributions(LOSSES, HELD, [0, 0.9])
    assert contributions(losses, HELD, [0, 0.9], sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.float32, np.asfortranarray, sparse.csr_array, np.int8, list])
def test_forms_of_the_same_data_agree(form):
    whole = np.round(4 * LOSSES)
    assert contributions(form(whole), HELD, 0.9) == pytest.approx(contributions(whole, HELD, 0.9))


@pytest.mark.parametrize(("function", "target"), [(contributions, 0.9), (bpoe_gradient, 2.0)])
def test_labels_are_aligned_or_refused(function, target):
    frame = pd.DataFrame(LOSSES, columns=list("abc"))
    held, weights = pd.Series(HELD, list("abc")), pd.Series(np.arange(400.0))
    expected = function(LOSSES, HELD, target, sample_weight=weights.to_numpy())
    result = function(frame, held[::-1], target, sample_weight=weights[::-1])
    assert result.to_dict() == pytest.approx(dict(zip("abc", expected, strict=True)))
    assert function(frame, held, [target]).loc[target].index.tolist() == list("abc")
    with pytest.raises(ValueError, match="positions cannot be aligned"):
        function(frame, held.rename({"a": "z"}), target)

    row = pl.DataFrame([held[::-1].to_dict()])
    result = function(pl.DataFrame(LOSSES, list("abc")), row, target, sample_weight=weights.values)
    assert result.columns == list("abc")
    assert result.row(0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("losses", "held", "options", "message"),
    [
        ([1, 2], [1], {}, "losses must have shape"),
        (LOSSES, [1, 2], {}, r"positions must have one entry for each column.*\(3,\)"),
        (LOSSES, [1, 2, np.nan], {}, "positions must be finite"),
        ([[1, 2], [np.nan, 1]], [1, 1], {}, "row 1"),
        (LOSSES, HELD, {"sample_weight": np.ones((400, 3))}, "sample_weight must have shape"),
        (LOSSES, HELD, {"sample_weight": -np.ones(400)}, "non-negative"),
    ],
)
def test_bad_input(losses, held, options, message):
    with pytest.raises(ValueError, match=message):
        contributions(losses, held, 0.9, **options)


def test_positions_may_be_a_row_of_a_pandas_frame():
    losses = pd.DataFrame({"a": [4, 0, 1, 0], "b": [0, 2, -1, 0]})
    row = pd.DataFrame({"b": [1], "a": [2]})
    assert bpoe.contributions(losses, row, 0.5).to_dict() == {"a": 4, "b": 1}


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, np.float16, np.int8, lambda x: x[::-1]]
)
def test_every_layout_of_a_table_in_many_blocks(monkeypatch, form):
    monkeypatch.setattr(book, "TASK", 15_000)
    monkeypatch.setattr(book, "GATHERED", 500)
    rng = np.random.default_rng(3)
    losses, held = rng.integers(-100, 100, (5_000, 7)).astype(float), rng.normal(size=7)
    expected = held * losses[np.argsort(losses @ held)[-500:]].mean(axis=0)
    assert contributions(form(losses), held, 0.9) == pytest.approx(expected, rel=1e-12)


def test_the_gradient_at_the_maximum_survives_another_order_of_summing():
    losses, held = np.random.default_rng(4).normal(size=(50, 30)), np.linspace(1, 2, 30)
    worst = (losses @ held).max()
    gradients = bpoe_gradient(losses, held, worst + np.spacing(worst) * np.array([-2, 0, 2]))
    assert gradients.all() and (gradients == gradients[0]).all()


@given(books, pairs, st.integers(0, 20))
def test_plain_arrays_give_what_lists_do(book, held, twentieths):
    losses, held = book[:, :2] / 10, held / 3
    expected = contributions(losses.tolist(), held.tolist(), twentieths / 20)
    assert contributions(losses, held, twentieths / 20) == pytest.approx(expected, abs=1e-15)


def test_plain_arrays_are_checked_too():
    with pytest.raises(ValueError, match="positions must be finite"):
        contributions(LOSSES, np.array([1, np.nan, 1]), 0.9)
    with pytest.raises(ValueError, match="row 1"):
        contributions(np.array([[1, 2], [np.nan, 1]]), np.ones(2), 0.9)
