"""Compiled loops are cached on disk, and never outlive a change to their source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bpoe
from bpoe._core.cache import LoopCache
from bpoe._core.compiling import jit

ROOT = Path(bpoe.__file__).parents[1]
CALLER = """
from bpoe._core import jit
from svm import dotted
from svm.facade import constant
from svm.plain import TENS

@jit
def loop():
    return constant() + TENS + dotted.HUNDREDS[0]
"""
CALLEE = """
from bpoe._core.compiling import jitable
from svm.plain import THOUSANDS

@jitable
def constant():
    return {} + THOUSANDS
"""
FACADE = """
from bpoe._core.facade import finder

__all__, __getattr__ = ["constant"], finder(__name__, "svm.callee")
"""
FILES = {
    "__init__.py": "",
    "caller.py": CALLER,
    "callee.py": CALLEE.format(1),
    "facade.py": FACADE,
    "plain.py": "TENS, THOUSANDS = 10, 1000",
    "dotted.py": "HUNDREDS = (100, 0)",
}
# Each edit is followed by a new import of the package, which is quicker than a new process.
EDITS = """
import pathlib, sys
for file, text in {edits!r}:
    pathlib.Path("svm", file).write_text(text)
    stale = ("svm", "bpoe")
    for name in [name for name in sys.modules if name.startswith(stale)]:
        del sys.modules[name]
    from svm.caller import loop
    print(loop(), len(loop.stats.cache_hits))
"""


def printed(code, folder, **variables):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=env, text=True, timeout=120)


def test_only_a_change_to_a_callee_or_a_constant_compiles_again(tmp_path):
    (tmp_path / "svm").mkdir()
    for name, text in FILES.items():
        (tmp_path / "svm" / name).write_text(text)
    steps = [
        ("__init__.py", "", "1111 0"),
        ("plain.py", FILES["plain.py"] + "\nOTHER = 5\ndef unrelated(): pass", "1111 1"),
        ("callee.py", CALLEE.format(2), "1112 0"),
        ("plain.py", "TENS, THOUSANDS = 20, 1000", "1122 0"),
        ("dotted.py", "HUNDREDS = (200, 0)", "1222 0"),
        ("plain.py", "TENS, THOUSANDS = 20, 2000", "2222 0"),
    ]
    code = EDITS.format(edits=[step[:2] for step in steps])
    assert printed(code, tmp_path).splitlines() == [step[2] for step in steps]


@pytest.fixture
def new_loop(monkeypatch, tmp_path):
    """Makes one function into a loop again, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def make():
        def double(x):
            return 2 * x

        return jit(double)

    return make


def cut(data):
    return data[: len(data) // 2]


def blanked(data):
    middle = len(data) // 4
    return data[:middle] + bytes(64) + data[middle + 64 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [cut, blanked, lambda _: b""])
def test_a_damaged_cache_file_is_made_again(new_loop, tmp_path, pattern, damage):
    new_loop()(1)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    loops = [new_loop(), new_loop()]
    assert [(loop(4), len(loop.stats.cache_hits)) for loop in loops] == [(8, 0), (8, 1)]


def test_code_saved_under_the_number_of_another_signature_is_not_run(new_loop, tmp_path):
    loop = new_loop()
    assert (loop(1), loop(0.25)) == (2, 0.5)
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))
    assert new_loop()(0.25) == 0.5


def test_a_cache_that_can_no_longer_be_written_is_done_without(new_loop):
    loop = new_loop()
    assert isinstance(loop._cache, LoopCache)
    folder = Path(loop.stats.cache_path)
    folder.rmdir()
    folder.touch()
    assert loop(4) == 8


def test_importing_from_a_zip_file(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "bpoe", tmp_path / "source" / "bpoe", ignore=ignored)
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "source")
    code = "import bpoe; print(bpoe.__file__, bpoe.Empirical([1, 2, 3, 4]).cvar(0.5))"
    output = printed(code, tmp_path, PYTHONPATH=archive, XDG_CACHE_HOME=str(tmp_path))
    assert output.split() == [str(Path(archive, "bpoe", "__init__.py")), "3.5"]
