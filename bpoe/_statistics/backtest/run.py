"""`backtest`, from the caller's data to the result."""

from typing import Any

import numpy as np

from bpoe._core.threads import thread_map
from bpoe._core.types import Floats
from bpoe._inputs.numbers import flat
from bpoe._inputs.options import read_probability
from bpoe._statistics.backtest import pvalues, tally
from bpoe._statistics.backtest.inputs import Record, read_record
from bpoe._statistics.backtest.result import Backtest, Significance

PANEL = 2**17  # days, of all the series that a thread takes at a time


def backtest(losses: Any, alpha: float, *, quantile: Any, superquantile: Any = None) -> Backtest:
    """Test forecasts of the quantile, and of the superquantile, against the losses that followed.

    A day's forecast must rest on earlier days alone, as those of ``rolling(..., closed="left")``
    do. Days that lack a forecast or a loss are left out.

    Parameters
    ----------
    losses : array-like, series or frame
        Realised losses, of which larger is worse: a series, or a table with one in each column.
    alpha : float
        The level of the forecasts, strictly between 0 and 1, such as 0.975.
    quantile : array-like, series, frame or float
        The forecast value at risk of each day, as a loss. Labelled days and columns are aligned
        with those of `losses`. Against one series of losses, a table holds rival forecasts. A
        polars frame's days are labelled by its column of dates, if it has one.
    superquantile : array-like, series, frame or float, optional
        The forecast expected shortfall at the same level: positive, and at least the quantile.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> result = backtest([1] * 245 + [3] * 5, 0.99, quantile=2)
    >>> result.exceptions, result.zone
    (5, 'amber')
    """
    alpha = read_probability("alpha", alpha)
    if not 0 < 1 - alpha < 1:
        raise ValueError(f"alpha must be strictly between 0 and 1 in a backtest, got {alpha}")
    forecasts = {} if superquantile is None else {"superquantile": superquantile}
    record = read_record(losses, quantile=quantile, **forecasts)
    _check_levels(record.axes.along(1), alpha)
    tallies = _tallies(record, 1 - alpha)
    _check(record, tallies)
    figures = _figures(tallies, 1 - alpha, superquantile is not None)
    labelled = {name: _labelled(figure, record) for name, figure in figures.items()}
    if not record.is_table:
        return Backtest(alpha, **labelled, _history=_history(record))
    names = record.axes.along(1) if record.axes.has(1) else range(len(tallies))
    return Backtest(alpha, **labelled, _names=list(map(str, names)))


def _check_levels(columns: Any, alpha: float) -> None:
    """A measure at several levels labels its columns with them, and only one can be `alpha`."""
    if "alpha" in getattr(columns, "names", ()):
        levels = columns.unique("alpha")
        if levels.dtype.kind == "f" and not np.allclose(levels, alpha, rtol=1e-7, atol=0):
            raise ValueError(
                f"the forecasts are labelled with the levels {levels.tolist()}, but alpha is "
                f"{alpha}; test each level's columns in a call of their own"
            )


def _tallies(record: Record, tail: float) -> Floats:
    count, length = record.tables["losses"].shape
    stakes, step = pvalues.stakes(tail), max(PANEL // length, 1)
    out = np.zeros((count, tally.WEALTH + len(stakes)))

    def run(start: int) -> None:
        rows = slice(start, start + step)
        losses, quantiles, *means = (
            flat(table[rows]).reshape(-1, length) for table in record.tables.values()
        )
        tally.tally(losses, quantiles, means[0] if means else losses[:0], tail, stakes, out[rows])

    thread_map(run, range(0, count, step))
    return out


def _check(record: Record, tallies: Floats) -> None:
    if (faulty := np.flatnonzero(tallies[:, tally.FAULT] >= 0)).size:
        series = int(faulty[0])
        raise _fault(record, series, int(tallies[series, tally.FAULT]))
    if (empty := np.flatnonzero(tallies[:, tally.DAYS] == 0)).size:
        column = f" in {record.axes.describe(1, empty[0], 'column')}" if record.is_table else ""
        raise ValueError(
            f"no day has both a loss and a forecast{column}; the series may be shorter than the "
            "window of its forecasts"
        )


def _fault(record: Record, series: int, day: int) -> ValueError:
    numbers = {name: float(table[series, day]) for name, table in record.tables.items()}
    place, mean = record.place(series, day), numbers.get("superquantile", np.inf)
    name = max(numbers, key=lambda name: abs(numbers[name]))
    if abs(numbers[name]) > 1e307:
        return ValueError(f"{name} must be finite, got {numbers[name]} at {place}")
    if mean <= 0:
        return ValueError(
            f"superquantile must be positive, since its test and score divide by it, got {mean} at "
            f"{place}. Forecasts are losses, so negate returns; to leave a day out, make it NaN"
        )
    return ValueError(
        f"superquantile must be at least its quantile, got {mean} against {numbers['quantile']} at "
        f"{place}. Both must be forecasts at the same level"
    )


def _figures(tallies: Floats, tail: float, has_means: bool) -> dict[str, Any]:
    """Each of the result's fields, with an entry for each series."""
    patterns = tallies[:, : tally.LAST + 1].astype(np.int64)
    days, exceptions = patterns[:, tally.DAYS].copy(), patterns[:, tally.EXCEPTIONS].copy()
    factorials = pvalues.log_factorials(days.max())
    figures = {
        "days": days,
        "exceptions": exceptions,
        "expected": days * tail,
        "zone": np.array(pvalues.ZONES)[pvalues.zones(days, exceptions, tail)],
        "coverage": pvalues.coverage(days, exceptions, tail),
        "independence": pvalues.independence(patterns, factorials),
        "quantile_score": tallies[:, tally.PINBALL] / days,
    }
    if not has_means:
        return figures | dict.fromkeys(["shortfall", "e_value", "joint_score"])
    sums, ratios = tallies[:, tally.SHORTFALL].copy(), tallies[:, tally.RATIO] / days
    return figures | {
        "shortfall": pvalues.shortfall(days, sums, ratios, tail, factorials),
        "e_value": pvalues.e_value(tallies[:, tally.WEALTH :]),
        "joint_score": tallies[:, tally.JOINT] / days - 1,
    }


def _labelled(figure: Any, record: Record) -> Any:
    if figure is None:
        return None
    if isinstance(figure, tuple):
        return Significance(*(_labelled(part, record) for part in figure))
    if not record.is_table:
        return figure.item()
    return figure if record.labels is None else record.labels.series(figure, 1)


def _history(record: Record) -> dict[str, Any]:
    """A copy of the days that counted, with their labels or positions."""
    rows = np.concatenate([*record.tables.values()], dtype=np.float64)
    kept = np.flatnonzero(~np.isnan(rows).any(axis=0))
    days = record.axes.along(0)[kept] if record.axes.has(0) else kept
    return dict(zip(record.tables, rows[:, kept], strict=True)) | {"days": days}
