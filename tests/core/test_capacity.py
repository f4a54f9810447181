"""A call that needs an array beyond the machine's memory is refused, with the remedy."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse, stats

import bpoe
import svm
from bpoe._core import capacity
from bpoe._solver.data.kernel_space import KernelSpace
from svm._data.kernel import Kernel
from svm._problems.wide_span import _sparse_factors

MEMORY = 10**6
RNG = np.random.default_rng(0)
SERIES, TABLE = RNG.normal(size=1000), RNG.normal(size=(4, 1000))
LEVELS = np.linspace(0.1, 0.9, 200)
SPARSE = sparse.random_array((400, 1000), density=0.01, rng=RNG, format="csr")
LAZY, HUGE = da.ones(10**6, chunks=10**5), np.broadcast_to(np.float32(1), (10**5, 3))
TALL = RNG.normal(size=(1000, 2))


@pytest.fixture(autouse=True)
def _a_small_machine(monkeypatch):
    monkeypatch.setattr(capacity, "machine_memory", lambda: MEMORY)


def test_the_message_has_both_sizes_and_the_remedy(monkeypatch):
    monkeypatch.setattr(capacity, "machine_memory", lambda: 16 * 10**9)
    capacity.check_memory((10**5, 20_000), "The table", "Halve it.")
    with pytest.raises(MemoryError) as error:
        capacity.check_memory(np.array([10**5, 30_000], np.int32), "The table", "Halve it.")
    assert str(error.value) == (
        "The table would take 24.0 GB (100,000 x 30,000 numbers), and this machine has 16.0 GB of "
        "memory. Halve it."
    )


def test_this_machine_refuses_a_million_levels_of_a_million_windows(monkeypatch):
    monkeypatch.undo()
    with pytest.raises(MemoryError, match=r"8,000\.0 GB.*fewer values of alpha"):
        bpoe.rolling(np.zeros(10**6), 10).superquantile(np.linspace(0, 1, 10**6))


CALLS = {
    "groups": (lambda: bpoe.grouped(SERIES, np.arange(1000)).bpoe(LEVELS), "values of threshold"),
    "columns": (lambda: bpoe.quantile(TABLE, LEVELS), "fewer values"),
    "lazy columns": (lambda: bpoe.quantile(da.from_array(TABLE), LEVELS), "fewer values"),
    "sorted columns": (lambda: bpoe.Empirical(TABLE).quantile(LEVELS), "fewer values"),
    "intervals": (lambda: bpoe.confidence_interval(TABLE, alpha=LEVELS), "fewer values"),
    "laws": (lambda: bpoe.superquantile(stats.norm(SERIES), LEVELS), "fewer values"),
    "contributions": (lambda: bpoe.contributions(TABLE, SERIES, LEVELS), "fewer values"),
    "gradients": (lambda: bpoe.bpoe_gradient(TABLE, SERIES, LEVELS), "fewer values"),
    "sparse losses": (lambda: bpoe.superquantile(SPARSE, 0.9), "losses as a dense array"),
    "lazy losses": (lambda: bpoe.rolling(LAZY, 5), "losses as a dense array"),
    "sorted copy": (lambda: bpoe.Empirical(HUGE), "in chunks"),
    "converted copy": (lambda: bpoe.minimize_superquantile(HUGE, 0.9, budget=1), "C-ordered"),
    "variables": (
        lambda: bpoe.minimize_bpoe(TABLE, 0.0, budget=1, bounds=(-0.1, 0.1)),
        "fewer variables",
    ),
    "exact map": (lambda: svm.KernelEigenmap(2, solver="exact").fit(TALL), "nystroem"),
    "components": (lambda: svm.KernelEigenmap(10**5).fit(TALL[:9]), "Lower n_components"),
    "mapped rows": (lambda: svm.KernelEigenmap(200).fit(TALL[:9]).transform(TALL), "fewer rows"),
    "wide span": (lambda: _sparse_factors(SPARSE, np.zeros(1000)), "convex range"),
}


@pytest.mark.parametrize(("call", "remedy"), CALLS.values(), ids=CALLS)
def test_an_array_beyond_the_memory_is_refused(call, remedy):
    with pytest.raises(MemoryError, match=remedy):
        call()


def test_data_beyond_the_memory_is_measured_in_chunks():
    assert bpoe.superquantile(LAZY, 0.9) == 1
    assert bpoe.superquantile(HUGE, 0.9).tolist() == [1, 1, 1]


def test_perturbations_beyond_the_memory_are_refused(monkeypatch):
    model = svm.SoftMarginSVM().fit(TALL, TALL[:, 0] > 0)
    monkeypatch.setattr(capacity, "machine_memory", lambda: TALL.nbytes - 1)
    with pytest.raises(MemoryError, match="perturbations"):
        svm.perturbations(model, TALL, TALL[:, 0] > 0)


def test_a_cache_takes_at_most_half_the_memory(monkeypatch):
    monkeypatch.setattr("bpoe._solver.data.space.machine_memory", lambda: MEMORY)
    space = KernelSpace(Kernel("rbf", 1.0, 3, 0.0), TALL, np.ones(1000), True, 1e9)
    assert MEMORY / 4 < 2 * 8 * space.capacity**2 <= MEMORY / 2
