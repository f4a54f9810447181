"""Solves beside other threads, forks and Ctrl-C, and on other builds of BLAS."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bpoe
from bpoe._core import blas, lapack
from bpoe._core.blas import single_threaded_blas
from bpoe._core.threads import thread_map

posix = pytest.mark.skipif(os.name != "posix", reason="this system has no forks or signals")


def blas_threads():
    """Without the BLAS that cvxpy's SCS brings, which is built with no threads."""
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {pool["num_threads"] for pool in pools if pool.get("threading_layer") != "disabled"}


@pytest.fixture
def two_threads():
    """A `limit` block that stayed open would keep other threads from setting the count."""
    before = max(blas_threads(), default=None)
    if before is None:
        pytest.skip("threadpoolctl does not know this BLAS")
    libraries = blas._libraries()
    for library in libraries.shared + libraries.per_thread:
        blas._set(library, 2)
    yield
    for library in libraries.shared + libraries.per_thread:
        blas._set(library, before)


def overlap(read):
    """Readings of the first thread in and of the second: as each solves, then after both have."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        solves = {first: single_threaded_blas(), second: single_threaded_blas()}
        for thread, solve in solves.items():
            thread.submit(solve.__enter__).result()
        readings = []
        for thread, solve in solves.items():
            readings.append(thread.submit(read).result())
            thread.submit(solve.__exit__, None, None, None).result()
        return readings + [thread.submit(read).result() for thread in solves]


@pytest.mark.usefixtures("two_threads")
def test_the_last_solve_to_end_gives_blas_its_threads_back():
    assert overlap(blas_threads) == [{1}, {1}, {2}, {2}]


@pytest.mark.usefixtures("two_threads")
def test_many_solves_at_once_leave_blas_as_it_was():
    losses = np.random.default_rng(0).standard_normal((2000, 5))
    with ThreadPoolExecutor(4) as pool:
        values = set(
            pool.map(lambda _: bpoe.minimize_superquantile(losses, 0.9, budget=1).value, range(12))
        )
    assert len(values) == 1
    assert blas_threads() == {2}


@pytest.mark.usefixtures("two_threads")
def test_a_limit_of_the_callers_outlasts_a_solve():
    with threadpool_limits(1):
        with single_threaded_blas():
            pass
        assert blas_threads() == {1}
    assert blas_threads() == {2}


class PerThreadLibrary(threading.local):
    """As MKL and OpenMP behave."""

    num_threads = 4

    def set_num_threads(self, count):
        self.num_threads = count


def test_a_limit_for_each_thread_is_set_and_lifted_on_each(monkeypatch):
    library = PerThreadLibrary()
    libraries = blas._libraries()._replace(shared=[], per_thread=[library])
    monkeypatch.setattr(blas, "_libraries", lambda: libraries)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    assert overlap(lambda: library.num_threads) == [1, 1, 4, 4]

    both = threading.Barrier(2, timeout=60)

    def read(_):
        both.wait()
        return library.num_threads

    with single_threaded_blas():
        assert thread_map(read, range(2)) == [1, 1]
    assert thread_map(read, range(2)) == [4, 4]


FORK = """
import functools, os, signal, threading, time
import numba.core.compiler_lock, scipy.linalg, threadpoolctl, bpoe._core.compiling
from bpoe._core import blas

class Slow:
    @functools.cached_property
    def value(self):
        if os.getpid() == parent:
            with numba.core.compiler_lock.global_compiler_lock, blas._lock:
                inside.set()
                time.sleep(0.2)
            threading.Event().wait()
        return 1

def solve():
    with blas.single_threaded_blas():
        return Slow().value

def threads():
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]

blas.Slow, parent, inside, before = Slow, os.getpid(), threading.Event(), threads()
threading.Thread(target=solve, daemon=True).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(60)
    print(threads() == before, solve(), numba.njit(lambda: 2)(), threads() == before, flush=True)
    os._exit(0)
os.wait()
"""


@posix
def test_a_child_forked_while_another_thread_holds_every_lock_can_solve():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True", "1", "2", "True"], done.stderr


# Splitting a market in whole numbers is a small problem on which HiGHS spends hours.
LONG_PROGRAM = """
import signal, threading, numba, numpy as np
from bpoe._core.threads import thread_map
from bpoe._solver.primal import interrupt

signal.signal(signal.SIGINT, signal.default_int_handler)
numba.config.NUMBA_NUM_THREADS, interrupt._QUICK, interrupt._GRACE = 2, 0, 0.1
both = threading.Barrier(2, threading.Timer(0.5, print, ["running"]).start)
demand = np.random.default_rng(0).integers(100, size=(8, 70))
split = {"A_eq": demand, "b_eq": demand.sum(axis=1) // 2, "bounds": (0, 1), "integrality": 1}
thread_map(lambda _: (both.wait(), interrupt.linprog(np.zeros(70), **split)), range(2))
"""


@posix
def test_ctrl_c_ends_the_process_while_highs_runs_on_it_and_on_a_helper():
    command, pipe = [sys.executable, "-uc", LONG_PROGRAM], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
            assert process.returncode == -signal.SIGINT
        finally:
            process.kill()


@pytest.mark.parametrize("integer", [ctypes.c_int32, ctypes.c_int64])
def test_lapack_may_have_integers_of_either_width(monkeypatch, integer):
    seen = []

    def dsyrk(_, __, n, k, *rest):
        seen.extend(integer.from_address(size.data).value for size in (n, k))

    def dposv(_, n, columns, *rest):
        seen.extend(integer.from_address(size.data).value for size in (n, columns))
        integer.from_address(rest[-1].data).value = 0

    monkeypatch.setattr(lapack, "_dsyrk", dsyrk)
    monkeypatch.setattr(lapack, "_dposv", dposv)
    lapack.add_products.py_func(np.ones((5, 3)), 1.0, np.eye(3))
    assert lapack.solve_definite.py_func(np.eye(3), np.ones(3))
    assert seen == [3, 5, 3, 1]
