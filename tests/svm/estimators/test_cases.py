"""Small inputs on which other libraries go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from svm import CSVM, ENuSVM, NuSVM, SoftMarginSVM
from tests.svm.checks import hyperplane


def column(*x):
    return np.array(x, dtype=float)[:, None]


D, LABELS = column(0, 1, 2, 6, 3, 7, 8, 9), np.repeat([0, 1], 4)


@pytest.mark.parametrize("unit", [1, 10_000])
def test_the_scale_of_a_column_does_not_upset_the_fit(unit):
    w, b = hyperplane(SoftMarginSVM().fit(D * unit, LABELS))
    assert (w[0] * unit, b) == approx((0.4, -1.8))


def test_the_intercept_is_not_penalised():
    w, b = hyperplane(SoftMarginSVM().fit(column(100, 101, 103, 104), [0, 0, 1, 1]))
    assert (w[0], b) == approx((1, -102))


def test_unscaled_breast_cancer_data_reaches_the_optimum():
    model = SoftMarginSVM().fit(*load_breast_cancer(return_X_y=True))
    assert model.objective_ == approx(48.8757, abs=5e-5)


def test_too_small_a_nu_names_nu_min_and_the_extended_model_fits_it():
    with pytest.raises(ValueError, match=r"nu_min = 0\.4\b.*ENuSVM"):
        NuSVM(0.3).fit(D, LABELS)
    assert ENuSVM(0.3).fit(D, LABELS).score(D, LABELS) == 0.75


def test_too_large_a_nu_names_nu_max():
    with pytest.raises(ValueError, match=r"nu_max = 0\.4\b"):
        NuSVM(0.5).fit(column(*range(10)), np.arange(10) >= 8)


def test_class_weights_move_the_nu_boundary_as_repeated_rows_do():
    weighted = NuSVM(0.6, class_weight={0: 1, 1: 2}).fit(D, LABELS)
    repeated = NuSVM(0.6).fit(D.repeat(LABELS + 1, axis=0), LABELS.repeat(LABELS + 1))
    for w, b in map(hyperplane, (weighted, repeated)):
        assert -b / w[0] == approx(3.5)


def test_a_class_without_weight_does_not_shift_the_labels():
    X, y = column(0, 1, 5, 6, 10, 11), np.repeat([0, 1, 2], 2)
    assert_array_equal(SoftMarginSVM().fit(X, y, y > 0).predict(X), [1, 1, 1, 1, 2, 2])


def test_64_bit_indices_are_accepted():
    X = sparse.csr_array(column(-2, -1, 1, 2))
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    assert SoftMarginSVM().fit(X, [-1, -1, 1, 1]).coef_[0] == approx([1])


def test_the_l1_norm_goes_with_the_hinge_loss():
    model = CSVM(1, norm=1).fit([[1, 0.5], [2, 1], [-1, -0.5], [-2, -1]], [1, 1, -1, -1])
    assert (model.coef_[0, 0], model.objective_) == approx((1, 1))
    assert model.coef_[0, 1] == 0
