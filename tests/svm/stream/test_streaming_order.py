"""Streams that are not shuffled, against ECSVM on the same rows."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from svm import ECSVM, StreamingECSVM
from tests.svm.checks import hyperplane
from tests.svm.oracles import Problem

ORDERS = "by class", "by column", "by score", "in groups", "drifting"


def stream(kind, count, shift=0.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((count, 10))
    turn = np.linspace(-2, 2, count) * (kind == "drifting")
    score = X[:, 0] - X[:, 1] + turn * X[:, 2]
    y = np.sign(score + shift + rng.standard_normal(count))
    group = rng.permutation(12)[rng.integers(6, size=count) + 6 * (y > 0)]
    keys = dict(zip(ORDERS, [y, X[:, 0], score, group, turn], strict=True))
    order = np.argsort(keys[kind], kind="stable")
    return X[order], y[order]


def in_pieces(X, y, between=lambda model: model, **params):
    model = StreamingECSVM(**params)
    for piece in np.array_split(np.arange(len(y)), 30):
        model = between(model).partial_fit(X[piece], y[piece], classes=np.unique(y))
    return model


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    ("kind", "count", "shift"),
    [("by class", 300_000, 0), ("by column", 20_000, 0), ("by class", 80_000, 2.5)],
)
def test_the_default_predicts_as_well_as_the_exact_class(kind, count, shift):
    X, y = stream(kind, count, shift)
    assert in_pieces(X, y).score(X, y) == approx(ECSVM().fit(X, y).score(X, y), abs=0.003)


@pytest.mark.parametrize("kind", ORDERS)
def test_any_order_comes_within_one_percent(kind):
    X, y = stream(kind, 60_000)
    model, best = in_pieces(X, y, C=0.03), ECSVM(0.03).fit(X, y).bpoe_
    assert Problem(X, y).value(*hyperplane(model), 0.03) == approx(best, rel=0.01)
    assert model.bpoe_ == approx(best, rel=0.05)


def test_uneven_weights_are_sampled_without_bias():
    X, y = stream("by class", 60_000)
    weights = np.exp(X[:, 2] * y)
    model = StreamingECSVM(0.03).partial_fit(X, y, sample_weight=weights)
    best = ECSVM(0.03).fit(X, y, sample_weight=weights).bpoe_
    assert Problem(X, y, weights).value(*hyperplane(model), 0.03) == approx(best, rel=0.01)


@pytest.mark.parametrize("C", [0.03, "auto"])
def test_cuts_storage_and_stored_rows_change_nothing(C):
    X, y = stream("by column", 20_000)
    options = {"C": C, "cache_size": 1, "store_rows": True}
    model = in_pieces(sparse.csr_array(X), y, reloaded, **options)
    whole = StreamingECSVM(**options).partial_fit(X, y)
    assert model.decision_function(X) == approx(whole.decision_function(X), abs=1e-6)


def test_a_pickle_holds_no_sampled_row_and_predicts_the_same():
    X, y = stream("by class", 20_000)
    model = in_pieces(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 30_000 and not any(row.tobytes() in stored for row in X[::20])
    assert np.array_equal(pickle.loads(stored).decision_function(X), model.decision_function(X))


@pytest.mark.filterwarnings("ignore:At C = ")  # the lowest scores alone have the optimum w = 0
@pytest.mark.parametrize("kind", ORDERS)
@pytest.mark.parametrize("loss", ["no room", "pickled"])
def test_without_a_sample_of_the_whole_stream_it_warns(kind, loss):
    X, y = stream(kind, 8000)
    model = StreamingECSVM(0.03, cache_size=0 if loss == "no room" else "auto")
    model.partial_fit(X[:2000], y[:2000], classes=[-1, 1])
    model = reloaded(model) if loss == "pickled" else model
    with pytest.warns(ConvergenceWarning, match="not in random order"):
        model.partial_fit(X[2000:], y[2000:]).predict(X)


@pytest.mark.parametrize(
    ("way", "count"), [("fit", 200), ("partial_fit", 200), ("partial_fit", 20_000)]
)
def test_above_the_largest_C_the_plane_is_flat(way, count):
    X, y = make_moons((count, count // 2), noise=0.2, random_state=0)
    with pytest.warns(UserWarning, match="no better than w = 0"):
        model = getattr(StreamingECSVM(100), way)(X, y)
        assert not model.coef_.any()
    assert (model.intercept_[0], model.bpoe_) == approx((-1, 2 / 3))
