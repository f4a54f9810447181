"""StreamingECSVM against the exact optimum."""

import copy
import json
import pickle
import tracemalloc
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm import ECSVM, StreamingECSVM, parameter_range
from tests.svm.checks import fit, hyperplane
from tests.svm.oracles import Problem
from tests.svm.samples import blobs, each_intercept

SMALL = blobs(500, 5)
X, y = SMALL.X, SMALL.y


def correlated(count=3000, width=10, **options):
    base = blobs(count, width, weighted=options.pop("weighted", False))
    mixing = np.eye(width) + np.random.default_rng(1).standard_normal((width, width))
    return Problem(scale(base.X @ mixing), base.y, base.weights, **options)


def nearly_separable(count, width, noise, **options):
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((count, width))
    labels = np.sign(causes.sum(axis=1) / np.sqrt(width) + noise * rng.standard_normal(count))
    mixing = np.eye(width) + 0.7 * rng.standard_normal((width, width)) / np.sqrt(width)
    return Problem(scale(causes @ mixing), labels, **options)


def in_pieces(problem, C, **params):
    """After five shuffled passes through `partial_fit`."""
    model, rng = StreamingECSVM(C, norm=problem.norm, **params), np.random.default_rng(0)
    for _ in range(5):
        for piece in np.array_split(rng.permutation(len(problem.y)), 7):
            model.partial_fit(problem.X[piece], problem.y[piece], classes=[-1, 1])
    return model


def excess(model, problem):
    return problem.value(*hyperplane(model), model.C_) / fit(ECSVM, problem, model.C_).bpoe_ - 1


def plane(model):
    return np.append(model.coef_, model.intercept_)


@pytest.mark.filterwarnings("ignore:At C = ")  # one check gives a class next to no weight
@parametrize_with_checks([StreamingECSVM(0.03, max_iter=5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_intercept
@pytest.mark.parametrize("norm", [1, 1.5, 2, np.inf])
def test_five_passes_come_within_one_percent(norm, intercept):
    problem = correlated(norm=norm, intercept=intercept, weighted=intercept)
    model = fit(StreamingECSVM, problem, 0.02, max_iter=5)
    assert -1e-6 < excess(model, problem) < 0.01
    assert model.bpoe_ == approx(problem.value(*hyperplane(model), 0.02))
    assert model.objective_ == approx(model.bpoe_ * problem.s.sum())
    assert intercept or model.intercept_[0] == 0


@pytest.mark.parametrize("C", [0, 0.1])
def test_five_passes_in_pieces_come_within_one_percent(C):
    problem = correlated()
    model = in_pieces(problem, C)
    assert excess(model, problem) < 0.01
    assert model.bpoe_ == approx(problem.value(*hyperplane(model), C), rel=0.05)


@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_a_short_nearly_separable_stream_is_fitted_exactly(norm):
    problem = nearly_separable(200, 30, 0.6, norm=norm)
    C = 0.1 * 30 ** (0.5 - 1 / norm)
    assert excess(in_pieces(problem, C, cache_size=0), problem) > 0.02
    for model in (in_pieces(problem, C), fit(StreamingECSVM, problem, C, max_iter=5)):
        assert excess(model, problem) < 1e-3
        assert model.bpoe_ == approx(problem.value(*hyperplane(model), C))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_separable_stream_is_left_with_no_hinge(form):
    problem = nearly_separable(40, 600, 1.0)
    model = in_pieces(Problem(form(problem.X), problem.y), 0.03)
    assert problem.value(*hyperplane(model), 0.03) == model.objective_ == 0


@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_a_memory_that_overflows_keeps_the_rows_that_matter_and_its_size(noise):
    problem = nearly_separable(4000, 30, noise)
    model, forgetful = (
        in_pieces(problem, 0.003, cache_size=size, store_rows=True) for size in (0.25, 0)
    )
    assert excess(model, problem) < 0.01 < excess(forgetful, problem)
    assert 0.2 < (len(pickle.dumps(model)) - len(pickle.dumps(forgetful))) / 2**20 < 0.255
    assert excess(fit(StreamingECSVM, problem, 0.003, max_iter=5, cache_size=0.25), problem) < 0.01


def test_no_row_is_kept_without_room():
    stored = pickle.dumps(StreamingECSVM(0.03, cache_size=0, store_rows=True).partial_fit(X, y))
    assert not any(row.tobytes() in stored for row in X)


def test_only_a_bounded_sample_is_kept_once_the_steps_have_settled():
    problem, model = blobs(30_000, 2), StreamingECSVM(0.03, store_rows=True)
    sizes = {len(pickle.dumps(model.partial_fit(problem.X, problem.y))) for _ in range(4)}
    assert max(sizes) == approx(min(sizes), rel=0.001) and max(sizes) < 2**19


@pytest.mark.parametrize("cache_size", [1e-4, 0.1])
def test_a_memory_too_small_for_the_optimum_warns_and_does_no_harm(cache_size):
    problem = nearly_separable(1500, 60, 0.5)
    with pytest.warns(ConvergenceWarning, match="cache_size = .* holds too few"):
        small = in_pieces(problem, 0.02, cache_size=cache_size)
    assert excess(small, problem) < 1.1 * excess(in_pieces(problem, 0.02, cache_size=0), problem)
    whole = fit(StreamingECSVM, problem, 0.02, max_iter=5, cache_size=cache_size)
    assert excess(whole, problem) < 1e-3


def test_a_stream_that_overflows_on_one_class_is_told_to_shuffle():
    rows = np.random.default_rng(0).standard_normal((3000, 5))
    with pytest.warns(ConvergenceWarning, match="shuffled if they are sorted"):
        StreamingECSVM(cache_size=0.1).partial_fit(rows, np.zeros(3000), classes=[0, 1])


def test_wide_dense_rows_come_within_one_percent_by_default():
    problem = nearly_separable(5000, 600, 0.3)
    model = StreamingECSVM(0.03)
    for piece in np.array_split(np.arange(5000), 10):
        model.partial_fit(problem.X[piece], problem.y[piece])
    assert excess(model, problem) < 0.01


def three_causes(count):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((count, 5))
    return rows, np.sign(rows[:, :3] @ [1, -1, 1] + rng.standard_normal(count))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["year", "nanoseconds", "clock", "all far"])
def test_columns_far_from_zero_come_within_one_percent(kind, form):
    """The optimum is that of a tame copy. Beyond 1e4, a column's share of the norm is nothing."""
    tame, labels = three_causes(20_000)
    offset, unit = np.zeros(5), np.ones(5)
    if kind == "year":
        offset[2] = 2000
    elif kind == "all far":
        offset[:] = 1000
    else:
        column = 2 if kind == "nanoseconds" else 4
        tame[:, 4] = np.linspace(0, 1, 20_000) if kind == "clock" else tame[:, 4]
        tame[:, column] *= 1e4
        offset[column], unit[column] = 1.7e18, 1e11
    problem, best = Problem(tame * unit + offset, labels), ECSVM(0.03).fit(tame, labels).bpoe_
    for model in (
        StreamingECSVM(0.03).fit(form(problem.X), labels),
        StreamingECSVM(0.03).partial_fit(form(problem.X), labels),
        StreamingECSVM(0.03, cache_size=0).partial_fit(form(problem.X), labels),
    ):
        assert problem.value(*hyperplane(model), 0.03) == approx(best, rel=0.01)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("row", [0, 700, 15_000])
def test_one_huge_cell(row, side):
    """On its wrong side the cell takes its column out of the optimum, and otherwise is idle."""
    rows, labels = three_causes(20_000)
    best = ECSVM(0.03).fit(rows[:, side < 0 :], labels)
    rows[row, 0] = 1e12 * side * labels[row]
    assert StreamingECSVM(0.03).fit(rows, labels).bpoe_ == approx(best.bpoe_, rel=0.01)
    model = StreamingECSVM(0.03).partial_fit(rows, labels)
    with pytest.warns(UserWarning, match="huge cell") if side < 0 < row else nullcontext():
        assert model.score(rows, labels) > best.score(rows[:, side < 0 :], labels) - 0.01
    if side > 0 or row < 1000:  # the average of the steps is slow to follow a late one
        value = Problem(rows, labels).value(*hyperplane(model), 0.03)
        assert value == approx(best.bpoe_, rel=0.01)


def holds_a_row(state, rows):
    """Whether the numbers of some stored array include a multiple of a row."""
    width, units = rows.shape[1], rows / np.linalg.norm(rows, axis=1, keepdims=True)
    if isinstance(state, dict | list):
        parts = state.values() if isinstance(state, dict) else state
        return any(holds_a_row(part, rows) for part in parts)
    if not (isinstance(state, np.ndarray) and state.dtype == float and state.size >= width):
        return False
    runs = np.lib.stride_tricks.sliding_window_view(state.ravel(), width)
    return (np.abs(runs @ units.T).max(axis=1) > (1 - 1e-12) * np.linalg.norm(runs, axis=1)).any()


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("cache_size", [0, "auto"])
def test_a_pickle_holds_no_row_and_predicts_the_same(cache_size):
    model = StreamingECSVM(0.05, cache_size=cache_size).partial_fit(X[:250], y[:250])
    for row in range(250, 270):  # at some of these, the open batch is a single row
        stored = reloaded(model.partial_fit(X[[row]], y[[row]]))
        assert not holds_a_row(vars(stored), X)
        assert np.array_equal(stored.decision_function(X), model.decision_function(X))
        assert (stored.bpoe_, stored.total_weight_) == (model.bpoe_, model.total_weight_)
    if cache_size:
        assert holds_a_row(vars(reloaded(model.set_params(store_rows=True))), X)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, reloaded])
def test_storing_or_copying_leaves_the_model_its_rows(duplicate):
    whole, model = StreamingECSVM(0.05).partial_fit(X, y), StreamingECSVM(0.05)
    twin = duplicate(model.partial_fit(X[:250], y[:250]))
    going_on = model if duplicate is reloaded else twin
    assert plane(going_on.partial_fit(X[250:], y[250:])) == approx(plane(whole), abs=1e-8)


@pytest.mark.parametrize("stops", [{0}, {4}, {8}, set(range(10))], ids=str)
def test_a_pickle_without_rows_goes_on_learning(stops):
    problem, model = nearly_separable(20_000, 20, 0.2), StreamingECSVM(0.03)
    for number, piece in enumerate(np.array_split(np.arange(20_000), 10)):
        model.partial_fit(problem.X[piece], problem.y[piece])
        model = reloaded(model) if number in stops else model
    assert model.total_weight_ == 20_000
    assert excess(model, problem) < 0.01


def test_after_a_pickle_new_rows_are_kept_but_a_few_do_not_replace_the_model():
    problem = nearly_separable(600, 30, 0.5)
    model = reloaded(StreamingECSVM(0.03).partial_fit(problem.X, problem.y))
    assert excess(model.partial_fit(problem.X[:20], problem.y[:20]), problem) < 0.02
    for _ in range(3):
        model.partial_fit(problem.X, problem.y)
    assert excess(model, problem) < 1e-3


def test_a_rare_class_near_the_largest_C_comes_within_one_percent():
    rng = np.random.default_rng(0)
    rows = scale(rng.standard_t(3, (15_000, 8)) + rng.lognormal(size=(15_000, 1)))
    score = rows[:, :3].sum(axis=1) + rng.logistic(size=15_000) / 3
    problem = Problem(rows, np.where(score > np.quantile(score, 0.98), 1, -1))
    C = 0.9 * parameter_range(problem.X, problem.y).C_max
    assert excess(in_pieces(problem, C), problem) < 0.01


@pytest.mark.parametrize("cache_size", [0, "auto"])
@pytest.mark.parametrize("way", ["fit", "partial_fit"])
def test_a_C_whose_optimum_is_the_constant_warns(way, cache_size):
    model = StreamingECSVM(1.2 * parameter_range(X, y).C_max, cache_size=cache_size)
    with pytest.warns(UserWarning, match="no better than w = 0"):
        getattr(model, way)(X, y).predict(X)


def test_a_first_piece_of_one_class_can_be_used():
    model = StreamingECSVM(0.05).partial_fit(X[y > 0], y[y > 0], classes=[-1, 1])
    assert (model.predict(X[y > 0]) == 1).all()


def test_a_model_stored_without_a_memory_predicts_and_goes_on():
    """The state is that of release 0.1 after the first 300 of these rows, rounded."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((600, 2))
    problem = Problem(rows, np.sign(rows[:, 0] - rows[:, 1] + rng.standard_normal(600)))
    tally = json.loads("""{"rows": 300, "weight": 300, "positive": 149, "stage_end": 359,
        "length": 1.844, "gain": 1.635, "delay": 3, "step": 0.0054, "band": 1.805, "budget": 4452,
        "batch_rows": 0, "batch_active": 0, "averaged": 3.185e16, "sampled": 123.2,
        "recent": 123.2, "recent_hinge": 53.9, "recent_squared_score": 336.7, "stage_active": 7,
        "stage_banded": 12}""")
    stream = {
        "tally": np.array([tuple(tally.values())], [(name, float) for name in tally]),
        "iterate": [1.284, -1.324, 0.056],
        "average": [1.112, -1.383, 0.091],
        "gradient": [0.0, 0.0, 0.0],
        "slope": [0.696, -0.718, 0.0],
        "squares": [303.9, 292.6, 300.0],
        "diagonal": [25.95, 20.42, 28.83],
        "lower": [[0, 0, 0], [2.698, 0, 0], [-1.383, 0.768, 0]],
        "reach": [4.035, 4.979, 4.033],
        "inverse": [[4.114, -0.631, 0.056], [-0.631, 5.09, -0.249], [0.056, -0.249, 4.046]],
    }
    model = StreamingECSVM.__new__(StreamingECSVM)
    model.__setstate__(
        {
            "C": 0.05,
            "n_features_in_": 2,
            "classes_": np.array([-1.0, 1.0]),
            "coef_": np.array([[1.112, -1.383]]),
            "intercept_": np.array([0.091]),
            "_streams": [{name: np.array(part) for name, part in stream.items()}],
        }
    )
    assert model.decision_function(rows) == approx(rows @ [1.112, -1.383] + 0.091)
    model.partial_fit(rows[300:], problem.y[300:])
    assert model.total_weight_ == 600
    assert excess(model, problem) < 0.01


def test_wide_sparse_rows_come_within_one_percent():
    rng = np.random.default_rng(0)
    rows = sparse.random_array((12_000, 600), density=0.01, rng=rng, data_sampler=rng.normal)
    rows = scale(rows.tocsr(), with_mean=False)
    problem = Problem(rows, np.sign(rows @ rng.normal(size=600) + 20 * rng.normal(size=12_000)))
    assert excess(fit(StreamingECSVM, problem, 0.03, max_iter=5), problem) < 0.01


def test_sparse_rows_are_not_made_dense():
    rows = sparse.random_array((500, 200_000), density=1e-4, rng=0, format="csr")
    StreamingECSVM(0.01, max_iter=1).fit(sparse.csr_array(X), y)  # compilation is not to be counted
    tracemalloc.start()
    try:
        StreamingECSVM(0.01, max_iter=1).fit(rows, y)
        assert tracemalloc.get_traced_memory()[1] < 8 * 500 * 200_000 / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("cache_size", [0, 0.02, 8])
def test_cuts_storage_reading_pickling_and_weightless_rows_change_nothing(cache_size):
    whole, model = (StreamingECSVM(0.05, cache_size=cache_size, store_rows=True) for _ in range(2))
    whole.partial_fit(X, y)
    for piece in np.split(np.arange(len(y)), [1, 2, 77, 300]):
        model.partial_fit(sparse.csc_array(X[piece]), y[piece], classes=[-1, 1])
        model.predict(X)
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(X[:2], y[:2], sample_weight=[0, 0])
    assert plane(model) == approx(plane(whole), abs=1e-8)


def test_cuts_change_nothing_while_the_memory_overflows():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((20_000, 10)) * rng.uniform(0.5, 3, 10)
    labels = rows[:, 0] + 0.1 * rng.standard_normal(20_000) > 0
    whole, model = (StreamingECSVM(0.03, cache_size=0.05) for _ in range(2))
    for piece in np.array_split(np.arange(20_000), 117):
        model.partial_fit(rows[piece], labels[piece])
    assert plane(model) == approx(plane(whole.partial_fit(rows, labels)), abs=1e-8)


def test_cuts_and_storage_change_nothing_where_a_column_is_centred():
    far = X + np.array([0, 1e3, 0, 0, 0])
    whole, model = (StreamingECSVM(0.05, cache_size=0) for _ in range(2))
    for piece in np.split(np.arange(len(y)), [1, 2, 77, 300]):
        model.partial_fit(sparse.csr_array(far[piece]), y[piece], classes=[-1, 1])
    assert plane(model) == approx(plane(whole.partial_fit(far, y)), rel=1e-8)


def test_the_units_of_X_and_of_the_weights_do_not_matter():
    plain = StreamingECSVM(0.05).partial_fit(X, y)
    scaled = StreamingECSVM(0.05 * 1024).partial_fit(1024 * X, y, sample_weight=2.0**-600)
    assert scaled.decision_function(1024 * X) == approx(plain.decision_function(X), abs=1e-8)


def test_class_weights_are_sample_weights():
    by_class = StreamingECSVM(0.05, class_weight={1: 3}).partial_fit(X, y)
    by_row = StreamingECSVM(0.05).partial_fit(X, y, sample_weight=np.where(y > 0, 3, 1))
    assert plane(by_class) == approx(plane(by_row))


def test_many_classes_go_one_against_one():
    rows, labels = load_iris(return_X_y=True)
    model, exact = (cls(0.3).fit(scale(rows), labels) for cls in (StreamingECSVM, ECSVM))
    assert model.bpoe_ == approx(exact.bpoe_, abs=0.005)
    assert np.mean(model.predict(scale(rows)) == exact.predict(scale(rows))) > 0.97


def test_fit_starts_afresh_unless_it_is_warm():
    model = StreamingECSVM(0.05, max_iter=1, cache_size=0).fit(X, y)
    first, value = plane(model), model.bpoe_
    assert np.array_equal(plane(model.fit(X, y)), first)
    assert model.set_params(warm_start=True).fit(X, y).fit(X, y).bpoe_ < value


def test_the_model_is_that_of_the_last_call_whenever_it_is_read():
    model, twin = (StreamingECSVM(0.05).partial_fit(X, y) for _ in range(2))
    assert np.array_equal(plane(model.set_params(C=0.2, norm=1)), plane(twin))
    assert not hasattr(model, "support_")


def test_sparse_indices_beyond_the_width_are_refused():
    model, rows = StreamingECSVM(0.05).partial_fit(X, y), sparse.csr_array(X)
    rows.indices[-1] = 5
    for use in (model.predict, partial(model.partial_fit, y=y)):
        with pytest.raises(ValueError, match="ind"):
            use(rows)


def test_a_refused_piece_leaves_the_model_as_it_was():
    model, twin = (StreamingECSVM(0.05).partial_fit(X, y) for _ in range(2))
    for message, arguments in {
        "only the classes": (X, y + 1),
        "NaN": (np.vstack([X[1:], np.full(5, np.nan)]), y),
        "classes must stay": (X, y, [-1, 0, 1]),
        "features": (X[:, 1:], y),
    }.items():
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
    assert np.array_equal(plane(model.partial_fit(X, y)), plane(twin.partial_fit(X, y)))


@pytest.mark.parametrize(
    "params",
    [
        {"C": -0.1},
        {"norm": 0.5},
        {"cache_size": -1},
        {"store_rows": "no"},
        {"class_weight": "balanced"},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        StreamingECSVM(0.1).set_params(**params).partial_fit(X, y)


@pytest.mark.parametrize("dtype", [object, "string", "category", "Int64", "boolean"])
def test_labels_of_any_dtype_give_the_same_model(dtype):
    words = np.where(y > 0, "yes", "no")
    labels = pd.Series(y > 0 if dtype in ("Int64", "boolean") else words).astype(dtype)
    model = StreamingECSVM(0.05).partial_fit(X[:99], labels[:99], classes=labels.unique())
    model.partial_fit(X[99:], labels[99:], classes=labels.unique())
    assert plane(model) == approx(plane(StreamingECSVM(0.05).partial_fit(X, y)))
