"""The oracles agree with each other and with values worked out on paper."""

import numpy as np
import pytest
from pytest import approx

from tests.svm import oracles
from tests.svm.oracles import BruteForce
from tests.svm.samples import blobs, crossed_line, each_intercept, each_norm


@each_intercept
@pytest.mark.parametrize("norm", [1, np.inf])
@pytest.mark.parametrize("C", [0, 0.1, 10])
def test_linprog_and_clarabel_agree(norm, intercept, C):
    problem = blobs(weighted=True, norm=norm, intercept=intercept)
    assert oracles.lp_value(problem, C) == approx(oracles.cone_value(problem, C), rel=1e-8)


@each_norm
@each_intercept
def test_brute_force_and_clarabel_agree(norm, intercept):
    problem = blobs(20, 2, weighted=True, norm=norm, intercept=intercept)
    brute, rel = BruteForce(problem, angles=4000), 1e-5 if norm == 2 else 1e-8
    C_max = oracles.C_max(problem)
    assert brute.best_mean_margin(problem.nu_max) == approx(C_max, rel=rel)
    assert brute.value(0) == approx(oracles.nu_min(problem), rel=1e-8)
    nu = oracles.cone_value(problem, C_max / 2)
    assert brute.value(C_max / 2) == approx(nu, rel=rel)
    assert oracles.best_mean_margin(problem, nu) == approx(C_max / 2, rel=1e-7)


@each_norm
@each_intercept
def test_hard_margins_agree(norm, intercept):
    problem = blobs(20, 2, distance=8, norm=norm, intercept=intercept)
    expected = BruteForce(problem, angles=4000).hard_margin
    assert oracles.hard_margin(problem) == approx(expected, rel=1e-5)


@each_norm
@each_intercept
def test_a_fine_grid_adds_nothing_in_the_non_convex_range(norm, intercept):
    problem = blobs(20, 2, weighted=True, norm=norm, intercept=intercept)
    exact, fine = BruteForce(problem), BruteForce(problem, angles=4000)
    C = exact.hard_margin / 2
    assert C < 0
    assert exact.value(C) == approx(fine.value(C), rel=1e-12)
    assert exact.best_mean_margin(exact.value(C)) == approx(C, rel=1e-12)


def test_known_values():
    assert oracles.nu_min(crossed_line()) == approx(0.4)
    assert oracles.C_max(crossed_line()) == approx((27 / 4 - 9 / 4) / 2)
    losses, p = np.arange(1.0, 11), np.full(10, 0.1)
    assert oracles.tail_mean(losses, p, 0.25) == approx(9.2)
    assert [oracles.bpoe(losses, p, z) for z in (5.5, 8, 9, 10)] == approx([1, 0.5, 0.3, 0.1])
