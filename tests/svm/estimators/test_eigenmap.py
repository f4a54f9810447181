"""KernelEigenmap against scikit-learn's kernels and numpy's eigenvalues."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm import ECSVM, KernelEigenmap, SoftMarginSVM, explain
from tests.svm.samples import blobs

PROBLEM = blobs(120)
X, y, NEW = PROBLEM.X, PROBLEM.y, blobs(20, seed=1).X
each_solver = pytest.mark.parametrize(
    "options", [{"solver": "exact"}, {"solver": "nystroem", "n_landmarks": 40}], ids=str
)


@parametrize_with_checks([KernelEigenmap(3), KernelEigenmap(2, "poly", solver="nystroem")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_full_map_reproduces_the_kernel(kernel):
    eigenmap = KernelEigenmap(len(X), kernel, gamma=0.4, coef0=1).fit(X)
    expected = pairwise_kernels(NEW, X, kernel, filter_params=True, gamma=0.4, coef0=1)
    assert eigenmap.transform(NEW) @ eigenmap.transform(X).T == approx(expected, abs=1e-7)
    rank = {"linear": 3, "poly": 20, "rbf": len(X)}[kernel]
    assert np.count_nonzero(eigenmap.transform(NEW).any(axis=0)) == rank


@pytest.mark.parametrize("count", [2, 10])
def test_few_components_are_the_best_of_their_rank(count):
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=1 / (3 * X.var())))
    eigenmap = KernelEigenmap(count)
    expected = (vectors * np.sqrt(values))[:, ::-1][:, :count]
    assert np.abs(eigenmap.fit_transform(X)) == approx(np.abs(expected), abs=1e-9)
    assert eigenmap.eigenvalues_ == approx(values[::-1][:count])
    assert eigenmap.get_feature_names_out()[-1] == f"kerneleigenmap{count - 1}"


def test_a_linear_fit_on_the_full_map_is_the_kernel_fit():
    ours = make_pipeline(KernelEigenmap(len(X)), SoftMarginSVM()).fit(X, y)
    theirs = SVC(tol=1e-9).fit(X, y)
    assert ours.decision_function(NEW) == approx(theirs.decision_function(NEW), abs=1e-4)
    assert vars(explain(ours, X, y)) == approx(vars(explain(theirs, X, y)), abs=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_nystroem_is_nearly_as_good_as_the_exact_map(weighted):
    rows = blobs(700, weighted=weighted)
    root = np.sqrt(np.outer(rows.s, rows.s))
    exact, rough = (
        KernelEigenmap(10, gamma=0.2, solver=solver, n_landmarks=50).fit(rows.X, None, rows.weights)
        for solver in ("exact", "nystroem")
    )
    best, error = (
        np.linalg.norm(root * (rbf_kernel(rows.X, gamma=0.2) - features @ features.T))
        for features in (exact.transform(rows.X), rough.transform(rows.X))
    )
    assert best < error < 1.15 * best
    assert rough.eigenvalues_ == approx(exact.eigenvalues_, rel=0.15)


@each_solver
def test_every_form_of_the_kernel_gives_the_same_features(options):
    def features(kernel, rows, new):
        return KernelEigenmap(5, kernel, gamma=1 / 3, **options).fit(rows).transform(new)

    expected = approx(features("rbf", X, NEW), abs=1e-8)
    assert features("rbf", sparse.coo_array(X), sparse.csc_matrix(NEW)) == expected
    assert features("rbf", sparse.csr_array(X), NEW) == expected
    assert features(rbf_kernel, X, NEW) == expected
    assert features("precomputed", rbf_kernel(X), rbf_kernel(NEW, X)) == expected


def test_a_precomputed_kernel_can_be_cross_validated():
    def scores(kernel, rows):
        model = make_pipeline(KernelEigenmap(8, kernel, gamma=1 / 3), ECSVM(0.01, norm=1))
        return cross_val_score(model, rows, y, cv=3)

    assert scores("precomputed", rbf_kernel(X)) == approx(scores("rbf", X))


def test_many_sparse_rows_need_neither_their_kernel_matrix_nor_a_dense_copy():
    rows = sparse.random_array((20_000, 20_000), density=3e-4, rng=0, format="csr")
    KernelEigenmap(5).fit_transform(rows[:2000])  # compilation is not to be counted
    tracemalloc.start()
    try:
        features = KernelEigenmap(5).fit_transform(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert features.shape == (20_000, 5)
    assert peak < 8 * 20_000**2 / 20


def test_a_kernel_of_zeros_gives_zeros():
    assert not KernelEigenmap(2, "linear").fit_transform(np.zeros((100, 2))).any()


@each_solver
@pytest.mark.parametrize("matrix", [euclidean_distances(X), np.tril(rbf_kernel(X))])
def test_an_indefinite_or_lopsided_kernel_is_refused(matrix, options):
    with pytest.raises(ValueError, match="positive semi-definite"):
        KernelEigenmap(2, "precomputed", **options).fit(matrix)


@pytest.mark.parametrize(
    "params", [{"n_components": 0}, {"solver": "arpack"}, {"n_landmarks": 2}, {"kernel": "tanh"}]
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        KernelEigenmap(3).set_params(**params).fit(X)


@pytest.mark.parametrize(
    ("rows", "gamma"),
    [
        (np.indices((6, 6, 6)).reshape(3, -1).T, 0.2),
        (np.vstack([X[:25] + 100 * shift for shift in range(10)]), 0.3),
        (blobs(250).X, 1000),
    ],
    ids=["repeated", "tenfold", "nearly all 1"],
)
@pytest.mark.parametrize("count", [12, 20])
def test_equal_eigenvalues_are_all_found(rows, gamma, count):
    eigenmap = KernelEigenmap(count, gamma=gamma)
    features = eigenmap.fit_transform(rows)
    expected = np.linalg.eigvalsh(rbf_kernel(rows, gamma=gamma))[::-1][:count]
    assert eigenmap.eigenvalues_ == approx(expected, rel=1e-8)
    assert features == approx(eigenmap.transform(rows), abs=1e-8)
