"""A short run of the fuzzer, and checks that it can tell right from wrong."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import svm
from tests.fuzz import classifiers, exact
from tests.fuzz.kinds import WELL_SCALED, Spoiled, kind_of
from tests.fuzz.outcome import Status
from tests.fuzz.runner import FAMILIES, run


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", WELL_SCALED)
def test_a_short_run(family, kind):
    outcomes = {seed: run(family, seed) for seed in range(72) if kind_of(seed) == kind}
    assert {seed: found for seed, found in outcomes.items() if not found.is_right} == {}


def test_products_are_rounded_once():
    rng = np.random.default_rng(0)
    matrix, vector = rng.normal(size=(20, 4)) * 1e18, rng.normal(size=4)
    offset = -(matrix @ vector)
    expected = exact.fractions(matrix) @ exact.fractions(vector) + exact.fractions(offset)
    assert exact.affine(matrix, vector, offset).tolist() == [float(value) for value in expected]


def test_the_superquantile_splits_an_atom():
    losses, weights = np.array([1.0, 9.0, 4.0, 50.0]), np.array([2.0, 1.0, 1.0, 0.0])
    assert exact.superquantile(losses, weights, 0.375) == float(Fraction(22, 3))


@pytest.mark.parametrize(
    ("name", "options", "status"),
    [("ECSVM", {"C": 0.05}, Status.FALSE_PROOF), ("HardMarginSVM", {}, Status.FALSE_VERDICT)],
)
def test_a_fit_that_overlooks_a_column_is_caught(name, options, status):
    class Blind(classifiers.Case):
        def fit(self, model, columns=None):
            return model.fit(self.data.table * [1, 0], self.sign)

    X = np.random.default_rng(0).normal(size=(40, 2))
    case = getattr(svm, name)(**options), Spoiled(X), np.sign(X.sum(axis=1)), False
    assert classifiers.judge(classifiers.Case(*case))[0] is Status.SOLVED
    assert classifiers.judge(Blind(*case))[0] is status


@pytest.mark.parametrize("seed", [463, 1148, 1174, 1445, 1697])
def test_classifiers_that_were_once_wrong(seed):
    assert not run("classifiers", seed).is_wrong


@pytest.mark.parametrize("seed", [2526, 4210, 7765])
def test_a_hard_margin_is_found_from_a_separator_of_huge_norm(seed):
    assert run("classifiers", seed).is_right


def test_a_kernel_model_stores_the_normal_that_was_proved():
    assert run("classifiers", 12360).status is Status.SOLVED


@pytest.mark.parametrize("seed", [24925, 33853, 41341])
def test_a_polynomial_kernel_of_scaled_gamma_keeps_its_small_columns(seed):
    assert run("classifiers", seed).is_right


@pytest.mark.parametrize("seed", [58101, 67074, 72321, 73293])
def test_a_wide_gap_of_a_squared_objective_still_bounds_it(seed):
    assert not run("classifiers", seed).is_wrong


def test_classes_that_meet_at_a_kernels_origin_overlap():
    assert run("classifiers", 58060).status is Status.RIGHT_VERDICT


@pytest.mark.parametrize("seed", [10810, 11412, 11770, 12540, 12753])
def test_a_free_tube_that_closes_is_proved(seed):
    assert run("regressors", seed).status is Status.SOLVED


@pytest.mark.parametrize("seed", [11239, 13020])
def test_an_outlier_does_not_drown_the_other_rows(seed):
    assert run("regressors", seed).status is Status.SOLVED


@pytest.mark.parametrize("seed", [12054, 12819, 13266])
def test_wide_rows_without_a_penalty_are_interpolated(seed):
    assert run("regressors", seed).status is Status.SOLVED


@pytest.mark.parametrize("seed", [284, 1022, 1321])
def test_least_bpoe_is_found_where_a_far_column_cancels_the_threshold(seed):
    assert run("optimisers", seed).status is Status.SOLVED


@pytest.mark.parametrize(
    "seed",
    [12093, 12840, 12876, 13568, 13793, 13928, 14836, 14881, 21434, 100939, 2004620, 3000275],
)
def test_terms_that_were_once_wrong(seed):
    assert not run("terms", seed).is_wrong


def test_a_wild_cost_is_solved():
    assert run("optimisers", 10219).status is Status.SOLVED


def test_units_that_dwarf_x_give_no_loose_gap():
    """Its limit of -1.7e14 has no room, so the last digits decide whether it is proved."""
    assert not run("optimisers", 3000146).is_wrong


_TERMS = [10289, 10874, 12836, 100190, 100221, 100315, 102781, 103088, 103424, 300335, 317196]
_TERMS += [351999, 353126, 444817, 474288, 475007, 634313, 648209, 2000936, 5002317]


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        *product(["terms"], _TERMS),
        *product(["optimisers"], [101408, 104156, 340097, 352784, 412337, 2003818]),
        *product(["regressors"], [251619, 282066, 1003218]),
        ("classifiers", 5004827),
    ],
)
def test_cases_that_once_failed(family, seed):
    assert run(family, seed).is_right
