"""Threads, forks, worker processes, read-only installs and files on disk."""

import os
import shutil
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import bpoe
from bpoe._core.threads import thread_map
from bpoe._measures.search import memory, passes

LOSSES = np.random.default_rng(0).normal(size=600_000)


def threaded_work(losses):
    """One result from each use of the thread pool."""
    return (
        bpoe.bpoe(losses, 2.0),
        bpoe.superquantile(losses.reshape(1000, -1), 0.9).sum(),
        bpoe.rolling(losses[:70_000], 100).superquantile(0.9)[-1],
        bpoe.grouped(losses, np.arange(len(losses)) % 50).quantile(0.9).sum(),
    )


def run_python(code, **options):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_many_python_threads():
    shifted = [LOSSES + k / 10 for k in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(threaded_work, shifted)) == list(map(threaded_work, shifted))


def test_calls_from_inside_the_pool_do_not_deadlock():
    assert thread_map(threaded_work, [LOSSES] * 3) == [threaded_work(LOSSES)] * 3


def test_a_nested_map_lets_go_of_its_data_before_the_outer_one_ends():
    def is_freed(_):
        data = np.ones(4)
        reference = weakref.ref(data)
        assert thread_map(data.take, [0, 1]) == [1, 1]
        del data
        return reference() is None

    assert all(thread_map(is_freed, range(200)))


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda k: 1 / (k - 7), range(50))


def test_joblib_workers():
    calls = [joblib.delayed(bpoe.bpoe)(LOSSES, z) for z in (1.0, 2.0)]  # sent as a read-only memmap
    assert joblib.Parallel(2)(calls) == [bpoe.bpoe(LOSSES, z) for z in (1.0, 2.0)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_after_a_fork_and_after_the_main_thread_ends():
    code = """
import os, threading, numpy, bpoe
def report():
    print(bpoe.quantile(numpy.arange(1e6), 0.5), flush=True)
report()
if os.fork() == 0:
    report()
    os._exit(0)
os.wait()
threading.Thread(target=lambda: (threading.main_thread().join(), report())).start()
"""
    assert run_python(code) == ["499999.0"] * 3


def test_an_install_with_nowhere_to_write(tmp_path):
    """A file stands where each cache folder would go, which stops even a superuser."""
    package = tmp_path / "bpoe"
    shutil.copytree(
        Path(bpoe.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in package.glob("**/"):
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    code = "import bpoe; print(bpoe.__file__, bpoe.Empirical([1, 2, 3, 4]).cvar(0.5))"
    printed = run_python(code, cwd=tmp_path, env=os.environ | folders)
    assert printed == [str(package / "__init__.py"), "3.5"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_import_is_light_and_every_name_loads():
    code = """
import sys, bpoe
print(*{"dask", "matplotlib", "pandas", "polars", "scipy.optimize", "sklearn"} & set(sys.modules))
"""
    assert run_python(code) == []
    assert all(callable(getattr(bpoe, name)) for name in bpoe.__all__)
    assert set(bpoe.__all__) <= set(dir(bpoe))
    assert not hasattr(bpoe, "superquantiles")


@pytest.mark.parametrize(
    ("alphas", "shape"), [(0.95, (-1,)), (0.95, (-1, 2)), (np.linspace(0.9, 1, 26), (-1,))]
)
def test_a_memory_mapped_file_is_never_loaded(monkeypatch, tmp_path, alphas, shape):
    monkeypatch.setattr(memory, "CHUNK", 2**12)
    monkeypatch.setattr(passes, "BUDGET", 0)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    losses = np.random.default_rng(1).normal(size=2_000_000).reshape(shape)
    np.save(tmp_path / "losses.npy", losses)
    mapped = np.load(tmp_path / "losses.npy", mmap_mode="r")
    np.testing.assert_allclose(bpoe.cvar(mapped, alphas), bpoe.cvar(losses, alphas), rtol=1e-12)
    tracemalloc.start()
    bpoe.cvar(mapped, alphas)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < losses.nbytes * (0.1 if np.ndim(alphas) == 0 else 0.5)
