"""StreamingECSVM's "auto", against ECSVM's and against LinearSVC's defaults."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import bpoe
from svm import ECSVM, StreamingECSVM, explain, normalized_losses


def rare(count, share=0.03, seed=0):
    """Columns in their own units, and a class that the others surround."""
    rng = np.random.default_rng(seed)
    y = rng.random(count) < share
    X = rng.standard_normal((count, 4)) + np.outer(y, [1.0, -0.8, 0.5, 0.0])
    return X * [1, 2, 30, 1] + [0, 0, 500, 0], y


def in_pieces(X, y, *, is_stored=False, **params):
    model = StreamingECSVM(**params)
    for piece in np.array_split(np.arange(len(y)), 8):
        model.partial_fit(X[piece], y[piece], classes=[False, True])
        model = pickle.loads(pickle.dumps(model)) if is_stored else model
    return model


WAYS = {
    "fit": lambda X, y: StreamingECSVM().fit(X, y),
    "in pieces": in_pieces,
    "stored after each piece": lambda X, y: in_pieces(X, y, is_stored=True),
    "with no memory": lambda X, y: in_pieces(X, y, cache_size=0),
}


def plane(model):
    return np.append(model.coef_, model.intercept_)


@parametrize_with_checks([StreamingECSVM(max_iter=5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("count", "share"), [(3000, 0.1), (40_000, 0.02), (3000, 0.5)])
@pytest.mark.parametrize("way", WAYS)
def test_it_ranks_and_predicts_as_well_as_linear_svc(way, count, share):
    (X, y), (new, truth) = rare(count, share), rare(20_000, share, seed=1)
    mean, spread = X.mean(axis=0), X.std(axis=0)
    model, peer = WAYS[way](X, y), LinearSVC().fit((X - mean) / spread, y)
    scores = peer.decision_function((new - mean) / spread)
    assert roc_auc_score(truth, model.decision_function(new)) > roc_auc_score(truth, scores) - 0.01
    assert model.score(new, truth) > np.mean((scores > 0) == truth) - 0.01


@pytest.mark.parametrize("share", [0.05, 0.5])
@pytest.mark.parametrize("way", ["fit", "in pieces"])
def test_a_short_stream_gets_the_exact_class_s_choice(way, share):
    X, y = rare(900, share)
    model, exact = WAYS[way](X, y), ECSVM().fit(X, y)
    assert model.class_weight_ == approx(exact.class_weight_)
    for name in "C_", "bpoe_", "total_weight_":
        assert getattr(model, name) == approx(getattr(exact, name), rel=1e-3)
    assert model.cut_ == approx(exact.cut_, rel=0.02)


@pytest.mark.parametrize("way", ["fit", "in pieces"])
def test_the_readings_are_those_of_the_weights_that_it_used(way):
    X, y = rare(30_000)
    model = WAYS[way](X, y)
    used = dict(zip([False, True], model.class_weight_, strict=True))
    losses, weight = normalized_losses(model, X, y), model.class_weight_[y.astype(int)]
    reached = bpoe.bpoe(losses, explain(model, X, y).threshold, sample_weight=weight)
    assert reached == approx(ECSVM(model.C_, class_weight=used).fit(X, y).bpoe_, rel=0.01)
    assert model.bpoe_ == approx(reached, rel=0.05)
    assert model.total_weight_ == approx(weight.sum())


def test_the_cut_follows_the_callers_class_weights():
    X, y = rare(20_000)
    plain, wary = in_pieces(X, y), in_pieces(X, y, class_weight={True: 15})
    assert plain.predict(X)[y].mean() < 0.2 and wary.predict(X)[y].mean() > 0.5


@pytest.mark.parametrize("cache_size", [0, "auto"])
def test_cuts_storage_reading_and_stored_rows_change_nothing(cache_size):
    X, y = rare(5000, 0.2)
    whole, model = (StreamingECSVM(cache_size=cache_size, store_rows=True) for _ in range(2))
    for piece in np.split(np.arange(len(y)), [1, 2, 16, 77, 300, 4500]):
        model.partial_fit(sparse.csr_array(X[piece]), y[piece], classes=[False, True])
        model.predict(X)
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(X[:2], y[:2], sample_weight=[0, 0])
    # The classes' totals are summed in another order, and a correction is solved only to 1e-4.
    assert plane(model) == approx(plane(whole.partial_fit(X, y)), abs=1e-4)


def test_a_pickle_predicts_the_same_and_names_nothing_private():
    X, y = rare(500, 0.1)
    model = in_pieces(X, y)
    stored = pickle.dumps(model)
    assert b"svm._" not in stored and not any(row.tobytes() in stored for row in X)
    assert np.array_equal(pickle.loads(stored).decision_function(X), model.decision_function(X))


def test_a_class_that_has_not_come_yet_is_not_predicted():
    X, y = rare(2000, 0.1)
    model = StreamingECSVM().partial_fit(X[~y], y[~y], classes=[False, True])
    assert not model.predict(X[~y]).any()
    model.partial_fit(X[y], y[y])
    assert model.bpoe_ == approx(ECSVM().fit(X, y).bpoe_, rel=1e-3)


def test_a_fixed_C_undoes_the_weights():
    X, y = rare(1000, 0.35)
    model = in_pieces(X[:600], y[:600]).set_params(C=0.05).partial_fit(X[600:], y[600:])
    assert (model.cut_, *model.class_weight_) == (0, 1, 1)
    assert model.objective_ == approx(ECSVM(0.05).fit(X, y).objective_, rel=1e-3)


def test_each_pair_of_many_classes_has_its_own_C():
    X, y = load_iris(return_X_y=True)
    model, exact = StreamingECSVM().partial_fit(X, y), ECSVM().fit(X, y)
    assert list(model.C_) == approx(exact.C_, rel=1e-2)
    assert np.array_equal(model.predict(X), exact.predict(X))
