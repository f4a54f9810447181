"""What is built on the estimators gives on dask collections what it gives in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

import svm
from tests.svm.samples import blobs

SAMPLE = blobs(120, 2)
X, Y = pd.DataFrame(SAMPLE.X, columns=["a", "b"]), pd.Series(SAMPLE.y)
WEIGHT = pd.Series(1.0 + np.arange(len(Y)) % 3)


def chunked(data):
    return da.from_array(data.to_numpy(), chunks=50)


def of_unknown_size(data):
    return dd.from_pandas(data, npartitions=3).values


FORMS = {
    "array": (chunked, np.asarray),
    "unknown chunks": (of_unknown_size, np.asarray),
    "dataframe": (lambda data: dd.from_pandas(data, npartitions=3), lambda data: data),
}


@pytest.fixture(params=FORMS)
def forms(request):
    """X, y and the weights as dask collections, and as their like in memory."""
    return [[form(data) for data in (X, Y, WEIGHT)] for form in FORMS[request.param]]


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_cross_validation(forms, scoring):
    lazy, plain = (svm.ECSVMCV([0.1], cv=2, scoring=scoring).fit(*data) for data in forms)
    assert lazy.scores_ == approx(plain.scores_)
    assert lazy.objective_ == approx(plain.objective_)
    assert hasattr(lazy, "feature_names_in_") == hasattr(plain, "feature_names_in_")


def test_the_streaming_estimator_fits_and_predicts_lazily(forms):
    lazy, plain = (svm.StreamingECSVM(0.05, max_iter=2).fit(*data) for data in forms)
    rows, in_memory = forms[0][0], forms[1][0]
    scores, expected = lazy.decision_function(rows), plain.decision_function(in_memory)
    assert isinstance(lazy.predict(rows), da.Array)
    assert lazy.score(*forms[0]) == plain.score(*forms[1])
    assert lazy.partial_fit(*forms[0][:2]).coef_ == approx(plain.partial_fit(*forms[1][:2]).coef_)
    assert scores.compute() == approx(expected)


def test_the_eigenmap(forms):
    lazy, plain = (svm.KernelEigenmap(2).fit(*data) for data in forms)
    assert lazy.transform(forms[0][0]) == approx(plain.transform(forms[1][0]))
    assert lazy.transform(forms[1][0]) == approx(plain.transform(forms[1][0]))


READINGS = {
    "losses": svm.normalized_losses,
    "explain": lambda *given: svm.explain(*given).margin,
    "perturbations": svm.perturbations,
    "bpoe_bound": lambda *given: svm.bounds.bpoe_bound(*given, 0, radius=20),
    "error_bound": lambda *given: svm.bounds.error_bound(*given, k=1e-4, radius=20),
    "boundary": lambda *given: svm.plot.boundary(*given, ax=Figure().subplots()).get_xlim(),
}


@pytest.mark.parametrize("name", READINGS)
def test_the_functions_that_take_a_model(forms, name):
    model = svm.ECSVM(0.05, fit_intercept=False).fit(*forms[1][:2])
    lazy, plain = (READINGS[name](model, *data[:2]) for data in forms)
    assert type(lazy) is type(plain)
    assert lazy == approx(plain)


def test_a_weighted_explanation(forms):
    model = svm.ECSVM(0.05).fit(*forms[1])
    lazy, plain = (svm.explain(model, rows, y, sample_weight=weight) for rows, y, weight in forms)
    assert lazy == plain


@pytest.mark.parametrize("threshold", [-0.1, 0.1])
def test_the_least_normalised_bpoe(threshold):
    losses = X.mul(-Y, axis=0)
    lazy = svm.minimize_normalized_bpoe(chunked(losses), threshold)
    assert lazy.value == approx(svm.minimize_normalized_bpoe(losses, threshold).value)


def test_labels_with_another_index_are_refused():
    model, rows = svm.ECSVM(0.05).fit(X, Y), dd.from_pandas(X, npartitions=3)
    for labels in (Y[::-1], dd.from_pandas(Y[::-1], npartitions=3, sort=False)):
        with pytest.raises(ValueError, match="y must have the same index as X"):
            svm.normalized_losses(model, rows, labels)
    for table in (X, rows):
        with pytest.raises(ValueError, match="y must have the same index as X"):
            model.score(table, Y[::-1])
