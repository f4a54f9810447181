"""A backtest's losses against their forecasts, or a table's exceptions by series."""

from typing import Any

import numpy as np

from bpoe._core.canvas import BODY, BUFFERED, PLAIN, Axes, axes_or_new
from bpoe._inputs.times import index_times
from bpoe._statistics.backtest.pvalues import ZONES
from bpoe._statistics.backtest.result import Backtest, headline

# A marker for each zone too, since colour-blind readers may confuse the colours.
_MARKS = dict(zip(ZONES, [("#009e73", "o"), ("#e69f00", "^"), ("#c1121f", "X")], strict=True))
MOST_NAMES = 40


def backtest(result: Backtest, *, ax: Axes | None = None) -> Axes:
    """Draw the losses, their forecasts and the exceptions; for a table, each series' exceptions.

    Parameters
    ----------
    result : Backtest
        As `bpoe.backtest` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, Backtest):
        raise TypeError(f"result must be what bpoe.backtest returns, got {type(result).__name__}")
    ax = axes_or_new(ax)
    if result._history is None:
        _draw_table(ax, result, result._names or [])
    else:
        _draw_series(ax, result._history)
    ax.set_title(f"Level {result.alpha}: {headline(result)}", fontsize="medium")
    ax.legend(loc="upper left", ncols=2, fontsize="small")
    return ax


def _draw_series(ax: Axes, history: dict[str, Any]) -> None:
    days, losses = _positions(history["days"]), history["losses"]
    ax.vlines(days, 0, losses, color=BODY, linewidth=0.7, label="loss")
    for name, colour in ("quantile", PLAIN), ("superquantile", BUFFERED):
        if name in history:
            ax.step(days, history[name], where="mid", color=colour, linewidth=0.9, label=name)
    above = losses > history["quantile"]
    ax.plot(days[above], losses[above], ".", color="black", markersize=4, label="exception")
    low, high = ax.get_ylim()
    ax.set(ylabel="loss", ylim=(low, high + 0.15 * (high - low)))  # room for the legend
    if days.dtype.kind == "M":
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    else:
        ax.set_xlabel("day")


def _positions(days: Any) -> Any:
    """Times or rising numbers as they are, and any other labels as their order."""
    if isinstance(days, np.ndarray):
        return days
    if (times := index_times(days)) is not None and days.nlevels == 1 and times.dtype.kind != "m":
        times = times.to_timestamp() if hasattr(times, "to_timestamp") else times
        return np.array(times.tz_localize(None) if hasattr(times, "tz") else times, "M8[us]")
    is_ordered = days.dtype.kind in "iuf" and days.is_monotonic_increasing
    return np.asarray(days) if is_ordered else np.arange(len(days))


def _draw_table(ax: Axes, result: Backtest, names: list[str]) -> None:
    ratios, zones = np.ravel(result.exceptions) / np.ravel(result.expected), np.ravel(result.zone)
    is_named = len(names) <= MOST_NAMES
    ax.axhline(1, color=BODY, label="as expected")
    for zone, (colour, marker) in _MARKS.items():
        if (members := np.flatnonzero(zones == zone)).size:
            size = 7 if is_named else 3
            ax.plot(members, ratios[members], marker, color=colour, markersize=size, label=zone)
    if is_named:
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xlabel("column")
    ax.set(ylabel="exceptions over those expected", xlim=(-0.5, len(names) - 0.5))
    ax.set_ylim(np.array([-0.03, 1.25]) * max(ratios.max(), 1))
    ax.grid(alpha=0.3)
