"""What "auto" does where one class swamps the other, and what then stays true of the model."""

import dask.array as da
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

import bpoe
import svm
from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, NuSVM, SoftMarginSVM
from tests.svm import checks, oracles
from tests.svm.samples import blobs

DRAWN = blobs(5000, 6, distance=1.2, positive=0.04)
(X, NEW_X), (Y, NEW_Y) = np.split(DRAWN.X, [1500]), np.split(DRAWN.y, [1500])
FAMILY = [ECSVM, CSVM, NuSVM, ENuSVM]
each_default = pytest.mark.parametrize("cls", [*FAMILY, ECSVMCV])


def quality(model):
    return roc_auc_score(NEW_Y, model.decision_function(NEW_X)), model.score(NEW_X, NEW_Y)


def test_the_plain_problem_has_no_classifier():
    assert svm.parameter_range(X, Y).C_max == 0
    with pytest.warns(UserWarning, match="w = 0"):
        assert not SoftMarginSVM().fit(X, Y).coef_.any()


@each_default
def test_a_rare_class_is_ranked_and_cut_as_well_as_by_linear_svc(cls):
    model = cls().fit(X, Y)
    assert np.all(np.array(quality(model)) > np.array(quality(LinearSVC().fit(X, Y))) - 0.01)
    assert model.class_weight_ * [(Y < 0).sum(), (Y > 0).sum()] == approx([750, 750])


@each_default
def test_the_readings_are_those_of_the_problem_that_was_solved(cls):
    model = cls().fit(X, Y)
    weights = model.class_weight_[(Y > 0).astype(int)]
    losses, found = svm.normalized_losses(model, X, Y), svm.explain(model, X, Y)
    assert bpoe.bpoe(losses, found.threshold, sample_weight=weights) == approx(found.bpoe)
    assert model.bpoe_ == approx(
        oracles.cone_value(oracles.Problem(X, Y, weights), -found.threshold)
    )


@pytest.mark.parametrize("cls", [*FAMILY, SoftMarginSVM])
def test_an_equivalent_model_has_the_same_boundary(cls):
    model = ECSVM().fit(X, Y)
    twin = svm.equivalent(model, cls).fit(X, Y)
    distances = model.decision_function(NEW_X) / model.norm_
    assert twin.decision_function(NEW_X) / twin.norm_ == approx(distances, abs=1e-3)


@pytest.mark.parametrize("factor", [1, 5, 500])
def test_the_cut_is_at_even_odds_under_the_callers_weights(factor):
    model = ECSVM(class_weight={1: factor}).fit(X, Y)
    weights = 1e6 * np.where(Y == 1, factor, 1)  # so large that the penalty does not count
    curve = LogisticRegression().fit(model.decision_function(X)[:, None], Y, weights)
    assert curve.predict_proba([[0]])[0, 1] == approx(0.5, abs=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("cls", FAMILY)
def test_auto_follows_class_weights(cls, kernel):
    problem = blobs(150, distance=1, positive=0.5)
    low, even, high = (
        np.mean(checks.fit(cls, problem, kernel=kernel, class_weight={1: w}).predict(problem.X) > 0)
        for w in (0.01, 1, 100)
    )
    assert low < 0.1 and 0.3 < even < 0.7 and high > 0.9


def test_a_cut_moves_only_the_boundary():
    middle, moved = ECSVM(cut=0).fit(X, Y), ECSVM(cut=0.5).fit(X, Y)
    assert moved.decision_function(X) == approx(middle.decision_function(X) - 0.5 * middle.norm_)
    assert (moved.cut_, moved.objective_) == (0.5, middle.objective_)
    with pytest.raises(ValueError, match="cut must be"):
        ECSVM(cut="middle").fit(X, Y)


def test_a_clear_signal_or_a_given_parameter_keeps_the_callers_weights():
    clear = blobs(600, distance=4, positive=0.05)
    for model in (
        ECSVM().fit(clear.X, clear.y),
        ECSVM(0.01, class_weight={1: 1}).fit(clear.X, clear.y),
    ):
        assert (model.cut_, model.class_weight_.tolist()) == (0, [1, 1])


@pytest.mark.parametrize("form", [sparse.csr_array, lambda rows: da.from_array(rows, (500, 6))])
def test_sparse_and_dask_rows_get_the_same_model(form):
    model, expected = ECSVM().fit(form(X), Y), ECSVM().fit(X, Y)
    assert model.decision_function(X) == approx(expected.decision_function(X), abs=1e-3)


def test_a_rare_class_among_many_is_ranked():
    labels, new_labels = (np.where(y > 0, 2, x[:, 0] > 0) for x, y in ((X, Y), (NEW_X, NEW_Y)))
    model = ECSVM(decision_function_shape="ovo").fit(X, labels)
    assert model.score(NEW_X, new_labels) > 0.93
    assert (model.class_weight_.shape, model.cut_.shape) == ((3,), (3,))
    rivals = new_labels != 1
    assert (
        roc_auc_score(new_labels[rivals] == 0, model.decision_function(NEW_X[rivals])[:, 1]) > 0.7
    )
