"""Any axis of any array, in any form, gives what the 1-D function gives."""

import tracemalloc
from dataclasses import astuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import bpoe
from bpoe._measures.search import memory
from tests.measures.oracles import MEASURES

RNG = np.random.default_rng(0)
CUBE = np.round(RNG.normal(size=(7, 150, 5)), 1)
CUBE_WEIGHTS = RNG.random(CUBE.shape)


def one_at_a_time(function, losses, targets, weights, axis, **options):
    lines = np.moveaxis(losses, axis, -1)
    if weights is not None and weights.ndim > 1:
        weights = np.moveaxis(weights, axis, -1)
    result = np.empty(np.shape(targets) + lines.shape[:-1])
    for line in np.ndindex(lines.shape[:-1]):
        own = weights if weights is None or weights.ndim == 1 else weights[line]
        result[..., *line] = function(lines[line].copy(), targets, sample_weight=own, **options)
    return result


@pytest.mark.parametrize("chunk", [64, 400, memory.CHUNK], ids=["passes", "panels", "whole"])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("targets", [0.8, [[0.1], [0.9]], np.linspace(0, 1, 26)])
def test_every_axis(monkeypatch, chunk, axis, targets):
    monkeypatch.setattr(memory, "CHUNK", chunk)
    losses, full = (CUBE, CUBE_WEIGHTS) if axis == 1 else (CUBE[:, :20], CUBE_WEIGHTS[:, :20])
    for name, weights in zip(
        MEASURES, [None, full, None, RNG.random(losses.shape[axis])], strict=True
    ):
        function = getattr(bpoe, name)
        expected = one_at_a_time(function, losses, targets, weights, axis)
        for form in losses, np.asfortranarray(losses):
            found = function(form, targets, sample_weight=weights, axis=axis)
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("order", ["C", "F"])
def test_no_axis_flattens(order):
    found = bpoe.cvar(CUBE.copy(order), 0.9, sample_weight=CUBE_WEIGHTS, axis=None)
    assert found == pytest.approx(bpoe.cvar(CUBE.ravel(), 0.9, sample_weight=CUBE_WEIGHTS.ravel()))


def test_the_tails_of_columns():
    table, alphas = CUBE[0], [0.5, 0.9]
    expected = np.stack([astuple(bpoe.tail(column, alpha=alphas)) for column in table.T], -1)
    np.testing.assert_array_equal(astuple(bpoe.tail(table, alpha=alphas)), expected)
    np.testing.assert_allclose(astuple(bpoe.Empirical(table).tail(alpha=alphas)), expected)


@pytest.mark.parametrize("chunk", [2, memory.CHUNK])
@pytest.mark.parametrize("alpha", [0.5, [0.5] * 20])
def test_nan_is_handled_column_by_column(monkeypatch, chunk, alpha):
    monkeypatch.setattr(memory, "CHUNK", chunk)
    table = np.array([[1, 2, 3, 4], [1, np.nan, 3, 5], [np.nan] * 4]).T
    for policy, expected in {
        "omit": [3.5, 13 / 3, np.nan],
        "propagate": [3.5, np.nan, np.nan],
    }.items():
        found = bpoe.superquantile(table, alpha, nan_policy=policy)
        np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape))
    assert np.isnan(bpoe.tail(table, alpha=0.5, nan_policy="propagate").probability[1])


def test_a_table_without_columns():
    assert bpoe.superquantile(np.empty((5, 0)), [0.5, 0.9]).shape == (2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axis": 2}, "losses: axis 2 is out of bounds"),
        ({"sample_weight": [1, 1]}, r"shape \(3, 2\) or \(3,\) to match losses, got \(2,\)"),
        ({"sample_weight": [1, 1, 1], "axis": None}, r"shape \(3, 2\) to match"),
        ({"sample_weight": [[1, 0]] * 3}, "all zero in a sample"),
    ],
)
def test_bad_axes_and_weights(options, message):
    with pytest.raises(ValueError, match=message):
        bpoe.quantile(np.ones((3, 2)), 0.5, **options)


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


DTYPES = ["i1", "u2", "i8", "u8", "f2", "f4", "g", ">f8", ">i4"]
FORMS = {
    **{code: lambda x, code=code: x.astype(code) for code in DTYPES},
    "list": lambda x: x.tolist(),
    "Decimal": lambda x: np.frompyfunc(Decimal, 1, 1)(x.astype(object)),
    "Fraction": lambda x: np.frompyfunc(Fraction, 1, 1)(x.astype(object)).tolist(),
    "strided": lambda x: np.repeat(x.astype(float), 2, axis=0)[::2],
    "reversed": lambda x: x[::-1].astype(float)[::-1],
    "read-only": read_only,
    "masked": np.ma.masked_array,
    "sparse": scipy.sparse.coo_array,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(200,), (200, 3)])
def test_every_form_of_the_same_numbers(monkeypatch, form, shape):
    losses, weights = RNG.integers(0, 120, shape), RNG.integers(0, 4, 200)
    convert = FORMS[form]
    for chunk in memory.CHUNK, 64:
        monkeypatch.setattr(memory, "CHUNK", chunk)
        found = bpoe.superquantile(convert(losses), 0.77)
        np.testing.assert_array_equal(found, bpoe.superquantile(losses / 1, 0.77))
    found = bpoe.Empirical(convert(losses), sample_weight=convert(weights)).bpoe(90)
    np.testing.assert_allclose(found, bpoe.bpoe(np.repeat(losses, weights, 0), 90), rtol=1e-14)


def test_booleans_are_zeros_and_ones():
    assert bpoe.superquantile([True, False, False, False], 0.5) == 0.5
    assert bpoe.quantile([1, 2, 3], 1, sample_weight=[True, True, False]) == 2


def test_masked_entries_count_as_nan():
    losses = np.ma.masked_greater([1, 2, 99, 3, 2**24 + 1], 50)
    losses.mask[-1] = False
    assert bpoe.quantile(losses, [0.5, 1], nan_policy="omit").tolist() == [2, 2**24 + 1]
    with pytest.raises(ValueError, match="NaN or missing"):
        bpoe.quantile(losses, 0.5)


@pytest.mark.parametrize("size", [50, 300_000])
@pytest.mark.parametrize("targets", [0.9, np.linspace(0, 1, 26)])
def test_the_input_is_never_changed(size, targets):
    losses, weights = RNG.normal(size=size), 1e300 * RNG.random(size)
    before = losses.copy(), weights.copy()
    bpoe.tail(losses, alpha=targets, sample_weight=weights)
    bpoe.Empirical(losses)
    np.testing.assert_array_equal((losses, weights), before)


@pytest.mark.parametrize("shape", [(2_000, 4_000), (100_000, 80), (1_000_000, 8)])
def test_a_c_ordered_table_is_not_copied(monkeypatch, shape):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    table = RNG.random(shape, np.float32)
    bpoe.superquantile(table, 0.95)
    tracemalloc.start()
    bpoe.superquantile(table, 0.95)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * table.nbytes


def test_a_list_of_masked_rows_keeps_their_masks():
    rows = [np.ma.array([1, 99], mask=[False, True]), np.array([2, 3])]
    assert bpoe.quantile(rows, 1, nan_policy="omit").tolist() == [2, 3]
