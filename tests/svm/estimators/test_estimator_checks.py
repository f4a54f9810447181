"""scikit-learn's own checks, with none expected to fail but those that ask for the impossible."""

import numpy as np
import pytest
import sklearn
from packaging.version import Version
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import svm
from bpoe._solver.data import kernel_space
from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM

ESTIMATORS = [ECSVM(), ENuSVM(), CSVM(), NuSVM(), SoftMarginSVM(), HardMarginSVM(), ECSVMCV(3, 2)]
PRECOMPUTED = SoftMarginSVM(kernel="precomputed")
INDEFINITE = {
    "check_estimators_dtypes": "the kernel is cut to integers, which leaves it indefinite",
    "check_positive_only_tag_during_fit": "the kernel less its mean is indefinite",
}
OVERLAPPING = [
    "check_class_weight_classifiers",
    "check_classifier_data_not_an_array",
    "check_classifiers_train",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_estimators_dtypes",
    "check_estimators_nan_inf",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_non_transformer_estimators_n_iter",
    "check_positive_only_tag_during_fit",
    "check_sample_weights_list",
    "check_sample_weights_not_an_array",
    "check_sample_weights_pandas_series",
    "check_supervised_y_2d",
]
if Version(sklearn.__version__) >= Version("1.7"):  # before, its labels happened to separate
    OVERLAPPING.append("check_dtype_object")


def expected_failures(model):
    if isinstance(model, HardMarginSVM):
        return dict.fromkeys(OVERLAPPING, "the classes overlap, so there is no hard margin")
    return INDEFINITE if model.kernel == "precomputed" else {}


def reasons(error):
    """The messages of an error, and of those that led to it."""
    return str(error) + reasons(error.__cause__ or error.__context__) if error else ""


@pytest.mark.filterwarnings("ignore:No convex C")  # several checks draw their labels at random
@pytest.mark.filterwarnings("ignore:The optimum at C")  # and one gives a class next to no weight
@parametrize_with_checks(
    [*ESTIMATORS, ECSVM(kernel="rbf"), PRECOMPUTED],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    if isinstance(estimator, ECSVMCV) and check.func.__name__ == "check_class_weight_classifiers":
        estimator = ECSVMCV()  # this one judges accuracy, which the quick search above lacks
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_hard_margin_fails_only_by_refusing_classes_that_overlap():
    results = estimator_checks.check_estimator(HardMarginSVM(), on_fail=None)
    errors = [result["exception"] for result in results if result["status"] == "failed"]
    assert errors and all("X must be separable" in reasons(error) for error in errors)


@pytest.mark.parametrize("name", INDEFINITE)
def test_the_expected_failures_are_indefinite_far_beyond_rounding(name, monkeypatch):
    check_definite, ratios = kernel_space.check_definite, []

    def recorded(gram):
        values = np.linalg.eigvalsh(gram)
        ratios.append(values[0] / values[-1])
        check_definite(gram)

    monkeypatch.setattr(kernel_space, "check_definite", recorded)
    with pytest.raises((ValueError, AssertionError)):
        getattr(estimator_checks, name)("SoftMarginSVM", PRECOMPUTED)
    assert ratios[-1] < -1e-3


@parametrize_with_checks(
    [
        svm.QuantileRegressor(),
        svm.QuantileRegressor(0.4, alpha=0.01),
        svm.SuperquantileRegressor(),
        svm.SVR(),
        svm.SVR(kernel="linear"),
        svm.NuSVR(),
        svm.OneClassSVM(),
    ]
)
def test_the_regressors_and_the_one_class_model(estimator, check):
    check(estimator)
