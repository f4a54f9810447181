"""Whether a fitted tail can be trusted: how well it fits, and how it depends on its threshold."""

import numpy as np
from scipy import special

from bpoe._core.canvas import BODY, BUFFERED, PLAIN, Axes, axes_or_new
from bpoe._core.types import Floats
from bpoe._statistics.pareto.fitted import ParetoTail
from bpoe._statistics.pareto.intervals import plausible_laws
from bpoe._statistics.pareto.likelihood import Likelihood
from bpoe._statistics.pareto.threshold import possible_counts, threshold_below

CONFIDENCE = 0.95
MOST_POINTS, THRESHOLDS = 2000, 40


def tail_fit(fit: ParetoTail, *, ax: Axes | None = None) -> Axes:
    """Draw the losses above a fit's threshold against its quantiles, which they should follow.

    The band holds each loss 95 times in 100 if the fitted law is true.

    Parameters
    ----------
    fit : ParetoTail
        As `bpoe.fit_tail` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    descending = _descending(fit)
    ranks = np.arange(1, fit.count + 1)
    if fit.count > MOST_POINTS:
        ranks = np.unique(np.geomspace(1, fit.count, MOST_POINTS).round().astype(int))
    levels = [[0.5], [(1 + CONFIDENCE) / 2], [(1 - CONFIDENCE) / 2]]
    shares = special.betaincinv(ranks, fit.count + 1 - ranks, levels)
    middle, low, high = fit._law._replace(share=1.0).quantile(shares)
    seen = descending[ranks - 1]

    ax = axes_or_new(ax)
    ax.plot(middle, middle, color=BUFFERED, label=f"fit, shape {fit.shape:.2f}")
    ax.fill_between(middle, low, high, color=BUFFERED, alpha=0.2, linewidth=0, label="95% band")
    ax.plot(middle, seen, ".", color=PLAIN, label=f"{fit.count:,} losses above {fit.threshold:.4g}")
    ax.set(xlabel="fitted quantile", ylabel="loss")
    if middle[0] > 10 * middle[-1] and fit.threshold > 0:
        _use_logarithms(ax)
    ax.grid(alpha=0.3)
    ax.legend(loc="upper left")
    return ax


def _use_logarithms(ax: Axes) -> None:
    """With plain labels, since matplotlib's own overlap when an axis spans about a decade."""
    from matplotlib.ticker import LogLocator

    ax.set(xscale="log", yscale="log")
    for axis in ax.xaxis, ax.yaxis:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


def tail_shape(fit: ParetoTail, *, ax: Axes | None = None) -> Axes:
    """Draw the shape that other thresholds would give, by how many losses they leave above.

    Left of a good threshold, the band of 95% intervals holds the fit's own shape.

    Parameters
    ----------
    fit : ParetoTail
        As `bpoe.fit_tail` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    descending = _descending(fit)
    possible = possible_counts(descending)
    most = max(min(fit.size // 2, 8 * fit.count), fit.count)
    places = possible.searchsorted(np.geomspace(min(20, fit.count), most, THRESHOLDS))
    counts = possible[places[places < len(possible)]]
    thresholds = {count: threshold_below(descending, count) for count in counts.tolist()}
    thresholds = dict(sorted((thresholds | {fit.count: fit.threshold}).items()))
    shapes, low, high = np.array([_shapes(descending[:k] - u) for k, u in thresholds.items()]).T

    ax = axes_or_new(ax)
    ax.plot([*thresholds], shapes, color=PLAIN, label="fitted shape")
    ax.fill_between([*thresholds], low, high, color=PLAIN, alpha=0.2, linewidth=0, label="95% band")
    ax.axhline(fit.shape, color=BODY, zorder=0)
    ax.plot(fit.count, fit.shape, "o", color=BUFFERED, label=f"threshold {fit.threshold:.4g}")
    ax.set(xscale="log", xlabel="losses above the threshold", ylabel="shape")
    ax.grid(alpha=0.3)
    ax.legend(loc="best")
    return ax


def _shapes(excesses: Floats) -> tuple[float, float, float]:
    """The best, and the ends of its interval."""
    lower, upper = plausible_laws(excesses, 0.0, None, CONFIDENCE)
    return Likelihood(excesses).shape, lower.shape.min(), upper.shape.max()


def _descending(fit: ParetoTail) -> Floats:
    if not isinstance(fit, ParetoTail):
        raise TypeError(f"fit must be what bpoe.fit_tail returns, got {type(fit).__name__}")
    return np.sort(fit._losses)[::-1]
