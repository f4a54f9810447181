"""A regression or a one-class SVM minimised the superquantile that `explain` names."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import svm as libsvm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import bpoe
import svm
from svm import explain, normalized_losses

seeds, shares = st.integers(0, 10_000), st.floats(0.05, 0.95)
kernels, Cs = st.sampled_from(["linear", "rbf"]), st.floats(0.05, 5)
few = settings(max_examples=25)


def sample(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(2, 1, (rng.integers(15, 50), 2))
    return X, X[:, 0] ** 2 / 2 + rng.standard_normal(len(X)), rng.uniform(0.5, 2, len(X))


def square(model):
    if model.kernel == "linear":
        return np.sum(model.coef_**2)
    return (
        model.dual_coef_
        @ rbf_kernel(model.support_vectors_, gamma=model.gamma_)
        @ model.dual_coef_.T
    ).item()


@few
@given(seeds, kernels, shares, Cs)
def test_nu_svr_minimised_the_superquantile_of_its_absolute_residuals(seed, kernel, nu, C):
    X, y, weights = sample(seed)
    model = svm.NuSVR(kernel=kernel, nu=nu, C=C, tol=1e-10).fit(X, y, weights)
    found, losses = explain(model, X, y, sample_weight=weights), normalized_losses(model, X, y)
    assert losses == approx(np.abs(y - model.predict(X))) and found.bpoe == nu
    assert model.objective_ == approx(square(model) / 2 + C * nu * weights.sum() * found.threshold)
    assert -found.margin == approx(bpoe.quantile(losses, 1 - nu, sample_weight=weights), abs=1e-7)


@few
@given(seeds, kernels, Cs)
def test_svr_is_the_nu_svr_that_its_reading_names(seed, kernel, C):
    X, y, weights = sample(seed)
    model = svm.SVR(kernel=kernel, C=C, epsilon=0.4, tol=1e-10).fit(X, y, weights)
    found = explain(model, X, y, sample_weight=weights)
    same = svm.NuSVR(kernel=kernel, C=C, nu=found.bpoe, tol=1e-10).fit(X, y, weights)
    assert np.ptp(same.predict(X) - model.predict(X)) < 1e-4 and found.margin == -0.4
    assert found.threshold == approx(explain(same, X, y, sample_weight=weights).threshold, rel=1e-5)


@few
@given(seeds, kernels, shares, st.sampled_from([0.0, 0.4]))
def test_at_any_quantile_svr_minimised_a_superquantile(seed, kernel, level, epsilon):
    X, y, weights = sample(seed)
    model = svm.SVR(kernel=kernel, quantile=level, epsilon=epsilon, tol=1e-10).fit(X, y, weights)
    found = explain(model, X, y, sample_weight=weights)
    excess = found.bpoe * weights.sum() * (found.threshold - epsilon)
    assert model.objective_ == approx(square(model) / 2 + excess)


@few
@given(seeds, kernels, shares)
def test_one_class_minimised_the_superquantile_of_its_negated_scores(seed, kernel, nu):
    X, _, weights = sample(seed)
    model = svm.OneClassSVM(kernel=kernel, nu=nu, tol=1e-10).fit(X, sample_weight=weights)
    found, length = explain(model, X, sample_weight=weights), np.sqrt(square(model))
    assert normalized_losses(model, X) == approx(-model.score_samples(X) / length)
    assert found.threshold == approx(-length / (nu * weights.sum())) and found.bpoe == nu
    assert found.margin == approx(
        bpoe.quantile(model.score_samples(X), nu, sample_weight=weights) / length
    )
    assert model.objective_ == approx(-(length**2) / 2)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("name", ["SVR", "NuSVR", "OneClassSVM"])
def test_scikit_learns_models_read_the_same(name, kernel):
    X, y, weights = sample(0)
    X, options = (
        rbf_kernel(X) if kernel == "precomputed" else X,
        {"gamma": 0.5} if kernel == "rbf" else {},
    )
    models = [
        getattr(home, name)(kernel=kernel, **options).fit(X, y, weights) for home in (svm, libsvm)
    ]
    ours, theirs = (explain(model, X, y, sample_weight=weights) for model in models)
    assert (
        astuple(theirs)[:3] == approx(astuple(ours)[:3], rel=5e-3)
        and str(ours)[:40] == str(theirs)[:40]
    )
    assert normalized_losses(models[1], X, y) == approx(
        normalized_losses(models[0], X, y), abs=5e-3
    )


def test_a_pipeline_is_read_through():
    X, y, _ = sample(0)
    pipeline = make_pipeline(StandardScaler(), svm.NuSVR()).fit(X, y)
    assert vars(explain(pipeline, X, y)) == approx(vars(explain(pipeline[-1], scale(X), y)))


@pytest.mark.parametrize(
    "model", [svm.SVR(), libsvm.SVR(), svm.NuSVR(), libsvm.OneClassSVM()], ids=repr
)
def test_other_rows_are_refused(model):
    X, y, _ = sample(0)
    model.fit(X, y)
    for rows, targets in (X[1:], y[1:]), (X + 3, y + 9):
        with pytest.raises(ValueError, match="must be those that the"):
            explain(model, rows, targets)


@pytest.mark.parametrize("function", [svm.perturbations, svm.plot.boundary])
def test_what_needs_two_classes_refuses_them(function):
    X, y, _ = sample(0)
    with pytest.raises(TypeError, match="classifier"):
        function(svm.SVR().fit(X, y), X, y)
