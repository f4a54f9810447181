"""The portfolio libraries' long-only, fully invested least CVaR. They take returns."""

import numpy as np
from fortitudo.tech import MeanCVaR
from skfolio import RiskMeasure
from skfolio.optimization import MeanRisk


def skfolio(returns: np.ndarray, alpha: float) -> np.ndarray:
    """Rockafellar and Uryasev's program, by cvxpy and Clarabel."""
    return MeanRisk(risk_measure=RiskMeasure.CVAR, cvar_beta=alpha).fit(returns).weights_


def fortitudo(returns: np.ndarray, alpha: float) -> np.ndarray:
    """Cutting planes, by GLPK. By default it would take the means out of the returns."""
    width = returns.shape[1]
    model = MeanCVaR(
        returns, G=-np.eye(width), h=np.zeros(width), alpha=alpha, options={"demean": False}
    )
    return model.efficient_portfolio()[:, 0]
