"""The knockout, against the count of every pair's vote."""

from itertools import combinations

import numpy as np
import pytest

import svm
from svm._data.champions import champions


@pytest.mark.parametrize(("classes", "width"), [(3, 1), (6, 15), (7, 16), (12, 40)])
def test_a_champion_is_the_class_that_beats_all_others(classes, width):
    rng, pairs = np.random.default_rng(0), list(combinations(range(classes), 2))
    X, planes = rng.integers(-3, 4, (3001, width)), rng.integers(-3, 4, (len(pairs), width + 1))
    wins = np.zeros((len(X), classes))
    for (earlier, later), plane in zip(pairs, planes, strict=True):
        scores = X @ plane[:-1] + plane[-1]
        wins[:, earlier] += scores > 0
        wins[:, later] += scores < 0
    expected = np.where(wins.max(axis=1) == classes - 1, wins.argmax(axis=1), -1)
    assert expected.max() >= 0
    assert np.array_equal(champions(X * 1.0, planes[:, :-1], planes[:, -1], classes), expected)


@pytest.fixture(scope="module")
def fitted():
    rng, y = np.random.default_rng(0), np.arange(400) % 8
    X = rng.normal(size=(8, 5))[y] + rng.normal(size=(400, 5))
    return svm.SoftMarginSVM().fit(X * [1, 1, 1, 1, 0], y * 3), rng.normal(size=(60_000, 5))


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float32, lambda X: X[::-2]])
def test_predictions_are_the_winners_of_the_vote(fitted, layout):
    model, X = fitted[0], layout(fitted[1])
    assert np.array_equal(model.predict(X), 3 * model.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("entry", [np.nan, np.inf])
@pytest.mark.parametrize("column", [0, 4])
def test_an_entry_that_is_not_finite_is_refused(fitted, entry, column):
    model, X = fitted[0], fitted[1][:200].copy()
    X[77, column] = entry
    with pytest.raises(ValueError, match="Input X contains"):
        model.predict(X)
