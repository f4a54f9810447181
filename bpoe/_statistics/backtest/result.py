"""What a backtest returns, and its printed report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bpoe._statistics.backtest.pvalues import ZONES
from bpoe._stored import Stored

SIZE = 0.05  # at which the report marks a test as rejecting
MOST_ROWS = 20  # of a table's report


class Significance(NamedTuple):
    """The outcome of one of a `Backtest`'s tests.

    Attributes
    ----------
    statistic, pvalue : float or array
        A small p-value speaks against the forecasts.
    """

    statistic: Any
    pvalue: Any


Significance.__module__ = "bpoe"


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Stored):
    """How forecasts fared; see `backtest`. It prints as a short report.

    For a table, each figure but `alpha` has an entry for each column, labelled like a measure's
    result. Those that need forecasts of the superquantile are None without them.

    Attributes
    ----------
    alpha : float
        The level of the forecasts.
    days, exceptions : int
        The days with a loss and a forecast, and those on which the loss exceeded its quantile.
    expected : float
        ``days * (1 - alpha)``, the exceptions that right forecasts have on average.
    zone : {"green", "amber", "red"}
        Basel's traffic light for the number of exceptions.
    coverage : Significance
        Kupiec's test of whether there are too many exceptions, or too few.
    independence : Significance
        Christoffersen's test of whether an exception changes the chance of one the next day.
    shortfall : Significance or None
        Acerbi and Szekely's Z2, which is negative if the superquantile was understated.
    e_value : float or None
        Evidence that the superquantile was understated, which assumes no law. 20 rejects at 5%.
    quantile_score : float
        The mean pinball loss. Lower is better.
    joint_score : float or None
        Fissler and Ziegel's mean score of both forecasts. Lower is better.
    """

    __module__ = "bpoe"

    alpha: float
    days: Any
    exceptions: Any
    expected: Any
    zone: Any
    coverage: Significance
    independence: Significance
    shortfall: Significance | None
    e_value: Any
    quantile_score: Any
    joint_score: Any
    _names: list[str] | None = field(default=None, kw_only=True)  # of a table's columns
    _history: dict[str, Any] | None = field(default=None, kw_only=True)  # one series, to plot

    def __repr__(self) -> str:
        return "\n".join(_series_report(self) if self._names is None else _table_report(self))


def _tests(result: Backtest) -> dict[str, Significance]:
    tests = {name: getattr(result, name) for name in ("coverage", "independence", "shortfall")}
    return {name: test for name, test in tests.items() if test is not None}


def _pvalue(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else f"{pvalue:.3f}"


def headline(result: Backtest) -> str:
    """The count of exceptions and the zone, or for a table the count of each zone."""
    if result._names is not None:
        zones = np.ravel(result.zone).tolist()
        return ", ".join(f"{zones.count(zone):,} {zone}" for zone in ZONES)
    count = f"{result.exceptions:,} exception{'s' * (result.exceptions != 1)}"
    return f"{count}, {result.expected:,.1f} expected: {result.zone} zone"


def _series_report(result: Backtest) -> list[str]:
    findings = {
        "coverage": f"too {'many' if result.exceptions > result.expected else 'few'} exceptions",
        "independence": "exceptions depend on the day before",
        "shortfall": "the superquantile is understated",
    }
    rows = [["", "statistic", "p-value"]]
    notes = [""]
    for name, (statistic, pvalue) in _tests(result).items():
        rows.append([name, f"{statistic:.3f}", _pvalue(pvalue)])
        notes.append(findings[name] if pvalue <= SIZE else "")
    if result.e_value is not None:
        rows.append(["e-value", f"{result.e_value:.3g}", ""])
        notes.append(findings["shortfall"] if result.e_value >= 1 / SIZE else "")
    scores = f"quantile score {result.quantile_score:.4g}"
    if result.joint_score is not None:
        scores += f", joint score {result.joint_score:.4f}"
    return [
        f"Backtest of {result.days:,} day{'s' * (result.days != 1)} at level {result.alpha}",
        headline(result),
        *(f"{line}  {note}".rstrip() for line, note in zip(_lines(rows), notes, strict=True)),
        scores,
    ]


def _table_report(result: Backtest) -> list[str]:
    """A row for each series. Of many, those with the least p-values."""
    names = result._names or []
    pvalues = {name: np.ravel(test.pvalue) for name, test in _tests(result).items()}
    shown = np.arange(len(names))
    if len(names) > MOST_ROWS:
        shown = np.argsort(np.min([*pvalues.values()], axis=0), kind="stable")[:MOST_ROWS]
    columns: list[tuple[str, Any, Callable[[Any], str]]] = [
        ("", names, str),
        ("days", result.days, "{:,}".format),
        ("exceptions", result.exceptions, "{:,}".format),
        ("expected", result.expected, "{:,.1f}".format),
        ("zone", result.zone, str),
        *((name, values, _pvalue) for name, values in pvalues.items()),
        ("e-value", result.e_value, "{:.3g}".format),
    ]
    if result.joint_score is None:
        columns[-1] = "quantile score", result.quantile_score, "{:.4g}".format
    else:
        columns.append(("joint score", result.joint_score, "{:.4f}".format))
    cells = [[title, *map(show, np.ravel(values)[shown])] for title, values, show in columns]
    rest = len(names) - len(shown)
    return [
        f"Backtest of {len(names):,} series at level {result.alpha}: {headline(result)}",
        *_lines([list(row) for row in zip(*cells, strict=True)]),
        "The tests show p-values."
        + f" {rest:,} series with larger ones are not shown." * (rest > 0),
    ]


def _lines(rows: list[list[str]]) -> list[str]:
    """Cells in columns: the first to the left, the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
