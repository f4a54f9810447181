"""The size and power of `backtest`'s tests: ``python -m benchmarks.backtests``."""

import argparse
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import bpoe
from benchmarks.coverage import garch

ALPHA = 0.975
NORMAL, STUDENT = stats.norm(), stats.t(3)


class Case(NamedTuple):
    """Losses from one law, with forecasts from another."""

    law: Any
    forecast: Any
    clusters: bool = False  # whether the losses' volatility does, which the forecasts miss


def with_quantile(law: Any, quantile: float) -> Any:
    """The law, stretched to have that quantile at `ALPHA`."""
    return law.dist(*law.args, scale=quantile / law.ppf(ALPHA))


CASES = {
    "right, normal": Case(NORMAL, NORMAL),
    "right, Student-t(3)": Case(STUDENT, STUDENT),
    "volatility 20% above the forecast": Case(stats.norm(scale=1.2), NORMAL),
    "volatility 20% below the forecast": Case(stats.norm(scale=0.8), NORMAL),
    "quantile right, t(3) taken as normal": Case(with_quantile(STUDENT, NORMAL.ppf(ALPHA)), NORMAL),
    "GARCH(0.08, 0.90), with a constant forecast": Case(NORMAL, NORMAL, clusters=True),
}


def simulate(case: Case, days: int, trials: int) -> list[float]:
    """How often the zone is not green, and each test rejects at 5%."""
    if case.clusters:
        losses = garch((trials, days), 0.08, 0.9, case.law).T
        source = losses.ravel("K")  # so the forecasts are right on average
    else:
        losses, source = case.law.rvs(size=(days, trials), random_state=days), case.forecast
    worst = bpoe.tail(source, alpha=ALPHA)
    result = bpoe.backtest(
        losses, ALPHA, quantile=worst.quantile, superquantile=worst.superquantile
    )
    tests = [result.coverage, result.independence, result.shortfall]
    rejects = [test.pvalue <= 0.05 for test in tests if test is not None]
    return np.mean([result.zone != "green", *rejects, result.e_value >= 20], axis=1).tolist()


def main() -> None:
    """Print a Markdown table of the shares of series that are rejected."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="series for each row")
    trials = parser.parse_args().trials
    tests = "not green | coverage | independence | shortfall | e-value"
    print(f"| losses and forecasts | days | {tests} |")
    print("| --- " * 7 + "|")
    for name, case in CASES.items():
        for days in 250, 2500:
            cells = (f"{100 * share:.1f}%" for share in simulate(case, days, trials))
            print(
                f"| {name if days == 250 else ''} | {days:,} |", " | ".join(cells), "|", flush=True
            )


if __name__ == "__main__":
    main()
