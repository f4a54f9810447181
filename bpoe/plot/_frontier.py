"""The trade between mean loss and superquantile."""

from collections.abc import Iterable
from typing import Any

from bpoe._core.canvas import Axes, axes_or_new


def frontier(solutions: Iterable[Any], *, ax: Axes | None = None, **line_options: Any) -> Axes:
    """Draw the mean gain of each solution against its superquantile, so that up and left is better.

    Parameters
    ----------
    solutions : sequence of Solution
        As `bpoe.frontier` returns. The gain is minus each one's `mean_loss`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.
    **line_options
        For ``Axes.plot``. A `label` adds a legend, to tell several frontiers apart.

    Returns
    -------
    matplotlib.axes.Axes
    """
    points = sorted((-solution.mean_loss, solution.value) for solution in solutions)
    if not points:
        raise ValueError("solutions is empty: pass what bpoe.frontier returns")
    gains, risks = zip(*points, strict=True)
    ax = axes_or_new(ax)
    line_options.setdefault("marker", "o")
    ax.plot(risks, gains, **line_options)
    ax.set(xlabel="superquantile of the loss", ylabel="mean gain (\N{MINUS SIGN}mean loss)")
    ax.grid(alpha=0.3)
    if "label" in line_options:
        ax.legend(loc="lower right")
    return ax
