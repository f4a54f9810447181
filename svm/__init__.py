"""Support vector machines that minimise bPOE, solved exactly, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from svm import bounds
from svm._csvm import CSVM
from svm._ecsvm import ECSVM
from svm._ecsvm_cv import ECSVMCV
from svm._eigenmap import KernelEigenmap
from svm._enusvm import ENuSVM
from svm._equivalent import equivalent
from svm._explain import Explanation, explain
from svm._hard_margin import HardMarginSVM
from svm._normalized_bpoe import minimize_normalized_bpoe
from svm._nusvm import NuSVM
from svm._path import path
from svm._perturbations import perturbations
from svm._range import ParameterRange, parameter_range
from svm._reading import normalized_losses
from svm._soft_margin import SoftMarginSVM
from svm._streaming import StreamingECSVM

__all__ = [
    "CSVM",
    "ECSVM",
    "ECSVMCV",
    "ENuSVM",
    "Explanation",
    "HardMarginSVM",
    "KernelEigenmap",
    "NuSVM",
    "ParameterRange",
    "SoftMarginSVM",
    "StreamingECSVM",
    "bounds",
    "equivalent",
    "explain",
    "minimize_normalized_bpoe",
    "normalized_losses",
    "parameter_range",
    "path",
    "perturbations",
]

if TYPE_CHECKING:
    from svm import plot as plot
else:

    def __getattr__(name: str) -> Any:
        if name != "plot":  # which needs matplotlib, and so is loaded on first use
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("svm.plot")
