"""skfolio's portfolios beyond the least CVaR. They take returns, and give weights."""

import numpy as np
from skfolio import RiskMeasure
from skfolio.optimization import MeanRisk, ObjectiveFunction, RiskBudgeting


def long_short(
    returns: np.ndarray, alpha: float, held: np.ndarray, cost: float, bounds: tuple[float, float]
) -> np.ndarray:
    """The best mean less costs and CVaR, with at most 0.3 sold short."""
    model = MeanRisk(
        ObjectiveFunction.MAXIMIZE_UTILITY,
        RiskMeasure.CVAR,
        cvar_beta=alpha,
        min_weights=bounds[0],
        max_weights=bounds[1],
        max_short=0.3,
        previous_weights=held,
        transaction_costs=cost,
    )
    return model.fit(returns).weights_


def best_ratio(returns: np.ndarray, alpha: float) -> np.ndarray:
    model = MeanRisk(ObjectiveFunction.MAXIMIZE_RATIO, RiskMeasure.CVAR, cvar_beta=alpha)
    return model.fit(returns).weights_


def least_drawdown(returns: np.ndarray, alpha: float) -> np.ndarray:
    return MeanRisk(risk_measure=RiskMeasure.CDAR, cdar_beta=alpha).fit(returns).weights_


def risk_parity(returns: np.ndarray, alpha: float) -> np.ndarray:
    """Its default solver fails on some samples, and a user would then try another."""
    second = RiskBudgeting(RiskMeasure.CVAR, cvar_beta=alpha, solver="SCS")
    return RiskBudgeting(RiskMeasure.CVAR, cvar_beta=alpha, fallback=second).fit(returns).weights_
