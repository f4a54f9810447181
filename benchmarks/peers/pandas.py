"""pandas, which has quantiles but no superquantile."""

import pandas as pd


def rolling_quantile(losses: pd.Series, window: int, alpha: float) -> pd.Series:
    """The quantile of each trailing window."""
    return losses.rolling(window).quantile(alpha)
