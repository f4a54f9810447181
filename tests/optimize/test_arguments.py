"""The forms that the optimisers' arguments may take, and those they may not."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

import bpoe
from tests.optimize.problems import returns_like

LOSSES = (4 * returns_like(0, 80, 3)).round()
NAMES = ["a", "b", "c"]
FRAME = pd.DataFrame(LOSSES, columns=NAMES)
WEIGHT = np.arange(80) % 4
OFFSET = np.cos(np.arange(80))


def least(losses=LOSSES, alpha=0.9, budget=1, **options):
    return bpoe.minimize_superquantile(losses, alpha, budget=budget, **options)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.int16,
        np.float32,
        np.asfortranarray,
        lambda table: np.repeat(table, 2, axis=1)[:, ::2],
        lambda table: table.astype(">f8"),
        read_only,
        sparse.csr_array,
        lambda table: sparse.coo_matrix(table.astype(int)),
        pd.DataFrame,
    ],
)
def test_every_form_of_a_table_gives_the_same_answer(form):
    assert np.asarray(least(form(LOSSES)).x) == pytest.approx(least().x, abs=1e-12)
    found, expected = (bpoe.minimize_bpoe(table, 5, budget=1) for table in (form(LOSSES), LOSSES))
    assert np.asarray(found.x) == pytest.approx(expected.x, abs=1e-12)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_integer_weights_equal_repetition(scale):
    repeated = least(LOSSES.repeat(WEIGHT, axis=0), offset=OFFSET.repeat(WEIGHT))
    weighted = least(sample_weight=WEIGHT * scale, offset=OFFSET)
    assert weighted.x == pytest.approx(repeated.x, abs=1e-12)
    assert weighted.mean_loss == pytest.approx(repeated.mean_loss)


def test_the_callers_arrays_are_not_changed():
    given = {"losses": LOSSES, "offset": OFFSET, "sample_weight": WEIGHT * 1e200}
    copies = {name: array.copy() for name, array in given.items()}
    least(**copies)
    assert all((copies[name] == given[name]).all() for name in given)


@pytest.mark.parametrize(
    "bounds", [[(0, 0.4)], [(0, 0.4)] * 3, np.array([0, 0.4]), Bounds(0, 0.4), Bounds([0] * 3, 0.4)]
)
def test_forms_of_bounds(bounds):
    assert least(bounds=bounds).x == pytest.approx(least(bounds=(0, 0.4)).x)
    assert least(bounds=bounds).x.max() == 0.4


def test_a_sparse_constraint_is_a_constraint():
    caps = LinearConstraint(sparse.eye_array(3), ub=0.4)
    assert least(constraints=caps).x == pytest.approx(least(bounds=(0, 0.4)).x)


def test_a_frame_labels_the_answer():
    solution = least(FRAME)
    pd.testing.assert_series_equal(solution.x, pd.Series(least().x, NAMES))
    assert list(solution.multipliers.lower.index) == NAMES
    assert least(pl.DataFrame(LOSSES, NAMES)).x.row(0, named=True) == solution.x.to_dict()


def test_labelled_arguments_are_aligned():
    bounds = pd.DataFrame([(0, 0.2), (0.5, 1), (0, 1)], NAMES)
    given = {"offset": pd.Series(OFFSET), "sample_weight": pd.Series(WEIGHT), "bounds": bounds}
    expected = least(**{name: value.to_numpy() for name, value in given.items()}).x
    turned = {name: value.iloc[::-1] for name, value in given.items()}
    assert least(FRAME, **turned).x.to_numpy() == pytest.approx(expected)
    with pytest.raises(ValueError, match="offset cannot be aligned"):
        least(FRAME, offset=pd.Series(OFFSET, np.arange(1, 81)))


@pytest.mark.parametrize("frame", [FRAME, pl.DataFrame(LOSSES, NAMES)])
def test_costs_and_limits_are_aligned(frame):
    def decision(cost, first, second):
        limits = [bpoe.SuperquantileLimit(first, 0.5, 9), bpoe.BpoeLimit(second, 9, 0.1)]
        return np.ravel(bpoe.minimize_cost(cost, limits, budget=1).x)

    turned = frame[NAMES[::-1]]
    expected = decision(LOSSES.mean(axis=0), LOSSES, LOSSES)
    assert decision(turned.mean(), frame, turned) == pytest.approx(expected)
    ends = bpoe.frontier(frame, 0.9, budget=1, points=2, mean_losses=turned.mean())
    assert np.ravel(ends[-1].x).argmax() == LOSSES.mean(axis=0).argmin()


def test_solutions_and_errors_survive_pickling():
    assert pickle.loads(pickle.dumps(least())).value == least().value
    assert pickle.loads(pickle.dumps(bpoe.NotAttainedError("no", 0.5))).infimum == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 95}, r"alpha must be in \[0, 1\], got 95.0; for 95% pass 0.95"),
        ({"alpha": [0.9, 0.95]}, "alpha must be one finite number"),
        ({"budget": np.nan}, "budget must be one finite number"),
        ({"losses": LOSSES[:, 0]}, r"losses must be a table .* shape \(80,\)"),
        ({"losses": LOSSES[:0]}, r"losses must be a table .* shape \(0, 3\)"),
        ({"losses": [[1, 2], [3, np.nan]]}, "losses must be finite .* column 1"),
        ({"losses": [[np.inf, 2], [3, 1]]}, "losses must be finite .* column 0"),
        ({"offset": OFFSET[1:]}, r"offset must have one entry for each scenario, shape \(80,\)"),
        ({"offset": np.inf}, "offset must be finite, got inf"),
        ({"sample_weight": -WEIGHT}, "sample_weight must be finite and non-negative, got -3"),
        ({"sample_weight": 0 * WEIGHT}, "sample_weight is all zero"),
        ({"bounds": [(0, 1)] * 2}, r"bounds must be one .* shape \(2, 2\)"),
        ({"constraints": LinearConstraint([1, 1], 0)}, "a column for each of the 3 variables"),
        ({"constraints": LinearConstraint([1, 1, np.nan], 0)}, "must have a finite A"),
    ],
)
def test_bad_values(options, message):
    with pytest.raises(ValueError, match=message):
        least(**options)


def test_bad_kinds():
    with pytest.raises(TypeError, match="constraints must be one or more LinearConstraint"):
        least(constraints={"type": "eq"})
    with pytest.raises(TypeError, match="limits must be one or more SuperquantileLimit or Bpoe"):
        bpoe.minimize_cost([1, 1, 1], LinearConstraint([1, 1, 1]), budget=1)
    with pytest.raises(TypeError, match="losses must hold real numbers"):
        least([["a"]])


def test_bad_limits():
    with pytest.raises(ValueError, match=r"at_most must be in \[0, 1\], got 5.0"):
        bpoe.BpoeLimit(LOSSES, 0, 5)
    limits = [bpoe.BpoeLimit(table, 9, 0.1) for table in (LOSSES, LOSSES[:, :2])]
    with pytest.raises(ValueError, match=r"(?s)got 2 columns beside 3 variables.*limits\[1\]"):
        bpoe.minimize_cost([1, 1, 1], limits, budget=1)
    with pytest.raises(ValueError, match="cost must have one entry for each variable"):
        bpoe.minimize_cost([1, 1], limits[0], budget=1)


def test_labelled_vectors_are_aligned_with_each_other_beside_unlabelled_losses():
    losses = np.array([[4.0, -2], [-2, 2], [-1, -1], [-3, -1]])
    weights, offset = pd.Series([3, 1, 1, 1]), pd.Series([0, 1, 2, 5])
    solve = partial(bpoe.minimize_superquantile, alpha=0.5, budget=1, sample_weight=weights)
    expected = solve(losses, offset=offset).value
    assert solve(pl.DataFrame(losses), offset=offset[::-1]).value == pytest.approx(expected)
    bounds, means = pd.DataFrame([[0, 1], [0, 0.6]], ["b", "a"]), pd.Series([-1, 0], ["a", "b"])
    found = bpoe.frontier(losses, 0.5, budget=1, points=2, bounds=bounds, mean_losses=means)
    assert found[-1].x == pytest.approx([0.6, 0.4])


def test_an_error_names_its_limit():
    limits = [bpoe.BpoeLimit([[1], [2]], 5, 0.5, offset=offset) for offset in (0, [1, 2, 3])]
    with pytest.raises(ValueError, match=r"(?s)offset must.*in limits\[1\]"):
        bpoe.minimize_cost([1], limits, budget=1)
