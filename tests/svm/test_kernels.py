"""Kernel fits, against the cone programs, the eigenmap and scikit-learn."""

import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, NuSVC

import bpoe
import svm
from bpoe._solver.data.definite import check_definite
from svm._data.kernel import Kernel
from tests.svm import oracles
from tests.svm.samples import blobs, each_intercept

MODELS = [
    svm.ECSVM(0.08),
    svm.ENuSVM(0.5),
    svm.CSVM(2.0),
    svm.NuSVM(0.5),
    svm.SoftMarginSVM(2.0),
    svm.HardMarginSVM(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
KERNELS = {
    "rbf": partial(rbf_kernel, gamma=0.7),
    "poly": partial(polynomial_kernel, gamma=0.7, degree=3, coef0=1),
}


def with_kernel(model, kernel="rbf", **params):
    return clone(model).set_params(**{"kernel": kernel, "gamma": 0.7, "coef0": 1} | params)


def moons(n, noise=0.3):
    X, y = make_moons(n, noise=noise, random_state=0)
    return X, 2.0 * y - 1


def features(gram):
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-13 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])


def dual_value(problem, C):
    """Problem (24) over N: the largest sum of multipliers whose signed sum of rows is short."""
    n, F = len(problem.y), problem.X
    balance = problem.y[None] * problem.intercept
    A = np.vstack([balance, -np.eye(n), np.eye(n), np.full((1, n), -C), F.T * problem.y])
    b = np.concatenate([np.zeros(1 + n), problem.p, np.zeros(1 + F.shape[1])])
    cones = [
        clarabel.ZeroConeT(1),
        clarabel.NonnegativeConeT(2 * n),
        clarabel.SecondOrderConeT(1 + F.shape[1]),
    ]
    options = clarabel.DefaultSettings()
    options.verbose = False
    program = sparse.csc_matrix((n, n)), -np.ones(n), sparse.csc_matrix(A), b
    return -clarabel.DefaultSolver(*program, cones, options).solve().obj_val


def assert_soft_margin_proved(model, gram, y, gap):
    """The primal and the dual, recomputed from the public attributes, are within `gap`."""
    signed, rows = model.dual_coef_[0], model.support_
    scores = gram[:, rows] @ signed
    square = signed @ scores[rows]
    primal = square / 2 + model.C * np.maximum(1 - y * (scores + model.intercept_), 0).sum()
    assert np.all((signed * y[rows] > 0) & (signed * y[rows] <= model.C * (1 + 1e-12)))
    assert abs(signed.sum()) <= 1e-10 * np.abs(signed).sum()
    assert model.objective_ == approx(primal, rel=1e-9)
    assert primal - (np.abs(signed).sum() - square / 2) <= gap * primal
    assert model.norm_ == approx(np.sqrt(square), rel=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 2**16), st.sampled_from(list(KERNELS)), st.booleans(), st.booleans())
def test_the_dual_the_primal_and_the_eigenmap_agree(seed, kernel, weighted, intercept):
    problem = blobs(30, 2, seed=seed, weighted=weighted, intercept=intercept)
    X, y, weights = problem.X, problem.y, problem.weights
    model = with_kernel(svm.ECSVM(), kernel, fit_intercept=intercept).fit(X, y, weights)
    lifted = replace(problem, X=features(KERNELS[kernel](X)))
    assert model.duality_gap_ <= 1e-6 and model.is_global_
    assert model.bpoe_ == approx(dual_value(lifted, model.C_), rel=1e-5)
    assert model.bpoe_ == approx(oracles.cone_value(lifted, model.C_), rel=1e-5)
    mapped = svm.KernelEigenmap(30, kernel, gamma=0.7, coef0=1).fit_transform(X)
    linear = svm.ECSVM(model.C_, fit_intercept=intercept).fit(mapped, y, weights)
    assert model.objective_ == approx(linear.objective_, rel=2e-6)


@each_model
@each_intercept
def test_each_estimator_is_its_linear_self_in_feature_space(model, intercept):
    problem = blobs(40, weighted=True)
    model = clone(model).set_params(fit_intercept=intercept, tol=1e-9)
    F = features(KERNELS["rbf"](problem.X))
    ours = with_kernel(model).fit(problem.X, problem.y, problem.weights)
    linear = model.fit(F, problem.y, problem.weights)
    for name in "objective_", "threshold_", "bpoe_", "norm_", "intercept_", "dual_coef_":
        assert getattr(ours, name) == approx(getattr(linear, name), rel=1e-4, abs=1e-6)
    assert ours.decision_function(problem.X) == approx(linear.decision_function(F), abs=1e-4)
    assert not hasattr(ours, "coef_")


@pytest.mark.parametrize("kernel", KERNELS)
def test_property_5_holds_in_feature_space(kernel):
    problem = blobs(80, 2, weighted=True)
    model = with_kernel(svm.ECSVM(0.06), kernel, tol=1e-9)
    model.fit(problem.X, problem.y, problem.weights)
    losses = -problem.y * model.decision_function(problem.X) / model.norm_
    assert oracles.bpoe(losses, problem.p, -0.06) == approx(model.bpoe_, rel=1e-7)
    assert oracles.tail_mean(losses, problem.p, model.bpoe_) == approx(-0.06, abs=1e-6)
    start = -0.06 - 1 / model.norm_
    assert problem.p @ (losses > start + 1e-6) <= model.bpoe_ <= problem.p @ (losses > start - 1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_many_classes_match_svc(kernel, shape):
    X, y = load_iris(return_X_y=True)
    params = {"kernel": kernel, "tol": 1e-9, "decision_function_shape": shape}
    ours, theirs = svm.SoftMarginSVM(**params).fit(X, y), SVC(**params).fit(X, y)
    assert ours.decision_function(X) == approx(theirs.decision_function(X), abs=2e-3)
    assert np.array_equal(ours.support_vectors_, X[ours.support_])


def test_nusvm_matches_nusvc():
    X, y = moons(200)
    ours = svm.NuSVM(0.4, kernel="rbf", tol=1e-9).fit(X, y)
    scores = NuSVC(nu=0.4, tol=1e-9).fit(X, y).decision_function(X)
    assert ours.decision_function(X) / ours.margin_level_ == approx(scores, abs=1e-4)


@pytest.mark.parametrize(("C", "cache_size"), [(1, 200), (1e4, 200), (1, 0.2)])
def test_working_sets_reach_the_optimum_of_every_form(C, cache_size):
    X, y = moons(1500)
    fit = partial(with_kernel, cache_size=cache_size)
    soft = fit(svm.SoftMarginSVM(C)).fit(X, y)
    assert_soft_margin_proved(soft, KERNELS["rbf"](X), y, 1e-6)
    extended = fit(svm.ECSVM(-soft.threshold_)).fit(X, y)
    assert extended.bpoe_ == approx(soft.bpoe_, rel=1e-4)
    assert fit(svm.ENuSVM(extended.bpoe_)).fit(X, y).threshold_ == approx(soft.threshold_, rel=1e-2)


def test_memory_is_bounded_by_the_cache():
    X, y = moons(5000)
    model = svm.SoftMarginSVM(kernel="rbf", gamma=50, cache_size=2, tol=1e-3)
    model.fit(X[:100], y[:100])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6  # the whole matrix would take 2e8


@pytest.mark.parametrize("n", [60, 1200])
def test_every_way_to_give_a_kernel_agrees(n):
    (X, y), new, kernel = moons(n), moons(20)[0], KERNELS["rbf"]
    model = svm.ECSVM(0.04, gamma=0.7, tol=1e-10)
    wanted = with_kernel(model).fit(X, y).decision_function(new)
    assert with_kernel(model, kernel).fit(X, y).decision_function(new) == approx(wanted, abs=1e-4)
    precomputed = with_kernel(model, "precomputed").fit(kernel(X), y)
    assert precomputed.decision_function(kernel(new, X)) == approx(wanted, abs=1e-4)


def test_a_precomputed_kernel_cross_validates_with_many_classes():
    X, y = load_iris(return_X_y=True)
    model, gram = svm.SoftMarginSVM(), KERNELS["rbf"](X).astype(np.float32)
    wanted = cross_val_score(with_kernel(model), X, y)
    assert cross_val_score(with_kernel(model, "precomputed"), gram, y) == approx(wanted)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("density", [0.01, 0.1, 0.9])
def test_values_are_exact_in_every_storage(kernel, density):
    X = sparse.random_array((300, 40), density=density, rng=0).toarray()
    wanted, mix = KERNELS[kernel](X[:110], X), np.random.default_rng(0).normal(size=(300, 2))
    ours = Kernel(kernel, 0.7, 3, 1.0)
    for A, B in (X[:110], sparse.csr_array(X)), (sparse.csr_array(X[:110]), X):
        assert ours.matrix(A, B) == approx(wanted, rel=1e-12)
        assert ours.times(A, B, mix) == approx(wanted @ mix, rel=1e-9)
        assert ours.times(A, B, mix[:, 0]) == approx(wanted @ mix[:, 0], rel=1e-9)


@pytest.mark.parametrize("degree", [1, 2, 5])
def test_other_degrees(degree):
    X = blobs().X
    wanted = polynomial_kernel(X, degree=degree, gamma=0.3, coef0=2)
    assert Kernel("poly", 0.3, degree, 2.0).matrix(X, X) == approx(wanted, rel=1e-9)


@pytest.mark.parametrize("convert", [sparse.coo_array, sparse.csc_matrix, np.asfortranarray])
def test_sparse_equals_dense(convert):
    X = sparse.random_array((120, 30), density=0.1, rng=0).toarray()
    y = X[:, :10].sum(axis=1) > 0.4
    wanted = svm.ECSVM(kernel="rbf").fit(X, y).decision_function(X)
    model = svm.ECSVM(kernel="rbf").fit(convert(X), y)
    assert model.decision_function(X) == approx(wanted, abs=1e-7)
    assert model.decision_function(convert(X)) == approx(wanted, abs=1e-7)


def test_rbf_ignores_where_the_origin_is():
    X, y = moons(100)
    model = with_kernel(svm.SoftMarginSVM(tol=1e-10))
    wanted = model.fit(X, y).decision_function(X)
    assert model.fit(X + 1e7, y).decision_function(X + 1e7) == approx(wanted, abs=1e-6)


@pytest.mark.parametrize("model", [*MODELS, svm.ECSVM()], ids=repr)
def test_weights_equal_repetition_and_set_gamma(model):
    problem = blobs(40)
    counts = np.random.default_rng(0).integers(0, 4, 40)
    X, y = problem.X.repeat(counts, axis=0), problem.y.repeat(counts)
    weighted = with_kernel(model, gamma="scale").fit(problem.X, problem.y, counts)
    repeated = with_kernel(model, gamma="scale").fit(X, y)
    assert weighted.gamma_ == approx(1 / (3 * X.var()), rel=1e-12)
    assert weighted.decision_function(X) == approx(repeated.decision_function(X), abs=1e-7)


def test_rows_of_weight_zero_are_left_out_of_a_large_fit():
    X, y = moons(9000)
    weight = 1.0 * (np.arange(9000) % 15 == 0)
    model = svm.ECSVM(kernel="rbf")
    wanted = model.fit(X[::15], y[::15]).objective_
    assert model.fit(X, y, weight).objective_ == approx(wanted, rel=2e-6)
    assert weight[model.support_].all()


def test_the_ends_of_the_range():
    problem = blobs(40)
    X, y = problem.X, problem.y
    ends = svm.parameter_range(features(KERNELS["rbf"](X)), y)

    def fit(model):
        return with_kernel(model).fit(X, y)

    for C in 0, ends.C_min / 2:
        widest = fit(svm.ECSVM(C))
        assert widest.objective_ == 0
        assert (y * widest.decision_function(X)).min() / widest.norm_ == approx(ends.C_min, 1e-6)
    assert fit(svm.ENuSVM(ends.nu_max)).threshold_ == approx(-ends.C_max, rel=1e-6)
    assert fit(svm.SoftMarginSVM(1e-6)).threshold_ == approx(-ends.C_max, rel=1e-4)
    assert fit(svm.SoftMarginSVM(1e12)).norm_ == approx(1 / ends.C_min, rel=1e-5)
    with pytest.raises(ValueError, match=f"C_max = {ends.C_max:.6g}"[:13]):
        fit(svm.ECSVM(1.01 * ends.C_max))


def test_the_C_of_a_very_soft_margin_is_not_refused():
    X, y = blobs(120, 5).X, np.resize([1, -1, -1], 120)
    C_max = svm.parameter_range(features(KERNELS["rbf"](X)), y).C_max
    model = with_kernel(svm.ECSVM(C_max), cache_size=0.03).fit(X, y)
    assert model.bpoe_ == approx(2 / 3)


@pytest.mark.parametrize("cls", [svm.ECSVM, svm.CSVM, svm.NuSVM])
def test_a_rough_fit_at_C_max_converts_to_a_parameter_in_range(cls):
    X, y = moons(1500)
    X, y = X[(y > 0) | (X[:, 0] < 0)], y[(y > 0) | (X[:, 0] < 0)]
    soft = with_kernel(svm.SoftMarginSVM(1e-3, tol=1e-3)).fit(X, y)
    assert svm.equivalent(soft, cls).fit(X, y).bpoe_ == approx(2 * np.mean(y < 0), rel=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_C_at_the_hard_margin_keeps_its_plane(seed):
    problem = blobs(20, 6, seed=seed)
    X, y = problem.X, problem.y
    hard = with_kernel(svm.HardMarginSVM(), tol=1e-14).fit(X, y)
    wanted = hard.decision_function(X) / hard.norm_
    shares = 1 - 1e-7, 1, 1 + 1e-13, 1 + 1e-7
    models = [with_kernel(svm.ECSVM(-share * hard.threshold_)).fit(X, y) for share in shares]
    for model in models:
        assert model.decision_function(X) / model.norm_ == approx(wanted, abs=1e-3)
        assert model.objective_ in (0, approx(models[-1].objective_, rel=0.01))  # it jumps there
    assert models[0].objective_ == 0 < models[-1].objective_


@pytest.mark.parametrize("model", [svm.HardMarginSVM(), svm.NuSVM(0.01)], ids=repr)
def test_a_hard_margin_with_more_support_than_the_cache_holds(model):
    problem = blobs(120, 12, distance=1)
    model = clone(model).set_params(kernel="rbf")
    wanted = model.fit(problem.X, problem.y).objective_
    model.set_params(cache_size=0.03).fit(problem.X, problem.y)
    assert model.objective_ == approx(wanted, rel=2e-6) and len(model.support_) > 60


def test_equal_rows_without_an_intercept():
    X, y = np.ones((5, 1)), [1, 1, 1, 1, 0]
    model = svm.ENuSVM(0.8, kernel="rbf", fit_intercept=False).fit(X, y)
    assert model.threshold_ == approx(-0.5)  # the tail is one row at loss 1 and three at -1


def test_a_path_equals_separate_fits():
    (X, y), Cs = moons(200), [0.2, 0.02, 0.05]
    for C, model in zip(Cs, svm.path(X, y, Cs, kernel="rbf"), strict=True):
        wanted = svm.ECSVM(C, kernel="rbf").fit(X, y).objective_
        assert model.objective_ == approx(wanted, rel=2e-6)


@pytest.mark.parametrize(
    "model", [svm.ECSVM(norm=1), svm.ECSVM(-0.1), svm.ECSVM(0), svm.ENuSVM(0.01)], ids=repr
)
def test_what_a_kernel_cannot_do_shows_the_pipeline_that_can(model):
    X, y = moons(80, noise=0.6)
    with pytest.raises(ValueError, match=r"KernelEigenmap.*\n.*make_pipeline"):
        with_kernel(model, "poly", degree=2).fit(X, y)
    assert make_pipeline(svm.KernelEigenmap(5, "poly", degree=2, coef0=1), model).fit(X, y)


@pytest.mark.parametrize(("n", "cache_size"), [(50, 200), (400, 0.2)])
@pytest.mark.parametrize(
    "kernel",
    [cdist, lambda A, B: np.tanh(A @ B.T), lambda A, B: rbf_kernel(A, B) + A[:, :1] / 100],
    ids=["distance", "sigmoid", "asymmetric"],
)
def test_a_kernel_that_is_no_inner_product_is_refused(kernel, n, cache_size):
    X, y = moons(n)
    for model, rows in (
        (svm.ECSVM(kernel=kernel), X),
        (svm.CSVM(kernel="precomputed"), kernel(X, X)),
    ):
        with pytest.raises(ValueError, match="positive semi-definite"):
            model.set_params(cache_size=cache_size).fit(rows, y)


def test_one_wrong_value_is_found_among_rows_that_the_solver_never_pairs():
    X, y = moons(1300)
    gram, weight = KERNELS["rbf"](X), np.ones(1300)
    model = svm.SoftMarginSVM(kernel="precomputed")
    i, j = np.argsort(y * model.fit(gram, y).decision_function(gram))[-2:]
    gram[i, j] = gram[j, i] = gram[i, j] - 1e-3
    with pytest.raises(ValueError, match="positive semi-definite"):
        model.fit(gram, y)
    weight[i] = 0
    assert model.fit(gram, y, weight).is_global_


def test_a_wrong_row_is_found_in_a_matrix_beyond_the_cache():
    X, y = moons(500)
    gram, model = KERNELS["rbf"](X), svm.SoftMarginSVM(kernel="precomputed", cache_size=0.2)
    i = np.argmax(y * model.fit(gram, y).decision_function(gram))
    gram[i, i] = 0.9
    with pytest.raises(ValueError, match="positive semi-definite"):
        model.fit(gram, y)


@pytest.mark.parametrize("distinct", [3, 1000])
@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_the_rounding_of_float32_is_accepted(distinct, scale):
    X = np.resize(moons(1000)[0][:distinct], (1000, 2)).astype(np.float32)
    check_definite(scale * KERNELS["poly"](X).astype(float))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "sigmoid"}, "kernel must be .*'sigmoid'"),
        ({"kernel": "precomputed"}, r"X must be square.*\(30, 2\)"),
        ({"kernel": lambda A, B: A}, "kernel must return .* shape"),
        ({"kernel": "poly", "coef0": -1}, "positive semi-definite"),
        ({"kernel": "poly", "gamma": 1e200}, "kernel must have values below"),
        ({"kernel": "rbf", "gamma": 0}, "gamma must be .*got 0"),
        ({"kernel": "poly", "degree": 2.5}, "degree must be .*got 2.5"),
        ({"kernel": "rbf", "cache_size": -1}, "cache_size must be .*got -1"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        svm.SoftMarginSVM(**params).fit(*moons(30))


def test_a_fit_cut_short_warns_with_a_true_gap():
    X, y = moons(1500)
    optimum = svm.SoftMarginSVM(kernel="rbf").fit(X, y).objective_
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = svm.SoftMarginSVM(kernel="rbf", max_iter=2).fit(X, y)
    assert model.objective_ * (1 - model.duality_gap_) <= optimum < model.objective_


def test_a_refusal_that_is_not_proved_is_not_made():
    problem = blobs(120, 12, distance=1)
    model = svm.HardMarginSVM(kernel="rbf", cache_size=0.01, max_iter=1)
    with pytest.raises(bpoe.SolverError, match=r"could not be proved.*max_iter = 1"):
        model.fit(problem.X, problem.y)


def test_the_fitted_state_is_plain_and_follows_the_last_fit():
    X, y = load_iris(return_X_y=True)
    model = svm.ECSVM().fit(X, y).set_params(kernel="rbf").fit(X, y)
    assert b"svm._" not in pickle.dumps(model) and not hasattr(model, "coef_")
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.decision_function(X), model.decision_function(X))
    assert not hasattr(model.set_params(kernel="linear").fit(X, y), "support_vectors_")
