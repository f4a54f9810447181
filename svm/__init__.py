"""Support vector machines that minimise bPOE, solved exactly, as scikit-learn estimators."""

from svm._csvm import CSVM
from svm._ecsvm import ECSVM
from svm._enusvm import ENuSVM
from svm._hard_margin import HardMarginSVM
from svm._nusvm import NuSVM
from svm._soft_margin import SoftMarginSVM

__all__ = ["CSVM", "ECSVM", "ENuSVM", "HardMarginSVM", "NuSVM", "SoftMarginSVM"]
