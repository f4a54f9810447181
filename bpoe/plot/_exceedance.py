"""POE beside bPOE, by threshold."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bpoe._core.canvas import BUFFERED, PLAIN, Axes, axes_or_new
from bpoe._core.types import Floats
from bpoe._measures.empirical import Empirical
from bpoe._measures.goals import poe_goals
from bpoe._statistics.intervals import confidence_interval
from bpoe._statistics.pareto.fitted import ParetoTail
from bpoe.plot._sample import read_plotted

POINTS = 400


def exceedance(
    losses: Any,
    thresholds: ArrayLike | None = None,
    *,
    confidence: float | None = 0.95,
    sample_weight: Any = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw POE and bPOE against the threshold on a log scale, with a confidence band for bPOE.

    Parameters
    ----------
    losses : array-like of shape (n_samples,), or ParetoTail
        Finite real numbers, of which larger is worse.
    thresholds : array-like, optional
        Where to evaluate. By default, from the median or mean up to the largest loss, or
        for a fitted tail up to the mean of the worst ``0.1 / n_samples``.
    confidence : float or None, default 0.95
        That of `bpoe.confidence_interval` at each threshold alone. None draws no band.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights on any scale. They do not say how many draws there were, so a weighted
        sample has no band.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a NaN is an error or is left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    values, weights, fit = read_plotted(losses, sample_weight, nan_policy)
    sample = Empirical(values, sample_weight=weights)
    model, least = (sample, sample.bpoe(values.max())) if fit is None else (fit, 0.1 / fit.size)
    if thresholds is None:
        thresholds = _grid(sample) if fit is None else _fitted_grid(fit, sample, least)
    grid = np.unique(poe_goals(thresholds).targets)
    band = None
    if confidence is not None and weights is None:
        band = confidence_interval(fit or values, threshold=grid, confidence=confidence)

    ax = axes_or_new(ax)
    ax.set(yscale="log", xlabel="threshold", ylabel="probability")
    ax.plot(grid, _positive(model.bpoe(grid)), color=BUFFERED, label="bPOE")
    ax.step(grid, _positive(model.poe(grid)), where="post", color=PLAIN, label="POE")
    floor = min(least, 0.5) / 2
    if fit is not None:
        floor = min(floor, fit.poe(grid.max(initial=-np.inf)) / 2) or floor
        _draw_excesses(ax, fit, sample, grid)
    if band is not None:
        low, label = np.maximum(band[0], floor / 10), f"bPOE, {100 * (confidence or 0):g}% band"
        ax.fill_between(grid, low, band[1], color=BUFFERED, alpha=0.2, linewidth=0, label=label)
    ax.set_ylim(max(floor, model.poe(grid.max(initial=-np.inf)) / 2), 1.2)
    ax.grid(alpha=0.3)
    ax.legend(loc="best")
    return ax


def _grid(sample: Empirical) -> Floats:
    """Even steps, and the corners of POE's staircase where they are far enough apart to be seen."""
    start, stop = min(sample.quantile(0.5), sample.superquantile(0)), sample.quantile(1)
    if start == stop:
        start -= abs(stop) / 10 or 1.0
    corners = sample.quantile(1 - np.geomspace(sample.bpoe(stop) / 2, 0.5, POINTS))
    return np.concatenate([np.linspace(start, stop, POINTS), corners, np.nextafter(corners, start)])


def _fitted_grid(fit: ParetoTail, sample: Empirical, least: float) -> Floats:
    """Steps that are even, and steps that are even in the logarithm of POE."""
    stop = fit.superquantile(1 - least) if fit.shape < 0.9 else fit.quantile(1 - least)
    corners = fit.quantile(1 - np.geomspace(least, 0.5, POINTS))
    return np.append(np.linspace(corners[-1], max(stop, sample.quantile(1)), POINTS), corners)


def _draw_excesses(ax: Axes, fit: ParetoTail, sample: Empirical, grid: Floats) -> None:
    """The losses that the law was fitted to, each midway up its step of the sample's POE."""
    ranks = np.unique(np.geomspace(1, fit.count, POINTS).round())
    shares = (ranks - 0.5) / fit.size
    losses = sample.quantile(1 - shares)
    seen = (losses >= grid.min(initial=np.inf)) & (losses <= grid.max(initial=-np.inf))
    ax.plot(losses[seen], shares[seen], ".", color="black", markersize=3, label="sample")
    if grid.size and grid[-1] > 100 * grid[0] > 0:
        ax.set_xscale("log")


def _positive(probabilities: Floats) -> Floats:
    """A log scale has no place for 0."""
    return np.where(probabilities > 0, probabilities, np.nan)
