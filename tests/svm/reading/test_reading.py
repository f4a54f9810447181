"""normalized_losses, explain and perturbations."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

import svm
from svm import explain, normalized_losses, perturbations
from tests.svm import oracles
from tests.svm.checks import hyperplane, normalised_losses
from tests.svm.samples import blobs, crossed_line

PROBLEM = blobs(80, weighted=True)
X, y, WEIGHTS = PROBLEM.X, PROBLEM.y, PROBLEM.weights
FAMILY = [svm.ECSVM(0.1), svm.ENuSVM(0.6), svm.CSVM(5), svm.NuSVM(0.7), svm.SoftMarginSVM(0.1)]
each_function = pytest.mark.parametrize("function", [normalized_losses, explain, perturbations])


def assert_property_5(model, rows, weight, sample_weight=None, tol=1e-5):
    found = explain(model, rows, y, sample_weight=sample_weight)
    losses, p = normalized_losses(model, rows, y), weight / weight.sum()
    assert oracles.bpoe(losses, p, found.threshold) == approx(found.bpoe, abs=tol)
    assert p[losses > tol - found.margin].sum() - tol <= found.bpoe
    assert found.bpoe <= p[losses > -tol - found.margin].sum() + tol
    return found


def test_a_worked_example():
    line = crossed_line()
    for model in svm.SoftMarginSVM(), SVC(kernel="linear", tol=1e-9):
        model.fit(line.X, line.y)  # the boundary is at 4.5 and the margin 2.5
        losses = [-4.5, -3.5, -2.5, 1.5, 1.5, -2.5, -3.5, -4.5]
        assert normalized_losses(model, line.X, line.y) == approx(losses)
        found = explain(model, line.X, line.y)
        assert (found.threshold, found.bpoe, found.margin) == approx((-0.4 / 3.36, 0.42, 2.5))
        assert "42.0%" in str(found)


@pytest.mark.parametrize("norm", [1, 1.5, 2, np.inf])
@pytest.mark.parametrize("model", FAMILY, ids=repr)
def test_our_models(model, norm):
    model = clone(model).set_params(norm=norm).fit(X, y, WEIGHTS)
    w, b = hyperplane(model)
    assert normalized_losses(model, X, y) == approx(-y * (X @ w + b) / np.linalg.norm(w, norm))
    found = assert_property_5(model, X, WEIGHTS, WEIGHTS)
    assert (found.threshold, found.bpoe) == (model.threshold_, model.bpoe_)
    moves = perturbations(model, X, y)
    assert np.linalg.norm(moves, 1 / (1 - 1 / norm) if norm > 1 else np.inf, axis=1) == approx(
        abs(found.threshold)
    )
    shift = normalized_losses(model, X + moves, y) - normalized_losses(model, X, y)
    assert shift == approx(-found.threshold)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed", rbf_kernel])
@pytest.mark.parametrize("model", [SVC(C=2), NuSVC(nu=0.65)], ids=repr)
def test_scikit_learns_models(model, kernel):
    rows = rbf_kernel(X) if kernel == "precomputed" else X
    model = clone(model).set_params(kernel=kernel, tol=1e-9, class_weight={-1: 1, 1: 1.5})
    applied = WEIGHTS * np.where((y > 0) & isinstance(model, SVC), 1.5, 1)
    found = assert_property_5(model.fit(rows, y, WEIGHTS), rows, applied, WEIGHTS)
    assert isinstance(model, SVC) or found.bpoe == approx(0.65)


def test_a_kernel_model_of_ours_reads_like_scikit_learns():
    ours, theirs = svm.SoftMarginSVM(kernel="rbf", tol=1e-9).fit(X, y), SVC(tol=1e-9).fit(X, y)
    new = blobs(seed=1)
    expected = normalized_losses(theirs, new.X, new.y)
    assert normalized_losses(ours, new.X, new.y) == approx(expected, abs=1e-4)
    assert vars(explain(ours, X, y)) == approx(vars(explain(theirs, X, y)), abs=1e-4)


def test_the_threshold_of_an_svc_is_the_C_that_gives_its_hyperplane():
    theirs = SVC(kernel="linear", C=0.3, tol=1e-9).fit(X, y)
    found = explain(theirs, X, y)
    ours = svm.ECSVM(-found.threshold).fit(X, y)
    assert ours.bpoe_ == approx(found.bpoe, rel=1e-6)
    assert perturbations(theirs, X, y) == approx(perturbations(ours, X, y), abs=1e-5)


def test_rows_of_weight_zero_are_left_out():
    weight = WEIGHTS * (np.arange(len(y)) % 4 > 0)
    assert_property_5(SVC(tol=1e-9).fit(X, y, weight), X, weight, weight)


@pytest.mark.parametrize(
    "model", [svm.HardMarginSVM(), SVC(C=100, kernel="linear"), NuSVC(nu=0.01, kernel="linear")]
)
def test_with_no_slack_the_threshold_is_minus_the_margin(model):
    apart = blobs(distance=8)
    found = explain(model.fit(apart.X, apart.y), apart.X, apart.y)
    margin = oracles.hard_margin(apart)
    assert (found.threshold, found.bpoe, found.margin) == approx((-margin, 0, margin), rel=2e-3)


@pytest.mark.parametrize("model", [svm.SoftMarginSVM(), SVC(kernel="linear"), SVC()], ids=repr)
def test_every_form_of_the_data_reads_alike(model):
    expected = normalized_losses(model.fit(X, y), X, y)
    names = np.where(y > 0, "yes", "no")
    frame, series = pd.DataFrame(X, columns=list("abc")), pd.Series(names)
    for rows, labels in (X.tolist(), list(names)), (frame, series), (sparse.csc_array(X), y > 0):
        fitted = clone(model).fit(rows, labels)
        assert normalized_losses(fitted, rows, labels) == approx(expected, abs=1e-6)
        assert explain(fitted, rows, labels).bpoe == approx(explain(model, X, y).bpoe)


def test_sparse_rows_get_sparse_perturbations():
    model = svm.ECSVM(0.45, norm=1).fit(X, y)
    moves = perturbations(model, sparse.coo_array(X), y)
    assert moves.nnz == len(y) * np.count_nonzero(model.coef_) < X.size
    assert moves.toarray() == approx(perturbations(model, X, y))


def test_pipelines_and_searches_are_looked_into():
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [2.0]}, cv=2)
    scaled = StandardScaler().fit_transform(X)
    assert explain(search.fit(X, y), X, y) == explain(SVC(C=2).fit(scaled, y), scaled, y)


def test_any_linear_classifier_has_losses_but_no_explanation():
    model = LinearSVC().fit(X, y)
    assert normalized_losses(model, X, y) == approx(normalised_losses(model, PROBLEM))
    with pytest.raises(TypeError, match="LinearSVC"):
        explain(model, X, y)


@pytest.mark.parametrize("model", [SVC(), NuSVC(), SVC(kernel=rbf_kernel)])
def test_other_data_and_forgotten_weights_are_refused(model):
    other = blobs(80, seed=1)
    model.fit(X, y, WEIGHTS)
    for rows, labels, weight in (X, y, None), (X[1:], y[1:], WEIGHTS[1:]), (other.X, other.y, None):
        with pytest.raises(ValueError, match="was fitted to"):
            explain(model, rows, labels, sample_weight=weight)


@each_function
@pytest.mark.parametrize("model", [svm.SoftMarginSVM(), SVC(kernel="linear")], ids=repr)
@pytest.mark.filterwarnings("ignore:The optimum at C")
def test_a_constant_model_is_refused(function, model):
    rare = blobs(200, distance=0.1, positive=0.05)
    assert oracles.C_max(rare) < 1e-6
    with pytest.raises(ValueError, match="w = 0"):
        function(model.fit(rare.X, rare.y), rare.X, rare.y)


@each_function
def test_bad_arguments_are_refused(function):
    model, three = svm.ECSVM().fit(X, y), np.arange(len(y)) % 3
    with pytest.raises(NotFittedError):
        function(svm.ECSVM(), X, y)
    with pytest.raises(ValueError, match="two classes; got 3"):
        function(svm.SoftMarginSVM().fit(X, three), X, three)
    with pytest.raises(ValueError, match="only the model's classes"):
        function(model, X, three)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        function(model, X, y[1:])
    with pytest.raises(ValueError, match="same index"):
        function(model, pd.DataFrame(X), pd.Series(y)[::-1])
    with pytest.raises(ValueError, match="semi-definite"):
        function(SVC(kernel="sigmoid").fit(X, y), X, y)


@pytest.mark.parametrize("model", [SVC(), make_pipeline(StandardScaler(), svm.ECSVM())])
def test_perturbations_need_a_hyperplane_in_the_space_of_X(model):
    with pytest.raises(ValueError, match="linear in X"):
        perturbations(model.fit(X, y), X, y)
