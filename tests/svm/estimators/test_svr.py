"""SVR, NuSVR and OneClassSVM, against scikit-learn's at a tight tolerance and a general solver."""

import dask.array as da
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn import svm as libsvm
from sklearn.metrics.pairwise import rbf_kernel

import svm
from tests.fuzz.regressors import by_clarabel, objective

rng = np.random.default_rng(0)
X = rng.normal(1, 1, (90, 3))
y = X @ [1, -1, 0] + np.sin(3 * X[:, 0]) + 0.5 * rng.standard_normal(90)
WEIGHTS = rng.uniform(0.5, 2, 90)
NAMES = "SVR", "NuSVR", "OneClassSVM"


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SVR", {}),
        ("SVR", {"C": 0.001}),
        ("SVR", {"C": 3, "epsilon": 0}),
        ("NuSVR", {}),
        ("NuSVR", {"C": 0.001, "nu": 0.2}),
        ("OneClassSVM", {}),
        ("OneClassSVM", {"nu": 0.13}),
    ],
    ids=str,
)
def test_it_is_scikit_learns(name, options, kernel, weights):
    options = (
        options | {"kernel": kernel, "tol": 1e-10} | ({} if kernel == "linear" else {"gamma": 0.2})
    )
    rows = rbf_kernel(X) if kernel == "precomputed" else X
    ours, theirs = (getattr(home, name)(**options).fit(rows, y, weights) for home in (svm, libsvm))
    assert scores(ours, rows) == approx(scores(theirs, rows), abs=2e-5)  # its kernel is float32
    signed, wanted = (np.bincount(m.support_, m.dual_coef_[0], 90) for m in (ours, theirs))
    assert signed == approx(wanted, abs=1e-3 * options.get("C", 1))
    assert ours.duality_gap_ <= 1e-10


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_scikit_learns_defaults_and_attributes(name, kernel):
    ours, theirs = (getattr(home, name)(kernel=kernel).fit(X, y) for home in (svm, libsvm))
    assert scores(ours, X) == approx(scores(theirs, X), abs=0.01)
    names = {"intercept_", "n_support_", "shape_fit_", "fit_status_", "n_features_in_"}
    names |= {"coef_"} if kernel == "linear" else set()
    for each in names | ({"offset_"} if name == "OneClassSVM" else set()):
        assert np.shape(getattr(ours, each)) == np.shape(getattr(theirs, each))
        assert getattr(ours, each) == approx(getattr(theirs, each), rel=0.05, abs=0.01)
    if kernel == "rbf":
        values = ours.dual_coef_ @ rbf_kernel(ours.support_vectors_, X, gamma=ours.gamma_)
        assert scores(ours, X) == approx(values[0] + ours.intercept_, abs=1e-12)
    else:
        assert not hasattr(ours, "support_vectors_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, 40)])
@pytest.mark.parametrize(
    "model",
    [
        svm.SVR(kernel="linear", quantile=0.9, epsilon=0.3),
        svm.SVR(kernel="linear", quantile=0.2, epsilon=0, fit_intercept=False),
        svm.NuSVR(kernel="linear", nu=1),
        svm.NuSVR(kernel="linear", nu=0.1, fit_intercept=False),
        svm.OneClassSVM(kernel="linear", nu=1),
        svm.OneClassSVM(kernel="linear", nu=0.3),
    ],
    ids=repr,
)
def test_a_linear_fit_is_a_general_solvers(model, form):
    model.fit(form(X), y, WEIGHTS)
    w, b = by_clarabel(model, X, y, WEIGHTS)
    assert model.coef_[0] == approx(w, rel=1e-6, abs=1e-6)
    assert model.objective_ == approx(objective(model, X, y, WEIGHTS, w, b)[0], rel=1e-8)
    assert model.dual_coef_ @ X[model.support_] == approx(model.coef_, rel=1e-6, abs=1e-6)
    assert np.asarray(scores(model, form(X))) == approx(scores(model, X))


@pytest.mark.parametrize("norm", [1, 1.5, np.inf])
@pytest.mark.parametrize("name", NAMES)
def test_another_norm_is_proved_by_the_multipliers(name, norm):
    model = getattr(svm, name)(kernel="linear", norm=norm).fit(X, y)
    signed, rows = model.dual_coef_[0], model.support_
    dual = np.linalg.norm(signed @ X[rows], np.inf if norm == 1 else 1 / (1 - 1 / norm))
    linear = signed @ y[rows] * (name != "OneClassSVM") - 0.1 * np.abs(signed).sum() * (
        name == "SVR"
    )
    assert model.objective_ == approx(linear - dual**2 / 2, rel=1e-7)
    assert np.linalg.norm(model.coef_[0], norm) == approx(dual, rel=1e-4)


def test_kernel_quantile_regression_leaves_its_share_below():
    residuals = y - svm.SVR(epsilon=0, quantile=0.8, C=3, tol=1e-10).fit(X, y).predict(X)
    assert (residuals < -1e-7).mean() <= 0.8 <= (residuals < 1e-7).mean() < 1


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_tube_wider_than_the_data_or_a_constant_target(kernel):
    wide = svm.SVR(kernel=kernel, epsilon=50).fit(X, y)
    assert wide.predict(X) == approx(libsvm.SVR(kernel=kernel, epsilon=50).fit(X, y).predict(X))
    assert wide.objective_ == len(wide.support_) == 0
    assert (svm.NuSVR(kernel=kernel).fit(X, np.full(90, 7.0)).predict(X) == 7).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_other_units_of_y(kernel, unit):
    plain = svm.SVR(kernel=kernel, tol=1e-10).fit(X, y)
    scaled = svm.SVR(kernel=kernel, C=unit, epsilon=0.1 * unit, tol=1e-10).fit(X, unit * (y + 1e5))
    assert scaled.predict(X) / unit - 1e5 == approx(plain.predict(X), abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_a_polynomial_kernel_on_columns_far_from_zero(name):
    far = X[:, :2] + [1e4, 0]
    model = getattr(svm, name)(kernel="poly", degree=2, gamma=1.0, coef0=1.0).fit(far, y)
    first, second = far.T
    features = np.column_stack(
        [first**2, second**2, np.ones(90), *(2**0.5 * np.array([first * second, first, second]))]
    )
    linear = getattr(svm, name)(kernel="linear").fit(features, y)
    assert model.objective_ == approx(linear.objective_, rel=1e-5)
    assert scores(model, far) == approx(scores(linear, features), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_warm_start_changes_no_optimum(name, kernel):
    warm = getattr(svm, name)(kernel=kernel, warm_start=True).fit(X[:70], y[:70]).fit(X, y)
    assert warm.objective_ == approx(getattr(svm, name)(kernel=kernel).fit(X, y).objective_)


@pytest.mark.parametrize("name", NAMES)
def test_a_warm_start_spares_a_kernel_rounds(name):
    rows = np.random.default_rng(0).normal(size=(1500, 4))
    model = getattr(svm, name)(warm_start=True)
    cold = model.fit(rows, np.sin(rows).sum(axis=1)).n_iter_
    assert model.fit(rows, np.sin(rows).sum(axis=1)).n_iter_ < cold


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("nu", [0.001, 0.1, 0.37, 1])
def test_at_most_the_share_nu_are_outliers(nu, kernel):
    model = svm.OneClassSVM(nu=nu, kernel=kernel)
    assert (model.fit_predict(X + 1) < 0).mean() <= nu <= len(model.support_) / 90


def test_a_linear_one_class_model_of_centred_rows_warns():
    with pytest.warns(UserWarning, match="w = 0"):
        model = svm.OneClassSVM(kernel="linear").fit(X - 1)
    assert not model.coef_.any() and model.duality_gap_ == 0 and (model.predict(X) == 1).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.SVR(epsilon=-0.1), "epsilon must be .* at least 0, got -0.1"),
        (svm.SVR(quantile=1), "quantile must be .* between 0 and 1"),
        (svm.SVR(C=0), "C must be a positive number"),
        (svm.NuSVR(nu=0), "nu must be a number above 0"),
        (svm.OneClassSVM(nu=1.5), "nu must be .* at most 1"),
        (svm.SVR(norm=1), "norm is 1"),
    ],
    ids=repr,
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
