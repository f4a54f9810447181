"""The plots show the numbers that the measures give."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import bpoe

LOSSES = np.random.default_rng(0).lognormal(size=2000)


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax, label):
    artists, labels = ax.get_legend_handles_labels()
    return next(a for a, text in zip(artists, labels, strict=True) if text.startswith(label))


@pytest.mark.parametrize("losses", [np.arange(1, 11), np.repeat([0.5, 1.5, 4], [80, 15, 5])])
def test_the_coloured_area_is_the_tail(ax, losses):
    assert bpoe.plot.tail(losses, alpha=0.75, ax=ax) is ax
    worst = bpoe.tail(losses, alpha=0.75)
    heights, edges, _ = drawn(ax, "tail").get_data()
    assert heights @ np.diff(edges) == pytest.approx(0.25)
    assert drawn(ax, "quantile").get_xdata()[0] == worst.quantile == drawn(ax, "buffer").get_x()
    assert drawn(ax, "superquantile").get_xdata()[0] == worst.superquantile
    assert drawn(ax, "buffer").get_width() == pytest.approx(worst.superquantile - worst.quantile)


def test_outliers_are_counted_not_shown(ax):
    bpoe.plot.tail(np.append(np.linspace(0, 1, 10_000), 500), threshold=1, ax=ax)
    assert ax.get_xlim()[1] < 2
    assert ax.get_legend().get_title().get_text() == "1 more, up to 500"


def test_the_curves_and_the_band(ax):
    thresholds = [2.0, 4, 8]
    assert bpoe.plot.exceedance(LOSSES, thresholds, confidence=0.9, ax=ax) is ax
    assert ax.get_yscale() == "log"
    assert drawn(ax, "bPOE").get_ydata() == pytest.approx(bpoe.bpoe(LOSSES, thresholds))
    assert drawn(ax, "POE").get_ydata() == pytest.approx(bpoe.poe(LOSSES, thresholds))
    outline = drawn(ax, "bPOE, 90% band").get_paths()[0].vertices[:, 1]
    assert set(outline) == set(
        np.ravel(bpoe.confidence_interval(LOSSES, threshold=thresholds, confidence=0.9))
    )


def test_a_weighted_sample_has_no_band(ax):
    bpoe.plot.exceedance(LOSSES, [3], sample_weight=LOSSES, ax=ax)
    assert drawn(ax, "bPOE").get_ydata() == pytest.approx(
        bpoe.bpoe(LOSSES, 3, sample_weight=LOSSES)
    )
    assert not ax.collections


def test_the_frontier(ax):
    losses = np.random.default_rng(0).normal([-1, -2, -3], [1, 2, 4], (200, 3))
    solutions = bpoe.frontier(losses, 0.9, budget=1, points=4)
    assert bpoe.plot.frontier(solutions, ax=ax, label="long only") is ax
    expected = [[solution.value, -solution.mean_loss] for solution in solutions]
    assert drawn(ax, "long only").get_xydata().tolist() == expected


@pytest.mark.parametrize("losses", [[3], [0, 0, np.nan], 1e-9 * LOSSES])
def test_awkward_samples_render_on_new_figures(losses):
    matplotlib.use("agg")
    tail = bpoe.plot.tail(losses, alpha=0.9, nan_policy="omit")
    curves = bpoe.plot.exceedance(losses, nan_policy="omit")
    assert tail.figure is not curves.figure
    for axes in (tail, curves):
        axes.figure.savefig(io.BytesIO(), format="raw", dpi=20)
        pyplot.close(axes.figure)


@pytest.mark.parametrize(
    ("losses", "alpha", "message"),
    [
        (np.ones((3, 2)), 0.9, "one sample"),
        ([1, np.nan], 0.9, "NaN"),
        ([1, np.inf], 0.9, "finite"),
        ([1, 2], [0.5, 0.9], "one number"),
    ],
)
def test_bad_input(ax, losses, alpha, message):
    with pytest.raises(ValueError, match=message):
        bpoe.plot.tail(losses, alpha=alpha, ax=ax)
