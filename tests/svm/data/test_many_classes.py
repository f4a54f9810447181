"""One against one, as in scikit-learn's SVC."""

import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import svm
from svm import CSVM, ECSVM, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM, parameter_range

RNG = np.random.default_rng(0)
Y = RNG.permutation(np.resize(np.array(["a", "b", "c", "d"]), 90))
X = RNG.standard_normal((90, 4)) + 2.0 * (Y[:, None] == np.unique(Y))


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_the_order_signs_and_shapes_are_svcs(shape):
    ours = SoftMarginSVM(decision_function_shape=shape).fit(X, Y)
    theirs = SVC(
        kernel="linear", tol=1e-9, decision_function_shape=shape, break_ties=shape == "ovr"
    )
    theirs.fit(X, Y)
    for name in "classes_", "support_", "n_support_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for name in "coef_", "intercept_", "dual_coef_":
        assert getattr(ours, name) == approx(getattr(theirs, name), abs=1e-4)
    assert ours.decision_function(X) == approx(theirs.decision_function(X), abs=1e-4)
    assert shape == "ovo" or np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("cls", [ECSVM, ENuSVM, CSVM, NuSVM, SoftMarginSVM])
def test_each_pair_has_the_entry_of_its_own_fit(cls):
    model = cls().fit(X, Y)
    for index, pair in enumerate(combinations(model.classes_, 2)):
        alone = cls().fit(X[np.isin(Y, pair)], Y[np.isin(Y, pair)] == pair[0])
        assert model.coef_[index] == approx(alone.coef_[0])
        for name in "objective_", "threshold_", "bpoe_", "is_global_", f"{cls._parameter}_":
            assert getattr(model, name)[index] == approx(getattr(alone, name))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_as_accurate_as_svc(load):
    train, test, y_train, y_test = train_test_split(*load(return_X_y=True), random_state=0)
    wanted = SVC(kernel="linear").fit(train, y_train).score(test, y_test)
    assert SoftMarginSVM().fit(train, y_train).score(test, y_test) >= wanted - 0.003
    assert ECSVM().fit(train, y_train).score(test, y_test) >= wanted - max(0.01, 1.01 / len(test))


def test_an_error_names_the_pair():
    with pytest.raises(ValueError, match=r"classes 1 and 2: X must be separable"):
        HardMarginSVM().fit(*load_iris(return_X_y=True))


def test_a_class_without_weight_is_left_out():
    kept = Y != "b"
    weighted, removed = ECSVM().fit(X, Y, kept), ECSVM().fit(X[kept], Y[kept])
    assert_array_equal(weighted.predict(X), removed.predict(X))
    assert_array_equal(weighted.support_, np.flatnonzero(kept)[removed.support_])


def test_the_range_has_an_entry_for_each_pair():
    pair = np.isin(Y, ["a", "c"])
    assert np.array(parameter_range(X, Y))[:, 1] == approx(parameter_range(X[pair], Y[pair]))


def hashed(classes=6, width=100_000, dense_column=None):
    rng = np.random.default_rng(0)
    labels = np.arange(20 * classes) % classes
    words = rng.integers(width, size=400)[
        rng.integers(60, size=(len(labels), 12)) + 25 * labels[:, None]
    ]
    rows = np.repeat(np.arange(len(labels)), 12)
    X = sparse.csr_array(
        (rng.uniform(0.2, 1, words.size), (rows, words.ravel())), (len(labels), width)
    )
    if dense_column:
        X = sparse.hstack([X, dense_column * rng.uniform(1, 2, (len(labels), 1))], format="csr")
    return X, labels


@pytest.mark.parametrize(
    ("model", "dense_column"),
    [
        (svm.SoftMarginSVM(), None),
        (svm.SoftMarginSVM(), 1.0),
        (svm.SoftMarginSVM(), 1e9),
        (svm.ECSVM(), None),
        (svm.NuSVM(0.4), None),
        (svm.CSVM(0.5, norm=1), None),
    ],
    ids=repr,
)
def test_wide_sparse_rows_give_the_model_of_their_used_columns(model, dense_column):
    X, labels = hashed(dense_column=dense_column)
    used, model = np.unique(X.indices), clone(model).set_params(decision_function_shape="ovo")
    narrow, wide = clone(model).fit(X[:, used], labels), model.fit(X, labels)
    assert wide.objective_ == approx(narrow.objective_, rel=1e-7)
    assert type(wide.coef_) is np.ndarray and wide.coef_.shape == (15, X.shape[1])
    assert np.linalg.norm(wide.coef_[:, used], wide.norm, axis=1) == approx(wide.norm_)
    stored, scores = pickle.dumps(wide), X @ wide.coef_.T + wide.intercept_
    for twin in wide, pickle.loads(stored):
        assert twin.decision_function(X) == approx(scores, abs=1e-9)
        assert twin.decision_function(X[:2].toarray()) == approx(scores[:2], abs=1e-9)
        assert (twin.predict(X) == narrow.predict(X[:, used])).all()
    assert b"svm._" not in stored and len(stored) < X.shape[1]
    assert not any(value.tobytes() in stored for value in X.data[:200])


def test_the_memory_of_many_wide_pairs_follows_their_non_zeros():
    X, labels = hashed(14, 2**16)
    model = svm.SoftMarginSVM(warm_start=True).fit(X[labels < 7], labels[labels < 7])
    tracemalloc.start()
    try:
        assert model.fit(X, labels).score(X, labels) > 0.95
        assert tracemalloc.get_traced_memory()[1] < 8 * 91 * X.shape[1] / 3
    finally:
        tracemalloc.stop()
    assert model.fit(X, labels % 2).coef_ is model.coef_
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, labels % 7).predict(X * np.nan)


def test_predictions_in_batches_are_those_of_single_rows():
    rng = np.random.default_rng(0)
    model = svm.SoftMarginSVM().fit(rng.normal(size=(200, 4)), np.arange(200) % 40)
    rows = rng.normal(size=(6000, 4))
    assert model.decision_function(rows)[::97] == approx(model.decision_function(rows[::97]))
    assert (model.predict(rows)[::97] == model.predict(rows[::97])).all()
