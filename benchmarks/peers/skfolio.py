"""skfolio's measures, which take returns: the negated losses."""

from typing import Any

import numpy as np
from skfolio import measures


def superquantile(returns: np.ndarray, alpha: float, weights: np.ndarray | None = None) -> Any:
    """The CVaR of each column."""
    return measures.cvar(returns, beta=alpha, sample_weight=weights)
