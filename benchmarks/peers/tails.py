"""Backtests by vetted, the quickest package with the same tests, and tails by pyextremes."""

import multiprocessing
from typing import Any

import numpy as np
import pandas as pd
from pyextremes import EVA
from scipy import special
from vetted.es import acerbi_szekely
from vetted.var import christoffersen


def backtest(profits: np.ndarray, quantiles: np.ndarray, means: np.ndarray, alpha: float) -> Any:
    """The three tests' statistics for each column. It leaves out the e-value and the scores."""
    found, tail = [], 1 - alpha
    for columns in zip(profits.T, quantiles.T, means.T, strict=True):
        counts = christoffersen(*columns[:2], tail).detail
        shortfall = acerbi_szekely(*columns, tail)
        special.bdtr(shortfall.detail["exceptions"], len(profits), tail)  # the zone
        found.append((counts["lr_uc"], counts["lr_ind"], shortfall.statistic))
    return np.transpose(found)


def fitted_quantile(hourly: pd.Series, threshold: float, alpha: float) -> Any:
    """The quantile, with its default bootstrap interval. Every excess counts, as in ours."""
    model = EVA(hourly)
    model.get_extremes("POT", threshold=threshold, r="1s")
    model.fit_model("MLE", "genpareto")
    # Its pool starts as in a user's program, not in the slower way of the timing process.
    inherited = multiprocessing.get_start_method()
    multiprocessing.set_start_method(multiprocessing.get_all_start_methods()[0], force=True)
    try:
        return model.get_return_value(1 / (1 - alpha), return_period_size="1h", alpha=0.95)
    finally:
        multiprocessing.set_start_method(inherited, force=True)
