"""StreamingECSVM against the exact optimum."""

import pickle
import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm import ECSVM, StreamingECSVM
from tests.svm.checks import fit, hyperplane
from tests.svm.oracles import Problem
from tests.svm.samples import blobs, each_intercept

SMALL = blobs(500, 5)
X, y = SMALL.X, SMALL.y


def correlated(count=3000, width=10, **options):
    base = blobs(count, width, weighted=options.pop("weighted", False))
    mixing = np.eye(width) + np.random.default_rng(1).standard_normal((width, width))
    return Problem(scale(base.X @ mixing), base.y, base.weights, **options)


def excess(model, problem):
    return problem.value(*hyperplane(model), model.C_) / fit(ECSVM, problem, model.C_).bpoe_ - 1


def plane(model):
    return np.append(model.coef_, model.intercept_)


@parametrize_with_checks([StreamingECSVM(0.03, max_iter=5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_intercept
@pytest.mark.parametrize("norm", [1, 1.5, 2, np.inf])
def test_five_passes_come_within_one_percent(norm, intercept):
    problem = correlated(norm=norm, intercept=intercept, weighted=intercept)
    model = fit(StreamingECSVM, problem, 0.02, max_iter=5)
    assert 0 < excess(model, problem) < 0.01
    assert model.bpoe_ == approx(problem.value(*hyperplane(model), 0.02))
    assert model.objective_ == approx(model.bpoe_ * problem.s.sum())
    assert intercept or model.intercept_[0] == 0


@pytest.mark.parametrize("C", [0, 0.1])
def test_five_passes_in_pieces_come_within_one_percent(C):
    problem, model, rng = correlated(), StreamingECSVM(C), np.random.default_rng(0)
    for _ in range(5):
        for piece in np.array_split(rng.permutation(len(problem.y)), 20):
            model.partial_fit(problem.X[piece], problem.y[piece], classes=[-1, 1])
    assert excess(model, problem) < 0.01
    assert model.bpoe_ == approx(problem.value(*hyperplane(model), C), rel=0.05)


def test_wide_sparse_rows_come_within_one_percent():
    rng = np.random.default_rng(0)
    rows = sparse.random_array((12_000, 600), density=0.01, rng=rng, data_sampler=rng.normal)
    rows = scale(rows.tocsr(), with_mean=False)
    problem = Problem(rows, np.sign(rows @ rng.normal(size=600) + 20 * rng.normal(size=12_000)))
    assert excess(fit(StreamingECSVM, problem, 0.03, max_iter=5), problem) < 0.01


def test_sparse_rows_are_not_made_dense():
    rows = sparse.random_array((500, 200_000), density=1e-4, rng=0, format="csr")
    StreamingECSVM(0.01, max_iter=1).fit(rows[:, :9], y)  # compilation is not to be counted
    tracemalloc.start()
    try:
        StreamingECSVM(0.01, max_iter=1).fit(rows, y)
        assert tracemalloc.get_traced_memory()[1] < 8 * 500 * 200_000 / 20
    finally:
        tracemalloc.stop()


def test_cuts_storage_pickling_and_weightless_rows_change_nothing():
    whole, model = StreamingECSVM(0.05).partial_fit(X, y), StreamingECSVM(0.05)
    for piece in np.split(np.arange(len(y)), [1, 2, 77, 300]):
        model.partial_fit(sparse.csc_array(X[piece]), y[piece], classes=[-1, 1])
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(X[:2], y[:2], sample_weight=[0, 0])
    assert plane(model) == approx(plane(whole), abs=1e-8)


def test_the_units_of_X_and_of_the_weights_do_not_matter():
    plain = StreamingECSVM(0.05).partial_fit(X, y)
    scaled = StreamingECSVM(0.05 * 1024).partial_fit(1024 * X, y, sample_weight=2.0**-20)
    assert scaled.decision_function(1024 * X) == approx(plain.decision_function(X), abs=1e-8)


def test_class_weights_are_sample_weights():
    by_class = StreamingECSVM(0.05, class_weight={1: 3}).partial_fit(X, y)
    by_row = StreamingECSVM(0.05).partial_fit(X, y, sample_weight=np.where(y > 0, 3, 1))
    assert plane(by_class) == approx(plane(by_row))


def test_many_classes_go_one_against_one():
    rows, labels = load_iris(return_X_y=True)
    model, exact = (cls(0.3).fit(scale(rows), labels) for cls in (StreamingECSVM, ECSVM))
    assert model.bpoe_ == approx(exact.bpoe_, abs=0.005)
    assert np.mean(model.predict(scale(rows)) == exact.predict(scale(rows))) > 0.97


def test_fit_starts_afresh_unless_it_is_warm():
    model = StreamingECSVM(0.05, max_iter=1).fit(X, y)
    first, value = plane(model), model.bpoe_
    assert np.array_equal(plane(model.fit(X, y)), first)
    assert model.set_params(warm_start=True).fit(X, y).fit(X, y).bpoe_ < value


def test_a_refused_piece_leaves_the_model_as_it_was():
    model, twin = (StreamingECSVM(0.05).partial_fit(X, y) for _ in range(2))
    for message, arguments in {
        "only the classes": (X, y + 1),
        "NaN": (np.vstack([X[1:], np.full(5, np.nan)]), y),
        "classes must stay": (X, y, [-1, 0, 1]),
        "features": (X[:, 1:], y),
    }.items():
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
    assert np.array_equal(plane(model.partial_fit(X, y)), plane(twin.partial_fit(X, y)))


@pytest.mark.parametrize("params", [{"C": -0.1}, {"norm": 0.5}, {"class_weight": "balanced"}])
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        StreamingECSVM(0.1).set_params(**params).partial_fit(X, y)
