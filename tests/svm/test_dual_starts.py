"""Warm starts of the dual solver change the rounds that it takes, and never the optimum."""

import numpy as np
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.datasets import load_iris

import svm
from tests.svm.test_kernels import each_model, moons, with_kernel
from tests.svm.test_wide import texts


def assert_warm_equals_cold(model, first, second):
    """Returns the rounds of the warm fit and of the cold one."""
    cold = clone(model).fit(*second)
    warm = clone(model).set_params(warm_start=True).fit(*first).fit(*second)
    assert warm.objective_ == approx(cold.objective_, rel=3e-6) and np.all(warm.is_global_)
    assert warm.decision_function(second[0]) == approx(cold.decision_function(second[0]), abs=0.05)
    return np.sum(warm.n_iter_), np.sum(cold.n_iter_)


@pytest.mark.parametrize("model", [svm.SoftMarginSVM(), svm.ECSVM(0.03), svm.NuSVM(0.3)], ids=repr)
def test_a_few_new_rows_take_fewer_rounds(model):
    X, y = moons(2500)
    warm, cold = assert_warm_equals_cold(with_kernel(model), (X[:-5], y[:-5]), (X, y))
    assert warm < cold


def test_wide_rows_and_many_classes_resume_at_once():
    problem = texts(600, 3000)
    data = problem.X, problem.y, problem.weights
    assert assert_warm_equals_cold(svm.SoftMarginSVM(), data, data)[0] == 1
    iris = load_iris(return_X_y=True)
    assert assert_warm_equals_cold(with_kernel(svm.NuSVM(0.3)), iris, iris)[0] == 3


@each_model
def test_a_fit_to_other_data_does_no_harm(model):
    X, y = moons(60, noise=0.1)
    others = (X[:40], -y[:40]), (X[::-1], y[::-1], np.arange(60) % 3), moons(90, noise=0.1)
    for first in others:
        assert_warm_equals_cold(with_kernel(model), first, (X, y))


def test_a_path_takes_fewer_rounds_than_separate_fits():
    (X, y), Cs = moons(2000), [0.03, 0.028, 0.026]
    last = svm.path(X, y, Cs, kernel="rbf")[-1]
    assert last.n_iter_ < svm.ECSVM(Cs[-1], kernel="rbf").fit(X, y).n_iter_
