"""A sample's histogram, with its tail marked."""

from typing import Any, Literal

import numpy as np

from bpoe._core.canvas import BODY, BUFFER, BUFFERED, PLAIN, Axes, axes_or_new
from bpoe._core.types import Floats
from bpoe._measures import functions
from bpoe._measures.tail import Tail
from bpoe._statistics.pareto.fitted import ParetoTail
from bpoe.plot._sample import read_plotted


def tail(
    losses: Any,
    *,
    alpha: float | None = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    bins: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a sample with its tail, the quantile, the superquantile and the buffer between them.

    Parameters
    ----------
    losses : array-like of shape (n_samples,), or ParetoTail
        Finite real numbers, of which larger is worse.
    alpha, threshold : float
        Exactly one of the tail's level and its mean loss, as in `bpoe.tail`.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights on any scale.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a NaN is an error or is left out.
    bins : int or array-like, optional
        A number of bins across the whole sample, or their edges. By default far outliers are left
        out of view, and a note on the plot counts them.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    values, weights, fit = read_plotted(losses, sample_weight, nan_policy)
    worst = functions.tail(fit or values, alpha=alpha, threshold=threshold, sample_weight=weights)
    if np.ndim(worst.probability):
        raise ValueError(f"alpha or threshold must be one number, got {np.size(worst.quantile)}")
    if worst.superquantile == np.inf:
        raise ValueError(
            f"the tail's superquantile is infinite under {fit}, and cannot be drawn; "
            "bpoe.plot.exceedance can draw this fit"
        )
    chances = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    if bins is None:
        edges = _edges(values, weights, worst, values.max() if fit is None else fit.quantile(1))
    else:
        edges = np.histogram_bin_edges(values, bins)

    ax = axes_or_new(ax)
    name = "tail" if threshold is None else "bPOE"
    label = f"{name} {100 * worst.probability:.3g}%"
    _draw_histogram(ax, values, chances, edges, worst, label, fit)
    start, mean = worst.quantile, worst.superquantile
    ax.axvspan(start, mean, color=BUFFER, alpha=0.3, linewidth=0, zorder=0, label="buffer")
    ax.axvline(start, color=PLAIN, linestyle="--", label=f"quantile {start:.4g}")
    ax.axvline(mean, color=BUFFERED, label=f"superquantile {mean:.4g}")
    if threshold is not None and threshold != mean:
        ax.axvline(threshold, color="black", linestyle=":", label=f"threshold {threshold:.4g}")
    ax.set(xlabel="loss", ylabel="probability density")
    ax.legend(loc="best", title=_out_of_view(values, edges), title_fontsize="small")
    return ax


def _edges(values: Floats, weights: Floats | None, worst: Tail, most: float) -> Floats:
    """Even bins, one of which starts at the quantile, over the bulk and well past the buffer."""
    low, high = functions.quantile(values, [0.01, 0.99], sample_weight=weights)
    low, high = min(low, worst.quantile), max(high, worst.superquantile)
    room = (high - low) / 2 or np.inf
    low, high = max(low - room, values.min()), min(high + room, most)
    count = int(np.clip(2 * np.sqrt(len(values)), 10, 80))
    width = (high - low) / count or abs(high) / count or 1.0
    origin = worst.quantile
    if np.array_equal(values, values.round()):  # or bins would hold unequal numbers of integers
        width, origin = np.ceil(width), origin - 0.5
    first, last = np.floor((np.array([low, high]) - origin) / width)
    return origin + width * np.arange(first, last + 2)


def _draw_histogram(
    ax: Axes,
    values: Floats,
    chances: Floats,
    edges: Floats,
    worst: Tail,
    label: str,
    fit: ParetoTail | None,
) -> None:
    """Of the losses that equal the quantile, only the part that is in the tail is coloured."""

    def density(points: Any, masses: Any) -> Floats:
        return np.histogram(points, edges, weights=masses)[0] / np.diff(edges)

    is_above, whole = values > worst.quantile, density(values, chances)
    boundary = max(worst.probability - chances[is_above].sum(), 0)
    in_tail = density(values[is_above], chances[is_above]) + density([worst.quantile], [boundary])
    if fit is not None:
        whole, in_tail = _fitted_densities(fit, edges, worst.probability)
        ax.axvline(
            fit.threshold, color=BODY, linestyle="-.", label=f"fitted from {fit.threshold:.4g}"
        )
    ax.stairs(whole, edges, fill=True, color=BODY)
    ax.stairs(in_tail, edges, fill=True, color=BUFFERED, alpha=0.75, label=label)
    _draw_rug(ax, values[is_above & (values <= edges[-1])], edges)


def _fitted_densities(fit: ParetoTail, edges: Floats, tail: float) -> tuple[Floats, Floats]:
    """In each bin, that of all the losses and that of the worst `tail`."""
    beyond = fit.poe(np.append(np.nextafter(edges[:-1], -np.inf), edges[-1]))
    return -np.diff(beyond) / np.diff(edges), -np.diff(np.minimum(beyond, tail)) / np.diff(edges)


def _draw_rug(ax: Axes, points: Floats, edges: Floats) -> None:
    """Ticks at the tail's losses, whose bars can be too low to see. Close ones share a tick."""
    _, first = np.unique(np.round(300 * (points - edges[0]) / np.ptp(edges)), return_index=True)
    ax.vlines(points[first], 0, 0.025, BUFFERED, transform=ax.get_xaxis_transform(), linewidth=0.7)


def _out_of_view(values: Floats, edges: Floats) -> str | None:
    sides = (values < edges[0], "down", values.min()), (values > edges[-1], "up", values.max())
    notes = [f"{out.sum():,} more, {way} to {end:.4g}" for out, way, end in sides if out.any()]
    return "\n".join(notes) or None
