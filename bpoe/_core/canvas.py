"""What all plots share: their axes and their colours."""

try:
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "plots need matplotlib: pip install 'bpoe[plot]'", name=error.name
    ) from error

# The quantile and POE share one colour, the superquantile and bPOE another. They stay distinct for
# colour-blind readers.
PLAIN, BUFFERED, BUFFER, BODY = "#0072b2", "#d55e00", "#f0c24b", "#b8bec6"


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # which chooses a backend, so only when there are no axes

    return pyplot.subplots(layout="constrained")[1]
