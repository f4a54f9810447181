"""Fits that one huge cell or column once left unproved, or stalled for many seconds."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import svm
from tests.fuzz.outcome import Status
from tests.fuzz.runner import run

POLY = {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1}


def with_outlier(size, width=3):
    random = np.random.default_rng(width)
    X = random.normal(size=(250, width))
    y = X[:, :2].sum(axis=1) + random.normal(size=250)
    X[7, 1] = size
    return X, y


@pytest.mark.parametrize(
    "seed",
    [
        *(102578, 103549, 103792, 102641, 101742, 231152),  # the norm's unit
        *(226779, 212145, 206592, 245965),  # the ball's radius
        *(295350, 294612),  # an outlier in a tail of every row
        *(208636, 230467),  # "auto", with nu within rounding of nu_min
    ],
)
def test_no_rival_beats_the_proved_fit(seed):
    assert run("classifiers", seed).status is Status.SOLVED


def test_an_outlier_in_a_tube_is_solved_in_a_few_rounds():
    X, y = with_outlier(1e6)
    model = svm.SVR(**POLY).fit(X, y)
    losses = np.maximum(np.abs(y - model.predict(X)) - model.epsilon, 0)
    a, support = model.dual_coef_[0], model.support_vectors_
    square = a @ (0.5 * support @ support.T + 1) ** 2 @ a
    assert model.objective_ == pytest.approx(square / 2 + losses.sum(), 1e-6)
    assert model.n_iter_ < 20


@pytest.mark.parametrize("model", [svm.SVR, svm.NuSVR])
def test_an_outlier_whose_score_is_all_rounding_is_soon_named(model):
    with pytest.warns(ConvergenceWarning, match="Column 1 of X has an entry"):
        assert model(**POLY).fit(*with_outlier(1e12)).n_iter_ < 30


def test_a_lone_outlier_finds_a_row_to_move_against():
    X, y = with_outlier(1e4, 20)
    model = svm.NuSVM(0.7, kernel="poly", coef0=1).fit(X, y > 0)
    gram = (model.gamma_ * X @ X.T + 1) ** 3
    a = np.bincount(model.support_, model.dual_coef_[0], len(X))
    assert model.objective_ == pytest.approx(-a @ gram @ a / 2, 1e-5)
    assert model.duality_gap_ <= 1e-6


@pytest.mark.parametrize("seed", [269363, 274879, 100222, 12778, 235775, 232248, 289753])
def test_no_rival_beats_the_proved_regression(seed):
    assert run("regressors", seed).status is Status.SOLVED


@pytest.mark.parametrize(("decimals", "is_global"), [(7, False), (17, True)])
def test_a_search_that_leaves_a_direction_out_is_not_global(decimals, is_global):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 2))
    y = X.sum(axis=1) + 2 * random.normal(size=60) > 0
    X = np.column_stack([X, X @ [0.3, 0.7]]).round(decimals)
    assert svm.ECSVM(-0.1, norm=np.inf).fit(X, y).is_global_ == is_global


def test_wide_rows_pass_through_a_huge_target():
    """Only the two rows that are equal have a loss: 2 for one of them, at a slope of 0.001."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(22, 53)), random.normal(size=22)
    X[2], y[:3] = X[1], (-1e12, 0, 2)
    model = svm.QuantileRegressor(0.001).fit(X, y)
    assert model.objective_ == pytest.approx(0.002 / 22, 1e-8)
    assert model.predict(X) == pytest.approx(np.append([-1e12, 0, 0], y[3:]), abs=1e-2)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_novelty_at_a_nu_of_one_counts_all_of_an_outlier(storage):
    X = np.random.default_rng(0).normal(1, 1, (12_000, 3))
    X[0, 0] = 1e6
    model = svm.OneClassSVM(nu=1, kernel="linear").fit(storage(X))
    assert model.coef_[0] == pytest.approx(X.sum(axis=0), rel=1e-12)
    assert model.objective_ == pytest.approx(-np.sum(X.sum(axis=0) ** 2) / 2, rel=1e-12)
    assert model.offset_[0] == pytest.approx((X @ X.sum(axis=0)).max(), rel=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_novelty_at_a_nu_of_one_has_no_normal_on_centred_rows(kernel):
    X = np.random.default_rng(0).normal(size=(50, 3))
    X -= X.mean(axis=0)
    with pytest.warns(UserWarning, match="w = 0"):
        model = svm.OneClassSVM(nu=1, kernel=kernel).fit(X if kernel == "linear" else X @ X.T)
    assert model.objective_ == 0
