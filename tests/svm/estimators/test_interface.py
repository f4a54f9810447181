"""What a user of scikit-learn expects: input forms, attributes, pickling and clear errors."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from svm import CSVM, ECSVM, ENuSVM, NuSVM, SoftMarginSVM
from tests.svm.samples import blobs

pytestmark = pytest.mark.parametrize("cls", [ECSVM, ENuSVM, CSVM, NuSVM, SoftMarginSVM])

N = 60
X = np.round(10 * blobs(N).X)  # exact in every dtype below
Y = (blobs(N).y > 0).astype(int)
EXPLICIT = {ECSVM: -0.1, ENuSVM: 0.2, CSVM: 2.0, NuSVM: 0.75, SoftMarginSVM: 0.01}
"""A parameter for each, in the non-convex range if it has one."""
each_parameter = pytest.mark.parametrize("default", [True, False], ids=["default", "explicit"])


def changed(array, value):
    array = np.array(array, dtype=float)
    array.flat[4] = value
    return array


FORMS = {
    "list": np.ndarray.tolist,
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc")),
    "polars": lambda X: pl.DataFrame(X, schema=list("abc")),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_X_give_the_same_model(cls, form):
    given = FORMS[form](X)
    assert cls().fit(given, Y).decision_function(given) == approx(
        cls().fit(X, Y).decision_function(X), rel=1e-7
    )


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1.0, 1.0), (3, 7)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_any_two_labels_work(cls, labels, container):
    model = cls().fit(X, container([labels[code] for code in Y]))
    assert tuple(model.classes_) == labels
    assert list(model.predict(X)) == [labels[code] for code in cls().fit(X, Y).predict(X)]


def test_labelled_arguments_are_never_paired_by_position(cls):
    frame, shuffled = pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0)
    try:
        model = cls().fit(frame, shuffled)
    except ValueError as error:
        assert "index" in str(error) or "label" in str(error)
    else:
        assert model.coef_ == approx(cls().fit(X, Y).coef_)


@each_parameter
def test_attributes_and_predictions(cls, default):
    model = cls() if default else cls(EXPLICIT[cls])
    assert model.fit(X, Y) is model
    assert (model.coef_.shape, model.intercept_.shape) == ((1, 3), (1,))
    assert model.dual_coef_.shape == (1, len(model.support_))
    assert_array_equal(model.dual_coef_[0] > 0, Y[model.support_] == 1)
    assert model.n_features_in_ == 3
    assert np.all(model.n_iter_ >= 1)
    scores = model.decision_function(X)
    assert scores == approx(X @ model.coef_[0] + model.intercept_[0])
    assert_array_equal(model.predict(X), scores > 0)


@each_parameter
@pytest.mark.parametrize(("norm", "n"), [(1, N), (2, N), (np.inf, 2500)])
def test_fits_repeat_and_leave_the_callers_data_unchanged(cls, norm, default, n):
    problem = blobs(n, weighted=True)
    arrays = problem.X + 5, problem.y, problem.weights
    copies = [array.copy() for array in arrays]
    model = cls(*[] if default else [EXPLICIT[cls]], norm=norm, class_weight={1: 2})
    assert_array_equal(model.fit(*arrays).coef_, clone(model).fit(*copies).coef_)
    assert_array_equal(arrays[0], problem.X + 5)
    assert_array_equal(arrays[1], blobs(n).y)
    assert_array_equal(arrays[2], blobs(n, weighted=True).weights)


def test_a_second_fit_forgets_the_first(cls):
    other = blobs(40, 5, seed=1)
    assert_array_equal(cls().fit(other.X, other.y).fit(X, Y).coef_, cls().fit(X, Y).coef_)


@each_parameter
def test_a_pickle_holds_plain_data_and_the_public_name(cls, default):
    model = (cls() if default else cls(EXPLICIT[cls])).fit(X, Y)
    stored = pickle.dumps(model)
    assert_array_equal(pickle.loads(stored).decision_function(X), model.decision_function(X))
    assert cls.__module__ == "svm"
    assert b"svm._" not in stored
    assert b"bpoe." not in stored


BAD_DATA = {
    "no rows": ((X[:0], Y[:0]), "0 sample"),
    "no columns": ((X[:, :0], Y), "0 feature"),
    "1-D X": ((X[:, 0], Y), "2D"),
    "NaN in X": ((changed(X, np.nan), Y), "NaN"),
    "infinity in X": ((changed(X, np.inf), Y), "inf"),
    "complex X": ((X + 1j, Y), "omplex"),
    "NaN in y": ((X, changed(Y, np.nan)), "NaN"),
    "continuous y": ((X, Y + np.linspace(0, 0.5, N)), "continuous"),
    "short y": ((X, Y[1:]), "59"),
    "one class": ((X, np.ones(N)), "class"),
    "one class with weight": ((X, Y, Y), "class"),
    "short weights": ((X, Y, np.ones(N - 1)), "sample_weight"),
    "2-D weights": ((X, Y, np.ones((N, 2))), "(?i)sample.weight"),
    "negative weight": ((X, Y, changed(np.ones(N), -1)), "sample_weight"),
    "NaN weight": ((X, Y, changed(np.ones(N), np.nan)), "sample_weight"),
    "infinite weight": ((X, Y, changed(np.ones(N), np.inf)), "sample_weight"),
    "all weights 0": ((X, Y, np.zeros(N)), "(?i)sample.weight"),
}


@pytest.mark.parametrize("case", BAD_DATA)
def test_bad_data_is_refused(cls, case):
    arguments, message = BAD_DATA[case]
    with pytest.raises(ValueError, match=message):
        cls().fit(*arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("norm", 0.5),
        ("norm", "l2"),
        ("norm", np.nan),
        ("tol", -1.0),
        ("max_iter", -5),
        ("fit_intercept", "no"),
        ("search", "best"),
        ("warm_start", "yes"),
        ("decision_function_shape", "ova"),
        ("class_weight", "equal"),
        ("class_weight", {0: -1, 1: 1}),
    ],
)
def test_a_bad_option_is_refused_by_name(cls, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        cls(**{name: value}).fit(X, Y)


def test_a_bad_parameter_is_refused_by_name(cls):
    name = cls._parameter
    extra = {ECSVM: [-np.inf], CSVM: [-1], SoftMarginSVM: [0, -1, "auto"]}.get(cls, [-0.1, 1.5])
    for value in ["best", None, np.nan, np.inf, *extra]:
        with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
            cls(value).fit(X, Y)


def test_predict_checks_its_input(cls):
    with pytest.raises(NotFittedError):
        cls().predict(X)
    model = cls().fit(X, Y)
    with pytest.raises(ValueError, match="features"):
        model.predict(X[:, :2])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(changed(X, np.nan))
