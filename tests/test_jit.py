"""Compiled kernels are cached on disk, and never outlive a change to their source."""

import os
import subprocess
import sys
from pathlib import Path

import bpoe

CALLER = """
from bpoe._jit import jit
from svm.callee import constant

@jit
def kernel():
    return constant()
"""
CALLEE = "from bpoe._jit import jitable\n\n@jitable\ndef constant():\n    return {}\n"
REPORT = "from svm.caller import kernel; print(kernel(), len(kernel.stats.cache_hits))"


def test_a_change_to_a_callee_in_another_file_is_noticed(tmp_path):
    package = tmp_path / "svm"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    env = os.environ | {"PYTHONPATH": str(Path(bpoe.__file__).parents[1])}

    def value_and_hits(constant):
        (package / "callee.py").write_text(CALLEE.format(constant))
        command = [sys.executable, "-c", REPORT]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    assert [value_and_hits(k) for k in (1, 1, 20)] == [["1", "0"], ["1", "1"], ["20", "0"]]
