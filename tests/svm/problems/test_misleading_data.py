"""Data long enough to be subsampled, and built so that a guess from the subsample is wrong."""

from dataclasses import replace

import numpy as np
import pytest

from svm import ECSVM, ENuSVM
from tests.svm import checks, oracles
from tests.svm.checks import fit
from tests.svm.samples import blobs, each_norm

N, D = 5000, 4


def ordinary():
    return blobs(N, D)


def without_intercept():
    return blobs(N, D, weighted=True, intercept=False)


def sorted_by_class():
    problem = ordinary()
    order = np.lexsort([problem.X[:, 0], problem.y])
    return replace(problem, X=problem.X[order], y=problem.y[order])


def alternating_classes():
    problem = blobs(N, D, positive=0.5)
    order = np.argsort(problem.y).reshape(2, -1).T.ravel()
    return replace(problem, X=problem.X[order], y=problem.y[order])


def rare_class():
    return blobs(N, D, positive=6 / N, distance=4.2)


def nearly_separable():
    return blobs(N, D, distance=6)


def rare_huge_outliers():
    problem = ordinary()
    problem.X[[17, 2503, 4441], [0, 1, 2]] = 1e5, -3e4, 1e6
    return problem


def duplicate_rows():
    problem = ordinary()
    return replace(problem, X=np.sign(problem.X))


def mostly_empty_rows():
    problem = blobs(N, D, distance=3, positive=0.1)
    problem.X[(np.arange(N) % 10 > 0) & (problem.y < 0)] = 0
    return problem


def one_hot_and_constant_columns():
    problem = ordinary()
    one_hot = np.eye(4)[np.digitize(problem.X[:, 0], [-1, 0, 1])]
    return replace(problem, X=np.column_stack([problem.X[:, 1:], one_hot, np.full(N, 3.0)]))


def a_column_that_is_rarely_set():
    problem = ordinary()
    rare = np.zeros(N)
    rare[np.flatnonzero(problem.y > 0)[[5, 700, 1500]]] = 500
    return replace(problem, X=np.column_stack([problem.X, rare]))


def wildly_scaled_columns():
    problem = ordinary()
    return replace(problem, X=(problem.X + 2) * [1e-5, 1, 1e2, 1e5])


def a_few_huge_weights():
    weights = np.ones(N)
    weights[7::250] = 1e5
    return replace(ordinary(), weights=weights)


def mostly_zero_weights():
    return replace(ordinary(), weights=(np.arange(N) % 97 == 5).astype(float))


@each_norm
@pytest.mark.parametrize(
    "build",
    [
        ordinary,
        without_intercept,
        sorted_by_class,
        alternating_classes,
        rare_class,
        nearly_separable,
        rare_huge_outliers,
        duplicate_rows,
        mostly_empty_rows,
        one_hot_and_constant_columns,
        a_column_that_is_rarely_set,
        wildly_scaled_columns,
        a_few_huge_weights,
        mostly_zero_weights,
    ],
)
def test_the_fit_is_still_optimal(build, norm):
    problem = replace(build(), norm=norm)
    C = 0.1
    model = fit(ECSVM, problem, C)
    checks.assert_multipliers_prove_the_optimum(model, problem)
    checks.assert_ecsvm_optimal(model, problem)
    margin = checks.enusvm_margin(fit(ENuSVM, problem, model.bpoe_), problem)
    assert margin == pytest.approx(C, rel=1e-4)


@pytest.mark.parametrize("norm", [1, np.inf])
def test_the_fit_matches_the_plain_lp(norm):
    problem = blobs(2500, D, norm=norm)
    checks.assert_ecsvm_optimal(fit(ECSVM, problem, 0.1), problem, oracles.lp_value)


@each_norm
def test_a_few_rows_set_the_hard_margin(norm):
    problem = blobs(N, D, distance=12, norm=norm)
    problem.X[[123, 3210]] *= 0.1
    losses = checks.normalised_losses(fit(ECSVM, problem, 0), problem)
    assert -losses.max() == pytest.approx(oracles.hard_margin(problem), rel=1e-7)
