"""Buffered AUC, against bPOE of all the pairs."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score

import bpoe
from bpoe import buffered_auc
from tests.measures.oracles import Exact

RNG = np.random.default_rng(0)
Y = RNG.random(1500) < 0.3
SCORES = RNG.normal(size=1500) + 2 * Y


def members(lowest):
    scores = st.integers(lowest, lowest + 6)
    return st.lists(st.tuples(scores, st.integers(1, 3)), min_size=1, max_size=7)


@pytest.mark.parametrize(
    ("positives", "negatives", "expected"),
    [
        ([2, 4, 6], [1, 3], 2 / 3),
        ([3, 4], [1, 2], 1),
        ([2, 3], [1, 2], 3 / 4),
        ([1, 2], [3, 4], 0),
        ([1, 1], [1], 0),
    ],
)
def test_known_values(positives, negatives, expected):
    y = [1] * len(positives) + [0] * len(negatives)
    assert buffered_auc(y, positives + negatives) == pytest.approx(expected, abs=1e-15)


@given(members(2), members(0))
def test_small_samples_equal_the_definition(positives, negatives):
    pairs = [(n - p, u * v) for p, u in positives for n, v in negatives]
    expected = 1 - Exact(*zip(*pairs, strict=True)).bpoe(0)
    scores, weights = np.array(positives + negatives).T
    y = np.arange(len(scores)) < len(positives)
    assert buffered_auc(y, scores, sample_weight=weights) == pytest.approx(expected, abs=1e-14)
    repeated = buffered_auc(y.repeat(weights), scores.repeat(weights))
    assert repeated == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    "scores",
    [SCORES, SCORES + 1e12, SCORES * 1e-200, SCORES * 1e300, np.exp(20 * SCORES), SCORES.round(1)],
)
def test_long_samples_equal_bpoe_of_the_pairs(scores):
    expected = 1 - bpoe.bpoe(np.subtract.outer(scores[~Y], scores[Y]), 0, axis=None)
    assert buffered_auc(Y, scores) == pytest.approx(expected, abs=1e-13)
    assert expected <= roc_auc_score(Y, scores)


@pytest.mark.parametrize("seed", range(20))
def test_scores_that_span_many_orders_of_magnitude(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(200) < 100
    scores = np.exp(rng.standard_t(2, 200) + 4 * y)
    scores[:2] = 10.0 ** rng.integers(20, 200, 2)
    expected = 1 - bpoe.bpoe(np.subtract.outer(scores[~y], scores[y]), 0, axis=None)
    assert buffered_auc(y, scores) == pytest.approx(expected, abs=1e-13)


def test_labels_of_any_kind():
    expected = buffered_auc(Y, SCORES)
    words = np.where(Y, "spam", "ham")
    for y in (words, pd.Series(words, dtype="category"), 2 * Y[:, None] - 1, Y.tolist()):
        assert buffered_auc(y, SCORES) == expected
    assert buffered_auc(words, -SCORES, pos_label="ham") == pytest.approx(expected)


def test_series_are_aligned_or_refused():
    y, scores = pd.Series(Y), pd.Series(SCORES)
    assert buffered_auc(y, scores[::-1]) == buffered_auc(Y, SCORES)
    with pytest.raises(ValueError, match="y_score cannot be aligned"):
        buffered_auc(y, scores.set_axis(y.index + 1))


def test_a_zero_weight_removes_a_score():
    assert buffered_auc([0, 1, 0], [1, 2, np.nan], sample_weight=[1, 1, 0]) == 1


@pytest.mark.parametrize("method", ["decision_function", "predict_proba"])
def test_as_a_scorer(method):
    x, y = SCORES[:, None], np.where(Y, "spam", "ham")
    split, model = (np.arange(1000), np.arange(1000, 1500)), LogisticRegression()
    scorer = make_scorer(buffered_auc, response_method=method)
    scores = getattr(model.fit(x[:1000], y[:1000]), method)(x[1000:]).reshape(500, -1)[:, -1]
    assert cross_val_score(model, x, y, cv=[split], scoring=scorer) == buffered_auc(
        y[1000:], scores
    )


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        ([], [], {}, "not be empty"),
        ([1, 1], [1, 2], {}, "two classes, got 1"),
        ([0, 1, 2], [1, 2, 3], {}, "two classes, got 3"),
        ([0, np.nan], [1, 2], {}, "none missing"),
        (["a", None], [1, 2], {}, "none missing"),
        ([0, 1], [1, np.inf], {}, "y_score must be finite"),
        ([0, 1], [[0.4, 0.6], [0.3, 0.7]], {}, "positive class's column"),
        ([0, 1], [1, 2], {"pos_label": 2}, "pos_label must be one of"),
        ([0, 1], [1, 2], {"sample_weight": [1, 0]}, "all zero in one class"),
        ([0, 1], [1, 2], {"sample_weight": [1, -1]}, "non-negative"),
    ],
)
def test_bad_input(y, scores, options, message):
    with pytest.raises(ValueError, match=message):
        buffered_auc(y, scores, **options)


def test_weights_follow_the_scores_labels_beside_polars_classes():
    y, scores, weights = [1, 1, 1, 0, 0], pd.Series([2, 4, 6, 1, 3]), pd.Series([5, 1, 1, 1, 2])
    expected = bpoe.buffered_auc(y, scores, sample_weight=weights)
    assert bpoe.buffered_auc(pl.Series(y), scores, sample_weight=weights[::-1]) == expected
