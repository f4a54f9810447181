"""The plots draw what the model says."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import SVC

import svm
from tests.svm.samples import blobs

PROBLEM = blobs(d=2)
X, y = PROBLEM.X, PROBLEM.y


@pytest.fixture
def ax():
    return Figure().subplots()


def labelled(artists, start):
    return next(artist for artist in artists if artist.get_label().startswith(start))


@pytest.mark.parametrize("model", [svm.ECSVM(0.1), svm.NuSVM(0.7), SVC(tol=1e-8)], ids=repr)
def test_the_boundary_its_margins_and_the_tail(model, ax):
    assert svm.plot.boundary(model.fit(X, y), X, y, ax=ax) is ax
    middle, _, edges = ax.collections[:3]
    level = getattr(model, "margin_level_", 1)
    for curve, value in zip(
        middle.get_paths() + edges.get_paths(), [0, -level, level], strict=True
    ):
        assert model.decision_function(curve.vertices) == approx(value, abs=5e-3)
    ringed = labelled(ax.collections, "tail").get_offsets()
    assert np.array_equal(ringed, X[np.sort(model.support_)])


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (pd.DataFrame(X, columns=["a", "b"]), "a"),
        (pl.DataFrame(X, schema=["a", "b"]), "a"),
        (sparse.csr_array(X), "feature 0"),
    ],
)
def test_the_boundary_takes_any_form_of_X(rows, name, ax):
    assert svm.plot.boundary(svm.ECSVM().fit(rows, y), rows, y, ax=ax).get_xlabel() == name


def test_the_losses_show_property_5(ax):
    model = svm.ECSVM(0.1, class_weight={1: 1.3}).fit(X, y)
    svm.plot.losses(model, X, y, ax=ax)
    marks = [labelled(ax.lines, name).get_xdata()[0] for name in ("quantile", "super", "boundary")]
    assert marks == approx([-0.1 - 1 / np.linalg.norm(model.coef_), -0.1, 0], abs=1e-6)
    heights, edges, _ = labelled(ax.patches, "bPOE").get_data()
    assert heights @ np.diff(edges) == approx(model.bpoe_)


def test_the_path(ax):
    models = svm.path(X, y, [-0.1, 0.05, 0.2], search="local")
    svm.plot.path(models[::-1], ax=ax)
    assert labelled(ax.lines, "least").get_xydata().tolist() == [[m.C_, m.bpoe_] for m in models]
    assert labelled(ax.lines, "not proved").get_xdata().tolist() == [-0.1]
    svm.plot.path(models, kind="coefficients", ax=ax)
    expected = [model.coef_[0, 1] / np.linalg.norm(model.coef_) for model in models]
    assert labelled(ax.lines, "feature 1").get_ydata() == approx(expected)


def test_what_cannot_be_drawn_is_refused(ax):
    wide = blobs(d=3)
    model = svm.ECSVM().fit(wide.X, wide.y)
    with pytest.raises(ValueError, match="two columns"):
        svm.plot.boundary(model, wide.X, wide.y, ax=ax)
    with pytest.raises(ValueError, match="models must be fitted"):
        svm.plot.path([svm.ECSVM()], ax=ax)
    with pytest.raises(ValueError, match="kind must be"):
        svm.plot.path([model], kind="loss", ax=ax)


def test_curves_are_the_predictions(ax):
    frame, targets = pd.DataFrame({"load": X[:, 0]}), pd.Series(X[:, 1], name="strain")
    quantiles = make_pipeline(SplineTransformer(), svm.QuantileRegressor([0.1, 0.9]))
    models = [quantiles, svm.SuperquantileRegressor(0.9), svm.NuSVR()]
    svm.plot.curves([model.fit(frame, targets) for model in models], frame, targets, ax=ax)
    names = ["quantile 0.1", "quantile 0.9", "superquantile 0.9", "NuSVR"]
    assert [line.get_label() for line in ax.lines] == names
    grid = pd.DataFrame({"load": ax.lines[0].get_xdata()})
    drawn = np.transpose([line.get_ydata() for line in ax.lines])
    assert drawn == approx(np.column_stack([model.predict(grid) for model in models]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("load", "strain")
    with pytest.raises(ValueError, match="one column"):
        svm.plot.curves(models, X, targets)


def test_the_losses_of_a_regression(ax):
    model = svm.NuSVR(nu=0.2).fit(X[:, :1], X[:, 1])
    title = svm.plot.losses(model, X[:, :1], X[:, 1], ax=ax).get_title()
    worst = np.sort(np.abs(X[:, 1] - model.predict(X[:, :1])))[-len(X) // 5 :]
    assert title == f"nu = 0.2, superquantile = {worst.mean():.3g}"
