"""A tail mean keeps its own digits, however far below it the quantile lies."""

import pickle

import dask.array as da
import numpy as np
import pytest

import bpoe
from bpoe._measures.search import memory
from tests.measures.oracles import Exact

SIZE = 300
WEIGHTS = np.random.default_rng(1).random(SIZE)


def exact_mean(losses, weights, alpha):
    sample = Exact(losses.tolist(), weights if weights is None else weights.tolist())
    cut = sample.quantile(alpha)
    return float(cut + sample.excess(cut) / (1 - type(cut)(alpha)))


def centred(weights, alpha):
    """Losses with ties, whose superquantile is a few roundings from zero."""
    losses = 1e6 * np.random.default_rng(0).standard_cauchy(SIZE // 2).repeat(2)
    losses -= exact_mean(losses, weights, alpha)
    return losses, pytest.approx(exact_mean(losses, weights, alpha), rel=1e-12, abs=0)


CALLS = {
    "one level": bpoe.superquantile,
    "tail": lambda x, alpha, **kw: bpoe.tail(x, alpha=alpha, **kw).superquantile,
    "many levels": lambda x, alpha, **kw: bpoe.cvar(x, [*np.linspace(0, 1, 20), alpha], **kw)[-1],
    "a column": lambda x, alpha, **kw: bpoe.cvar(np.c_[x + 1, x], alpha, **kw)[1],
    "Empirical": lambda x, alpha, **kw: bpoe.Empirical(np.c_[x + 1, x], **kw).cvar(alpha)[1],
    "a group": lambda x, alpha, **kw: bpoe.grouped(x, np.ones(SIZE), **kw).cvar(alpha)[0],
    "dask": lambda x, alpha, **kw: bpoe.cvar(da.from_array(x, 128), alpha, **kw),
}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("alpha", [0, 0.0123, 0.5, 0.8765])
def test_every_way_of_asking(monkeypatch, alpha, weights):
    losses, expected = centred(weights, alpha)
    for chunk in 64, memory.CHUNK:
        monkeypatch.setattr(memory, "CHUNK", chunk)
        for name, call in CALLS.items():
            assert call(losses, alpha, sample_weight=weights) == expected, name


@pytest.mark.parametrize("alpha", [0, 0.0123, 0.5, 0.8765])
def test_a_window_that_outliers_have_left(alpha):
    losses, expected = centred(None, alpha)
    assert bpoe.rolling(np.r_[1e40, -1e70, 0.1, losses], SIZE).cvar(alpha)[-1] == expected


def test_the_whole_sample_below_its_mean_with_gaps():
    losses, expected = centred(None, 0)
    gappy, options = np.r_[np.nan, losses], {"nan_policy": "omit"}
    assert bpoe.tail(gappy, threshold=-1, **options).superquantile == expected
    sample = bpoe.Empirical(gappy, **options)
    assert sample.tail(threshold=-1).superquantile == expected
    assert pickle.loads(pickle.dumps(sample)).superquantile(0) == expected


@pytest.mark.parametrize("scale", [1e-250, 1e307])
def test_extreme_scales(scale):
    losses = scale * np.array([10, 10, 1e-9, -10, -10])
    expected = pytest.approx(losses[2] / 5, rel=1e-15, abs=0)
    assert bpoe.superquantile(losses, 0) == expected
    assert bpoe.Empirical(losses).superquantile(0) == expected
    assert bpoe.rolling(losses, 5).superquantile(0)[-1] == expected


def test_ties_at_the_cut_whose_sum_would_overflow():
    losses = np.r_[np.full(127, -1e307), 1e307]
    assert bpoe.superquantile(losses, 126 / 128) == 0
    assert bpoe.rolling(losses, 128).superquantile(126 / 128)[-1] == 0
