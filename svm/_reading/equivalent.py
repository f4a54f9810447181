"""One hyperplane as the optimum of each of the six problems."""

from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from svm._estimators.classifier import BaseSVM
from svm._estimators.csvm import CSVM
from svm._estimators.ecsvm import ECSVM
from svm._estimators.enusvm import ENuSVM
from svm._estimators.hard_margin import HardMarginSVM
from svm._estimators.nusvm import NuSVM
from svm._estimators.soft_margin import SoftMarginSVM

Target = TypeVar("Target", bound=BaseSVM)

_FAMILY = ECSVM, ENuSVM, CSVM, NuSVM, SoftMarginSVM, HardMarginSVM


def equivalent(model: BaseSVM, cls: type[Target]) -> Target:
    """An unfitted `cls` whose parameter gives the fitted model's hyperplane on the same data.

    Where that problem has several optima, the model's is one of them. In the non-convex range a
    local search may end at another.

    Parameters
    ----------
    model : estimator
        One of this package's exact SVMs, fitted to two classes.
    cls : type
        `ECSVM`, `ENuSVM`, `CSVM`, `NuSVM`, `SoftMarginSVM` or `HardMarginSVM`.

    Returns
    -------
    cls
        With the model's other keywords, and any class weights and cut that it chose. From a model
        with no slack, ECSVM gets half the margin.

    Raises
    ------
    ValueError
        If the model has ``w = 0`` or more than two classes, or `cls` cannot express it.
    """
    if not (isinstance(cls, type) and issubclass(cls, _FAMILY)):
        names = ", ".join(member.__name__ for member in _FAMILY)
        raise TypeError(f"cls must be one of the classes {names}; got {cls!r}")
    if not isinstance(model, BaseSVM):
        raise TypeError(f"model must be one of this package's exact SVMs; got {model!r}")
    check_is_fitted(model, "intercept_")
    if len(model.classes_) != 2:
        raise ValueError(f"model must have two classes; got {len(model.classes_)}")
    if not vars(model)["norm_"]:
        raise ValueError("model must have a hyperplane, but its w is 0")
    own, given = cls().get_params(), clone(model).get_params(deep=False)
    shared = {name: given[name] for name in own.keys() & given.keys()}
    return cls(**shared | _balance(model) | _parameter(model, cls))


def _balance(model: Any) -> dict[str, Any]:
    """The class weights and the cut that "auto" chose, which a fixed parameter would not."""
    if not model._is_rebalanced:
        return {}
    used = dict(zip(model.classes_.tolist(), model.class_weight_.tolist(), strict=True))
    return {"class_weight": (model.class_weight or {}) | used, "cut": model.cut_}


def _parameter(model: Any, cls: type[BaseSVM]) -> dict[str, Any]:
    C, nu, margin = -model.threshold_, model.bpoe_, model.margin_level_ / model.norm_
    has_slack = nu > 0
    if issubclass(cls, ENuSVM):
        return {"nu": nu}
    if issubclass(cls, ECSVM) and (has_slack or margin):
        return {"C": C if has_slack else min(margin / 2, 2 * margin)}
    if not has_slack:  # every tail that the support vectors can carry gives the widest margin
        C, nu = margin, model._widest_tail / 2
    if issubclass(cls, CSVM) and (C > 0 or (C == 0 and has_slack)):
        return {"regularization": C * nu * model.total_weight_}
    if C <= 0:
        raise ValueError(
            f"{cls.__name__} cannot express this model, whose margin C = {C + 0:.6g} is not "
            "positive. ENuSVM can."
        )
    if issubclass(cls, NuSVM):
        return {"nu": nu}
    if issubclass(cls, SoftMarginSVM):
        return {"C": 1 / (margin * C * nu * model.total_weight_)}
    if has_slack:
        raise ValueError(
            f"HardMarginSVM cannot express this model, which has slack (bpoe_ = {nu:.6g}). "
            "SoftMarginSVM can."
        )
    return {}
