"""scikit-learn's own checks, with none expected to fail but those that ask for the impossible."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM
from svm._dual import kernel_space

NO_SOLUTION = {HardMarginSVM: "X must be separable", NuSVM: "which is also nu_max"}
ESTIMATORS = [ECSVM(), ENuSVM(), CSVM(), NuSVM(), SoftMarginSVM(), HardMarginSVM(), ECSVMCV(3, 2)]
PRECOMPUTED = SoftMarginSVM(kernel="precomputed")
INDEFINITE = {
    "check_estimators_dtypes": "the kernel is cut to integers, which leaves it indefinite",
    "check_positive_only_tag_during_fit": "the kernel less its mean is indefinite",
}


def reasons(error):
    """The messages of an error, and of those that led to it."""
    return str(error) + reasons(error.__cause__ or error.__context__) if error else ""


@pytest.mark.filterwarnings("ignore:No convex C")  # several checks draw their labels at random
@parametrize_with_checks(
    [*ESTIMATORS, ECSVM(kernel="rbf"), PRECOMPUTED],
    expected_failed_checks=lambda model: INDEFINITE if model.kernel == "precomputed" else {},
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    if isinstance(estimator, ECSVMCV) and check.func.__name__ == "check_class_weight_classifiers":
        estimator = ECSVMCV()  # this one judges accuracy, which the quick search above lacks
    try:
        check(estimator)
    except (ValueError, AssertionError) as error:
        refusal = NO_SOLUTION.get(type(estimator))
        if refusal is None or refusal not in reasons(error):
            raise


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
