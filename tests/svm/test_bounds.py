"""The generalisation bounds, against their formulas and against fresh data."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.svm import SVC

import bpoe
import svm
from svm.bounds import bpoe_bound, error_bound


def on_a_disc(count, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], count)
    X = 0.35 * rng.standard_normal((count, 2)) + 0.6 * y[:, None]
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)
    return X, np.where(rng.random(count) < 0.03, -y, y)


X, y = on_a_disc(20_000)
SMALL = X[:200], y[:200]


def unbiased(penalty, rows=y.size, **params):
    return svm.SoftMarginSVM(1 / (2 * penalty * rows), fit_intercept=False, **params)


@pytest.mark.parametrize(("norm", "C"), [(2, 0.0), (2, 0.1), (1.8, 0.05)])
def test_theorem_5(norm, C):
    penalty, R, N, m = 0.15, 1.0, len(y), 2 * (norm - 1)
    model = unbiased(penalty, norm=norm).fit(X, y)
    w, by_scale = model.coef_[0], []
    for a in 2 ** np.arange(-3.5, 4.5, 0.5):
        empirical = np.maximum(1 - a * y * (X @ w) + C * a * np.linalg.norm(w, norm), 0).mean()
        half = 2**-0.5 + a * (R + C) / (2 * penalty) ** 0.5 * (1 + 4 * R / (m * penalty**0.5))
        one = 2 * a * R * (R + C) / (m * penalty)
        by_scale.append(empirical + half * np.sqrt(np.log(16 / 0.1) / N) + one / N)
    bound = bpoe_bound(model, X, y, -C, radius=R, confidence=0.9)
    assert bound == approx(min(by_scale))
    assert bpoe.bpoe(svm.normalized_losses(model, *on_a_disc(100_000, seed=1)), -C) < bound < 1
    assert bpoe_bound(model, sparse.csr_array(X), y, -C, radius=R, confidence=0.9) == approx(bound)


@pytest.mark.parametrize("cls", [svm.ECSVM, svm.CSVM, svm.NuSVM, svm.ENuSVM])
def test_corollary_1_gives_an_equivalent_model_the_same_bound(cls):
    model = unbiased(0.15).fit(X, y)
    twin = svm.equivalent(model, cls).fit(X, y)
    expected = bpoe_bound(model, X, y, 0, radius=1)
    assert bpoe_bound(twin, X, y, 0, radius=1) == approx(expected, rel=1e-3)


def test_a_bound_that_says_nothing_is_1():
    assert bpoe_bound(unbiased(1e-4, 200).fit(*SMALL), *SMALL, 0, radius=1) == 1
    assert error_bound(svm.ECSVM().fit(*SMALL), *SMALL, k=1e200, radius=1) == (0, 1)


@pytest.mark.parametrize("C", [0.1, -0.1, -0.6])
def test_theorems_3_and_4(C):
    rows, labels, N, k, R = X[:4000], y[:4000], 4000, 0.001, 1.5
    model = svm.ECSVM(C).fit(rows, labels)
    tau = -C - 1 / np.linalg.norm(model.coef_)
    G = np.sqrt(2 / N * (4 * k**2 * (R**2 + 1) ** 2 * np.log2(2 * N) / tau**2 - 1 + np.log(4)))
    expected = (0, model.bpoe_ + G) if tau < 0 else (model.bpoe_ - G, 1)
    low, high = error_bound(model, rows, labels, k=k, radius=R, confidence=0.5)
    assert (tau > 0) == (C == -0.6)
    assert (low, high) == approx(expected)
    assert low <= 1 - model.score(X, y) <= high


def test_an_svc_has_the_error_bound_of_the_same_hyperplane():
    models = SVC(kernel="linear", tol=1e-8), svm.SoftMarginSVM()
    theirs, ours = (error_bound(model.fit(*SMALL), *SMALL, k=0.01, radius=1) for model in models)
    assert theirs == approx(ours, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.SoftMarginSVM(), "fit_intercept=False"),
        (SVC(kernel="linear"), "fit_intercept=False"),
        (svm.SoftMarginSVM(fit_intercept=False, norm=1), "norm above 1"),
        (svm.SoftMarginSVM(fit_intercept=False, norm=3), "at most 2"),
        (svm.SoftMarginSVM(fit_intercept=False, class_weight={1: 2}), "class weights"),
        (svm.ECSVM(-0.1, fit_intercept=False), "convex range"),
        (svm.StreamingECSVM(0.1, fit_intercept=False, max_iter=5), "proved gap"),
        (SVC(), "linear in X"),
    ],
    ids=repr,
)
def test_a_model_outside_theorem_5_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        bpoe_bound(model.fit(*SMALL), *SMALL, 0, radius=2)


def test_other_broken_hypotheses_are_refused():
    model = unbiased(0.1, 200).fit(*SMALL)
    for message, call in {
        "radius must be finite, and at least 1": lambda: bpoe_bound(model, *SMALL, 0, radius=0.9),
        "threshold must be": lambda: bpoe_bound(model, *SMALL, 0.1, radius=1),
        "confidence must be": lambda: bpoe_bound(model, *SMALL, 0, radius=1, confidence=95),
        "k must be": lambda: error_bound(model, *SMALL, k=0, radius=1),
        "this X and y": lambda: error_bound(model, X[-200:], y[-200:], k=1, radius=1),
        "norm=2": lambda: error_bound(svm.ECSVM(norm=1).fit(*SMALL), *SMALL, k=1, radius=1),
        "without weights": lambda: error_bound(
            svm.SoftMarginSVM().fit(*SMALL, sample_weight=2), *SMALL, k=1, radius=1
        ),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
