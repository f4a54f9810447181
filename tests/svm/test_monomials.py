"""A polynomial kernel by its monomials, against the kernel's exact values."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from sklearn.base import clone

import svm
from svm._data.kernel import Kernel
from tests.svm.samples import blobs

SPOILED = {
    "shifted": lambda X: X + 1e6,
    "shifted down": lambda X: X - [1e6, 0, 3e4],
    "times": lambda X: X * [1, 1e7, 1] + [0, 1.7e9, 0],
    "tiny": lambda X: X * 1e-6,
}
exactly = np.vectorize(Fraction, otypes=[object])


def squared_distances(gram):
    return gram.diagonal()[:, None] + gram.diagonal() - 2 * gram


@pytest.mark.parametrize("spoil", SPOILED)
@pytest.mark.parametrize(("degree", "coef0"), [(1, 1), (2, 0), (2, 1), (3, 0), (3, 2), (4, 1)])
def test_the_monomials_have_the_exact_values_and_distances(spoil, degree, coef0):
    X = SPOILED[spoil](blobs(8).X)
    kernel = Kernel.of("poly", 0.5, degree, coef0, X, np.ones(len(X)))
    wanted = (exactly(X) @ exactly(X).T / 2 + coef0) ** degree
    plain, centred = (exactly(kernel.features(X, centred)) for centred in (False, True))
    assert (plain @ plain.T).astype(float) == approx(wanted.astype(float), rel=1e-12, abs=0)
    distances = squared_distances(centred @ centred.T).astype(float)
    assert distances == approx(squared_distances(wanted).astype(float), rel=1e-11, abs=0)


@pytest.mark.parametrize("model", [svm.ECSVM(), svm.SoftMarginSVM(), svm.NuSVM(0.4)], ids=repr)
def test_times_among_the_columns_do_not_hide_the_others(model):
    X = blobs(90).X
    y = np.digitize(X[:, 0], np.quantile(X[:, 0], [1 / 3, 2 / 3]))
    X = SPOILED["times"](X)
    model = clone(model).set_params(kernel="poly", degree=2, gamma=0.5, coef0=1).fit(X, y)
    assert np.all(model.is_global_) and model.score(X, y) > 0.9
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.decision_function(X), model.decision_function(X))
