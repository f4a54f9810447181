"""The global search, against one plain linear program for every slope of the norm."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.linalg import null_space
from scipy.optimize import linprog

from svm import ECSVM, ENuSVM
from svm._non_convex import screen
from tests.svm import checks, oracles
from tests.svm.checks import fit
from tests.svm.samples import blobs, crossed_line, problems

each_polyhedral_norm = pytest.mark.parametrize("norm", [1, np.inf])


def least_bpoe(problem, C):
    """Over the span of the centred rows."""
    n, d = problem.X.shape
    null = null_space(problem.X - problem.intercept * problem.X.mean(axis=0), rcond=1e-10).T
    slopes = product([-1, 1], repeat=d) if problem.norm == 1 else [*np.eye(d), *-np.eye(d)]
    y = problem.y[:, None]
    return min(
        linprog(
            np.append(np.zeros(d + 1), problem.p),
            np.hstack([C * np.array(u) - y * problem.X, -y * problem.intercept, -np.eye(n)]),
            -np.ones(n),
            np.hstack([null, np.zeros((len(null), n + 1))]),
            np.zeros(len(null)),
            [(None, None)] * (d + 1) + [(0, None)] * n,
        ).fun
        for u in slopes
    )


@pytest.fixture
def poor_starts(monkeypatch):
    """Leave the finding, and not only the proving, to the global search."""

    def starts(self, _):
        return self._planes(self._unit_normals(self._random_points()[:1]))

    monkeypatch.setattr(screen.Screen, "starts", starts)


def assert_both_are_global(problem, C, nu):
    model = fit(ECSVM, problem, C, search="global")
    assert checks.ecsvm_value(model, problem) == approx(nu, rel=1e-7)
    assert model.is_global_
    model = fit(ENuSVM, problem, nu, search="global")
    assert checks.enusvm_margin(model, problem) == approx(C, rel=1e-6)
    assert model.is_global_


@each_polyhedral_norm
@settings(max_examples=10)
@given(data=st.data(), C=st.floats(-0.3, -0.01))
def test_the_optimum_is_global(norm, data, C):
    problem = data.draw(problems(st.integers(2, 4), norm))
    nu = least_bpoe(problem, C)
    assume(1e-6 < nu < problem.nu_max - 1e-6)
    assert_both_are_global(problem, C, nu)


@each_polyhedral_norm
@pytest.mark.parametrize("redundant", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_it_needs_no_good_start(norm, redundant, seed, poor_starts):
    problem = blobs(60, 3 if redundant else 5, seed=seed, distance=0.5, norm=norm)
    if redundant:
        problem = replace(problem, X=np.column_stack([problem.X, np.eye(2)[np.arange(60) % 2]]))
    assert_both_are_global(problem, -0.25, least_bpoe(problem, -0.25))


@pytest.mark.parametrize("norm", [1.5, 2])
@pytest.mark.parametrize(("cls", "parameter"), [(ECSVM, -0.1), (ENuSVM, 0.1)])
def test_other_norms_are_refused(cls, parameter, norm):
    with pytest.raises(ValueError, match=f"norm=1 or norm=numpy.inf.*got norm={norm}"):
        fit(cls, blobs(norm=norm), parameter, search="global")


def test_too_many_features_are_refused():
    with pytest.raises(ValueError, match=r"at most 16 features.*got 17"):
        fit(ECSVM, blobs(200, 17, norm=1), -0.1, search="global")


def test_constant_features_do_not_count():
    problem = blobs(norm=1)
    padded = replace(problem, X=np.hstack([problem.X, np.ones((60, 30))]))
    assert_both_are_global(padded, -0.1, least_bpoe(problem, -0.1))


def test_the_convex_range_needs_no_search():
    problem = blobs()
    checks.assert_ecsvm_optimal(fit(ECSVM, problem, 0.1, search="global"), problem)


@pytest.mark.parametrize(
    ("norm", "shape", "search", "is_global"),
    [
        (1, (100, 3), "auto", True),
        (np.inf, (100, 10), "auto", True),
        (np.inf, (100, 3), "local", False),
        (2, (100, 3), "auto", False),
        (1, (300, 15), "auto", False),
        (np.inf, (3000, 30), "auto", False),
    ],
)
def test_auto_proves_only_what_is_cheap(norm, shape, search, is_global):
    model = fit(ECSVM, blobs(*shape, distance=1, norm=norm), -0.02, search=search)
    assert model.bpoe_ > 0
    assert model.is_global_ == is_global


@pytest.mark.parametrize("norm", [1.5, 2])
def test_one_feature_is_proved_for_any_norm(norm):
    problem = crossed_line(norm=norm)
    model = fit(ECSVM, problem, -0.5)
    assert model.bpoe_ == approx(least_bpoe(replace(problem, norm=1), -0.5))
    assert model.bpoe_ < oracles.nu_min(replace(problem, norm=2))
    assert model.is_global_
