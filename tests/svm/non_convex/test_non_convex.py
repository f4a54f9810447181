"""The local search of the non-convex range."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

from bpoe._solver.data.rows import Rows
from svm import ECSVM, ENuSVM
from svm._non_convex import dca
from svm._non_convex.objectives import LeastBpoe, LeastSuperquantile
from svm._problems.span import Span
from svm._problems.training import TrainingData
from tests.svm import checks, oracles
from tests.svm.checks import fit
from tests.svm.oracles import BruteForce
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm, problems


def overlapping(data, norm):
    problem = data.draw(problems(st.just(2), norm))
    brute = BruteForce(problem)
    assume(brute.hard_margin < -1e-2 and brute.value(0) < problem.nu_max - 1e-3)
    return problem, brute


@each_norm
@settings(max_examples=15)
@given(data=st.data(), share=st.floats(0.02, 0.98))
def test_property_5(norm, data, share):
    problem, brute = overlapping(data, norm)
    C = share * brute.hard_margin
    model = fit(ECSVM, problem, C)
    checks.assert_property_5(model, problem)
    assert brute.value(C) - 1e-9 <= model.bpoe_ < brute.value(0)
    assert not model.is_global_ or model.bpoe_ == approx(brute.value(C), rel=1e-7)


@each_norm
@settings(max_examples=15)
@given(data=st.data(), share=st.floats(0.02, 0.98))
def test_enusvm_lies_between_its_bounds(norm, data, share):
    problem, brute = overlapping(data, norm)
    nu = share * brute.value(0)
    model = fit(ENuSVM, problem, nu)
    margin, best = checks.enusvm_margin(model, problem), brute.best_mean_margin(nu)
    assert margin == approx(problem.mean_margin(model.coef_[0], nu), abs=1e-8)  # the best intercept
    assert margin <= best + 1e-9
    assert not model.is_global_ or margin == approx(best, abs=1e-8)


@each_norm
def test_the_search_nearly_always_finds_the_global_optimum(norm):
    """One start misses about one problem in four."""
    ecsvm_misses = enusvm_misses = 0
    for seed in range(15):
        problem = blobs(24, 2, seed=seed, distance=0.7, positive=0.5, norm=norm)
        brute = BruteForce(problem)
        C = brute.hard_margin / 2
        nu = brute.value(C)
        ecsvm_misses += fit(ECSVM, problem, C, search="local").bpoe_ > nu + 1e-3
        enusvm_misses += fit(ENuSVM, problem, nu, search="local").threshold_ > -C + 1e-3
    assert ecsvm_misses <= 1
    assert enusvm_misses <= 1


@each_norm
@each_intercept
@pytest.mark.parametrize("n", [200, 3000])
def test_property_5_in_more_dimensions(norm, intercept, n):
    problem = blobs(n, 5, weighted=True, norm=norm, intercept=intercept)
    model = fit(ECSVM, problem, -0.2)
    checks.assert_property_5(model, problem)
    assert model.bpoe_ < oracles.nu_min(problem)


@each_norm
def test_a_start_at_w_0_is_left(norm):
    problem = blobs(30, 2, distance=0.2, positive=0.15, norm=norm)
    brute = BruteForce(problem)
    assert brute.value(0) == approx(problem.nu_max)
    C = (brute.hard_margin + brute.best_mean_margin(problem.nu_max)) / 2
    model = fit(ECSVM, problem, C)
    checks.assert_property_5(model, problem)
    assert model.bpoe_ < problem.nu_max - 1e-3


@each_norm
def test_enusvm_fits_below_nu_min(norm):
    problem = crossed_line(norm=norm)
    model = fit(ENuSVM, problem, 0.3)
    assert model.coef_[0] == approx([1])
    assert checks.enusvm_margin(model, problem) == approx((0.25 * -1.5 + 0.05 * 2.5) / 0.3)


@each_norm
@each_intercept
def test_enusvm_at_nu_min(norm, intercept):
    problem = blobs(24, 2, seed=1, norm=norm, intercept=intercept)
    model = fit(ENuSVM, problem, BruteForce(problem).value(0))
    assert checks.enusvm_margin(model, problem) == approx(0, abs=1e-7)


@pytest.mark.parametrize("norm", [1, 1.5, 2, np.inf])
@settings(max_examples=10)
@given(data=st.data(), seed=st.integers(0, 99), share=st.floats(0.05, 0.9))
def test_dca_never_raises_the_objective(norm, data, seed, share):
    problem = data.draw(problems(st.integers(2, 4), norm))
    nu, C = share * oracles.nu_min(replace(problem, norm=2)), -share
    assume(nu > 1e-3)
    rows = Rows.of(problem.X, problem.s, sign=problem.y.astype(np.int8))
    span = Span(TrainingData(rows, norm, problem.intercept, 1e-8, 1000, 0))
    w = np.random.default_rng(seed).standard_normal(problem.X.shape[1])
    normals = [w] + [plane.w for plane in dca.steps(LeastSuperquantile(span, nu), w)]
    superquantiles = [-problem.mean_margin(normal, nu) for normal in normals]
    values = [problem.value(plane.w, plane.b, C) for plane in dca.steps(LeastBpoe(span, C), w)]
    assert len(normals) > 1
    for path in superquantiles, [problem.nu_max, *values]:
        assert all(later <= earlier + 1e-9 for earlier, later in pairwise(path))


@pytest.mark.parametrize(("norm", "n"), [(1, 80), (2, 80), (np.inf, 80), (2, 4500)])
def test_the_form_of_the_data_does_not_matter(norm, n):
    problem = blobs(n, 6, seed=3, distance=0.8, norm=norm)
    counts = np.random.default_rng(0).integers(0, 4, n)
    problem = replace(problem, X=problem.X * (np.abs(problem.X) > 0.3), weights=counts)
    X, y = problem.X, problem.y
    forms = [
        (replace(problem, X=X.repeat(counts, axis=0), y=y.repeat(counts), weights=None), 1),
        (replace(problem, X=X[::-1], y=y[::-1], weights=counts[::-1]), 1),
        (replace(problem, X=sparse.csr_array(X)), 1),
        (replace(problem, X=1e6 * X), 1e6),
        (replace(problem, X=1e-6 * (X + 1e3)), 1e-6),
    ]
    expected = fit(ECSVM, problem, -0.15, search="local")
    assert 0 < expected.bpoe_ < problem.nu_max
    for form, scale in forms:
        model = fit(ECSVM, form, -0.15 * scale, search="local")
        assert model.bpoe_ == approx(expected.bpoe_, rel=1e-8)
        assert scale * model.coef_ == approx(expected.coef_, rel=1e-6, abs=1e-8)


def test_a_rare_feature_is_found():
    plain = blobs(400, 12, distance=1)
    rare = np.zeros(400)
    rare[np.flatnonzero(plain.y > 0)[:9]] = 1
    rare[np.flatnonzero(plain.y < 0)[0]] = 0.5
    problem = replace(plain, X=np.column_stack([plain.X, rare]))
    along_it = -problem.mean_margin(np.eye(13)[-1], 0.2)
    assert fit(ENuSVM, problem, 0.2).threshold_ <= along_it + 1e-12


@each_intercept
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_wide_data_of_low_rank_fits_as_its_few_coordinates_do(form, intercept):
    plain = blobs(40, 3, distance=1, intercept=intercept)
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((600, 3)))[0].T
    wide = replace(plain, X=form(plain.X @ basis))
    for cls, parameter in (ECSVM, -0.3), (ENuSVM, 0.2):
        model, expected = fit(cls, wide, parameter), fit(cls, plain, parameter)
        assert model.objective_ == approx(expected.objective_, rel=1e-8)
        assert model.coef_ == approx(expected.coef_ @ basis, abs=1e-7)
        assert model.intercept_ == approx(expected.intercept_, abs=1e-7)


def test_wide_sparse_data_with_a_row_in_both_classes():
    """A matrix with a row and a column for each feature would take 80 GB."""
    X = sparse.random_array((40, 100_000), density=2e-4, format="csr", rng=0)
    X, y = sparse.vstack([X, X[[0]]]), np.append(np.arange(40) % 2, 1)
    model = ECSVM(-0.01).fit(X, y)
    assert model.bpoe_ == 0
    assert model.is_global_
    assert model.score(X[1:-1], y[1:-1]) == 1


@pytest.mark.parametrize("rounding", [-1e-13, 0, 1e-15, 1e-13])
@pytest.mark.parametrize("shift", [0, 1000.1])
def test_C_within_rounding_of_the_hard_margin_counts_as_equal(rounding, shift):
    line = crossed_line()
    problem = replace(line, X=line.X + shift)
    model = fit(ECSVM, problem, -1.5 * (1 + rounding))
    assert checks.ecsvm_value(model, problem) == approx(0.25)
    assert model.score(problem.X, problem.y) == 0.75
