"""What users of scikit-learn expect to carry over."""

import numpy as np
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from svm import CSVM, ECSVM, ECSVMCV, HardMarginSVM, SoftMarginSVM
from tests.svm.samples import blobs

PROBLEM = blobs(120, distance=2, weighted=True)
X, Y, WEIGHTS, GROUPS = PROBLEM.X, PROBLEM.y, PROBLEM.weights, np.arange(120) // 10
CS = [0.02, 0.2]


def test_an_infinite_C_is_the_hard_margin():
    apart = blobs(distance=8)
    model, hard = (m.fit(apart.X, apart.y) for m in (SoftMarginSVM(np.inf), HardMarginSVM()))
    assert np.array_equal(model.coef_, hard.coef_) and np.inf == model.C_
    with pytest.raises(ValueError, match=r"separable.*finite C"):
        model.fit(X, Y)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_max_iter_of_minus_one_is_no_limit(kernel):
    model = SoftMarginSVM(kernel=kernel, max_iter=-1).fit(X, Y)
    assert model.objective_ == approx(SoftMarginSVM(kernel=kernel).fit(X, Y).objective_)


@pytest.mark.parametrize("keyword", [{"gamma": 2}, {"gamma": "auto"}, {"degree": 2}, {"coef0": 1}])
def test_a_kernels_keyword_without_a_kernel_warns(keyword):
    with pytest.warns(UserWarning, match=f"ignores {next(iter(keyword))}=.*kernel=") as caught:
        SoftMarginSVM(**keyword).fit(X, Y)
    assert caught[0].filename == __file__


def test_selection_keeps_what_l1_chose():
    rows, labels = load_breast_cancer(return_X_y=True)
    chosen = SelectFromModel(CSVM(1.0, norm=1)).fit(scale(rows), labels)
    assert np.array_equal(chosen.get_support(), chosen.estimator_.coef_[0] != 0)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("model", [ECSVM(), ECSVMCV()], ids=repr)
def test_prices_are_refused_as_labels(model):
    prices = np.arange(6000) // 5
    with pytest.raises(ValueError, match=r"at most 1,000 classes.*got 1,200.*regressor"):
        model.fit(prices[:, None] * 1.0, prices)


@pytest.mark.parametrize(("cv", "splitter"), [(GroupKFold(3),) * 2, (3, StratifiedGroupKFold(3))])
def test_groups_reach_the_folds(cv, splitter):
    search = GridSearchCV(ECSVM(), {"C": CS}, cv=splitter).fit(X, Y, groups=GROUPS)
    expected = search.cv_results_["mean_test_score"]
    assert ECSVMCV(CS, cv).fit(X, Y, groups=GROUPS).scores_.mean(axis=0) == approx(expected)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(ECSVMCV(CS, cv)).fit(X, Y, groups=GROUPS)[-1]
    assert routed.scores_.mean(axis=0) == approx(expected)


@pytest.mark.parametrize(
    "scoring",
    [lambda model, X, y: model.score(X, y), make_scorer(lambda y, found: np.mean(y == found))],
    ids=["callable", "metric"],
)
def test_a_scorer_that_takes_no_weights(scoring):
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        model = ECSVMCV(CS, [(np.arange(80), np.arange(80, 120))], scoring).fit(X, Y, WEIGHTS)
    expected = [ECSVM(C).fit(X[:80], Y[:80], WEIGHTS[:80]).score(X[80:], Y[80:]) for C in CS]
    assert model.scores_[0] == approx(expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_scorer_that_needs_probabilities(weights):
    scores = ECSVMCV(CS, 3, "neg_log_loss").fit(X, Y, weights).scores_
    assert -np.log(2) < scores.mean() < -0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_of_one_row_is_never_held_out(classes):
    rows, labels = np.r_[X, [[9, 9, 9]]], np.append((Y > 0) * (classes - 2), 2)
    model = ECSVMCV(3).fit(rows, labels)
    assert model.predict(rows[-1:]) == 2 and np.isfinite(model.scores_).all()


def test_a_rare_class_with_fewer_rows_than_folds():
    labels = np.isin(np.arange(120), [3, 40, 77])
    model = ECSVMCV(3).fit(X, labels)
    assert np.isnan(model.scores_).all(axis=1).sum() == 2 and model.coef_.any()


def test_a_class_of_one_row_among_the_others_is_scored_by_accuracy():
    model = ECSVMCV(3).fit(X, np.arange(120) == np.linalg.norm(X, axis=1).argsort()[30])
    assert model.coef_.any() and model.scores_.min() > 0.9
