"""Support vector machines that minimise bPOE, solved exactly, as scikit-learn estimators."""

from svm._csvm import CSVM
from svm._ecsvm import ECSVM
from svm._ecsvm_cv import ECSVMCV
from svm._enusvm import ENuSVM
from svm._equivalent import equivalent
from svm._hard_margin import HardMarginSVM
from svm._nusvm import NuSVM
from svm._path import path
from svm._range import ParameterRange, parameter_range
from svm._soft_margin import SoftMarginSVM

__all__ = [
    "CSVM",
    "ECSVM",
    "ECSVMCV",
    "ENuSVM",
    "HardMarginSVM",
    "NuSVM",
    "ParameterRange",
    "SoftMarginSVM",
    "equivalent",
    "parameter_range",
    "path",
]
