"""scikit-learn's callbacks, in the releases that have them."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_iris

from svm import ECSVMCV, SoftMarginSVM

callback = pytest.importorskip("sklearn.callback")
IRIS = load_iris(return_X_y=True)


class Recorder(callback.FitCallback):
    """A callback that notes each task as it ends."""

    def __init__(self):
        self.events = []

    def setup(self, estimator, context):
        self.events.append("setup")

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, X=None, y=None, fitted_estimator=None):
        self.events.append(context.task_name)
        self.score = fitted_estimator and fitted_estimator.score(X, y)

    def teardown(self, estimator, context):
        self.events.append("teardown")


def test_callbacks_see_each_pair_and_each_fold():
    pairs, folds = Recorder(), Recorder()
    SoftMarginSVM().set_callbacks(pairs).fit(*IRIS)
    ECSVMCV(2, 2).set_callbacks(folds).fit(*IRIS)
    assert pairs.events == ["setup", "pair", "pair", "pair", "fit", "teardown"]
    assert folds.events == ["setup", "fold", "fold", "cross-validation", "refit", "fit", "teardown"]


def test_the_progress_bar_and_the_fitted_model_that_callbacks_get(capsys):
    monitor = Recorder()
    model = SoftMarginSVM().set_callbacks(callback.ProgressBar(), monitor).fit(*IRIS)
    assert "100%" in capsys.readouterr().out
    assert model.score(*IRIS) == monitor.score


@pytest.mark.parametrize("weights", [None, np.ones(150)], ids=["plain", "weighted"])
def test_callbacks_run_under_metadata_routing(weights):
    recorder = Recorder()
    with config_context(enable_metadata_routing=True):
        SoftMarginSVM().set_callbacks(recorder).fit(*IRIS, weights)
    assert recorder.events[-2:] == ["fit", "teardown"]
