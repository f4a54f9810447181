"""Linear regressions by other tools. Each returns the coefficients and then the intercept."""

import warnings

import numpy as np
from pinball import QuantileRegressor
from pyqreg import QuantReg
from rehline import plq_Ridge_Regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVR


def pinball_qr(X: np.ndarray, y: np.ndarray, level: float, method: str) -> np.ndarray:
    """The Fortran of R's quantreg: "br" is the simplex, "fn" an interior point, "pfn" samples."""
    with warnings.catch_warnings(action="ignore"):
        model = QuantileRegressor(level, method).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def pyqreg2(X: np.ndarray, y: np.ndarray, level: float, samples: bool) -> np.ndarray:
    """Without the standard errors that its ``fit`` would add."""
    model = QuantReg(y, np.column_stack([X, np.ones(len(y))]))
    return (
        model.fit_preproc_ipm(level, np.random.default_rng(0)) if samples else model.fit_ipm(level)
    )


def linear_svr(X: np.ndarray, y: np.ndarray, epsilon: float, **settings: float) -> np.ndarray:
    """liblinear, which penalises the intercept."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LinearSVR(epsilon=epsilon, random_state=0, **settings).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def rehline_svr(X: np.ndarray, y: np.ndarray, epsilon: float, **settings: float) -> np.ndarray:
    """It penalises the intercept too."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = plq_Ridge_Regressor(loss={"name": "svr", "epsilon": epsilon}, **settings).fit(X, y)
    return np.append(model.coef_, model.intercept_)
