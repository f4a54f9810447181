"""A loop gives the same answers interpreted and compiled, and is compiled once that pays."""

import logging
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bpoe
import svm
from bpoe import _precompile as bpoe_calls
from bpoe._core import dispatcher
from bpoe._core.compiling import jit
from bpoe._core.interpreting import interpret
from svm import _precompile as svm_calls

CALLS = {**bpoe_calls.CALLS, **svm_calls.CALLS}
NAMES = [name for name in CALLS if name != "long samples of other types"]  # 20 s uncompiled
EVERY_CALL = f"""
import pickle, sys, bpoe._precompile as a, svm._precompile as b
calls = {{**a.CALLS, **b.CALLS}}
pickle.dump({{name: calls[name]() for name in {NAMES!r}}}, sys.stdout.buffer)
"""


def run(code, **variables):
    command = [sys.executable, "-W", "error", "-c", code]
    root, env = Path(bpoe.__file__).parents[1], os.environ | variables
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, timeout=200)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout


def test_every_kind_of_call_agrees_with_numba_switched_off():
    interpreted = pickle.loads(run(EVERY_CALL, NUMBA_DISABLE_JIT="1"))
    assert len(CALLS) == len(bpoe_calls.CALLS) + len(svm_calls.CALLS)
    for name in NAMES:
        # A fit is proved to 1e-8 in its objective, which leaves its scores about the root of that.
        tolerance = 1e-4 if name in svm_calls.CALLS else 1e-9
        np.testing.assert_allclose(
            interpreted[name], CALLS[name](), tolerance, tolerance * 1e-2, err_msg=name
        )


def test_small_first_calls_compile_nothing(tmp_path):
    code = """
import numpy as np, bpoe, svm
X = np.random.default_rng(0).normal(size=(100, 3))
bpoe.minimize_superquantile(X, 0.9, budget=1), svm.ECSVM().fit(X, X[:, 0] + X[::-1, 1] > 0)
print(bpoe.superquantile(range(1, 11), 0.8))
"""
    assert run(code, BPOE_COMPILE="auto", NUMBA_CACHE_DIR=str(tmp_path)).split() == [b"9.5"]
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.fixture
def new_loop(monkeypatch, tmp_path):
    """Makes one function into a loop again, in a process that has compiled nothing."""
    monkeypatch.setenv("BPOE_COMPILE", "auto")
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(dispatcher, "_process", dispatcher._Process())

    def make():
        def first(values, plus=1.0):
            return values[0] + plus

        return jit(first)

    return make


FEW, MANY = np.ones(3), np.ones(10**6)


def test_only_a_large_call_is_compiled(new_loop):
    loop = new_loop()
    assert (loop(FEW), loop(FEW, plus=2.0), loop(MANY[:9]), loop.signatures) == (2, 3, 2, [])
    assert (loop(MANY), len(loop.signatures)) == (2, 1)


def test_a_small_call_is_compiled_if_many_are_expected(new_loop):
    loop = new_loop()
    dispatcher.expect(len(MANY), loop)
    assert (loop(FEW), len(loop.signatures)) == (2, 1)


def test_a_cached_loop_is_never_interpreted(new_loop):
    new_loop()(MANY)
    loop = new_loop()
    assert (loop(FEW), len(loop.stats.cache_hits)) == (2, 1)
    assert (loop(FEW.astype(int)), len(loop.signatures)) == (2, 1)


def test_repeated_small_calls_end_up_compiled(new_loop, monkeypatch):
    monkeypatch.setattr(dispatcher, "thread_time", iter(np.arange(0, 100, 0.1)).__next__)
    loop = new_loop()
    counts = [loop(FEW) and len(loop.signatures) for _ in range(40)]
    assert counts[:5] == [0] * 5 and counts[-1] == 1


@pytest.mark.parametrize(("quiet_seconds", "notices"), [(0, 1), (1000, 0)])
def test_slow_compiling_is_announced_once(new_loop, monkeypatch, caplog, quiet_seconds, notices):
    monkeypatch.setattr(dispatcher, "QUIET_SECONDS", quiet_seconds)
    loop = new_loop()
    with caplog.at_level(logging.WARNING, "bpoe"):
        loop(MANY), loop(MANY.astype(int))
    assert ["precompile()" in text for text in caplog.messages] == [True] * notices


@pytest.mark.parametrize("package", [bpoe, svm])
def test_precompile_compiles_small_calls_and_shows_progress(new_loop, monkeypatch, capsys, package):
    loop = new_loop()
    monkeypatch.setattr(f"{package.__name__}._precompile.CALLS", {"one": lambda: loop(FEW)})
    package.precompile()
    assert len(loop.signatures) == 1 and "1/1" in capsys.readouterr().err
    package.precompile(progress=False)
    assert (loop(FEW.astype(int)), len(loop.signatures), capsys.readouterr().err) == (2, 1, "")


def test_an_unknown_setting_is_refused(new_loop, monkeypatch):
    monkeypatch.setenv("BPOE_COMPILE", "yes")
    with pytest.raises(ValueError, match="BPOE_COMPILE must be one of 'auto', 'always', got 'yes'"):
        new_loop()(FEW)


def test_interpreted_arithmetic_is_that_of_compiled_code():
    def edges(singles, zero, huge):
        total = 0.0
        for value in singles:
            total += value
        return total, 1 / zero, huge**2, float(len(singles)) / 0.0, (zero - 1) ** 0.5 > 0

    arguments = np.array([1, 1e-9], np.float32), 0.0, 1e200
    found, expected = interpret(edges, *arguments), jit(edges)(*arguments)
    assert [(type(x), x) for x in found] == [(type(x), x) for x in expected]
