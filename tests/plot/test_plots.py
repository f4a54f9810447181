"""The plots show the numbers that the measures give."""

import io

import matplotlib
import numpy as np
import pandas as pd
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


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


@pytest.mark.parametrize(
    "days",
    [
        None,
        pd.bdate_range("2020", periods=5, tz="Europe/Oslo"),
        pd.period_range("2020", periods=5, freq="M"),
        pd.Index(pd.bdate_range("2020", periods=5).date),
        list("abcde"),
    ],
)
def test_a_backtest_marks_its_exceptions_as_they_were(days):
    losses = pd.Series([9.0, 3, 0, 5, 1], days)
    result = bpoe.backtest(losses, 0.9, quantile=[np.nan, 2, 2, 2, 2], superquantile=4)
    losses[:] = 0
    ax = bpoe.plot.backtest(result, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert line(ax, "exception").get_ydata().tolist() == [3, 5]
    assert (line(ax, "exception").get_xdata() == line(ax, "quantile").get_xdata()[::2]).all()
    assert "2 exceptions" in ax.get_title()


def test_a_backtest_of_a_table_shows_each_series_in_its_zone():
    losses = pd.DataFrame(np.arange(200)[:, None] < [2, 6, 20], columns=list("abc"))
    ax = bpoe.plot.backtest(bpoe.backtest(losses, 0.99, quantile=0.5), ax=Figure().subplots())
    points = [line(ax, zone).get_xydata()[0] for zone in ("green", "amber", "red")]
    np.testing.assert_allclose(points, [[0, 1], [1, 3], [2, 10]])
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abc")


@pytest.mark.parametrize("shape", [-0.8, 0.3, 1.5])
def test_the_pictures_of_a_fitted_tail_show_the_fit(shape):
    losses = (np.random.default_rng(0).random(300) ** -shape - 1) / shape
    fit, axes = bpoe.fit_tail(losses), Figure().subplots(4)
    fitted, seen = line(bpoe.plot.tail_fit(fit, ax=axes[0]), f"{fit.count} losses").get_data()
    assert (seen == np.sort(losses)[::-1][: fit.count]).all()
    np.testing.assert_allclose(300 * fit.poe(fitted), np.arange(fit.count) + 0.7, atol=0.6)
    counts, shapes = line(bpoe.plot.tail_shape(fit, ax=axes[1]), "fitted shape").get_data()
    assert dict(zip(counts, shapes, strict=True))[fit.count] == pytest.approx(fit.shape)
    grid, curve = line(bpoe.plot.exceedance(fit, ax=axes[2]), "bPOE").get_data()
    np.testing.assert_allclose(np.nan_to_num(curve), fit.bpoe(grid))
    if shape > 1:
        with pytest.raises(ValueError, match="superquantile is infinite"):
            bpoe.plot.tail(fit, alpha=0.999, ax=axes[3])
    else:
        ax = bpoe.plot.tail(fit, alpha=0.999, ax=axes[3])
        assert line(ax, "superquantile").get_xdata()[0] == fit.superquantile(0.999)
        heights, edges, _ = ax.patches[1].get_data()
        assert heights @ np.diff(edges) == pytest.approx(0.001 - fit.poe(edges[-1]))


@pytest.mark.parametrize("name", ["backtest", "tail_fit", "tail_shape"])
def test_losses_are_no_backtest_and_no_fit(name):
    with pytest.raises(TypeError, match=r"must be what bpoe\..* returns, got list"):
        getattr(bpoe.plot, name)([1, 2, 3])
