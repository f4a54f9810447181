"""Kernel fits whose scores are what little is left when the kernel's values cancel."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import svm
from tests.fuzz.classifiers import case_of
from tests.fuzz.exact import fractions
from tests.fuzz.outcome import Status
from tests.fuzz.runner import run


def rbf(X, gamma):
    return np.exp(-gamma * cdist(X, X, "sqeuclidean"))


def solved_exactly(matrix, right):
    rows = np.column_stack([matrix, right])
    for k in range(len(rows)):
        pivot = k + np.abs(rows[k:, k]).argmax()
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] = rows[k] / rows[k, k]
        others = np.arange(len(rows)) != k
        rows[others] -= np.outer(rows[others, k], rows[k])
    return rows[:, -1]


def exact_hard_margin(gram, sign, support):
    """The objective and multipliers, once these support rows have met the optimality conditions."""
    gram, sign, ones = fractions(gram), fractions(sign), fractions(np.ones((len(support), 1)))
    system = np.block([[gram[np.ix_(support, support)], ones], [ones.T, Fraction(0)]])
    *a, b = solved_exactly(system, np.append(sign[support], Fraction(0)))
    assert min(a * sign[support]) > 0
    assert min(sign * (gram[:, support] @ a + b)) == 1
    return float(sign[support] @ a / 2), np.array(a, float)


@pytest.mark.parametrize("gamma", [0.02, 0.01, 0.005])
def test_a_tiny_margin_is_exact_but_for_the_diagonals_last_digits(gamma):
    X, sign = np.arange(12.0)[:, None] / 2, np.array([1.0, 1, -1, -1] * 3)
    gram = rbf(X, gamma)
    model = svm.HardMarginSVM(kernel="precomputed").fit(gram, sign)
    assert model.objective_ > 1e8
    assert model.duality_gap_ <= 1e-6
    optimum, a = exact_hard_margin(gram, sign, model.support_)
    lifted = optimum - 2e-15 * a @ a / 2  # the dual's value, with 2e-15 added to the diagonal
    assert lifted <= model.objective_ <= optimum * (1 + model.duality_gap_)
    assert (sign * model.decision_function(gram)).min() > 0.95


@pytest.mark.parametrize(
    ("family", "seed"),
    [("classifiers", seed) for seed in (104616, 100049, 100498, 102946, 103297, 205467, 210525)]
    + [("regressors", seed) for seed in (102000, 103863, 203959, 209269, 210232)],
)
def test_cancelling_scores_are_solved(family, seed):
    assert run(family, seed).status is Status.SOLVED


def test_an_indefinite_rounding_does_not_raise_the_bound():
    """A polynomial kernel has low rank, so its rounded matrix has negative eigenvalues."""
    assert run("classifiers", 251856).status is Status.SOLVED


def test_a_tail_of_every_row_is_the_distance_of_the_means():
    """One multiplier ended a digit short of its cap, so the level rose without end."""
    case = case_of(202427)
    model, X = case.fit(case.model), case.data.table
    square = case.sign @ (model.gamma_ * X @ X.T) ** 2 @ case.sign
    assert model.objective_ == pytest.approx(-np.sqrt(square) / len(X), 1e-8)
    assert model.n_iter_ < 20


@pytest.mark.parametrize("seed", [47328, 49119, 50327, 71225, 215028, 218434])
def test_a_margin_that_a_rival_finds_is_not_denied(seed):
    outcome = run("classifiers", seed)
    assert outcome.status is Status.UNSOLVED
    assert "too narrow for float64" in outcome.detail


def test_distinct_rows_under_a_radial_kernel_are_not_said_to_overlap():
    with pytest.raises(ValueError, match=r"too narrow for float64.*raise gamma"):
        svm.HardMarginSVM(kernel="rbf", gamma=1e-8).fit([[0.0], [1], [2]], [0, 1, 0])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cache_size", [200, 0.01])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed"])
def test_a_row_in_both_classes_proves_overlap(kernel, cache_size, form):
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = X[:, 0] > 0
    X[-1], y[-1] = X[0], not y[0]
    X = form(rbf(X, 0.5) if kernel == "precomputed" else X)
    with pytest.raises(ValueError, match="must be separable"):
        svm.HardMarginSVM(kernel=kernel, cache_size=cache_size).fit(X, y)


@pytest.mark.parametrize("seed", [102756, 216351])
def test_rows_at_the_origin_prove_overlap(seed):
    assert run("classifiers", seed).status is Status.RIGHT_VERDICT
