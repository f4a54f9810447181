"""One against one, as in scikit-learn's SVC."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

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
