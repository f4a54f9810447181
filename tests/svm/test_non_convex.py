"""The non-convex range, against brute force in two dimensions."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

from svm import ECSVM, ENuSVM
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
    for seed in range(12):
        problem = blobs(24, 2, seed=seed, distance=0.7, positive=0.5, norm=norm)
        brute = BruteForce(problem)
        C = brute.hard_margin / 2
        nu = brute.value(C)
        ecsvm_misses += fit(ECSVM, problem, C).bpoe_ > nu + 1e-3
        enusvm_misses += fit(ENuSVM, problem, nu).threshold_ > -C + 1e-3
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
