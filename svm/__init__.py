"""Support vector machines that minimise bPOE, solved exactly, as scikit-learn estimators."""

from svm._ecsvm import ECSVM
from svm._enusvm import ENuSVM

__all__ = ["ECSVM", "ENuSVM"]
