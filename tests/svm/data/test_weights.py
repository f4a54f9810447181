"""Sample weights and class weights."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from svm import ECSVM, ENuSVM
from tests.svm import checks
from tests.svm.checks import fit
from tests.svm.samples import blobs, crossed_line, each_norm

each_fit = pytest.mark.parametrize(
    ("cls", "parameter"),
    [(ECSVM, "auto"), (ECSVM, 0.1), (ECSVM, -0.1), (ENuSVM, "auto"), (ENuSVM, 0.6), (ENuSVM, 0.2)],
)


@each_norm
@each_fit
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_integer_weights_equal_repetition(norm, cls, parameter, class_weight):
    problem = blobs(norm=norm)
    counts = np.random.default_rng(1).integers(0, 4, len(problem.y))
    repeated = replace(problem, X=problem.X.repeat(counts, axis=0), y=problem.y.repeat(counts))
    model, expected = (
        fit(cls, each, parameter, class_weight=class_weight)
        for each in (replace(problem, weights=counts), repeated)
    )
    assert model.objective_ == approx(expected.objective_, rel=1e-7)
    assert model.decision_function(problem.X) == approx(
        expected.decision_function(problem.X), rel=1e-7, abs=1e-9
    )
    assert np.all(counts[model.support_] > 0)


@each_fit
def test_a_row_of_weight_0_has_no_effect(cls, parameter):
    problem = blobs()
    padded = replace(
        problem,
        X=np.vstack([[1e12, -1e12, 1e12], problem.X]),
        y=np.append(1, problem.y),
        weights=np.append(0, problem.s),
    )
    model, expected = fit(cls, padded, parameter), fit(cls, problem, parameter)
    assert model.coef_ == approx(expected.coef_, rel=1e-7)
    assert list(model.support_) == list(expected.support_ + 1)


@each_norm
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_the_weights_does_not_matter(norm, scale):
    problem = blobs(weighted=True, norm=norm)
    scaled = replace(problem, weights=scale * problem.weights)
    checks.assert_ecsvm_optimal(fit(ECSVM, scaled, 0.1), scaled)
    checks.assert_enusvm_optimal(fit(ENuSVM, scaled, 0.7), scaled)


@each_norm
def test_class_weights_multiply_sample_weights(norm):
    problem = blobs(weighted=True, norm=norm)
    product = replace(problem, weights=problem.weights * np.where(problem.y > 0, 2.5, 1))
    model = fit(ECSVM, problem, 0.1, class_weight={1: 2.5})
    checks.assert_ecsvm_optimal(model, product)
    checks.assert_multipliers_prove_the_optimum(model, product)
    checks.assert_enusvm_optimal(fit(ENuSVM, problem, 0.7, class_weight={1: 2.5}), product)


@each_norm
def test_balanced_class_weights_share_the_total_equally(norm):
    problem = blobs(positive=0.2, norm=norm)
    balanced = replace(problem, weights=np.where(problem.y > 0, 0.5 / 0.2, 0.5 / 0.8))
    checks.assert_ecsvm_optimal(fit(ECSVM, problem, 0.1, class_weight="balanced"), balanced)


def test_class_weights_move_the_boundary():
    problem = crossed_line()
    model = fit(ENuSVM, problem, 0.6, class_weight={-1: 1, 1: 2})
    assert -model.intercept_[0] / model.coef_[0, 0] == approx(3.5)


@pytest.mark.parametrize("cls", [ECSVM, ENuSVM])
def test_a_class_of_weight_0_does_not_shift_the_labels(cls):
    X = np.array([[0], [1], [5], [6], [10], [11]])
    model = cls().fit(X, [0, 0, 1, 1, 2, 2], sample_weight=[0, 0, 1, 1, 1, 1])
    assert list(model.predict(X)) == [1, 1, 1, 1, 2, 2]
