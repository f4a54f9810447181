"""Quantile and superquantile regression, against scikit-learn, Engel's data and least squares."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats
from sklearn import linear_model
from sklearn.metrics import mean_pinball_loss
from statsmodels.datasets import engel

import bpoe
from svm import QuantileRegressor, SuperquantileRegressor


def sample(count, width=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 2, (count, width))
    return X, 1 + X @ np.arange(width) + (1 + X[:, 0]) * rng.standard_normal(count)


X, y = sample(150)
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 150)


def objective(model, X, y, weights=None):
    loss = mean_pinball_loss(y, model.predict(X), alpha=model.quantile, sample_weight=weights)
    return loss + model.alpha * np.abs(model.coef_).sum()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("quantile", "alpha"), [(0.5, 0), (0.001, 0), (0.999, 0), (0.31, 0.02)])
def test_it_is_scikit_learns(quantile, alpha, fit_intercept, weights):
    options = {"quantile": quantile, "alpha": alpha, "fit_intercept": fit_intercept}
    ours = QuantileRegressor(**options).fit(X, y, weights)
    theirs = linear_model.QuantileRegressor(**options).fit(X, y, weights)
    assert ours.coef_ == approx(theirs.coef_, abs=1e-8)
    assert ours.intercept_ == approx(theirs.intercept_, abs=1e-8)
    assert ours.objective_ == approx(objective(theirs, X, y, weights), rel=1e-9)
    assert ours.duality_gap_ <= 1e-8


def test_engels_data():
    data = engel.load_pandas().data
    model = QuantileRegressor([0.9, 0.1, 0.5]).fit(data[["income"]], data["foodexp"])
    assert model.intercept_ == approx([67.350872, 110.141574, 81.482247], abs=1e-6)
    assert model.coef_[:, 0] == approx([0.68629948, 0.40176576, 0.56018055], abs=1e-8)


def test_the_slopes_minimise_the_superquantile_less_the_mean():
    model = QuantileRegressor(0.75).fit(X, y)
    free = {"budget": None, "bounds": (None, None), "offset": y - y.mean()}
    best = bpoe.minimize_superquantile(X.mean(axis=0) - X, 0.75, **free)
    assert model.coef_ == approx(best.x) and model.objective_ == approx(0.25 * best.value)
    assert model.intercept_ == approx(bpoe.quantile(y - X @ model.coef_, 0.75))


def awkward(kind):
    rng = np.random.default_rng(0)
    groups = np.eye(3)[rng.integers(3, size=150)]
    return {
        "counts": (np.round(X), rng.poisson(0.7, 150)),
        "one-hot": (np.column_stack([X, groups]), y),
        "collinear": (np.column_stack([X, X @ [1, 2, 0], np.full(150, 7)]), y),
        "wide": (rng.standard_normal((12, 40)), y[:12]),
        "exact": (X, X @ [1, 2, 3] + 4),
        "one row": (X[:1], y[:1]),
    }[kind]


@pytest.mark.parametrize("alpha", [0, 0.01, 5])
@pytest.mark.parametrize("kind", ["counts", "one-hot", "collinear", "wide", "exact", "one row"])
def test_degenerate_data(kind, alpha):
    X, y = awkward(kind)
    ours = QuantileRegressor(0.7, alpha=alpha).fit(X, y)
    best = objective(linear_model.QuantileRegressor(quantile=0.7, alpha=alpha).fit(X, y), X, y)
    assert [ours.objective_, objective(ours, X, y)] == approx([best, best], rel=1e-8, abs=1e-12)


@pytest.mark.parametrize("cls", [QuantileRegressor, SuperquantileRegressor])
def test_a_constant_target(cls):
    model = cls().fit(X, np.full(150, 0.3))
    assert (model.predict(X) == 0.3).all() and model.objective_ == 0


@pytest.mark.parametrize("cls", [QuantileRegressor, SuperquantileRegressor])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_and_offsets_change_nothing(cls, unit):
    other = X * [1e9, 1e-9, 1] + [0, 0, 1e5]
    moved = cls(0.81).fit(other, unit * (y + 1e4)).predict(other) / unit - 1e4
    assert moved == approx(cls(0.81).fit(X, y).predict(X), abs=1e-8)


@pytest.mark.parametrize("count", [151, 20_001])
def test_a_wild_target_counts_only_by_its_side(count):
    X, y = sample(count)
    y[:2] = 100, -100
    tame = QuantileRegressor().fit(X, y)
    y[:2] = 1e15, -1e9
    wild = QuantileRegressor().fit(X, y)
    assert wild.coef_ == approx(tame.coef_, abs=1e-9)
    assert wild.objective_ == approx(objective(wild, X, y))


def test_a_far_target_that_a_column_explains_is_fitted():
    flagged = np.column_stack([X, np.arange(150) < 3])
    model = QuantileRegressor().fit(flagged, y + 1e7 * flagged[:, 3])
    assert model.coef_ - [0, 0, 0, 1e7] == approx(
        QuantileRegressor().fit(flagged, y).coef_, abs=1e-6
    )


@pytest.mark.parametrize("cls", [QuantileRegressor, SuperquantileRegressor])
def test_several_levels_are_separate_fits(cls):
    X, y = sample(20_001)
    levels = [0.9, 0.1, 0.5, 0.3, 0.9, 0.7]
    together, apart = cls(levels).fit(X, y), [cls(level).fit(X, y) for level in levels]
    assert together.predict(X) == approx(np.transpose([each.predict(X) for each in apart]))
    assert together.objective_ == approx([each.objective_ for each in apart])
    assert together.score(X, y) == approx(np.mean([each.score(X, y) for each in apart]))
    assert together.n_iter_.sum() < sum(each.n_iter_ for each in apart)
    assert cls([0.5]).fit(X, y).predict(X).shape == (len(y), 1)


def test_a_warm_start_takes_fewer_rounds_to_the_same_optimum():
    X, y = sample(20_001)
    model = QuantileRegressor(warm_start=True).fit(X, y)
    coef, rounds = model.coef_, model.n_iter_
    assert model.fit(X, y).coef_ == approx(coef) and model.n_iter_ < rounds
    assert model.set_params(quantile=[0.2, 0.4]).fit(X[:, :2], y).coef_.shape == (2, 2)


FORMS = {
    "sparse": lambda X, y: (sparse.csc_array(X), list(y)),
    "frames": lambda X, y: (pd.DataFrame(X).add_prefix("x"), pd.Series(y, dtype="Float64")),
    "dask": lambda X, y: (da.from_array(X, (40, 2)), da.from_array(y, 70)),
    "dask frames": lambda X, y: (
        dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=3),
        dd.from_pandas(pd.Series(y), npartitions=2),
    ),
}


@pytest.mark.parametrize("cls", [QuantileRegressor, SuperquantileRegressor])
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_data(cls, form):
    rows, targets = FORMS[form](X, y)
    model, plain = (cls([0.3, 0.8]).fit(*data, WEIGHTS) for data in ((rows, targets), (X, y)))
    model = pickle.loads(pickle.dumps(model))
    assert np.asarray(model.predict(rows)) == approx(plain.predict(X))
    assert model.score(rows, targets) == approx(plain.score(X, y))
    assert np.shape(getattr(model, "quantile_model_", model).predict(rows))[1] == 2


def test_a_pickle_holds_nothing_of_the_rows():
    assert len(pickle.dumps(SuperquantileRegressor().fit(*sample(5000)))) < 2000


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", ["counts", "one-hot", "collinear", "wide"])
def test_the_second_step_is_least_squares(kind, fit_intercept):
    X, y = awkward(kind)
    weights = WEIGHTS[: len(y)]
    model = SuperquantileRegressor(0.8, fit_intercept=fit_intercept).fit(X, y, weights)
    first = model.quantile_model_.predict(X)
    surrogate = first + np.maximum(y - first, 0) / 0.2
    rows = np.column_stack([X, np.full(len(y), 1.0 * fit_intercept)])
    root = np.sqrt(weights)
    assert model.predict(X) == approx(
        rows @ np.linalg.lstsq(rows * root[:, None], surrogate * root)[0], abs=1e-8
    )


def test_the_superquantile_of_normal_noise():
    model = SuperquantileRegressor(0.9).fit(*sample(100_000))
    factor = stats.norm.pdf(stats.norm.ppf(0.9)) / 0.1
    assert [*model.coef_, model.intercept_] == approx([factor, 1, 2, 1 + factor], abs=0.08)


@pytest.mark.parametrize("cls", [QuantileRegressor, SuperquantileRegressor])
@pytest.mark.parametrize("level", [0, 1, 95, np.nan, "0.5", None, [], [0.5, 1.5], [[0.5]]])
def test_a_bad_level(cls, level):
    with pytest.raises(ValueError, match=r"quantile must be .* between 0 and 1"):
        cls(level).fit(X, y)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (pd.Series(y, np.arange(150) + 1000).where(y != y[7]), "no NaN.* nan at row 1007"),
        (np.where(y == y[7], np.inf, y), "inf at row 7"),
        (y[1:], "each of 150 rows; got 149"),
        (np.column_stack([y, y]), "1d array"),
        (["low"] * 150, "y must hold real numbers"),
    ],
)
def test_bad_targets(targets, message):
    with pytest.raises((TypeError, ValueError), match=message):
        QuantileRegressor().fit(X, targets)


def test_likelihood_ratios_are_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"sample_weight must be numbers.*\.ratios"):
        QuantileRegressor().fit([[0], [1]], [0, 1], bpoe.LikelihoodRatios([1, 2]))
