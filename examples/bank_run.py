"""A bank's daily run: forecast each desk's risk from volatility-scaled losses, test it, report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bpoe

ALPHA, WINDOW, DECAY = 0.975, 1000, 0.94
DESKS = {"equities": 1.2, "rates": 0.8, "credit": 0.5}  # a calm day's volatility, in millions


def simulate_losses(days: int) -> pd.DataFrame:
    """Heavy-tailed losses with a common factor, whose volatility clusters, and their sum."""
    rng = np.random.default_rng(0)
    common, own = rng.standard_t(6, (days, 1)), rng.standard_t(6, (days, len(DESKS)))
    losses, variance = np.empty(own.shape), np.ones(len(DESKS))
    for day, shock in enumerate((common + own) / np.sqrt(3)):
        losses[day] = np.sqrt(variance) * shock
        variance = 0.02 + 0.08 * losses[day] ** 2 + 0.9 * variance
    desks = pd.DataFrame(losses, pd.bdate_range("2010-01-01", periods=days), [*DESKS]) * DESKS
    return desks.assign(bank=desks.sum(axis=1))


def main() -> None:
    losses = simulate_losses(3500)
    tomorrow = losses.index[-1] + pd.offsets.BDay()
    losses = losses.reindex([*losses.index, tomorrow])  # an empty row, to be forecast

    # Each day's volatility and window use earlier days alone.
    volatility = losses.pow(2).ewm(alpha=1 - DECAY, min_periods=50).mean().pow(0.5).shift()
    scaled = losses / volatility
    windows = bpoe.rolling(scaled, WINDOW, closed="left")
    var, es = volatility * windows.quantile(ALPHA), volatility * windows.superquantile(ALPHA)

    latest = scaled.dropna().iloc[-WINDOW:]
    low, high = bpoe.confidence_interval(latest, alpha=ALPHA)
    far = pd.Series({desk: bpoe.fit_tail(latest[desk]).superquantile(0.999) for desk in latest})
    today = volatility.loc[tomorrow]
    forecasts = {
        "VaR": var.loc[tomorrow],
        "ES": es.loc[tomorrow],
        "ES from": today * low,
        "ES to": today * high,
        "ES at 0.999": today * far,
    }
    print(f"Forecasts for {tomorrow:%Y-%m-%d} at level {ALPHA}, in millions")
    print(pd.DataFrame(forecasts).round(2), end="\n\n")

    print(bpoe.backtest(losses, ALPHA, quantile=var, superquantile=es), end="\n\n")

    # Basel's traffic light is for the whole bank's last 250 days, at level 0.99.
    var_99 = volatility * windows.quantile(0.99)
    year = bpoe.backtest(losses["bank"].dropna().iloc[-250:], 0.99, quantile=var_99["bank"])
    print(year)
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    bpoe.plot.backtest(year, ax=figure.subplots())
    figure.savefig("bank_run.png", dpi=90)


if __name__ == "__main__":
    main()
