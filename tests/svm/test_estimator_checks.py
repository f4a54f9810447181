"""scikit-learn's own checks, with none expected to fail."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm import CSVM, ECSVM, ECSVMCV, ENuSVM, HardMarginSVM, NuSVM, SoftMarginSVM

NO_SOLUTION = {HardMarginSVM: "X must be separable", NuSVM: "which is also nu_max"}
ESTIMATORS = [ECSVM(), ENuSVM(), CSVM(), NuSVM(), SoftMarginSVM(), HardMarginSVM(), ECSVMCV(3, 2)]


def reasons(error):
    """The messages of an error, and of those that led to it."""
    return str(error) + reasons(error.__cause__ or error.__context__) if error else ""


@pytest.mark.filterwarnings("ignore:No convex C")  # several checks draw their labels at random
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    if isinstance(estimator, ECSVMCV) and check.func.__name__ == "check_class_weight_classifiers":
        estimator = ECSVMCV()  # this one judges accuracy, which the quick search above lacks
    try:
        check(estimator)
    except (ValueError, AssertionError) as error:
        refusal = NO_SOLUTION.get(type(estimator))
        if refusal is None or refusal not in reasons(error):
            raise
