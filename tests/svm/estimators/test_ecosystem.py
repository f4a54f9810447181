"""Meta-estimators, metadata routing, warm starts and Ctrl-C."""

import _thread
import gc
import signal
import threading

import numpy as np
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM
from tests.svm.samples import blobs, each_norm

IRIS = load_iris(return_X_y=True)
STEPS = [
    (ECSVM, "C", [0.1, 0.12, 0.5, 0.0, 0.3]),
    (ENuSVM, "nu", [0.6, 0.62, 0.79, 0.5]),
    (NuSVM, "nu", [0.6, 0.62, 0.79, 0.5]),
    (CSVM, "regularization", [1, 1.2, 8, 0.01]),
    (SoftMarginSVM, "C", [1, 1.2, 1e-8, 1e3, 0.01]),
]


def test_a_grid_search_over_a_pipeline():
    grid = {"softmarginsvm__C": [1e-3, 1], "softmarginsvm__norm": [1, 2]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SoftMarginSVM()), grid, cv=2).fit(*IRIS)
    assert search.best_params_["softmarginsvm__C"] == 1
    assert search.best_score_ > 0.93


def test_calibrated_probabilities():
    X, y = IRIS
    probabilities = CalibratedClassifierCV(ECSVM(), cv=3).fit(X, y).predict_proba(X)
    assert probabilities.sum(axis=1) == approx(1)
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.9


@each_norm
@pytest.mark.parametrize("n", [80, 4000])
@pytest.mark.parametrize(("cls", "name", "values"), STEPS)
def test_a_warm_start_reaches_the_cold_optimum(cls, name, values, n, norm):
    problem, warm = blobs(n, distance=2.5), cls(norm=norm, warm_start=True)
    for value in values:
        warm.set_params(**{name: value}).fit(problem.X + 3, problem.y)
        assert warm.objective_ == approx(clone(warm).fit(problem.X + 3, problem.y).objective_, 1e-7)


@pytest.mark.parametrize("cls", [ECSVM, ENuSVM, NuSVM, CSVM, SoftMarginSVM, HardMarginSVM])
def test_a_warm_start_from_other_data_does_no_harm(cls):
    warm, distance = cls(warm_start=True), 8 if cls is HardMarginSVM else 2
    for n, d, unit, flip in (
        (60, 3, 1, 1),
        (60, 3, 1, 1),
        (3000, 3, 1e3, 1),
        (60, 3, 1, -1),
        (50, 4, 1, 1),
    ):
        problem = blobs(n, d, distance=distance + n / 3000 * 3)
        X, y = unit * problem.X, flip * problem.y
        assert warm.fit(X, y).objective_ == approx(cls().fit(X, y).objective_, rel=1e-7)


def test_a_warm_start_saves_rounds():
    problem = blobs(40_000, 10)
    model = SoftMarginSVM(warm_start=True).fit(problem.X, problem.y)
    cold = model.n_iter_
    assert model.set_params(C=0.9).fit(problem.X, problem.y).n_iter_ < cold


@pytest.mark.parametrize("model", [ECSVM(), ECSVMCV(2, 2)], ids=repr)
def test_metadata_routing_changes_no_fit(model):
    weights = 1 + np.arange(150) % 3
    plain, weighted = clone(model).fit(*IRIS), clone(model).fit(*IRIS, weights)
    with config_context(enable_metadata_routing=True):
        assert clone(model).fit(*IRIS).coef_ == approx(plain.coef_)
        pipeline = make_pipeline(clone(model).set_fit_request(sample_weight=True))
        assert pipeline.fit(*IRIS, sample_weight=weights)[-1].coef_ == approx(weighted.coef_)


@pytest.fixture
def interrupts():
    """A process that a shell started in the background ignores them, and so does a gc callback."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    yield
    gc.enable()
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interrupts")
def test_ctrl_c_stops_a_fit_and_leaves_the_process_usable():
    problem, threads = blobs(50_000, 20), threadpool_info()
    expected = SoftMarginSVM().fit(problem.X, problem.y).coef_
    model = ECSVMCV(np.linspace(0.01, 0.3, 10_000))
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(problem.X, problem.y)
    assert not hasattr(model, "coef_")
    assert threadpool_info() == threads
    assert np.array_equal(SoftMarginSVM().fit(problem.X, problem.y).coef_, expected)
