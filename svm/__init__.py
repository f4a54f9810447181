"""Support vector machines that minimise bPOE, solved exactly, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from svm import bounds
from svm._estimators.csvm import CSVM
from svm._estimators.ecsvm import ECSVM
from svm._estimators.ecsvm_cv import ECSVMCV
from svm._estimators.eigenmap import KernelEigenmap
from svm._estimators.enusvm import ENuSVM
from svm._estimators.hard_margin import HardMarginSVM
from svm._estimators.nusvm import NuSVM
from svm._estimators.one_class import OneClassSVM
from svm._estimators.path import path
from svm._estimators.quantile import QuantileRegressor
from svm._estimators.range import ParameterRange, parameter_range
from svm._estimators.soft_margin import SoftMarginSVM
from svm._estimators.streaming import StreamingECSVM
from svm._estimators.superquantile import SuperquantileRegressor
from svm._estimators.svr import SVR, NuSVR
from svm._normalized_bpoe import minimize_normalized_bpoe
from svm._precompile import precompile
from svm._reading.equivalent import equivalent
from svm._reading.explain import Explanation, explain, normalized_losses
from svm._reading.perturbations import perturbations

__all__ = [
    "CSVM",
    "ECSVM",
    "ECSVMCV",
    "SVR",
    "ENuSVM",
    "Explanation",
    "HardMarginSVM",
    "KernelEigenmap",
    "NuSVM",
    "NuSVR",
    "OneClassSVM",
    "ParameterRange",
    "QuantileRegressor",
    "SoftMarginSVM",
    "StreamingECSVM",
    "SuperquantileRegressor",
    "bounds",
    "equivalent",
    "explain",
    "minimize_normalized_bpoe",
    "normalized_losses",
    "parameter_range",
    "path",
    "perturbations",
    "precompile",
]

if TYPE_CHECKING:
    from svm import plot as plot
else:

    def __getattr__(name: str) -> Any:
        if name != "plot":  # which needs matplotlib, and so is loaded on first use
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module("svm.plot")
